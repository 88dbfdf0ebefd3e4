//! ROOT's outer structure: directories of keys, each key naming a record that may be compressed. A file goes in;
//! what its header and histogram records hold comes out.

use std::collections::BTreeMap;

use super::objects::{self, Class, string};
use super::{Found, decay_number};
use crate::data::bytes::{Big, Shared, inflate};
use crate::data::fault::{Read, excerpt, refuse};
use crate::data::{limits, text};

/// How deep directories may nest, which also ends a cycle.
const DEPTH: usize = 16;
/// How many keys are read in all.
const KEYS: usize = 1 << 18;
/// A compressed block opens with its algorithm, a method byte, and its packed and unpacked size.
const BLOCK_OPENING: usize = 9;

pub(super) fn collect(file: &Shared) -> Read<Found> {
    let top = top_directory(file).map_err(|fault| fault.within("the file header"))?;
    let mut reader =
        Reader { file, keys_left: KEYS, bytes_left: limits::unpacked(file.len()), found: Found::default() };
    reader.directory(top, "", 0)?;
    Ok(reader.found)
}

fn top_directory(file: &[u8]) -> Read<usize> {
    let mut cursor = Big::new(file, 4);
    let (wide, first_record) = (cursor.u32()? >= 1_000_000, cursor.size()?);
    let end = offset(&mut cursor, wide)?;
    if end > file.len() {
        refuse!("the file is truncated: it should have {end} bytes, but has {}", file.len());
    }
    offset(&mut cursor, wide)?;
    cursor.take(8)?; // with that offset, the list of gaps
    Ok(first_record.saturating_add(cursor.size()?))
}

fn offset(cursor: &mut Big, wide: bool) -> Read<usize> {
    if wide { Ok(cursor.u64()?.try_into().unwrap_or(usize::MAX)) } else { cursor.size() }
}

/// The description of a record, found both in its directory's list and at its own start.
#[derive(PartialEq)]
struct Key<'a> {
    start: usize,
    /// Of the key and the stored payload together.
    size: usize,
    key_size: usize,
    unpacked_size: usize,
    /// Writing an object again makes a new cycle of it.
    cycle: u16,
    class: &'a [u8],
    name: &'a [u8],
}

impl<'a> Key<'a> {
    fn read(cursor: &mut Big<'a>) -> Read<Key<'a>> {
        let (size, wide, unpacked_size, _date) =
            (cursor.size()?, cursor.u16()? > 1000, cursor.size()?, cursor.u32()?);
        let (key_size, cycle) = (cursor.u16()?.into(), cursor.u16()?);
        let (start, _directory) = (offset(cursor, wide)?, offset(cursor, wide)?);
        let (class, name, _title) = (string(cursor)?, string(cursor)?, string(cursor)?);
        if size < key_size || name.len() > key_size {
            refuse!("the key that ends at byte {} is corrupt: its sizes do not fit", cursor.at);
        }
        Ok(Key { start, size, key_size, unpacked_size, cycle, class, name })
    }

    fn is_directory(&self) -> bool {
        matches!(self.class, b"TDirectory" | b"TDirectoryFile")
    }
}

struct Reader<'a> {
    file: &'a Shared,
    keys_left: usize,
    bytes_left: usize,
    found: Found,
}

impl<'a> Reader<'a> {
    fn directory(&mut self, at: usize, directory: &str, depth: usize) -> Read<()> {
        if depth > DEPTH {
            refuse!("the directory at byte {at} lies more than {DEPTH} deep");
        }
        let keys = self
            .keys(at, depth == 0)
            .map_err(|fault| fault.within(format_args!("the directory at byte {at}")))?;
        for key in keys.into_values() {
            let name = text::decode(key.name);
            if depth == 0 && !["RunHeader", "RunInfo", "histos"].contains(&&*name) {
                continue;
            }
            match Class::named(key.class) {
                None if key.is_directory() => {
                    self.directory(key.start.saturating_add(key.key_size), &name, depth + 1)?;
                }
                None => {}
                Some(Class::Histogram(_)) if decay_number(&name).is_none() => {}
                Some(class) => self.record(&key, class, directory, &name).map_err(|fault| {
                    fault.within(format_args!("the record `{}` at byte {}", excerpt(&name), key.start))
                })?,
            }
        }
        Ok(())
    }

