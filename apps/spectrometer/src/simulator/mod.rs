//! A layout and a signal go in; an endless stream of test data comes out, with the same bytes everywhere.

mod digitiser;
mod noise;
mod signal;

pub use signal::Signal;

use crate::settings::{check_stream, sample_bits};
use crate::{Heaps, Stream};
use digitiser::digitise;
use isofold::{Device, Error, Result};
use isofold_cpu::FloatMode;
use signal::{Receiver, TILE};
use std::fmt;
use std::sync::Mutex;

/// The samples of a plain recording that are made together, as if they were a block.
const PLAIN_BLOCK: usize = 16 * TILE;

/// About the bytes of a large block that one thread makes at a time.
const TASK_BYTES: usize = 1 << 17;

/// Makes a stream's payload. Lost heaps, gaps and the side words that are not selected hold junk.
pub struct Simulator {
    maker: Maker,
    blocks: u64,
    /// The last block made, if it is being handed out in pieces, and how much of it is left.
    block: Vec<u8>,
    left: usize,
}

struct Maker {
    device: Device,
    stream: Stream,
    receiver: Receiver,
    block_bytes: usize,
}

impl Simulator {
    /// One that works on the device's CPU threads.
    pub fn new(device: &Device, stream: &Stream, signal: &Signal) -> Result<Simulator> {
        let _mode = FloatMode::standard();
        check_stream(stream)?;
        let receiver = Receiver::new(signal, stream.complex)?;
        let plain = PLAIN_BLOCK * sample_bits(stream) * stream.polarisations / 8;
        let block_bytes = stream.heaps.map_or(plain, |heaps| heaps.block_bytes);
        let mut block = Vec::new();
        block
            .try_reserve_exact(block_bytes)
            .map_err(|_| Error::device(format!("cannot allocate {block_bytes} bytes for a block")))?;
        let maker = Maker { device: device.clone(), stream: *stream, receiver, block_bytes };
        Ok(Simulator { maker, blocks: 0, block, left: 0 })
    }

    /// Writes the next bytes. They do not depend on how the stream is cut, but whole blocks are fastest.
    pub fn fill(&mut self, bytes: &mut [u8]) {
        let size = self.maker.block_bytes;
        let (head, bytes) = bytes.split_at_mut(self.left.min(bytes.len()));
        head.copy_from_slice(&self.block[self.block.len() - self.left..][..head.len()]);
        self.left -= head.len();
        let (whole, tail) = bytes.split_at_mut(bytes.len() / size * size);
        // A bound on the list of tasks, for tiny blocks.
        for blocks in whole.chunks_mut(size << 12) {
            self.maker.blocks(self.blocks, blocks);
            self.blocks += (blocks.len() / size) as u64;
        }
        if !tail.is_empty() {
            self.block.resize(size, 0);
            self.maker.blocks(self.blocks, &mut self.block);
            tail.copy_from_slice(&self.block[..tail.len()]);
            (self.blocks, self.left) = (self.blocks + 1, size - tail.len());
        }
    }

    /// The lines of a DADA header that give the layout. The caller adds times and frequencies, and pads it to 4,096
    /// bytes with NULs. No key gives a block's gap, or the selected word and bits.
    pub fn header(&self) -> String {
        let stream = &self.maker.stream;
        let line = |key: &str, value: &dyn fmt::Display| format!("{key:<17} {value}\n");
        let mut lines = vec![
            line("HEADER", &"DADA"),
            line("HDR_VERSION", &"1.0"),
            line("HDR_SIZE", &4096),
            line("NBIT", &stream.encoding.bits()),
            line("NDIM", &(1 + usize::from(stream.complex))),
            line("NPOL", &stream.polarisations),
            line("NCHAN", &1),
        ];
        if let Some(Heaps { block_bytes, heap_bytes, side_words, .. }) = stream.heaps {
            let (heaps, stride) = (block_bytes / (heap_bytes + 8 * side_words), heap_bytes + 8 * side_words);
            lines.push(line("HEAP_SIZE", &heap_bytes));
            if side_words <= 64 {
                let items: Vec<String> = (0..side_words).map(|word| (word + 2).to_string()).collect();
                lines.push(line("SCI_LIST", &items.join(",")));
            }
            // A reader would take this to mean that there is no gap.
            if heaps * stride == block_bytes {
                lines.push(line("samples_per_block", &(heaps * heap_bytes * 8 / sample_bits(stream))));
            }
        }
        lines.concat()
    }
}

impl fmt::Debug for Simulator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Maker { stream, receiver, .. } = &self.maker;
        f.debug_struct("Simulator")
            .field("stream", stream)
            .field("signal", &receiver.signal)
            .finish_non_exhaustive()
    }
}

