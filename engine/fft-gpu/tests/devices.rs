//! Plain transforms on each kind of device, compared with the reference bit for bit.
//!
//! `ISOFOLD_TEST_SEEDS=0..100` adds random cases, and long ones.
#![allow(unsafe_code)]

use isofold_cpu::{Cpu, Isa};
use isofold_drivers::{Api, Arg, Gpu, compile_cuda};
use isofold_fft_gpu::{Hooks, Kind, Limits, Plan, Transform};
use isofold_fft_order::reference::Smooth;
use isofold_fft_order::{Complex, Float, Shape};
use isofold_gpu::Engine;

/// A device with so little room that exchanges take several rounds, and threads several butterflies.
const CRAMPED: Limits = Limits { threads: 16, local_bytes: 1 << 10 };
const SMALL: Limits = Limits { threads: 256, local_bytes: 32 << 10 };

/// A transform along the middle axis of outer x length x inner.
#[derive(Clone, Copy, Debug)]
struct Case {
    sizes: [usize; 3],
    kind: Kind,
    double: bool,
    limits: Limits,
}

fn case(sizes: [usize; 3], kind: Kind) -> Case {
    Case { sizes, kind, double: false, limits: Limits::USUAL }
}

fn random_case(seed: u64) -> Case {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut length, least) = (1, 1 << random.usize(..18));
    while length < least {
        length *= if seed.is_multiple_of(3) { 2 } else { [2, 2, 2, 3, 5, 7][random.usize(..6)] };
    }
    Case {
        sizes: [
            random.usize(1..4 + 2000 / length),
            length,
            if random.bool() { 1 } else { random.usize(2..6) },
        ],
        kind: [Kind::Forward, Kind::Inverse, Kind::Real][random.usize(..3)],
        double: random.bool(),
        limits: if random.bool() { Limits::USUAL } else { SMALL },
    }
}

fn cases() -> Vec<Case> {
    let mut cases = vec![
        case([3, 1, 1], Kind::Real),
        case([5, 1024, 1], Kind::Real),
        case([2, 64, 19], Kind::Inverse),
        Case { double: true, limits: CRAMPED, ..case([3, 210, 1], Kind::Forward) },
        case([3, 6075, 1], Kind::Real),
        case([1, 8192, 3], Kind::Forward),
    ];
    if let Ok(seeds) = std::env::var("ISOFOLD_TEST_SEEDS") {
        let (start, end) = seeds.split_once("..").expect("a range such as 0..100");
        cases.extend((start.parse().unwrap()..end.parse().unwrap()).map(random_case));
        cases.extend([case([2, 1 << 20, 1], Kind::Forward), case([1, 3 << 19, 1], Kind::Real)]);
        cases.push(Case { double: true, limits: SMALL, ..case([2, 4096, 2], Kind::Real) });
    }
    cases
}

fn expected<T: Float>(case: Case, shape: &Shape, input: &[T]) -> Vec<T> {
    let ([outer, length, inner], reference) = (case.sizes, Smooth::<T>::new(shape));
    let results = length + usize::from(case.kind == Kind::Real);
    let mut output = vec![T::default(); 2 * outer * results * inner];
    for (block, i) in (0..outer).flat_map(|block| (0..inner).map(move |i| (block, i))) {
        let input = &input[2 * block * length * inner..][..2 * length * inner];
        let swap = |z: Complex<T>| if case.kind == Kind::Inverse { z.swapped() } else { z };
        let line = if case.kind == Kind::Real {
            reference.real(&input[i..].iter().step_by(inner).copied().collect::<Vec<_>>())
        } else {
            let pairs = input.chunks(2).skip(i).step_by(inner);
            reference.complex(&pairs.map(|pair| swap(Complex::new(pair[0], pair[1]))).collect::<Vec<_>>())
        };
        for (k, z) in line.into_iter().map(swap).enumerate() {
            let at = 2 * ((block * results + k) * inner + i);
            output[at..at + 2].copy_from_slice(&[z.re.canonical(), z.im.canonical()]);
        }
    }
    output
}

fn check<T: Float>(engine: &Engine, case: Case) {
    let ([outer, length, inner], gpu) = (case.sizes, engine.gpu());
    let (shape, mut random) = (Shape::of(length).unwrap(), fastrand::Rng::with_seed(length as u64));
    let input: Vec<T> = (0..2 * outer * length * inner).map(|_| T::nearest(random.f64() - 0.5)).collect();
    let wanted = expected(case, &shape, &input);
    let plan = Plan::new::<T>(&shape, &Hooks::plain(inner, case.kind), case.limits);
    let (transform, queue) = (Transform::load(engine, plan).unwrap(), gpu.queue().unwrap());
    let from = engine.upload(bytemuck::cast_slice(&input)).unwrap();
    let to =
        if case.kind == Kind::Real { gpu.buffer(size_of_val(&wanted[..])).unwrap() } else { from.clone() };
    let (scratch, args) = (gpu.buffer(transform.scratch_bytes(2)).unwrap(), [&from, &to].map(Arg::Buffer));
    // SAFETY: these are the two arrays of `Hooks::plain`, with room for all the lines.
    unsafe { transform.launch(&queue, outer * inner, Some(&scratch), &args).unwrap() };
    let mut got = vec![T::default(); wanted.len()];
    queue.read(&to, 0, bytemuck::cast_slice_mut(&mut got)).unwrap();
    let wrong = got.iter().zip(&wanted).position(|(a, b)| bytemuck::bytes_of(a) != bytemuck::bytes_of(b));
    assert_eq!(wrong.map(|at| (at, got[at], wanted[at])), None, "{case:?}");
}

fn transforms_match(api: Api) {
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let engine = Engine::new(Gpu::open(api, 0).unwrap(), Cpu::new(Isa::Scalar, 1).unwrap()).unwrap();
    let cases = cases();
    std::thread::scope(|scope| {
        for share in cases.chunks(cases.len().div_ceil(if engine.gpu().info().is_gpu { threads } else { 1 }))
        {
            let check = |&case: &Case| {
                if case.double { check::<f64>(&engine, case) } else { check::<f32>(&engine, case) }
            };
            scope.spawn(move || share.iter().for_each(check));
        }
    });
}

#[test]
#[ignore = "needs an OpenCL device"]
fn opencl_transforms_match() {
    transforms_match(Api::OpenCl);
}

#[test]
#[ignore = "needs a CUDA device"]
fn cuda_transforms_match() {
    transforms_match(Api::Cuda);
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_keeps_a_leg_in_registers_and_rounds_as_written() {
    for (length, kind) in [(1 << 19, Kind::Real), (1000, Kind::Inverse)] {
        let plan = Plan::new::<f32>(&Shape::of(length).unwrap(), &Hooks::plain(1, kind), Limits::USUAL);
        for source in plan.sources() {
            let ptx = compile_cuda(source, 90).unwrap().ptx;
            for word in [".local", ".ftz", "add.f32", "sub.f32", "mul.f32"] {
                assert!(!ptx.contains(word), "{word} at a length of {length}");
            }
        }
    }
}
