//! The definition against the sum that it stands for, and the properties that devices rely on.

use isofold_fft_order::reference::{Smooth, fft, ifft, irfft, rfft};
use isofold_fft_order::{Complex, MAX_LENGTH, Norm, Shape, Untangling, root, untangle};

fn noise(count: usize) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| random.f64() - 0.5).collect()
}

fn check(x: &[Complex<f64>], got: &[Complex<f64>]) {
    for k in (0..got.len()).step_by((got.len() / 13) | 1).chain([got.len() - 1]) {
        let terms = x.iter().enumerate().map(|(j, &z)| z * root((j * k) as i64, x.len()));
        let error = terms.fold(Complex::default(), |sum, term| sum + term) - got[k];
        assert!(error.re.abs() + error.im.abs() < 1e-15 * x.len() as f64, "{k} of {}: {error:?}", x.len());
    }
}

#[test]
fn transforms_equal_their_sums() {
    for shape in (1..200).chain([512, 1000, 2048, 2401, 4096, 4116, 8192, 30_000]).filter_map(Shape::of) {
        let (x, smooth) = (noise(2 * shape.length), Smooth::new(&shape));
        let pairs: Vec<_> = x.chunks(2).map(|pair| Complex::new(pair[0], pair[1])).collect();
        check(&pairs, &smooth.complex(&pairs));
        check(&x.iter().map(|&re| Complex::new(re, 0.0)).collect::<Vec<_>>(), &smooth.real(&x));
    }
}

#[test]
fn either_channel_of_a_pair_may_come_first() {
    for shape in [1, 2, 15, 1024, 8192, 16_807, 30_000].into_iter().filter_map(Shape::of) {
        let (h, factors) = (shape.length, Untangling::<f32>::new(&shape));
        let (a, b) = (Complex::new(0.3, -1.7), Complex::new(2.9, 0.11));
        for k in 0..=h {
            assert_eq!(untangle(a, b, factors.at(k))[1], untangle(b, a, factors.at(h - k))[0], "{k} of {h}");
        }
    }
}

#[test]
fn every_leg_is_short() {
    let mut lengths = vec![1];
    for prime in [2, 3, 5, 7] {
        let powers = |&first: &usize| std::iter::successors(Some(first), move |n| Some(n * prime));
        lengths = lengths.iter().flat_map(|n| powers(n).take_while(|&n| n <= MAX_LENGTH)).collect();
    }
    for length in lengths {
        let legs = Shape::of(length).unwrap().legs;
        assert_eq!(legs.iter().flat_map(|leg| &leg.radices).product::<usize>(), length);
        assert!(legs.iter().all(|leg| leg.length <= 4096), "{legs:?}");
    }
}

#[test]
fn grids_of_any_length_equal_their_sums_and_come_back() {
    let shapes: [&[usize]; 9] = [&[1], &[2], &[11], &[22], &[45], &[97], &[6, 13], &[11, 4], &[3, 13, 10]];
    for shape in shapes {
        let (x, n) = (noise(shape.iter().product()), shape[shape.len() - 1]);
        let widened: Vec<_> = x.iter().map(|&re| Complex::new(re, 0.0)).collect();
        let (whole, half) = (fft(shape, Norm::Forward, &widened), rfft(shape, Norm::Forward, &x));
        let near = |a: Complex<f64>, b: Complex<f64>| (a.re - b.re).abs() + (a.im - b.im).abs() < 2e-15;
        for (k, &got) in whole.iter().enumerate() {
            let term = |j: usize| {
                let turned = |(z, step): (Complex<f64>, usize), &n: &usize| {
                    (z * root((j / step % n * (k / step % n)) as i64, n), step * n)
                };
                shape.iter().rev().fold((widened[j].scaled(1.0 / x.len() as f64), 1), turned).0
            };
            assert!(near(got, (0..x.len()).map(term).fold(Complex::default(), |a, b| a + b)), "{shape:?}");
            assert!(k % n > n / 2 || near(got, half[k / n * (n / 2 + 1) + k % n]), "{shape:?}");
        }
        let (back, real) = (ifft(shape, Norm::Forward, &whole), irfft(shape, Norm::Forward, &half));
        for ((&z, back), real) in widened.iter().zip(back).zip(real) {
            assert!(near(z, back) && near(z, Complex::new(real, 0.0)), "{shape:?}");
        }
    }
}
