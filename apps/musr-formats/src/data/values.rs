//! An array as a file stores it goes in; f64 values come out.

use super::bytes::Shared;

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Element {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
}

impl Element {
    pub fn size(self) -> usize {
        match self {
            Element::I8 | Element::U8 => 1,
            Element::I16 | Element::U16 => 2,
            Element::I32 | Element::U32 | Element::F32 => 4,
            Element::I64 | Element::U64 | Element::F64 => 8,
        }
    }

    /// The integer type of this many bytes.
    pub fn integer(size: usize, signed: bool) -> Option<Element> {
        use Element::*;
        let all = if signed { [I8, I16, I32, I64] } else { [U8, U16, U32, U64] };
        all.into_iter().find(|element| element.size() == size)
    }

    /// Appends the values that `bytes` hold.
    pub fn decode(self, big_endian: bool, bytes: &[u8], out: &mut Vec<f64>) {
        macro_rules! decode {
            ($number:ident) => {
                if big_endian {
                    out.extend(bytes.as_chunks().0.iter().map(|&one| $number::from_be_bytes(one) as f64))
                } else {
                    out.extend(bytes.as_chunks().0.iter().map(|&one| $number::from_le_bytes(one) as f64))
                }
            };
        }
        match self {
            Element::I8 => decode!(i8),
            Element::U8 => decode!(u8),
            Element::I16 => decode!(i16),
            Element::U16 => decode!(u16),
            Element::I32 => decode!(i32),
            Element::U32 => decode!(u32),
            Element::I64 => decode!(i64),
            Element::U64 => decode!(u64),
            Element::F32 => decode!(f32),
            Element::F64 => decode!(f64),
        }
    }
}

/// Numbers that lie side by side in a file.
#[derive(Clone, Debug)]
pub(super) struct Values {
    pub bytes: Shared,
    pub element: Element,
    pub big_endian: bool,
}

impl Values {
    pub fn len(&self) -> usize {
        self.bytes.len() / self.element.size()
    }

    pub fn get(&self, index: usize) -> Option<f64> {
        let size = self.element.size();
        let mut one = Vec::new();
        self.element.decode(self.big_endian, self.bytes.chunks_exact(size).nth(index)?, &mut one);
        one.pop()
    }

    pub fn append_to(&self, out: &mut Vec<f64>) {
        self.element.decode(self.big_endian, &self.bytes, out);
    }
}
