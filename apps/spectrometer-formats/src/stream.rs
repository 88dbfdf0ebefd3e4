//! How the bytes of one band's voltages are laid out.

/// How one real number is stored. Integers are two's complement, and are not scaled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Encoding {
    /// A byte.
    I8,
    /// 10 bits, the most significant first, with no padding.
    I10,
    /// 12 bits, likewise.
    I12,
    /// Two bytes, little-endian.
    I16,
    /// A little-endian float.
    F32,
}

impl Encoding {
    /// The bits of one real number.
    pub fn bits(self) -> usize {
        match self {
            Encoding::I8 => 8,
            Encoding::I10 => 10,
            Encoding::I12 => 12,
            Encoding::I16 => 16,
            Encoding::F32 => 32,
        }
    }
}

/// The blocks of a gated stream: heaps of samples, then perhaps a gap, then each heap's side words.
///
/// With two polarisations, whole heaps alternate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Heaps {
    /// The bytes of a block.
    pub block_bytes: usize,
    /// The bytes of a heap.
    pub heap_bytes: usize,
    /// The little-endian 64-bit words that each heap has.
    pub side_words: usize,
    /// Which of them counts.
    pub selected_word: usize,
    /// Its bit that is set in gate 1.
    pub gate_bit: u32,
    /// Its bit that is set where the heap was lost.
    pub lost_bit: u32,
}

impl Heaps {
    /// With one side word, whose bit 0 is the gate and whose bit 3 marks a loss.
    pub fn new(block_bytes: usize, heap_bytes: usize) -> Heaps {
        Heaps { block_bytes, heap_bytes, side_words: 1, selected_word: 0, gate_bit: 0, lost_bit: 3 }
    }
}

/// The layout of a stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stream {
    /// How each real number is stored.
    pub encoding: Encoding,
    /// Whether a sample is two numbers, the real part first.
    pub complex: bool,
    /// 1 or 2.
    pub polarisations: usize,
    /// `None` for a plain recording, whose polarisations alternate sample by sample, and which is all gate 0.
    pub heaps: Option<Heaps>,
}

impl Stream {
    /// A plain recording of real samples.
    pub fn new(encoding: Encoding, polarisations: usize) -> Stream {
        Stream { encoding, complex: false, polarisations, heaps: None }
    }
}
