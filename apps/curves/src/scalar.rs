//! The numbers that points are multiplied by.

/// An integer of 256 bits. It may exceed the group's order, and is never reduced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Scalar(pub(crate) [u64; 4]);

impl Scalar {
    /// From its bytes, most significant first, as Ethereum writes them.
    pub fn from_be_bytes(mut bytes: [u8; 32]) -> Scalar {
        bytes.reverse();
        Scalar::from_le_bytes(bytes)
    }

    /// From its bytes, least significant first, as blst and arkworks write them.
    pub fn from_le_bytes(bytes: [u8; 32]) -> Scalar {
        Scalar(std::array::from_fn(|i| u64::from_le_bytes(bytes.as_chunks().0[i])))
    }

    /// From its words, least significant first.
    pub fn from_words(words: [u64; 4]) -> Scalar {
        Scalar(words)
    }

    /// Its words, least significant first.
    pub fn to_words(self) -> [u64; 4] {
        self.0
    }
}

impl From<u64> for Scalar {
    fn from(value: u64) -> Scalar {
        Scalar([value, 0, 0, 0])
    }
}
