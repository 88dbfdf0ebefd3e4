//! Exact sums in parts. Terms go in; integer bins come out of a piece, and the host adds those up.
//!
//! A back end gives an exact sum only once it is rounded, which is too late to join. So a piece scatters each term's
//! mantissa into a bin for its line and exponent instead.

use super::piece::{Draft, Goal};
use super::rewrite::{Append, all_axes, follow_memory, numbering, prune};
use isofold_graph::plan::{Affine, Exact, Pass, Sink};
use isofold_graph::tape::{Binary, Op, Value};
use isofold_types::DType;

/// The bits of a mantissa that go into one bin.
const PART_BITS: u32 = 27;
/// No bin overflows with this many terms.
pub(super) const MOST_TERMS: usize = 1 << (63 - PART_BITS);
/// What the bins from the greatest exponent on count.
const SPECIALS: [f64; 3] = [f64::NAN, f64::NEG_INFINITY, f64::INFINITY];

struct Format {
    fraction_bits: u32,
    /// The exponent of infinity.
    top: usize,
    /// The place of the least subnormal in an [`Exact`].
    least_place: u32,
    /// The signed integer of its size.
    bits: DType,
}

impl Format {
    fn of(dtype: DType) -> Format {
        match dtype {
            DType::F32 => Format { fraction_bits: 23, top: 0xFF, least_place: 1074 - 149, bits: DType::I32 },
            _ => Format { fraction_bits: 52, top: 0x7FF, least_place: 0, bits: DType::I64 },
        }
    }

    fn bins(&self) -> usize {
        self.top + SPECIALS.len()
    }
}

/// Adds a pass that bins some of a body's values, each for the sums in a buffer of the division. The first `outer`
/// kept axes are not among those that number the sums.
pub(super) fn scatter(draft: &mut Draft, pass: &Pass, outer: usize, terms: &[(Value, usize)]) {
    use Binary::*;
    let (mut stage, mut sinks, lines) = (pass.body.clone(), Vec::new(), &pass.kept[outer..]);
    stage.tape.outputs.clear();
    for &(term, sums) in terms {
        let format = Format::of(stage.tape.dtype(term));
        let (fraction_bits, top) = (i64::from(format.fraction_bits), format.top as i64);
        let mut bits = stage.push(Op::Bitcast(term), format.bits);
        if format.bits != DType::I64 {
            bits = stage.push(Op::Cast(bits), DType::I64);
        }
        let sign = stage.with(Shr, bits, 63);
        let exponent = stage.with(Shr, bits, fraction_bits);
        let exponent = stage.with(And, exponent, top);
        let fraction = stage.with(And, bits, (1 << fraction_bits) - 1);
        let normal = stage.with(Min, exponent, 1);
        let hidden = stage.with(Shl, normal, fraction_bits);
        let mantissa = stage.binary(Or, fraction, hidden);

        let (special, nan) = (stage.with(Eq, exponent, top), stage.binary(Ne, term, term));
        let infinity = stage.with(Add, sign, top + 2);
        let bin = stage.push(Op::Select(special, infinity, exponent), DType::I64);
        let bin = stage.push(Op::Select(nan, exponent, bin), DType::I64);
        let strides = [vec![0; outer], numbering(lines, format.bins()), vec![0; pass.reduced.len()]].concat();
        let first = stage.index(Affine { offset: 0, strides });
        let place = stage.binary(Add, first, bin);

        for shift in (0..=format.fraction_bits).step_by(PART_BITS as usize) {
            let part = stage.with(Shr, mantissa, shift.into());
            let part = stage.with(And, part, (1 << PART_BITS) - 1);
            let flipped = stage.binary(Xor, part, sign);
            let signed = stage.binary(Sub, flipped, sign);
            // The bin of a special value only counts it.
            let weight = stage.push(Op::Select(special, normal, signed), DType::I64);
            stage.tape.outputs.extend([place, weight]);
            let len = lines.iter().product::<usize>() * format.bins();
            sinks.push(Sink::Scatter(draft.output(Goal::Bins(sums, shift), DType::I64, len)));
        }
    }
    let mut walk = Pass { reduced: all_axes(pass), body: prune(&stage), ..Pass::default() };
    follow_memory(&mut walk);
    draft.push(Pass { kept: walk.reduced, finish: walk.body, sinks, ..Pass::default() });
}

/// Adds each line's bins, which hold bits of the mantissas from `shift` up, to its sum.
pub(super) fn gather(dtype: DType, shift: u32, bins: &[i64], sums: &mut [Exact]) {
    let format = Format::of(dtype);
    for (bins, sum) in bins.chunks(format.bins()).zip(sums) {
        for (exponent, &total) in bins.iter().enumerate().filter(|(_, total)| **total != 0) {
            match exponent.checked_sub(format.top) {
                Some(special) => sum.add(SPECIALS[special]),
                None => sum.add_scaled(total, format.least_place + exponent.max(1) as u32 - 1 + shift),
            }
        }
    }
}
