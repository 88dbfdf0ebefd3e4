//! The usual case of `fill`, with far fewer instructions for each row: integers that need no weights, in rows of whole
//! vectors that each start on a byte and lie in one heap.

use super::decode::{Format, REACH, Sieve};
use super::fill::{CACHED, Frame, LEAD};
use isofold_fft_cpu::{Across, Pack, Panel, prefetch_run};
use isofold_fft_order::Complex;

/// The bytes of a frame that stays in the first-level cache.
const SHORT: usize = 1 << 13;

/// Fills the panel, or else does nothing and says so.
#[inline(always)]
pub(super) fn fill<V: Pack<Float = f32>>(
    simd: V::Simd,
    frame: &Frame<'_>,
    panel: &mut Panel<'_, f32>,
) -> bool {
    let Format { patterns: Some([pattern, _]), sieve: Sieve::None, step: pair_bits } = frame.format else {
        return false;
    };
    let (job, plan, bytes) = (frame.job, frame.batch.plan, frame.batch.bytes);
    // From here on, places in a polarisation are counted in bytes.
    let first = (plan.start + frame.number * job.length) * job.parts() + 2 * panel.first;
    let bits = [first * pair_bits / 2, panel.stride * pair_bits, panel.columns * pair_bits];
    if V::LANES == 1 || !panel.columns.is_multiple_of(V::LANES) || !(bits[0] | bits[1]).is_multiple_of(8) {
        return false;
    }
    let (first, stride, len) = (bits[0] / 8, bits[1] / 8, bits[2] / 8);
    let (heap, mates) = if job.gated {
        (job.step_bytes >> (job.polarisations - 1), job.polarisations)
    } else {
        (usize::MAX / 2, 1)
    };
    let (mut step, mut within, span) = (first / heap, first % heap, (panel.rows.len() - 1) * stride + len);
    let last_step = if within + span <= heap { step } else { (first + span - 1) / heap };
    let start = if job.gated { frame.polarisation * heap } else { 0 };
    if first + span + last_step * heap * (mates - 1) + start + REACH > bytes.len() {
        return false;
    }
    if last_step > step {
        let period = gcd(stride, heap);
        if within % period + len > period || job.block_of(plan, step) != job.block_of(plan, last_step) {
            return false;
        }
    }

    let states = if job.gated { &plan.states[..] } else { &[0] };
    let (unpacker, vectors, pitch) = (pattern.load(simd), panel.columns / V::LANES, panel.pitch);
    if last_step == step && states[step] == frame.gate && span <= SHORT {
        // A short frame has few tiles, so the longer loop goes down each.
        let sources = Across::new(bytes, 4 * V::LANES, stride, panel.rows.len());
        for number in 0..vectors {
            let from = first + step * heap * (mates - 1) + start + number * unpacker.bytes();
            let tile = &mut panel.tiles[number * pitch..];
            for (bytes, &row) in sources.at(from).zip(panel.rows) {
                V::store_row(unpacker.floats(bytes), &mut tile[row as usize * 2 * V::LANES..]);
            }
        }
        return true;
    }
    let (row_steps, row_rest) = if stride < heap { (0, stride) } else { (stride / heap, stride % heap) };
    let (far, lead) = (panel.rows.len() * stride > CACHED, LEAD * stride * mates);
    let baseline = V::splat(simd, if job.gated { frame.baseline(step) } else { 0.0 });
    let mut tiles = Across::new_mut(panel.tiles, 2 * V::LANES, pitch, vectors);
    let sources = Across::new(bytes, 4 * V::LANES, unpacker.bytes(), vectors);
    // The other polarisation's heaps lie between this one's.
    let (gate, other) = (frame.gate, heap * (mates - 1));
    let (mut from, apart) = (first + step * other + start, stride + row_steps * other);
    for &row in panel.rows {
        let rows = tiles.at(row as usize * 2 * V::LANES);
        if far {
            prefetch_run(bytes.as_ptr().wrapping_add(from + lead), len + 2 * V::LANES);
        }
        if states[step] == gate {
            for (row, bytes) in rows.zip(sources.at(from)) {
                V::store_row(unpacker.floats(bytes), row);
            }
        } else {
            for row in rows {
                V::store_row(Complex::new(baseline, baseline), row);
            }
        }
        (step, within, from) = (step + row_steps, within + row_rest, from + apart);
        if within >= heap {
            (step, within, from) = (step + 1, within - heap, from + other);
        }
    }
    true
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}
