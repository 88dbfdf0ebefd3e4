//! One suite, run on each kind of device, with arkworks as the oracle.
//!
//! `ISOFOLD_TEST_SEEDS=0..20` runs further random cases and tunings.

mod decoding;
mod large;
mod oracle;
mod points;
mod refusals;
mod sums;
mod vectors;

use isofold::Device;
use std::ops::Range;

fn seeds() -> Range<u64> {
    let given = std::env::var("ISOFOLD_TEST_SEEDS").ok();
    let (start, end) =
        given.as_deref().map_or(("0", "3"), |range| range.split_once("..").expect("such as 0..20"));
    start.parse().unwrap()..end.parse().unwrap()
}

fn open(name: &str) -> Vec<Device> {
    vec![Device::open(name).unwrap()]
}

/// Each arithmetic that this processor has.
fn processors() -> Vec<Device> {
    let names = ["cpu:scalar", "cpu:avx2", "cpu:avx512"];
    names.iter().filter_map(|name| Device::open(name).ok()).map(|device| device.with_threads(3)).collect()
}

macro_rules! suite {
    ($module:ident, $devices:expr $(, $needs:meta)?) => {
        mod $module {
            use super::*;

            suite!(@ $devices, [$($needs)?], sums::every_mode sums::every_length sums::multi_scalar_multiplication
                sums::outside_the_subgroup decoding::every_encoding decoding::bad_points decoding::damaged_bytes
                refusals::selections refusals::scalars);
            suite!(@ $devices, [ignore = "needs its device, and ISOFOLD_CURVES_REFERENCE"], vectors::reference_data);
        }
    };
    (@ $devices:expr, $needs:tt, $($file:ident::$test:ident)+) => { $(suite!(@@ $devices, $needs, $file::$test);)+ };
    (@@ $devices:expr, [$($needs:meta)?], $file:ident::$test:ident) => {
        #[test]
        $(#[$needs])?
        fn $test() {
            $file::$test(&$devices);
        }
    };
}

suite!(cpu, processors());
suite!(opencl, open("opencl"), ignore = "needs an OpenCL device");
suite!(cuda, open("cuda"), ignore = "needs an NVIDIA GPU");
