//! Floats of 16 bits, which a kernel is given as `u16` and sees as `f32`.

use crate::tape::Binary;
use crate::typed::Tensor;
use isofold_types::DType;

/// A float of 16 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Half {
    /// IEEE 754's binary16.
    F16,
    /// The upper half of an `f32`.
    Bf16,
}

impl Half {
    /// The `f32` of the same value.
    pub(super) fn widen(self, bits: Tensor) -> Tensor {
        let bits = bits.cast(DType::U32);
        let word = |value: u32| bits.lit(value.into());
        if self == Half::Bf16 {
            return bits.binary(Binary::Shl, word(16)).bitcast(DType::F32);
        }
        let rest = bits & word(0x7fff);
        let bias = rest.less(word(0x7c00)).select(word((127 - 15) << 23), word((255 - 31) << 23));
        let normal = (rest.binary(Binary::Shl, word(13)) + bias).bitcast(DType::F32);
        let subnormal = rest.cast(DType::I32).cast(DType::F32) * normal.lit(1.0 / f64::from(1 << 24));
        let magnitude = rest.less(word(0x400)).select(subnormal, normal);
        bits.less(word(0x8000)).select(magnitude, -magnitude)
    }
}
