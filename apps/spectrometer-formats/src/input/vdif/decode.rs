//! A VDIF frame's payload goes in; one channel's samples come out, in an [`Encoding`].
//!
//! Codes are offset binary, with the first in a word's lowest bits. One bit gives -1 or 1; two give
//! [`TWO_BIT_LEVELS`]; n bits give the code less 2^(n - 1).

use super::frame::Layout;
use crate::Encoding;

/// The outer level is the one that loses least of the signal.
const TWO_BIT_LEVELS: [f32; 4] = [-3.316_505, -1.0, 1.0, 3.316_505];

pub(super) fn encoding(layout: Layout) -> Encoding {
    match layout.bits {
        2 => Encoding::F32,
        ..=8 => Encoding::I8,
        _ => Encoding::I16,
    }
}

pub(super) struct Decoder {
    layout: Layout,
    /// What each byte of a payload decodes to, for 1, 2 and 4 bits.
    table: Vec<u8>,
}

impl Decoder {
    pub fn new(layout: Layout) -> Decoder {
        let mut table = Vec::new();
        if matches!(layout.bits, 1 | 2 | 4) {
            let bytes: Vec<u8> = (0..=255).collect();
            table.resize(256 * encoding(layout).bits() / layout.bits, 0);
            pick(Layout { channels: 1, ..layout }, &bytes, 0, &mut table);
        }
        Decoder { layout, table }
    }

    /// Fills `heap`, which has room for all the channel's samples.
    pub fn decode(&self, payload: &[u8], channel: usize, heap: &mut [u8]) {
        match (self.layout.channels, self.layout.bits) {
            (1, 1) => self.look_up::<8>(payload, heap),
            (1, 2) => self.look_up::<16>(payload, heap),
            (1, 4) => self.look_up::<2>(payload, heap),
            (1, 8) => heap.iter_mut().zip(payload).for_each(|(sample, code)| *sample = code ^ 0x80),
            _ => pick(self.layout, payload, channel, heap),
        }
    }

    fn look_up<const BYTES: usize>(&self, payload: &[u8], heap: &mut [u8]) {
        let table: &[[u8; BYTES]; 256] = self.table.as_chunks().0.try_into().expect("a row for each byte");
        for (samples, &byte) in heap.as_chunks_mut().0.iter_mut().zip(payload) {
            *samples = table[usize::from(byte)];
        }
    }
}

/// Decodes any layout, a sample at a time.
fn pick(layout: Layout, payload: &[u8], channel: usize, heap: &mut [u8]) {
    let middle = 1_u32 << (layout.bits - 1);
    match layout.bits {
        1 => pick_as(layout, payload, channel, heap, |code| [(2 * code as u8).wrapping_sub(1)]),
        2 => pick_as(layout, payload, channel, heap, |code| TWO_BIT_LEVELS[code as usize & 3].to_le_bytes()),
        ..=8 => pick_as(layout, payload, channel, heap, |code| [code.wrapping_sub(middle) as u8]),
        _ => pick_as(layout, payload, channel, heap, |code| (code.wrapping_sub(middle) as u16).to_le_bytes()),
    }
}

fn pick_as<const BYTES: usize>(
    layout: Layout,
    payload: &[u8],
    channel: usize,
    heap: &mut [u8],
    level: impl Fn(u32) -> [u8; BYTES],
) {
    let (words, values) = (payload.as_chunks().0, heap.as_chunks_mut().0);
    let (bits, width) = (layout.bits, layout.bits * layout.parts());
    let (mask, step, mut place) = ((1 << bits) - 1, layout.channels * width, channel * width);
    let mut next = || {
        let codes = u32::from_le_bytes(words[place / 32]) >> (place % 32);
        place += step;
        if !width.is_power_of_two() && place % 32 + width > 32 {
            place = place.next_multiple_of(32);
        }
        codes
    };
    if layout.complex {
        for sample in values.as_chunks_mut().0 {
            let codes = next();
            *sample = [level(codes & mask), level(codes >> bits & mask)];
        }
    } else {
        values.fill_with(|| level(next() & mask));
    }
}
