//! Times a model's three kernels: `speed [DEVICE] [THREADS] [CASE] [explain]`.

use isofold::{Device, Expr, Result};
use isofold_fit::{Block, Model, Order, Point, Statistic};
use std::time::Instant;

const LIFETIME: f64 = 2.197;

/// A damped wave on a decay. The arguments are the norm, background, phase, and amplitude, rate and frequency of each line.
fn spectrum(point: &Point, gaussian: bool) -> Expr {
    let (&[norm, background, phase], lines) = point.arguments.split_first_chunk().expect("three arguments");
    let wave = |line: &[Expr]| {
        let t = point.x.value();
        let damping =
            if gaussian { (-0.5 * line[1] * line[1] * (t * t)).exp() } else { point.x.exp(-line[1]) };
        line[0] * damping * point.x.sin_cos(line[2], phase).1
    };
    norm * point.x.exp(-1.0 / LIFETIME)
        * lines.chunks(3).map(wave).fold(isofold::Operand::expr(1.0), |sum, wave| sum + wave)
        + background
}

fn main() -> Result<()> {
    let word = |number: usize| std::env::args().nth(number);
    let threads = word(2).and_then(|threads| threads.parse().ok()).unwrap_or(1);
    let device = Device::open(&word(1).unwrap_or("cpu".into()))?.with_threads(threads);
    let cases = [
        ("gauss", 16, 409_600, 1, true, Statistic::ChiSquare),
        ("lorentz", 16, 77_884, 1, false, Statistic::ChiSquare),
        ("double", 16, 77_884, 2, false, Statistic::ChiSquare),
        ("poisson", 16, 77_884, 2, false, Statistic::Poisson),
        ("medium", 1, 62_481, 1, false, Statistic::ChiSquare),
        ("small", 4, 1004, 1, true, Statistic::Poisson),
        ("tiny", 2, 262, 1, true, Statistic::ChiSquare),
        ("global", 1200, 1000, 1, true, Statistic::ChiSquare),
    ];
    for (name, blocks, points, lines, gaussian, statistic) in cases {
        if word(3).is_some_and(|wanted| !wanted.split(',').any(|wanted| wanted == name)) {
            continue;
        }
        let y: Vec<f64> = (0..points).map(|i: usize| (20 + i * 7919 % 90) as f64).collect();
        let block = Block::uniform(0.0, 10.0 / points as f64, y.clone(), y.iter().map(|y| 1.0 / y).collect());
        let own = &[100.0, 1.0, 0.3, 0.2, 0.3, 8000.0, 0.1, 1.9, 7900.0][..3 + 3 * lines];
        let function = move |point: &Point| spectrum(point, gaussian);
        let model = Model::new(&device, statistic, &vec![block; blocks], &vec![true; own.len()], function)?;
        let arguments = own.repeat(blocks);
        for order in [Order::Value, Order::Gradient, Order::Matrix] {
            if word(4).is_some() {
                println!("{}", model.explain(order)?);
            }
            let timed = || {
                let start = Instant::now();
                model.sums(&arguments, &[], order).map(|terms| (start.elapsed().as_secs_f64(), terms))
            };
            let ((first, terms), start, mut times) = (timed()?, Instant::now(), vec![]);
            while times.len() < 3 || times.len() < 200 && start.elapsed().as_millis() < 200 {
                times.push(timed()?.0);
            }
            times.sort_by(f64::total_cmp);
            let all = terms
                .iter()
                .flat_map(|term| [term.value].into_iter().chain([&term.gradient[..], &term.matrix].concat()));
            let hash = all.fold(0, |hash: u64, sum| {
                (hash ^ sum.to_bits()).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29)
            });
            println!(
                "{name:8}{:9} first {:8.2} ms, median {:10.1} us, least {:10.1} us, {:8.4} ns a point, bits {hash:016x}",
                format!("{order:?}"),
                first * 1e3,
                times[times.len() / 2] * 1e6,
                times[0] * 1e6,
                times[0] * 1e9 / (blocks * points) as f64,
            );
        }
    }
    Ok(())
}
