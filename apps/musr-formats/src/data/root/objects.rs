//! ROOT's streamed objects. An unpacked record goes in; its strings and decay histograms come out.
//!
//! Every object opens with its size, so all that is of no interest is stepped over without ROOT's class
//! descriptions. An object is read inside its parent's bytes, which keeps the work linear.

use super::{Found, decay_number};
use crate::data::bytes::{Big, Shared};
use crate::data::fault::{Read, refuse};
use crate::data::text;
use crate::data::values::{Element, Values};

/// How deep objects may nest.
const DEPTH: usize = 32;
/// The longest name of a list that may hold header entries.
const LIST_NAME: usize = 64;
/// Marks a word as a size.
const SIZE_MARK: u32 = 0x4000_0000;
/// The class's name follows. Any other tag tells where it was spelled out before.
const NEW_CLASS: u32 = 0xffff_ffff;

/// The classes that are read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Class {
    Folder,
    List,
    Array,
    String,
    Histogram(Element),
    LemHeader,
}

impl Class {
    pub fn named(name: &[u8]) -> Option<Class> {
        Some(match name {
            b"TFolder" => Class::Folder,
            b"TList" | b"THashList" => Class::List,
            b"TObjArray" => Class::Array,
            b"TObjString" => Class::String,
            b"TH1F" => Class::Histogram(Element::F32),
            b"TH1D" => Class::Histogram(Element::F64),
            b"TH1I" => Class::Histogram(Element::I32),
            b"TLemRunHeader" => Class::LemHeader,
            _ => return None,
        })
    }
}

/// Adds what a record holds to `found`. `directory` and `name` are those of its key.
pub(super) fn collect(
    payload: &Shared,
    key_size: usize,
    class: Class,
    directory: &str,
    name: &str,
    found: &mut Found,
) -> Read<()> {
    let list = if class == Class::String { directory } else { name };
    Walker { payload, key_size, name, found }.object(class, &mut Big::new(payload, 0), list, 0)
}

pub(super) fn string<'a>(cursor: &mut Big<'a>) -> Read<&'a [u8]> {
    let length = match cursor.u8()? {
        255 => cursor.size()?,
        length => length.into(),
    };
    cursor.take(length)
}

/// Steps over an object, and returns a cursor on what follows its size and version.
pub(super) fn open<'a>(cursor: &mut Big<'a>) -> Read<Big<'a>> {
    let (at, word) = (cursor.at, cursor.u32()?);
    if word & SIZE_MARK == 0 {
        refuse!("corrupt: no object starts at byte {at}");
    }
    let mut body = cursor.section((word & !SIZE_MARK) as usize)?;
    body.u16()?;
    Ok(body)
}

/// Steps over a `TObject`, the base class that has no size, and reads the string after it.
pub(super) fn first_string<'a>(cursor: &mut Big<'a>) -> Read<&'a [u8]> {
    const IS_REFERENCED: u32 = 0x10;
    cursor.take(6)?;
    if cursor.u32()? & IS_REFERENCED != 0 {
        cursor.u16()?;
    }
    string(cursor)
}

struct Walker<'a> {
    payload: &'a Shared,
    key_size: usize,
    name: &'a str,
    found: &'a mut Found,
}

impl Walker<'_> {
    /// `list` is the name of the nearest named container.
    fn object(&mut self, class: Class, cursor: &mut Big, list: &str, depth: usize) -> Read<()> {
        if depth > DEPTH {
            refuse!("the object at byte {} lies more than {DEPTH} deep", cursor.at);
        }
        let mut body = open(cursor)?;
        match class {
            Class::Folder => {
                let name = first_string(&mut open(&mut body)?)?;
                self.pointer(&mut body, &text::decode(name), depth)?;
            }
            Class::List | Class::Array => {
                let (name, length) = (text::decode(first_string(&mut body)?), body.u32()?);
                if class == Class::Array {
                    body.u32()?; // the first index
                }
                for _ in 0..length {
                    self.pointer(&mut body, if name.is_empty() { list } else { &name }, depth)?;
                    if class == Class::List {
                        string(&mut body)?; // drawing options
                    }
                }
            }
            Class::String
                if list.len() <= LIST_NAME && (list == "RunInfo" || list.starts_with("Detector")) =>
            {
                let name = if depth == 0 { self.name } else { "" };
                self.found.add_entry(list, name, &text::decode(first_string(&mut body)?));
            }
            Class::String => {}
            Class::Histogram(element) => self.histogram(body, element, depth)?,
            Class::LemHeader => self.found.lem_header = Some(self.payload.part(body.at, body.remaining())?),
        }
        Ok(())
    }

    fn pointer(&mut self, cursor: &mut Big, list: &str, depth: usize) -> Read<()> {
        let word = cursor.u32()?;
        if word & SIZE_MARK == 0 {
            return Ok(()); // null, or an object that came before
        }
        let mut body = cursor.section((word & !SIZE_MARK) as usize)?;
        let name = match body.u32()? {
            NEW_CLASS => class_name(&mut body)?,
            // The tag counts from 2 before the key's start, and the name comes 4 bytes after that place.
            tag => match ((tag & 0x7fff_ffff) as usize + 2).checked_sub(self.key_size) {
                Some(at) if at < body.at => class_name(&mut Big::new(self.payload, at))?,
                _ => refuse!("corrupt: the object at byte {} has no class", body.at),
            },
        };
        Class::named(name).map_or(Ok(()), |class| self.object(class, &mut body, list, depth + 1))
    }

    fn histogram(&mut self, mut body: Big, element: Element, depth: usize) -> Read<()> {
        let mut named = open(&mut open(&mut body)?)?;
        let (own_name, title) = (text::decode(first_string(&mut named)?), text::entry(string(&mut named)?));
        let name = if depth == 0 { self.name } else { &own_name };
        let Some(number) = decay_number(name) else { return Ok(()) };
        // The first and the last cell count what fell outside the bins.
        let (cells, size) = (body.size()?, element.size());
        if cells < 2 || cells.checked_mul(size) != Some(body.remaining()) {
            refuse!("corrupt: {name} has {cells} cells in {} bytes", body.remaining());
        }
        let bytes = self.payload.part(body.at + size, (cells - 2) * size)?;
        self.found.decays.entry(number).or_insert((title, Values { bytes, element, big_endian: true }));
        Ok(())
    }
}

fn class_name<'a>(cursor: &mut Big<'a>) -> Read<&'a [u8]> {
    let mut ahead = *cursor;
    match memchr::memchr(0, ahead.take(cursor.remaining().min(1024))?) {
        Some(length) => Ok(&cursor.take(length + 1)?[..length]),
        None => refuse!("corrupt: the class name at byte {} has no end", cursor.at),
    }
}
