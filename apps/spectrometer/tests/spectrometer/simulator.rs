//! The simulator's bytes do not depend on cuts or threads, and its noise is Gaussian.

use crate::cases;
use crate::oracle::unpack;
use crate::running::{assert_near, cpu, gated, run_on, simulate, usual};
use isofold_maths::Real;
use isofold_spectrometer::{Encoding, Signal, Simulator, Stream};
use isofold_spectrometer_formats::{Header, Observation, Overrides};
use std::f64::consts::SQRT_2;

pub fn busy(signal: &mut Signal) {
    (signal.tone, signal.frequency, signal.lag) = (70.0, 0.1234, 1.0);
    (signal.offset, signal.half_period, signal.loss) = (5.0, 700, 0.05);
}

#[test]
fn cuts_and_threads_change_no_byte() {
    let mut signal = Signal::default();
    busy(&mut signal);
    for seed in 0..40 {
        let case = cases::random(seed);
        let new =
            |threads| Simulator::new(&cpu().with_threads(threads), &case.settings.stream, &signal).unwrap();
        let (mut whole, mut pieces) = (case.bytes.clone(), vec![0; case.bytes.len()]);
        new(1).fill(&mut whole);
        let (mut simulator, mut cut, mut rest) = (new(3), cases::cuts(seed, &case), &mut pieces[..]);
        while !rest.is_empty() {
            let (now, later) = rest.split_at_mut(cut().min(rest.len()));
            simulator.fill(now);
            rest = later;
        }
        assert!(whole == pieces, "{}", case.name);
    }
}

#[test]
fn every_layout_holds_the_same_voltages() {
    let plain = Stream::new(Encoding::F32, 2);
    let describe = |signal: &mut Signal| (signal.tone, signal.lag) = (30.0, 2.0);
    let want = unpack(Encoding::F32, &simulate(&plain, 8 * 3000, describe));
    for encoding in [Encoding::I8, Encoding::I10, Encoding::I12, Encoding::I16] {
        let got = unpack(encoding, &simulate(&gated(encoding, 2, 300, 10), 1, describe));
        for (at, want) in want.iter().enumerate() {
            let (sample, polarisation) = (at / 2, at % 2);
            assert_eq!(got[sample / 300 * 600 + polarisation * 300 + sample % 300], want.round_ties_even());
        }
    }
}

#[test]
fn noise_is_gaussian_and_independent() {
    let count = 1 << 22;
    let x = unpack(
        Encoding::F32,
        &simulate(&Stream::new(Encoding::F32, 2), 4 * count, |signal| signal.noise = 1.0),
    );
    let mean = |term: &dyn Fn(usize) -> f64| (0..count).map(term).sum::<f64>() / count as f64;
    // Each limit is four standard errors.
    let error = 4.0 / (count as f64).sqrt();
    assert!(mean(&|at| x[at]).abs() < error);
    assert_near(mean(&|at| x[at] * x[at]), 1.0, SQRT_2 * error);
    assert_near(mean(&|at| x[at] * x[at] * x[at] * x[at]), 3.0, 96f64.sqrt() / 3.0 * error);
    for limit in [0.1, 1.0, 2.0, 3.0, 4.0] {
        let tail = Real::erfc(limit / SQRT_2);
        assert_near(mean(&|at| f64::from(u8::from(x[at].abs() > limit))), tail, error / tail.sqrt());
    }
    for lag in [1, 2, 3, 4, 2048] {
        assert!(mean(&|at| x[at] * x[(at + lag) % count]).abs() < error, "{lag}");
    }
}

#[test]
fn side_words_report_saturation_and_loss() {
    let mut settings = usual(gated(Encoding::I8, 2, 100, 1000), 100, 1000);
    settings.histogram = true;
    let loud = run_on(&cpu(), &settings, &simulate(&settings.stream, 1, |signal| signal.noise = 60.0));
    let railed: u64 = loud.histogram.iter().map(|bins| bins[0] + bins[255]).sum();
    assert!(railed > 5000 && loud.totals.saturated == railed);
    let lossy = run_on(&cpu(), &settings, &simulate(&settings.stream, 1, |signal| signal.loss = 0.25));
    assert_near(lossy.totals.lost_heaps as f64, 500.0, 0.15);
}

#[test]
fn its_header_gives_its_layout() {
    let mut complex = Stream::new(Encoding::F32, 2);
    complex.complex = true;
    for stream in [complex, gated(Encoding::I12, 2, 4096, 8)] {
        let text = Simulator::new(&cpu(), &stream, &Signal::default()).unwrap().header();
        let header = Header::parse(text.as_bytes());
        assert_eq!(Observation::from_header(&header, &Overrides::default()).unwrap().stream, stream);
    }
}

#[test]
fn an_impossible_signal_is_refused_by_name() {
    type Change = fn(&mut Signal);
    let changes: [(&str, Change); 3] = [
        ("noise is NaN", |s| s.noise = f64::NAN),
        ("loss is 2", |s| s.loss = 2.0),
        ("half period", |s| s.half_period = 0),
    ];
    for (words, change) in changes {
        let mut signal = Signal::default();
        change(&mut signal);
        let error = Simulator::new(&cpu(), &Stream::new(Encoding::I8, 1), &signal).unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}
