//! Equal bits on every device. All the functions share two kernels: the curve, and the sums with their derivatives.

use super::*;
use isofold_fit::Order;

fn results(device: &str) -> Vec<Vec<f64>> {
    const COUNT: usize = 1600;
    // Between them, these take the branches of the longitudinal-field functions and of the others.
    let rows = [
        [0.3, 0.5, 0.7, 0.2, 1.3, 0.4, 0.05],
        [0.01, 0.005, 0.9, 0.6, 0.5, 1.1, 0.0],
        [2.5, 0.4, 0.0, 0.1, 1.0, 0.0, -0.1],
        [0.0, 3.0, 0.2, 7.0, 2.0, 0.3, 0.1],
    ];
    let mut random = fastrand::Rng::with_seed(5);
    let blocks = rows.map(|_| {
        Block::uniform(-0.0625, 1.0 / 256.0, (0..COUNT).map(|_| random.f64()).collect(), vec![1.0; COUNT])
    });
    // A polynomial's growth, or a short lifetime's before the time 0, would hide the others' last bits.
    let tame = |function| match function {
        Function::Polynom => Factor { arguments: vec![0, 1, 2], ..factor(function) },
        Function::MuMinusExpTf => Factor { arguments: vec![0, 4, 2, 3, 1, 5], ..factor(function) },
        _ => factor(function),
    };
    let terms = Function::ALL.iter().map(|&function| vec![tame(function)]).collect();
    let mut bench = Bench::new(device, terms, false, &blocks);

    let mut results = bench.curves(&rows, false);
    let arguments = bench.prepare(&rows, true);
    for term in bench.model.sums(&arguments, bench.tables.values(), Order::Matrix).unwrap() {
        results.extend([vec![term.value], term.gradient, term.matrix]);
    }
    assert!(results.concat().iter().all(|value| value.is_finite()));
    results
}

fn agrees_with_the_cpu(device: &str) {
    let [found, wanted] = [device, "cpu"].map(|device| bits(&results(device)));
    let first = found.iter().zip(&wanted).position(|(found, wanted)| found != wanted);
    assert_eq!(first, None, "a result differs on {device}");
}

#[test]
fn scalar_code_has_the_same_bits() {
    agrees_with_the_cpu("cpu:scalar");
}

#[test]
#[ignore = "needs an OpenCL device"]
fn opencl_has_the_same_bits() {
    agrees_with_the_cpu("opencl");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn cuda_has_the_same_bits() {
    agrees_with_the_cpu("cuda");
}
