//! Every operation, in every type, on every pair of awkward values.

use crate::case::{Case, Input, check, specials};
use isofold::{DType, Device, Layout, Scalar};
use std::sync::LazyLock;

const ANY: &str = "x + y, x * y, x / y, x // y, x % y, fmod(x, y), minimum(x, y), maximum(x, y), abs(x), sign(x), \
    x == y, x != y, x < y, x <= y, where(x, y, x), fmax(x, y), bool(x), int8(x), int16(x), int32(x), int64(x), uint8(x), \
    uint16(x), uint32(x), uint64(x), float32(x), float64(x)";
const NUMBERS: &str = "x - y, -x, x // 4, x % 7, x**3";
const INTEGERS: &str =
    "x & y, x | y, x ^ y, ~x, x << y, x >> y, x << 3, x >> 5, bitwise_count(x), x**(y & 63)";
const FLOATS: &str = "floor(x), ceil(x), trunc(x), rint(x), sqrt(x), fma(x, y, -x), x * y - x, copysign(x, y), signbit(x), \
    isfinite(x), cbrt(x), exp(x), exp2(x), expm1(x), log(x), log2(x), log10(x), log1p(x), sin(x), cos(x), tan(x), arcsin(x), \
    arccos(x), arctan(x), sinh(x), cosh(x), tanh(x), arcsinh(x), arccosh(x), arctanh(x), erf(x), erfc(x), x**y, \
    arctan2(x, y), hypot(x, y)";
/// Each line is a pair of special values, many times over.
const FOLDS: &str = "z = where(arange(70) % 2 == 1, x[:, None], y[:, None]); \
    sum(z, 1), fsum(z, 1), prod(z, 1), min(z, 1), max(z, 1), argmin(z, 1), argmax(z, 1), any(z, 1), all(z, 1), nanmax(z, 1)";

/// A lane's result owes nothing to its neighbours, even if they all hold a signalling NaN.
fn among_nans((dtype, signalling): (DType, u64)) -> Case {
    let (values, nan) = (specials(dtype), Scalar::from_word(dtype, signalling));
    let len = 17 * values.len();
    let x =
        Input::new(
            "x",
            Layout::dense(dtype, &[len]),
            len,
            |at| if at % 17 == 0 { values[at / 17] } else { nan },
        );
    Case::new(
        "sin(x), tan(x), exp(x), expm1(x), log(x), cosh(x), arcsinh(x), cbrt(x), x**x, hypot(x, 1)",
        vec![x],
    )
}

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let cases = DType::ALL.into_iter().flat_map(|dtype| {
        let text = match dtype {
            DType::Bool => format!("{ANY}, x & y, x | y, x ^ y, ~x"),
            DType::F32 | DType::F64 => {
                format!("{ANY}, {NUMBERS}, {FLOATS}, view(x * y, {})", dtype.unsigned())
            }
            _ => format!("{ANY}, {NUMBERS}, {INTEGERS}"),
        };
        [text, FOLDS.into()].map(|text| {
            let values = specials(dtype);
            let (count, layout) = (values.len(), Layout::dense(dtype, &[values.len() * values.len()]));
            let x = Input::new("x", layout.clone(), count * count, |at| values[at / count]);
            Case::new(text, vec![x, Input::new("y", layout, count * count, |at| values[at % count])])
        })
    });
    cases.chain([(DType::F32, 0x7F80_0001), (DType::F64, 0x7FF0_0000_0000_0001)].map(among_nans)).collect()
});

pub fn every_operation_on_special_values(device: &Device) {
    check(device, &CASES);
}
