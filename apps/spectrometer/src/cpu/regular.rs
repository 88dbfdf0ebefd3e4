//! The usual case of `fill`, with far fewer instructions for each row: integers that need no weights, in rows of whole
//! vectors that each start on a byte and lie in one heap.

use super::decode::{Format, REACH, Sieve};
use super::fill::{Frame, LEAD};
use isofold_fft_cpu::{Area, Pack, Panel, across, across_mut, prefetch_run};
use isofold_fft_order::Complex;

/// The bytes of a frame that is in the second-level cache once it has been tallied.
const CACHED: usize = 1 << 17;

/// The least distance at which later frames are prefetched, in bytes: more than is tallied at once.
const FAR: usize = 1 << 16;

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
    if V::LANES == 1 || !panel.columns.is_multiple_of(V::LANES) || (bits[0] | bits[1]) % 8 != 0 {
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
    let mixed = last_step > step || states[step] != frame.gate;
    let baseline = V::splat(simd, if mixed { frame.baseline(step) } else { 0.0 });
    let (unpacker, vectors, pitch) = (pattern.load(simd), panel.columns / V::LANES, panel.pitch);
    let (row_steps, row_rest) = if stride < heap { (0, stride) } else { (stride / heap, stride % heap) };
    let frame_bytes = panel.rows.len() * stride * mates;
    let lead = if frame_bytes <= CACHED { frame_bytes.max(FAR) } else { LEAD * stride * mates };
    let (tiles, gate, step_bytes) = (&mut *panel.tiles, frame.gate, heap * mates);
    for &row in panel.rows {
        let from = step * step_bytes + start + within;
        prefetch_run(bytes.as_ptr().wrapping_add(from + lead), len);
        let rows = across_mut(
            tiles,
            Area { start: row as usize * 2 * V::LANES, len: 2 * V::LANES, stride: pitch, rows: vectors },
        );
        if states[step] == gate {
            let area = Area { start: from, len: 4 * V::LANES, stride: unpacker.bytes(), rows: vectors };
            for (row, bytes) in rows.zip(across(bytes, area)) {
                V::store_row(unpacker.floats(bytes), row);
            }
        } else {
            for row in rows {
                V::store_row(Complex::new(baseline, baseline), row);
            }
        }
        (step, within) = (step + row_steps, within + row_rest);
        if within >= heap {
            (step, within) = (step + 1, within - heap);
        }
    }
    true
}

fn gcd(a: usize, b: usize) -> usize {
    if b == 0 { a } else { gcd(b, a % b) }
}
