//! One description for all four transforms, run on plain floats by a device or by the definition.

use bytemuck::{cast_slice, cast_slice_mut};
use isofold::{Arith, Array, Device};
use isofold_fft::{Complex, Float, Norm, Plan, Stage, Value};
use isofold_fft_order::reference;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Fft,
    Ifft,
    Rfft,
    Irfft,
}

pub const KINDS: [Kind; 4] = [Kind::Fft, Kind::Ifft, Kind::Rfft, Kind::Irfft];

#[derive(Clone, Debug)]
pub struct Case {
    pub kind: Kind,
    pub shape: Vec<usize>,
    pub norm: Norm,
    /// Whether [`Mix`] is the first stage, and the last.
    pub stages: [bool; 2],
    /// Whether the batch is an array on the device, rather than a slice.
    pub resident: bool,
}

/// Uses a real table, a complex one, and every kind of operation.
pub struct Mix;

impl Stage<2> for Mix {
    #[inline(always)]
    fn eval<T: Arith>(&self, z: Complex<T>, [real, complex]: [Complex<T>; 2]) -> Complex<T> {
        let (sum, x) = (z * complex + real, real.re);
        let is_odd =
            (x.less(x.lit(0.1)) & !x.equal(z.re)) ^ (x.less_equal(z.im) | x.less(x.lit(f64::NEG_INFINITY)));
        let other = x.abs().sqrt() / (x.floor() - x.rint() + x.lit(3.0));
        Complex::new(sum.re, T::select(is_odd, sum.im, -other))
    }
}

pub fn cpu() -> Device {
    Device::open("cpu").unwrap()
}

/// Multiples of 2^-22 below 1 in size, of which both widths hold the sums and their halves.
pub fn noise<T: Float>(count: usize, seed: u64) -> Vec<T> {
    let mut state = seed;
    let mut next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        T::nearest((state as i64 >> 41) as f64 / f64::from(1 << 22))
    };
    (0..count).map(|_| next()).collect()
}

impl Case {
    pub fn new(kind: Kind, shape: &[usize]) -> Case {
        Case { kind, shape: shape.to_vec(), norm: Norm::Backward, stages: [false; 2], resident: false }
    }

    /// The shape of the input or of the output, and the floats in each of its elements.
    fn grid(&self, end: usize) -> (Vec<usize>, usize) {
        let mut shape = self.shape.clone();
        match (self.kind, end) {
            (Kind::Rfft, 0) | (Kind::Irfft, 1) => return (shape, 1),
            (Kind::Rfft | Kind::Irfft, _) => shape[self.shape.len() - 1] = shape[shape.len() - 1] / 2 + 1,
            _ => {}
        }
        (shape, 2)
    }

    /// The floats in one grid of the input (0) or of the output (1).
    pub fn floats(&self, end: usize) -> usize {
        self.grid(end).0.iter().product::<usize>() * self.grid(end).1
    }

    fn tables<T: Float>(&self, end: usize) -> [Array; 2] {
        let shapes = [self.grid(end).0, [self.grid(end).0, vec![2]].concat()];
        shapes
            .map(|shape| Array::new(noise::<T>(shape.iter().product(), shape.len() as u64), &shape).unwrap())
    }

    pub fn run<T: Float>(&self, device: &Device, input: &[T]) -> Vec<T> {
        match self.kind {
            Kind::Fft => self.run_plan(device, Plan::fft(device, &self.shape).unwrap(), input),
            Kind::Ifft => self.run_plan(device, Plan::ifft(device, &self.shape).unwrap(), input),
            Kind::Rfft => self.run_plan(device, Plan::<T, _>::rfft(device, &self.shape).unwrap(), input),
            Kind::Irfft => self.run_plan(device, Plan::<_, T>::irfft(device, &self.shape).unwrap(), input),
        }
    }

    fn run_plan<T: Float, I: Value<Real = T>, O: Value<Real = T>>(
        &self,
        device: &Device,
        plan: Plan<I, O>,
        input: &[T],
    ) -> Vec<T> {
        let mut plan = plan.with_norm(self.norm);
        for end in (0..2).filter(|&end| self.stages[end]) {
            let [real, complex] = self.tables::<T>(end);
            let tables = [&real, &device.upload(&complex).unwrap()];
            plan = if end == 0 { plan.with_first(Mix, tables) } else { plan.with_last(Mix, tables) }.unwrap();
        }
        let (grids, (shape, parts)) = (input.len() / self.floats(0), self.grid(0));
        if self.resident {
            let shape: Vec<_> = [grids].into_iter().chain(shape).chain((parts == 2).then_some(2)).collect();
            let array = device.upload(&Array::new(input.to_vec(), &shape).unwrap()).unwrap();
            let result = plan.run_array(&array).unwrap();
            assert_eq!(result.as_bytes().is_some(), array.as_bytes().is_some());
            return result.into_vec().unwrap();
        }
        let mut output = vec![T::nearest(f64::NAN); grids * self.floats(1)];
        plan.run(cast_slice(input), cast_slice_mut(&mut output)).unwrap();
        output
    }

    /// What `run` must give.
    pub fn define<T: Float>(&self, input: &[T]) -> Vec<T> {
        let (shape, norm) = (&self.shape[..], self.norm);
        let one = |grid: &[T]| {
            let x = self.staged(0, grid);
            let results = match self.kind {
                Kind::Fft => cast_slice(&reference::fft::<T>(shape, norm, cast_slice(&x))).to_vec(),
                Kind::Ifft => cast_slice(&reference::ifft::<T>(shape, norm, cast_slice(&x))).to_vec(),
                Kind::Rfft => cast_slice(&reference::rfft::<T>(shape, norm, &x)).to_vec(),
                Kind::Irfft => reference::irfft::<T>(shape, norm, cast_slice(&x)),
            };
            self.staged(1, &results)
        };
        input.chunks(self.floats(0)).flat_map(one).map(T::canonical).collect()
    }

    fn staged<T: Float>(&self, end: usize, grid: &[T]) -> Vec<T> {
        if !self.stages[end] {
            return grid.to_vec();
        }
        let ([real, complex], parts) = (self.tables::<T>(end), self.grid(end).1);
        let (real, complex) = (real.as_slice::<T>().unwrap(), complex.as_slice::<T>().unwrap());
        let number = |parts: &[T]| Complex::new(parts[0], parts.get(1).copied().unwrap_or_default());
        let element = |(at, own)| {
            let z = Mix.eval(number(own), [number(&real[at..=at]), number(&complex[2 * at..])]);
            [z.re, z.im].into_iter().take(parts)
        };
        grid.chunks(parts).enumerate().flat_map(element).collect()
    }
}
