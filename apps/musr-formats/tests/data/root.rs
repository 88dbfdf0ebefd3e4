//! ROOT files, in folders, in directories, and with the older header.

use isofold_musr_formats::data::Format;

use crate::{assert_refused, counts, open, patched, position};

/// An object to be streamed.
#[derive(Clone)]
enum Object {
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
struct File {
    bytes: Vec<u8>,
    wide: bool,
}

impl File {
    /// The top directory comes right after the header.
    const TOP: usize = 100;

    fn new(wide: bool) -> File {
        File { bytes: vec![0; File::TOP + 42], wide }
    }

    fn offset(&self, offset: usize) -> Vec<u8> {
        (offset as u64).to_be_bytes()[if self.wide { 0 } else { 4 }..].into()
    }

    fn version(&self) -> Vec<u8> {
        (4 + 1000 * u16::from(self.wide)).to_be_bytes().into()
    }

    /// The key of a record that is written next.
    fn key(&self, class: &str, name: &str, cycle: u8, stored: usize, unpacked: usize) -> Vec<u8> {
        let tail =
            [self.offset(self.bytes.len()), self.offset(0), string(class), string(name), string("")].concat();
        let size = 18 + tail.len();
        let word = |word: usize| (word as u32).to_be_bytes().to_vec();
        [word(size + stored), self.version(), word(unpacked), word(0), vec![0, size as u8, 0, cycle], tail]
            .concat()
    }

