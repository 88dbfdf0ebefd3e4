//! `isofold bench stencil`: typical loops go in; the time of a sweep of each comes out.

use super::{BUDGET, Bench, Group, Limits, MOST_RUNS};
use crate::failure::Result;
use crate::report::{Report, duration, table};
use isofold::{Arg, Array, Hooks, Iteration, Kernel, Mode, Stencil};
use serde_json::json;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

/// The sweeps between two readings of the clock.
const LEG: u64 = 32;

const FLOATS: Group = Group { dtype: "float32", elements: "float32(r + 0.5)", kernels: &[] };
const CELLS: Group = Group { dtype: "uint8", elements: "uint8(r * 2)", kernels: &[] };

/// A step on the grids `u`, and perhaps `v`.
struct Loop {
    name: &'static str,
    group: &'static Group,
    axes: u32,
    step: &'static str,
    /// The sweeps between two tests of the residual `r`, if it has one.
    every: Option<u64>,
    boundary: Mode,
    /// The grids that a sweep reads, and those that it computes.
    traffic: [u64; 2],
}

const JACOBI: Loop = Loop {
    name: "Jacobi, tested every sweep",
    group: &FLOATS,
    axes: 2,
    step: "r = (u[0,-1] + u[0,1] + 0.75*(u[-1,0] + u[1,0]) - 3.501*u - v) / -3.501; u = u - 0.9*r",
    every: Some(1),
    boundary: Mode::Fixed,
    traffic: [2, 1],
};

const LOOPS: [Loop; 5] = [
    JACOBI,
    Loop { name: "Jacobi, tested every 16th", every: Some(16), ..JACOBI },
    Loop {
        name: "wave equation, 3-D",
        axes: 3,
        step: "u, v = 1.4*u - v + 0.1*(u[-1,0,0] + u[1,0,0] + u[0,-1,0] + u[0,1,0] + u[0,0,-1] + u[0,0,1]), u",
        every: None,
        ..JACOBI
    },
    Loop {
        name: "Sobel",
        group: &CELLS,
        axes: 2,
        step: "w = int16(u); a = w[-1,-1] - w[1,1]; b = w[1,-1] - w[-1,1]; \
               u = minimum(255, abs(a + b + 2*(w[0,-1] - w[0,1])) + abs(a - b + 2*(w[-1,0] - w[1,0])))",
        every: None,
        boundary: Mode::Fill(0.0),
        traffic: [1, 1],
    },
    Loop {
        name: "Life",
        group: &CELLS,
        axes: 2,
        step: "n = u[-1,-1] + u[-1,0] + u[-1,1] + u[0,-1] + u[0,1] + u[1,-1] + u[1,0] + u[1,1]; u = (n | u) == 3",
        every: None,
        boundary: Mode::Wrap,
        traffic: [1, 1],
    },
];

/// Keeps the shortest leg but for the first, which compiles, and ends the loop when the budget is spent.
struct Stopwatch {
    started: Instant,
    legs: Vec<Duration>,
}

impl Hooks for Stopwatch {
    fn interval(&mut self, _: u64) -> u64 {
        LEG
    }

    fn before(&mut self, _: &mut Iteration) -> isofold::Result<()> {
        self.started = Instant::now();
        Ok(())
    }

    fn after(&mut self, iteration: &mut Iteration) -> isofold::Result<ControlFlow<()>> {
        self.legs.extend((iteration.count() > LEG).then(|| self.started.elapsed()));
        let spent = self.legs.iter().sum::<Duration>() > BUDGET;
        Ok(if spent { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }
}

impl Bench<'_> {
    /// Times each loop on grids of so many cells, a power of two.
    pub(super) fn stencils(&self, cells: usize, limits: &Limits) -> Result<Report> {
        let (mut rows, mut loops) = (Vec::new(), Vec::new());
        for work in &LOOPS {
            let shape: Vec<usize> =
                (0..work.axes).map(|axis| 1 << ((cells.ilog2() + axis) / work.axes)).collect();
            let grids: Vec<Array> = (0..work.traffic[0] as usize)
                .map(|seed| self.grid(work, &shape, seed))
                .collect::<Result<_>>()?;
            let seconds = self.seconds_a_sweep(work, &grids)?;

            let [read, written] = work.traffic.map(|count| count * (cells * grids[0].dtype().size()) as u64);
            let (rate, share) = (cells as f64 / seconds / 1e9, limits.share(read, written, seconds));
            let (name, dtype) = (work.name, work.group.dtype);
            let percent = format!("{:.0}%", 100.0 * share);
            rows.push([name.into(), dtype.into(), duration(seconds), format!("{rate:.2}"), percent]);
            loops.push(json!({
                "kernel": name, "dtype": dtype, "shape": shape, "seconds": seconds, "bytes": read + written,
                "gcell_per_s": rate, "share_of_limit": share,
            }));
        }
        let text = table(["loop", "type", ">sweep", ">Gcell/s", ">of limit"], rows)
            + "\nA loop passes 100% where it takes several sweeps in one trip over memory.\n";
        Ok(self.report(cells, limits, &text, loops))
    }

    fn grid(&self, work: &Loop, shape: &[usize], seed: usize) -> Result<Array> {
        self.monitor.begin(&format!("making {} grids", work.group.dtype), None);
        let lengths: Vec<String> = shape.iter().map(usize::to_string).collect();
        let reshape = Kernel::parse(&format!("reshape(a, {})", lengths.join(", ")), &["a"])?;
        Ok(reshape.run(self.device, &self.array(work.group, shape.iter().product(), seed)?)?)
    }

    fn seconds_a_sweep(&self, work: &Loop, grids: &[Array]) -> Result<f64> {
        self.monitor.begin(&format!("timing {}", work.name), None);
        let never = work.every.map(|_| "sqrt(sum(r*r)) / u.size < -1");
        let stencil = Stencil::parse(work.step, never, &["u", "v"][..grids.len()])?
            .with_boundary(work.boundary)
            .with_check_every(work.every.unwrap_or(1))
            .with_max_iter(LEG * (1 + MOST_RUNS as u64));
        let mut stopwatch = Stopwatch { started: Instant::now(), legs: Vec::new() };
        stencil.iterate_with(self.device, grids.iter().map(Arg::from).collect::<Vec<_>>(), &mut stopwatch)?;
        let best = stopwatch.legs.into_iter().min().expect("these loops neither converge nor overflow");
        Ok(best.as_secs_f64() / LEG as f64)
    }
}
