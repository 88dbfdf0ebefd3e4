//! Hashes of results. They are part of the promise: no release may change one.

use crate::case::{Case, Input};
use isofold::{DType, Device};
use sha2::{Digest, Sha256};

/// The start of the SHA-256 of all the results' bytes.
fn hash(device: &Device, cases: impl IntoIterator<Item = Case>) -> String {
    let mut hasher = Sha256::new();
    for case in cases {
        case.run(device, false).unwrap().iter().for_each(|result| hasher.update(result.as_bytes().unwrap()));
    }
    hasher.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// These hashes are those of a NumPy program that spells out the order, not of this engine.
pub fn sums_follow_the_promised_order(device: &Device) {
    let lengths =
        [1, 2, 3, 127, 128, 129, 1000, 1025, 4095, 4096, 4097, 12_289, 100_003, 1_000_003, 5_000_011];
    for (dtype, whole, lines) in [
        (DType::F32, "152972970874fc9a", "7c6f7db9ce6adab9"),
        (DType::F64, "875254c4aece9d83", "ba3d6be3b8459c0d"),
    ] {
        let case = |text: &str, shape: &[usize]| Case::new(text, vec![Input::ordinary("x", dtype, shape)]);
        assert_eq!(
            hash(device, lengths.map(|len| case("sum(x), prod(1 + x / 1024)", &[len]))),
            whole,
            "{dtype}"
        );
        let matrices = [[64, 5003], [100_003, 3], [300, 301]];
        assert_eq!(
            hash(device, matrices.map(|shape| case("sum(x, 0), sum(x, 1), sum(x.T)", &shape))),
            lines,
            "{dtype}"
        );
    }
}

pub fn results_keep_their_hashes(device: &Device) {
    let table = [
        (
            "sum((x - y)**2 / (1 + y * y)), fsum(x * exp(y)), mean(x), var(x), std(x, 0, ddof=1), norm(x, axis=1)",
            ["b5aec46bac70530b", "aa4832e12120ce60"],
        ),
        (
            "x @ y.T, argmax(x, 0), nanmean(sqrt(x), 1), histogram(x, 50), x // y, x % y, x**5, x**-3, round(x, 2)",
            ["448ff8263d05b465", "724a72c6e9bdb67f"],
        ),
        (
            "exp(x), exp2(x), expm1(x), log(x), log2(x), log10(x), log1p(x), cbrt(x), abs(x)**y, hypot(x, y)",
            ["f7f9d8f7c7a4174d", "34cf4cd808d693ca"],
        ),
        (
            "sin(x), cos(x), tan(x), sin(x**16), arcsin(x), arccos(x), arctan(x), arctan2(x, y)",
            ["2be028368aff0ccb", "eecc0b4dc0f002d2"],
        ),
        (
            "sinh(x), cosh(x), tanh(x), arcsinh(x), arccosh(x), arctanh(x), erf(x), erfc(x)",
            ["91779be60dc02d13", "0f67565874963387"],
        ),
        (
            "random(x.shape, 7, x.dtype), linspace(x[0, 0], 3, 999), arange(0.1, 9, 0.01, x.dtype)",
            ["5ba30790b2015c0f", "72c1edcee816959b"],
        ),
    ];
    let of = |text: &str, dtype| {
        hash(
            device,
            [Case::new(text, ["x", "y"].map(|name| Input::ordinary(name, dtype, &[61, 211])).into())],
        )
    };
    let got = table.map(|(text, _)| [DType::F32, DType::F64].map(|dtype| of(text, dtype)));
    assert_eq!(got, table.map(|(_, hashes)| hashes));
}
