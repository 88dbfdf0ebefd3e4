//! Every way through the crate against the definition, bit for bit, on every instruction set of this machine.

use isofold_cpu::{Cpu, Isa};
use isofold_fft_cpu::{Element, Options, Plan, Source};
use isofold_fft_order::reference::{Smooth, irfft};
use isofold_fft_order::{Complex, Norm, Shape, Untangling};

fn noise<T: Element>(count: usize) -> Vec<T> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| T::nearest(random.f64() - 0.5)).collect()
}

fn processors() -> impl Iterator<Item = Cpu> {
    let threads = [1, 5].into_iter().cycle();
    Isa::available().into_iter().rev().zip(threads).filter_map(|(isa, threads)| Cpu::new(isa, 6 - threads))
}

#[track_caller]
fn assert_same<T: Element>(got: &[T], want: &[T], what: std::fmt::Arguments<'_>) {
    let differs = |(a, b): (&T, &T)| bytemuck::bytes_of(a) != bytemuck::bytes_of(b);
    if let Some(at) = got.iter().zip(want).position(differs) {
        panic!("{what}: float {at} is {:?}, not {:?}", got[at], want[at]);
    }
}

/// Forward from a slice and from a hook, and inverse in place with a scale and an edit.
fn complex<T: Element>(outer: usize, length: usize, inner: usize) {
    let shape = Shape::of(length).unwrap();
    let (smooth, x, scale) =
        (Smooth::<T>::new(&shape), noise::<T>(2 * outer * length * inner), T::nearest(0.3));
    let (mut forward, mut inverse) = (x.clone(), x.clone());
    for line in 0..outer * inner {
        let places = || (0..length).map(|j| 2 * ((line / inner * length + j) * inner + line % inner));
        let z: Vec<_> = places().map(|at| Complex::new(x[at], x[at + 1])).collect();
        for (at, z) in places().zip(smooth.complex(&z)) {
            (forward[at], forward[at + 1]) = (z.re.canonical(), z.im.canonical());
        }
        for (at, z) in places().zip(smooth.complex(&z.iter().map(|z| z.swapped()).collect::<Vec<_>>())) {
            (inverse[at], inverse[at + 1]) = (z.im * scale + x[at], z.re * scale + x[at + 1]);
        }
    }
    let copy = |first: usize, run: &mut [T]| run.copy_from_slice(&x[2 * first..][..run.len()]);
    let add =
        |first: usize, run: &mut [T]| run.iter_mut().zip(&x[2 * first..]).for_each(|(a, &b)| *a = *a + b);
    for cpu in processors() {
        let (plan, isa) = (Plan::complex(&cpu, &shape, inner), cpu.isa());
        for source in [Source::Slice(&x), Source::With(&copy)] {
            let mut out = vec![scale; x.len()];
            plan.run(source, Options::default(), &mut out);
            assert_same(&out, &forward, format_args!("{outer} x {length} x {inner} on {isa:?}"));
        }
        let mut out = x.clone();
        plan.run(Source::InPlace, Options { inverse: true, scale, then: Some(&add) }, &mut out);
        assert_same(&out, &inverse, format_args!("inverse {outer} x {length} x {inner} on {isa:?}"));
    }
}

fn real<T: Element>(lines: usize, half: usize) {
    let shape = Shape::of(half).unwrap();
    let (smooth, x) = (Smooth::<T>::new(&shape), noise::<T>(2 * lines * half));
    let channels = x.chunks(2 * half).flat_map(|line| smooth.real(line));
    let want: Vec<T> = channels.flat_map(|z| [z.re.canonical(), z.im.canonical()]).collect();
    for cpu in processors() {
        let mut out = vec![T::nearest(1.0); want.len()];
        Plan::real(&cpu, &shape).run(Source::Slice(&x), Options::default(), &mut out);
        assert_same(&out, &want, format_args!("{lines} real lines of twice {half} on {:?}", cpu.isa()));
    }
}

