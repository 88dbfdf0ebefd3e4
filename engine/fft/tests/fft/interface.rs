//! NumPy's conventions, arrays, sharing, and what is refused.

use crate::case::{Case, Kind, Mix, cpu, noise};
use isofold::{Arith, Array, Device, ErrorKind, Result};
use isofold_fft::{Complex, MAX_AXIS, Norm, Plan, Stage};

type Forward = Plan<f32, Complex<f32>>;

#[track_caller]
fn assert_refused<V>(result: Result<V>, words: &str) {
    let error = result.err().expect("a refusal");
    assert!(error.kind() == ErrorKind::Input && error.to_string().contains(words), "{error}");
}

#[test]
fn the_norms_are_numpys() {
    for (norm, forward, inverse) in
        [(Norm::Backward, 4.0, 1.0), (Norm::Ortho, 2.0, 2.0), (Norm::Forward, 1.0, 4.0)]
    {
        let run = |kind, input: &[f64]| Case { norm, ..Case::new(kind, &[2, 2]) }.run(&cpu(), input)[0];
        assert_eq!([run(Kind::Rfft, &[1.0; 4]), run(Kind::Fft, &[1.0; 8])], [forward; 2]);
        assert_eq!([run(Kind::Irfft, &[1.0; 8]), run(Kind::Ifft, &[1.0; 8])], [inverse; 2]);
    }
}

#[test]
fn the_ends_of_a_real_spectrum_have_no_imaginary_part() {
    for n in [1, 2, 9, 11, 16, 22] {
        let mut spectrum = Case::new(Kind::Rfft, &[n]).run(&cpu(), &noise::<f64>(n, 5));
        let inverse = |spectrum: &[f64]| Case::new(Kind::Irfft, &[n]).run(&cpu(), spectrum);
        let samples = inverse(&spectrum);
        for end in [1, if n % 2 == 0 { n + 1 } else { 1 }] {
            assert!(spectrum[end].to_bits() == 0 || n % 2 == 1 && spectrum[end].is_nan());
            spectrum[end] = f64::NAN;
        }
        assert_eq!(inverse(&spectrum), samples);
    }
}

#[test]
fn leading_axes_are_the_batch_and_may_be_empty() {
    let plan = Forward::rfft(&cpu(), &[3, 6]).unwrap();
    assert_eq!((plan.input_len(), plan.output_len()), (18, 12));
    for batch in [&[][..], &[2, 5], &[0]] {
        let shape = [batch, &[3, 6]].concat();
        let input = Array::new(vec![1f32; shape.iter().product()], &shape).unwrap();
        assert_eq!(plan.run_array(&input).unwrap().shape(), [batch, &[3, 4, 2]].concat());
    }
    plan.run(&[], &mut []).unwrap();
}

#[test]
fn threads_share_a_plan() {
    let plan = Plan::irfft(&cpu(), &[6, 26]).unwrap();
    let inputs: Vec<_> =
        (0..8).map(|seed| noise::<f32>(2 * plan.input_len() * (seed + 1), seed as u64)).collect();
    let found = cpu().with_threads(4).each(&inputs, |input| {
        let mut output = vec![0f32; input.len() / 2 / plan.input_len() * plan.output_len()];
        plan.run(bytemuck::cast_slice(input), &mut output).map(|()| output).unwrap()
    });
    assert_eq!(
        found,
        Vec::from_iter(inputs.iter().map(|input| Case::new(Kind::Irfft, &[6, 26]).define(input)))
    );
}

#[test]
fn bad_shapes_and_devices_are_refused_by_name() {
    let plan = |shape: &[usize]| Forward::rfft(&cpu(), shape);
    assert_refused(plan(&[]), "it has 0 axes, and needs 1 to 3");
    assert_refused(plan(&[2; 4]), "an rfft cannot have the shape [2, 2, 2, 2]: it has 4 axes");
    assert_refused(plan(&[4, 0]), "axis 1 is empty");
    assert_refused(plan(&[MAX_AXIS + 1]), "axis 0 is longer than 67108864");
    assert_refused(plan(&[usize::MAX; 3]), "axis 0 is longer");
    assert_refused(plan(&[MAX_AXIS; 3]), "more than 2147483648 elements");
    assert_refused(Forward::rfft(&Device::open("cpu,cpu").unwrap(), &[4]), "runs on one device");
}

#[test]
fn data_that_does_not_fit_is_refused_by_name() {
    let plan = Forward::rfft(&cpu(), &[4]).unwrap();
    let mut output = [Complex::default(); 6];
    assert_refused(plan.run(&[0.0; 7], &mut output), "takes a multiple of 4 elements, and the input has 7");
    assert_refused(plan.run(&[0.0; 4], &mut output), "makes 3 elements of 4, and the output has 6");
    let (good, short, wide) =
        (Array::from(vec![0f32; 4]), Array::from(vec![0f32; 3]), Array::from(vec![0f64; 4]));
    assert_refused(plan.run_array(&short), "ends in [4], not one of float32 [3]");
    assert_refused(plan.run_array(&wide), "an array of float32");
    assert_refused(Plan::<_, f32>::irfft(&cpu(), &[4]).unwrap().run_array(&short), "ends in [3, 2]");
    assert_refused(plan.with_first(Mix, [&good, &wide]), "table 1 of this stage must hold float32 [4]");
    assert_refused(plan.with_last(Mix, [&good, &good]), "table 0 of this stage must hold float32 [3]");
}

struct Times;

impl Stage<1> for Times {
    fn eval<T: Arith>(&self, value: Complex<T>, [factor]: [Complex<T>; 1]) -> Complex<T> {
        value * factor
    }
}

/// A step of a simulation: there and back, with a new table each time.
fn convolves_where_the_grid_lies(name: &str) {
    let (gpu, auto, shape) = (Device::open(name).unwrap(), Device::open("auto").unwrap(), [4, 4]);
    let upload = |floats: Vec<f32>, shape: &[usize]| gpu.upload(&Array::new(floats, shape).unwrap()).unwrap();
    let (forward, inverse) =
        (Forward::rfft(&auto, &shape).unwrap(), Plan::<_, f32>::irfft(&gpu, &shape).unwrap());
    let grid = upload((0..16u8).map(f32::from).collect(), &shape);
    let step = |table: &Array| {
        inverse.run_array(&forward.with_last(Times, [table]).unwrap().run_array(&grid).unwrap()).unwrap()
    };
    let tables = [2.0, 3.0].map(|factor| upload(vec![factor; 12], &[4, 3]));
    step(&tables[0]);
    let result = step(&tables[1]);
    assert!(result.as_bytes().is_none());
    assert_eq!(result.to_vec::<f32>().unwrap(), Vec::from_iter((0..16u8).map(|x| f32::from(3 * x))));
    assert_refused(Forward::rfft(&cpu(), &shape).unwrap().run_array(&grid), "a plan that runs on cpu");
}

#[test]
#[ignore = "needs an OpenCL device"]
fn opencl_convolves_where_the_grid_lies() {
    convolves_where_the_grid_lies("opencl");
}

#[test]
#[ignore = "needs an NVIDIA GPU"]
fn cuda_convolves_where_the_grid_lies() {
    convolves_where_the_grid_lies("cuda");
}
