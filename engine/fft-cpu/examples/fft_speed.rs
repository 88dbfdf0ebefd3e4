//! Times transforms: `fft_speed ISA THREADS CASE...`, where a case is `c` or `r` (`C` or `R` for f64), then
//! `LENGTH[xOUTER[xINNER]]`.

use isofold_cpu::{Cpu, Isa};
use isofold_fft_cpu::{Element, Options, Plan, Source};
use isofold_fft_order::Shape;
use std::time::{Duration, Instant};

/// The least seconds for each line.
fn time<T: Element>(cpu: &Cpu, real: bool, [length, outer, inner]: [usize; 3]) -> f64 {
    let shape = Shape::of(if real { length / 2 } else { length }).expect("a length with small factors");
    let plan = if real { Plan::real(cpu, &shape) } else { Plan::complex(cpu, &shape, inner) };
    let x: Vec<T> = (0..2 * shape.length * outer * inner).map(|_| T::nearest(fastrand::f64())).collect();
    let mut out = vec![T::default(); 2 * (shape.length + usize::from(real)) * outer * inner];
    let (start, mut least, repeats) = (Instant::now(), f64::MAX, 100_000_usize.div_ceil(x.len()));
    for _ in (0..).take_while(|&round| round < 4 || start.elapsed() < Duration::from_millis(100)) {
        let start = Instant::now();
        (0..repeats).for_each(|_| plan.run(Source::Slice(&x), Options::default(), &mut out));
        least = least.min(start.elapsed().as_secs_f64());
    }
    least / (repeats * outer * inner) as f64
}

fn main() {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let isa = Isa::ALL.into_iter().find(|isa| isa.name() == words[0]).expect("an instruction set");
    let cpu = Cpu::new(isa, words[1].parse().expect("threads")).expect("an instruction set of this machine");
    for case in &words[2..] {
        let mut sizes = case[1..].split('x').map(|size| size.parse().expect("a size"));
        let (sizes, real) = ([(); 3].map(|()| sizes.next().unwrap_or(1)), case.starts_with(['r', 'R']));
        let time = if case.starts_with(['c', 'r']) { time::<f32> } else { time::<f64> };
        let seconds = time(&cpu, real, sizes);
        println!(
            "{case:16} {:12.3} us a line {:8.3} ns an element",
            seconds * 1e6,
            seconds * 1e9 / sizes[0] as f64
        );
    }
}
