//! Objects go in; a ROOT file comes out.

use crate::patched;

/// An object to be streamed.
#[derive(Clone)]
pub enum Object {
    Folder(&'static str, Vec<Object>),
    List(Vec<Object>),
    Array(String, Vec<Object>),
    String(String),
    Histogram(String, Vec<f32>),
    /// Strings, each after the values that it repeats.
    LemHeader(Vec<(Vec<f32>, &'static str)>),
    Unknown,
}

impl Object {
    fn class(&self) -> &'static str {
        match self {
            Object::Folder(..) => "TFolder",
            Object::List(_) => "TList",
            Object::Array(..) => "TObjArray",
            Object::String(_) => "TObjString",
            Object::Histogram(..) => "TH1F",
            Object::LemHeader(_) => "TLemRunHeader",
            Object::Unknown => "TGraph",
        }
    }
}

fn string(text: &str) -> Vec<u8> {
    match u8::try_from(text.len()) {
        Ok(length @ ..=254) => [&[length], text.as_bytes()].concat(),
        _ => [&[255][..], &(text.len() as u32).to_be_bytes(), text.as_bytes()].concat(),
    }
}

/// A record's contents, after room for its key.
struct Stream {
    bytes: Vec<u8>,
    classes: Vec<(&'static str, u32)>,
}

impl Stream {
    fn word(&mut self, word: u32) {
        self.bytes.extend(word.to_be_bytes());
    }

    fn sized(&mut self, write: impl FnOnce(&mut Stream)) {
        let at = self.bytes.len();
        self.word(0);
        write(self);
        let size = (self.bytes.len() - at - 4) as u32;
        self.bytes[at..at + 4].copy_from_slice(&(size | 0x4000_0000).to_be_bytes());
    }

    fn versioned(&mut self, write: impl FnOnce(&mut Stream)) {
        self.sized(|stream| {
            stream.bytes.extend([0, 1]);
            write(stream);
        });
    }

    /// A `TObject` and strings.
    fn base(&mut self, texts: &[&str]) {
        self.bytes.extend(
            [0, 1, 0, 0, 0, 0, 3, 0, 0, 0].into_iter().chain(texts.iter().flat_map(|text| string(text))),
        );
    }

    fn pointer(&mut self, object: &Object) {
        self.sized(|stream| {
            match stream.classes.iter().find(|(class, _)| *class == object.class()) {
                Some(&(_, at)) => stream.word(0x8000_0000 | at),
                None => {
                    stream.classes.push((object.class(), stream.bytes.len() as u32 + 2));
                    stream.word(u32::MAX);
                    stream.bytes.extend(object.class().bytes().chain([0]));
                }
            }
            stream.object(object);
        });
    }

    fn object(&mut self, object: &Object) {
        self.versioned(|stream| match object {
            Object::Folder(name, members) => {
                stream.versioned(|stream| stream.base(&[name, ""]));
                stream.pointer(&Object::List(members.clone()));
            }
            Object::List(members) => {
                stream.base(&[""]);
                stream.word(members.len() as u32);
                for member in members {
                    stream.pointer(member);
                    stream.bytes.push(0);
                }
            }
            Object::Array(name, members) => {
                stream.base(&[name]);
                // The count, the first index, and an empty slot.
                [members.len() as u32 + 1, 0, 0].into_iter().for_each(|word| stream.word(word));
                members.iter().for_each(|member| stream.pointer(member));
            }
            Object::String(text) => stream.base(&[text]),
            Object::Histogram(name, counts) => {
                stream.versioned(|stream| {
                    stream.versioned(|stream| stream.base(&[name, "a title"]));
                    stream.bytes.extend([7; 30]);
                });
                stream.word(counts.len() as u32 + 2);
                [&[9.0], &counts[..], &[9.0]].concat().iter().for_each(|cell| stream.word(cell.to_bits()));
            }
            Object::LemHeader(entries) => {
                for (values, text) in entries {
                    values.iter().for_each(|value| stream.word(value.to_bits()));
                    stream.object(&Object::String(text.to_string()));
                }
            }
            Object::Unknown => stream.bytes.extend([0x40; 9]),
        });
    }
}

/// A file being written, with 32-bit or 64-bit offsets.
pub struct File {
    pub bytes: Vec<u8>,
    wide: bool,
}

impl File {
    /// The top directory comes right after the header.
    const TOP: usize = 100;

    pub fn new(wide: bool) -> File {
        File { bytes: vec![0; File::TOP + 42], wide }
    }

    fn offset(&self, offset: usize) -> Vec<u8> {
        (offset as u64).to_be_bytes()[if self.wide { 0 } else { 4 }..].into()
    }

    fn version(&self) -> Vec<u8> {
        (4 + 1000 * u16::from(self.wide)).to_be_bytes().into()
    }

    /// The key of a record that is written next.
    pub fn key(&self, class: &str, name: &str, cycle: u8, stored: usize, unpacked: usize) -> Vec<u8> {
        let tail =
            [self.offset(self.bytes.len()), self.offset(0), string(class), string(name), string("")].concat();
        let size = 18 + tail.len();
        let word = |word: usize| (word as u32).to_be_bytes().to_vec();
        [word(size + stored), self.version(), word(unpacked), word(0), vec![0, size as u8, 0, cycle], tail]
            .concat()
    }

    /// Writes a record, and returns its key. One of 100 bytes or more is packed, in blocks of 500.
    pub fn record(&mut self, name: &str, cycle: u8, object: &Object) -> Vec<u8> {
        let key_size = self.key(object.class(), name, cycle, 0, 0).len();
        let mut stream = Stream { bytes: vec![0; key_size], classes: Vec::new() };
        stream.object(object);
        let payload = &stream.bytes[key_size..];
        let blocks = payload.chunks(500).flat_map(|block| {
            let mut room = [0; 600];
            let packed = zlib_rs::compress_slice(&mut room, block, Default::default()).0;
            [b"ZL\x08", &packed.len().to_le_bytes()[..3], &block.len().to_le_bytes()[..3], packed].concat()
        });
        let stored: Vec<u8> = if payload.len() < 100 { payload.into() } else { blocks.collect() };
        let key = self.key(object.class(), name, cycle, stored.len(), payload.len());
        self.bytes.extend([&key[..], &stored].concat());
        key
    }

    /// Writes a list of keys, and returns the description of their directory.
    pub fn list(&mut self, keys: &[Vec<u8>]) -> Vec<u8> {
        let list = [self.key("TFile", "", 1, 0, 0), (keys.len() as u32).to_be_bytes().into(), keys.concat()]
            .concat();
        let words = [0, 0, list.len() as u32, 0].map(u32::to_be_bytes).concat();
        let description =
            [self.version(), words, self.offset(0), self.offset(0), self.offset(self.bytes.len())];
        self.bytes.extend(list);
        description.concat()
    }

    pub fn directory(&mut self, name: &str, keys: &[Vec<u8>]) -> Vec<u8> {
        let description = self.list(keys);
        let key = self.key("TDirectory", name, 1, description.len(), description.len());
        self.bytes.extend([key.clone(), description].concat());
        key
    }

    /// Writes each container as a directory, and all else as a record.
    pub fn unfolded(&mut self, object: &Object) -> Vec<u8> {
        let (name, members) = match object {
            Object::Folder(name, members) => (*name, members),
            Object::Array(name, members) => (&**name, members),
            Object::String(name) | Object::Histogram(name, _) => {
                return self.record(&name[..name.len().min(40)], 1, object);
            }
            _ => return self.record("other", 1, object),
        };
        let keys: Vec<_> = members.iter().map(|member| self.unfolded(member)).collect();
        self.directory(name, &keys)
    }

    pub fn finish(mut self, keys: &[Vec<u8>]) -> Vec<u8> {
        let top = self.list(keys);
        let version = 53_200 + 1_000_000 * u32::from(self.wide);
        let header = [
            b"root".into(),
            version.to_be_bytes().into(),
            vec![0, 0, 0, File::TOP as u8],
            self.offset(self.bytes.len()),
        ];
        patched(patched(self.bytes, File::TOP, &top), 0, &header.concat())
    }
}
