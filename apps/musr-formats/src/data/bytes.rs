//! Checked access to binary data: a cursor, parts that share a buffer, and zlib streams.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

use super::fault::{Read, refuse};

/// Part of a buffer, which it keeps alive.
#[derive(Clone)]
pub(super) struct Shared {
    buffer: Arc<Vec<u8>>,
    range: Range<usize>,
}

impl Shared {
    /// `length` bytes from `start`, without a copy.
    pub fn part(&self, start: usize, length: usize) -> Read<Shared> {
        Little::new(self, start).take(length)?;
        let start = self.range.start + start;
        Ok(Shared { buffer: self.buffer.clone(), range: start..start + length })
    }
}

impl From<Vec<u8>> for Shared {
    fn from(bytes: Vec<u8>) -> Shared {
        Shared { range: 0..bytes.len(), buffer: Arc::new(bytes) }
    }
}

impl Deref for Shared {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.buffer[self.range.clone()]
    }
}

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl fmt::Debug for Shared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "bytes {:?}", self.range)
    }
}

/// Reads numbers of one byte order, and refuses to pass the end.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a, const BIG: bool> {
    bytes: &'a [u8],
    pub at: usize,
}

pub(super) type Big<'a> = Cursor<'a, true>;
pub(super) type Little<'a> = Cursor<'a, false>;

macro_rules! numbers {
    ($($number:ident)*) => {$(
        pub fn $number(&mut self) -> Read<$number> {
            let mut bytes = [0; size_of::<$number>()];
            bytes.copy_from_slice(self.take(size_of::<$number>())?);
            Ok(if BIG { $number::from_be_bytes(bytes) } else { $number::from_le_bytes(bytes) })
        }
    )*};
}

impl<'a, const BIG: bool> Cursor<'a, BIG> {
    pub fn new(bytes: &'a [u8], at: usize) -> Self {
        Cursor { bytes, at }
    }

    numbers!(u8 i16 u16 i32 u32 u64 f32);

    /// A 32-bit size or offset.
    pub fn size(&mut self) -> Read<usize> {
        Ok(self.u32()? as usize)
    }

    pub fn take(&mut self, length: usize) -> Read<&'a [u8]> {
        let Some(taken) = self.bytes.get(self.at..).and_then(|rest| rest.get(..length)) else {
            let (at, end) = (self.at, self.bytes.len());
            refuse!(
                "truncated or corrupt: {length} bytes are needed at byte {at}, but the data end at byte {end}"
            );
        };
        self.at += length;
        Ok(taken)
    }

    /// A cursor confined to the next `length` bytes, which this one steps over. Positions keep their meaning.
    pub fn section(&mut self, length: usize) -> Read<Self> {
        let at = self.at;
        self.take(length)?;
        Ok(Cursor { bytes: &self.bytes[..self.at], at })
    }

    /// Bytes that follow their 16-bit length.
    pub fn counted(&mut self) -> Read<&'a [u8]> {
        let length = self.u16()?;
        self.take(length.into())
    }

    pub fn remaining(&self) -> usize {
        self.bytes.len().saturating_sub(self.at)
    }
}

/// Unpacks a zlib stream, which must fill `out` exactly and pass its checksum.
pub(super) fn inflate(packed: &[u8], out: &mut [u8]) -> Read<()> {
    let mut stream = zlib_rs::Inflate::new(true, 15);
    match stream.decompress(packed, out, zlib_rs::InflateFlush::Finish) {
        Ok(zlib_rs::Status::StreamEnd) if stream.total_out() == out.len() as u64 => Ok(()),
        Ok(_) => refuse!("the compressed data are corrupt: they do not unpack to {} bytes", out.len()),
        Err(error) => {
            refuse!("the compressed data are corrupt: {}", stream.error_message().unwrap_or(error.as_str()))
        }
    }
}