    /// The last cycle of each key of a directory.
    fn keys(&mut self, at: usize, is_top: bool) -> Read<BTreeMap<&'a [u8], Key<'a>>> {
        let mut cursor = Big::new(self.file, at);
        let wide = cursor.u16()? > 1000;
        let (_dates, list_size) = (cursor.u64()?, cursor.u32()?);
        cursor.take(if wide { 20 } else { 12 })?; // its name's size, its own and its parent's offset
        cursor.at = offset(&mut cursor, wide)?;
        let mut keys = BTreeMap::<_, Key>::new();
        if cursor.at == 0 && list_size == 0 && !is_top {
            return Ok(keys); // an empty directory need not have a list
        } else if cursor.at == 0 {
            refuse!("it has no list of keys, as when a file is still being written");
        }
        Key::read(&mut cursor)?;
        for _ in 0..cursor.u32()? {
            let Some(left) = self.keys_left.checked_sub(1) else {
                refuse!("the file has more than {KEYS} keys")
            };
            self.keys_left = left;
            let key = Key::read(&mut cursor)?;
            // Keys have no checksum, but a damaged one would hide its record.
            if !key.is_directory() && Key::read(&mut Big::new(self.file, key.start))? != key {
                refuse!("corrupt: the record at byte {} differs from its key", key.start);
            }
            if keys.get(key.name).is_none_or(|other| other.cycle < key.cycle) {
                keys.insert(key.name, key);
            }
        }
        Ok(keys)
    }

    fn record(&mut self, key: &Key, class: Class, directory: &str, name: &str) -> Read<()> {
        let stored = self.file.part(key.start + key.key_size, key.size - key.key_size)?;
        let possible = self.bytes_left.min(stored.len().saturating_mul(limits::DEFLATE_RATIO));
        if key.unpacked_size > possible {
            refuse!("it claims to unpack to {} bytes, past the limit of {possible}", key.unpacked_size);
        }
        self.bytes_left -= key.unpacked_size;
        let payload = if stored.len() == key.unpacked_size {
            stored
        } else {
            unpack(&stored, key.unpacked_size)?.into()
        };
        objects::collect(&payload, key.key_size, class, directory, name, &mut self.found)
            .map_err(|fault| fault.within("in its contents"))
    }
}

/// Every block is unpacked whole, since its checksum comes at its end.
fn unpack(stored: &[u8], size: usize) -> Read<Vec<u8>> {
    let (mut cursor, mut payload) = (Big::new(stored, 0), vec![0; size]);
    let mut rest = &mut payload[..];
    while !rest.is_empty() {
        let opening = cursor.take(BLOCK_OPENING)?;
        let algorithm = match &opening[..2] {
            b"ZL" => None,
            b"XZ" => Some("LZMA"),
            b"L4" => Some("LZ4"),
            b"ZS" => Some("Zstandard"),
            b"CS" => Some("ROOT's oldest algorithm"),
            _ => refuse!("corrupt: a block names no known compression"),
        };
        if let Some(algorithm) = algorithm {
            refuse!(
                "it is compressed with {algorithm}, but only zlib is supported; \
                 save it again with ROOT's compression setting 101"
            );
        }
        let [packed, unpacked] =
            [3, 6].map(|at| u32::from_le_bytes([opening[at], opening[at + 1], opening[at + 2], 0]) as usize);
        let Some(block) = rest.split_off_mut(..unpacked) else {
            refuse!("corrupt: its blocks hold more than its {size} bytes");
        };
        inflate(cursor.take(packed)?, block)?;
    }
    Ok(payload)
}