    /// Writes a record, and returns its key. One of 100 bytes or more is packed, in blocks of 500.
    fn record(&mut self, name: &str, cycle: u8, object: &Object) -> Vec<u8> {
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
    fn list(&mut self, keys: &[Vec<u8>]) -> Vec<u8> {
        let description =
            [self.version(), vec![0; 16], self.offset(0), self.offset(0), self.offset(self.bytes.len())];
        let list = [self.key("TFile", "", 1, 0, 0), (keys.len() as u32).to_be_bytes().into(), keys.concat()];
        self.bytes.extend(list.concat());
        description.concat()
    }

    fn directory(&mut self, name: &str, keys: &[Vec<u8>]) -> Vec<u8> {
        let description = self.list(keys);
        let key = self.key("TDirectory", name, 1, description.len(), description.len());
        self.bytes.extend([key.clone(), description].concat());
        key
    }

    /// Writes each container as a directory, and all else as a record.
    fn unfolded(&mut self, object: &Object) -> Vec<u8> {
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

    fn finish(mut self, keys: &[Vec<u8>]) -> Vec<u8> {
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

fn histos(names: [&str; 4]) -> Object {
    let decays = (1..).zip(names).map(|(number, name)| {
        Object::Histogram(name.into(), counts(number).into_iter().map(|count| count as f32).collect())
    });
    let others = vec![Object::Unknown, Object::Histogram("hPileUp00".into(), vec![-1.0])];
    Object::Folder(
        "histos",
        vec![Object::Folder("Others", others), Object::Folder("DecayAnaModule", decays.collect())],
    )
}

const DECAYS: [&str; 4] = ["hDecay001", "hDecay002", "hDecay021", "hDecay022"];

fn run_header() -> Object {
    let array = |name: &str, entries: &[&str]| {
        Object::Array(
            name.into(),
            entries.iter().map(|entry| Object::String(format!("007 - {entry} -@3"))).collect(),
        )
    };
    let comment = format!("Comment: {}", "long ".repeat(60));
    let info = [
        "Run Title: Cu: in a field - cold",
        &comment,
        "Run Number: 77",
        "Sample Temperature: 20 +- 1 mK; SP: 20",
        "Sample Magnetic Field: 0.07 T",
        "Implantation Energy: 5.5 keV",
        "No of Histos: 2",
        "Time Resolution: 97.65625 ps; TDC",
        "RedGreen Offsets: 0; 20",
    ];
    let detector = array(
        "Detector021",
        &["Name: Left", "Time Zero Bin: 5.500000", "First Good Bin: 8", "Last Good Bin: 39"],
    );
    Object::Folder(
        "RunHeader",
        vec![array("RunInfo", &info), Object::Array("DetectorInfo".into(), vec![detector])],
    )
}

fn in_folders(wide: bool, name: &str, header: &Object, histos: &Object) -> Vec<u8> {
    let mut file = File::new(wide);
    let stale = file.record("histos", 1, &Object::Folder("histos", Vec::new()));
    let keys = [file.record(name, 1, header), file.record("histos", 2, histos), stale];
    file.finish(&keys)
}

pub fn folders(wide: bool) -> Vec<u8> {
    in_folders(wide, "RunHeader", &run_header(), &histos(DECAYS))
}

pub fn directories(wide: bool) -> Vec<u8> {
    let mut file = File::new(wide);
    let keys = [file.unfolded(&run_header()), file.unfolded(&histos(DECAYS))];
    file.finish(&keys)
}

pub fn older_lem() -> Vec<u8> {
    let header = Object::LemHeader(vec![
        (vec![], "00 Title: Cu in a field"),
        (vec![], "03 Run Start Time: Tue Jul  6 18:58:41 2010"),
        (vec![0.0], "07 Impl. Energy:    21.97"),
        (vec![3.3004, 0.004], "08 Sample T:     3.30( 0.00)"),
        (vec![47.4904, 0.11], "09 Sample B:    47.49( 0.11)"),
        (vec![0.1953125], "10 Time Res.:  0.1953125"),
        (vec![], "12 N Histograms:      2"),
        (vec![], "16 t0:      5        6   "),
    ]);
    let histos = histos(["hDecay00", "hDecay01", "hDecay20", "hDecay21"]);
    in_folders(false, "RunInfo", &Object::Folder("RunInfo", vec![header]), &histos)
}

#[test]
fn folders_and_directories_read_alike() {
    for file in [folders(false), folders(true), directories(false), directories(true)] {
        let run = open(&file, [1, 2, 21, 22]);
        let (header, third) = (run.header(), &run.histograms()[2]);
        assert_eq!(
            (run.bin_ns(), header.format, header.run_number),
            (0.09765625, Format::MusrRoot, Some(77))
        );
        assert_eq!((&*third.name, third.t0, third.good_bins), ("Left", Some(5.5), Some((8, 39))));
        assert_eq!(
            (header.field, header.energy, &*header.temperatures),
            (Some(700.0), Some(5.5), &[0.02][..])
        );
        assert_eq!(header.title.as_deref(), Some("Cu: in a field - cold"));
        assert_eq!(header.comment.as_ref().unwrap().len(), 299);
    }
}

#[test]
fn the_older_header_gives_unrounded_values_where_it_has_them() {
    let run = open(&older_lem(), [1, 2, 21, 22]);
    let header = run.header();
    assert_eq!(
        run.histograms().iter().flat_map(|histogram| histogram.t0).collect::<Vec<_>>(),
        [5.0, 6.0, 5.0, 6.0]
    );
    assert_eq!(
        (header.field, header.energy, &*header.temperatures),
        (Some(47.4904), Some(21.97), &[3.3004][..])
    );
    assert_eq!((run.bin_ns(), header.start.as_deref()), (0.1953125, Some("2010-07-06 18:58:41")));
}

#[test]
fn damaged_root_files_are_refused() {
    let (file, with) =
        (folders(false), |histos: &Object| in_folders(false, "RunHeader", &run_header(), histos));
    let block = position(&file, b"ZL\x08");
    let block_end = block + 9 + usize::from(u16::from_le_bytes([file[block + 3], file[block + 4]]));
    assert_refused(&patched(file.clone(), block_end - 4, &[0; 4]), "the compressed data are corrupt");
    assert_refused(&patched(file.clone(), block, b"ZS"), "Zstandard");
    assert_refused(&file[..file.len() - 1], "the file is truncated");
    assert_refused(
        &with(&histos(["hDecay001", "hDecay002", "hDecay021", "hDecay023"])),
        "hDecay022, but the file lacks it",
    );
    assert_refused(&in_folders(false, "Other", &run_header(), &histos(DECAYS)), "no muon run header");

    let with_nan = DECAYS.map(|name| Object::Histogram(name.into(), vec![1.0, f32::NAN]));
    assert_refused(&with(&Object::Folder("histos", with_nan.into())), "histogram 1: bin 1 holds NaN");
    assert_refused(
        &with(&(0..40).fold(histos(DECAYS), |inner, _| Object::List(vec![inner]))),
        "more than 32 deep",
    );
}

#[test]
fn a_directory_that_holds_itself_is_refused() {
    let mut file = File::new(false);
    let key = file.directory("histos", &[]);
    let description = file.bytes.len() - 30;
    let cycle = file.list(std::slice::from_ref(&key));
    assert_refused(&patched(file.finish(&[key]), description, &cycle), "more than 16 deep");
}

#[test]
fn a_record_cannot_claim_more_than_deflate_can_give() {
    let mut file = File::new(false);
    let key = file.key("TFolder", "histos", 1, 10, 1 << 29);
    file.bytes.extend([&key[..], &[0; 10]].concat());
    assert_refused(&file.finish(&[key]), "claims to unpack to 536870912 bytes, past the limit of 10320");
}