/// The imaginary parts of the first and the last channel are noise, which must be ignored.
fn real_inverse<T: Element>(lines: usize, half: usize) {
    let shape = Shape::of(half).unwrap();
    let (x, untangling) = (noise::<T>(2 * lines * (half + 1)), Untangling::new(&shape));
    let factors: Vec<_> = (0..half).map(|k| untangling.at(k)).collect();
    let samples = |line| irfft(&[2 * half], Norm::Forward, bytemuck::cast_slice(line));
    let want: Vec<T> = x.chunks(2 * (half + 1)).flat_map(samples).collect();
    for cpu in processors() {
        let (mut out, options) =
            (vec![T::nearest(1.0); want.len()], Options { inverse: true, ..Options::default() });
        Plan::complex(&cpu, &shape, 1).run(Source::Channels(&x, &factors), options, &mut out);
        assert_same(&out, &want, format_args!("{lines} real inverses of twice {half} on {:?}", cpu.isa()));
    }
}

fn lines(count: usize, length: usize) {
    complex::<f32>(count, length, 1);
    real::<f32>(count, length);
    real_inverse::<f32>(count, length);
    complex::<f64>(count, length, 1);
    real::<f64>(count, length);
    real_inverse::<f64>(count, length);
}

fn smooth(lengths: impl Iterator<Item = usize>) -> impl Iterator<Item = usize> {
    lengths.filter(|&length| Shape::of(length).is_some())
}

#[test]
fn short_lines() {
    smooth(1..=130).for_each(|length| lines(1 + length * 7 % 37, length));
    lines(3000, 12);
}

#[test]
fn lines_of_one_leg() {
    smooth(131..4096)
        .step_by(5)
        .chain([256, 512, 1024, 2048, 2187, 4096])
        .for_each(|length| lines(2, length));
    lines(35, 1024);
}

#[test]
fn lines_of_two_legs() {
    smooth(4097..20_000)
        .step_by(23)
        .chain([8192, 16_807, 32_768, 50_625])
        .for_each(|length| lines(1, length));
    lines(5, 10_000);
    complex::<f32>(1, 1 << 17, 1);
    real::<f32>(1, 1 << 19);
}

#[test]
fn lines_of_three_legs() {
    real::<f32>(1, 1 << 21);
    real::<f64>(1, 1_058_400);
}

#[test]
fn strided_axes() {
    for (outer, length, inner) in
        [(3, 1, 5), (2, 6, 2), (40, 64, 33), (1, 100, 300), (2, 1024, 40), (2, 4200, 11)]
    {
        complex::<f32>(outer, length, inner);
        complex::<f64>(outer, length, inner);
    }
}

/// Each line is an impulse, so all its results are the same. The last overflows when it is scaled.
fn special_values<T: Element>(tiny: f64, huge: f64) {
    let cases =
        [(-0.0, 0.0), (-f64::NAN, f64::NAN), (-tiny, -4.0 * tiny), (0.25, 1.0), (-huge, f64::NEG_INFINITY)];
    let options = Options { scale: T::nearest(4.0), ..Options::default() };
    for (length, cpu) in [3, 40, 1024, 5000].into_iter().flat_map(|n| processors().map(move |cpu| (n, cpu))) {
        let (mut x, mut want) = (Vec::new(), Vec::new());
        for (impulse, result) in cases {
            x.extend([T::nearest(impulse); 2].into_iter().chain(vec![T::nearest(-0.0); 2 * length - 2]));
            want.extend(vec![T::nearest(result).canonical(); 2 * length]);
        }
        Plan::complex(&cpu, &Shape::of(length).unwrap(), 1).run(Source::InPlace, options, &mut x);
        assert_same(&x, &want, format_args!("{length} on {:?}", cpu.isa()));
    }
}

#[test]
fn zeros_and_nans_are_canonical_and_nothing_else_changes() {
    special_values::<f32>(f32::from_bits(1).into(), (f32::MAX / 2.0).into());
    special_values::<f64>(f64::from_bits(1), f64::MAX / 2.0);
}

#[test]
#[ignore = "needs a few minutes"]
fn every_length_to_a_bound_and_the_long_powers_of_two() {
    smooth(131..12_000).for_each(|length| lines(1, length));
    (14..=22).for_each(|bits| lines(1, 1 << bits));
    real::<f32>(1, 1 << 23);
}