impl Maker {
    /// Whole blocks, from number `first` on.
    fn blocks(&self, first: u64, bytes: &mut [u8]) {
        let mut tasks = Vec::new();
        for (number, block) in (first..).zip(bytes.chunks_exact_mut(self.block_bytes)) {
            let Some(Heaps { heap_bytes, side_words, .. }) = self.stream.heaps else {
                tasks.push(Mutex::new((number, block, &mut [][..])));
                continue;
            };
            let count = block.len() / (heap_bytes + 8 * side_words);
            let (heaps, rest) = block.split_at_mut(count * heap_bytes);
            let (gap, words) = rest.split_at_mut(rest.len() - 8 * side_words * count);
            gap.fill(0xA5);
            let each = TASK_BYTES.div_ceil(heap_bytes);
            let pieces = heaps.chunks_mut(each * heap_bytes).zip(words.chunks_mut(each * 8 * side_words));
            let firsts = (number * count as u64..).step_by(each);
            tasks.extend(firsts.zip(pieces).map(|(first, (heaps, words))| Mutex::new((first, heaps, words))));
        }
        self.device.each(&tasks, |task| {
            let (first, bytes, words) = &mut *task.lock().expect("one thread for each task");
            match &self.stream.heaps {
                Some(heaps) => self.heaps(heaps, *first, bytes, words),
                None => self.plain(*first, bytes),
            }
        });
    }

    fn heaps(&self, heaps: &Heaps, first: u64, bytes: &mut [u8], words: &mut [u8]) {
        let (encoding, polarisations) = (self.stream.encoding, self.stream.polarisations as u64);
        let numbers = (8 * heaps.heap_bytes / encoding.bits()) as u64;
        let (samples, mut tile) = (numbers >> u8::from(self.stream.complex), [0.0; TILE]);
        let pieces =
            bytes.chunks_exact_mut(heaps.heap_bytes).zip(words.chunks_exact_mut(8 * heaps.side_words));
        for (heap, (mut bytes, words)) in (first..).zip(pieces) {
            let (step, polarisation) = (heap / polarisations, (heap % polarisations) as usize);
            let diode = step * samples / self.receiver.signal.half_period % 2 == 1;
            let (lost, mut number, mut railed) = (self.receiver.is_lost(heap), step * numbers, 0);
            while !lost && !bytes.is_empty() {
                let count = (TILE - (number % TILE as u64) as usize).min(8 * bytes.len() / encoding.bits());
                let (now, later) = bytes.split_at_mut(count * encoding.bits() / 8);
                let voltages = self.receiver.voltages(polarisation, diode, (number, count), &mut tile);
                railed += digitise(encoding, voltages, now) as u64;
                (bytes, number) = (later, number + count as u64);
            }
            // Only a lost heap has any bytes left.
            bytes.fill(0x7F);
            let saturation = railed.min(0xFFFF) << 32 | u64::from(railed > 0) << 1;
            let flags = u64::from(diode) << heaps.gate_bit | u64::from(lost) << heaps.lost_bit;
            let word = saturation & !(1 << heaps.gate_bit | 1 << heaps.lost_bit) | flags;
            words.fill(0xFF);
            words[8 * heaps.selected_word..][..8].copy_from_slice(&word.to_le_bytes());
        }
    }

    fn plain(&self, block: u64, bytes: &mut [u8]) {
        let Stream { encoding, complex, polarisations, .. } = self.stream;
        let (parts, [mut x, mut y], mut both) = (1 + usize::from(complex), [[0.0; TILE]; 2], [0.0; 2 * TILE]);
        let firsts = (block * (PLAIN_BLOCK * parts) as u64..).step_by(TILE);
        for (first, bytes) in firsts.zip(bytes.chunks_exact_mut(TILE * polarisations * encoding.bits() / 8)) {
            let mut voltages = self.receiver.voltages(0, false, (first, TILE), &mut x);
            if polarisations == 2 {
                let y = self.receiver.voltages(1, false, (first, TILE), &mut y);
                if complex {
                    alternate::<2>(voltages, y, &mut both)
                } else {
                    alternate::<1>(voltages, y, &mut both)
                }
                voltages = &mut both;
            }
            digitise(encoding, voltages, bytes);
        }
    }
}

fn alternate<const PARTS: usize>(x: &[f32], y: &[f32], both: &mut [f32]) {
    let samples = x.as_chunks::<PARTS>().0.iter().zip(y.as_chunks().0);
    both.as_chunks_mut().0.as_chunks_mut().0.iter_mut().zip(samples).for_each(|(to, (x, y))| *to = [*x, *y]);
}
