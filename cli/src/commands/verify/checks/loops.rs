//! The checks of stencil loops: the sweep at which each stops, its residual and its grids.

use super::super::inputs::{array, noise, ordinaries};
use super::{Check, Results, Set, labelled};
use isofold::{Arg, Array, DType, Device, Mode, Result, Stencil};

struct Loop {
    name: &'static str,
    set: Set,
    about: &'static str,
    dtype: DType,
    shape: &'static [usize],
    /// On the grids `u` and `v`.
    step: &'static str,
    until: Option<&'static str>,
    check_every: u64,
    max_iter: u64,
    boundary: Mode,
}

const JACOBI: Loop = Loop {
    name: "jacobi",
    set: Set::Usual,
    about: "a 2-D solve that is tested after every sweep",
    dtype: DType::F32,
    shape: &[131, 257],
    step: "r = (u[0,-1] + u[0,1] + 0.75*(u[-1,0] + u[1,0]) + v) / 3.9 - u; u = u + 0.9*r",
    until: Some("sum(r*r) < 0.001"),
    check_every: 1,
    max_iter: 500,
    boundary: Mode::Fixed,
};

const LOOPS: [Loop; 5] = [
    JACOBI,
    Loop {
        name: "blocked",
        about: "the same with wrapping, and many sweeps between tests",
        dtype: DType::F64,
        check_every: 16,
        boundary: Mode::Wrap,
        ..JACOBI
    },
    Loop {
        name: "wave",
        set: Set::Long,
        about: "two time levels in 3-D, between mirrors",
        shape: &[19, 33, 70],
        step: "u, v = 1.4*u - v + 0.1*(u[-1,0,0] + u[1,0,0] + u[0,-1,0] + u[0,1,0] + u[0,0,-1] + u[0,0,1]), u",
        until: None,
        max_iter: 37,
        boundary: Mode::Mirror,
        ..JACOBI
    },
    Loop {
        name: "life",
        set: Set::Long,
        about: "the game of Life, on bytes",
        dtype: DType::U8,
        step: "n = u[-1,-1] + u[-1,0] + u[-1,1] + u[0,-1] + u[0,1] + u[1,-1] + u[1,0] + u[1,1]; u = (n | u) == 3",
        until: None,
        max_iter: 37,
        boundary: Mode::Constant(0.0),
        ..JACOBI
    },
    Loop {
        name: "power",
        set: Set::Long,
        about: "a step that needs a reduction of its own grid",
        dtype: DType::F64,
        shape: &[10_007],
        step: "w = u[-2] + v*u + u[2]; u = w / norm(w)",
        until: Some("max(abs(u - old(u))) < 1e-9"),
        check_every: 5,
        max_iter: 40,
        boundary: Mode::Reflect,
    },
];

impl Loop {
    fn grid(&self, letter: char) -> Result<Array> {
        match self.dtype.is_float() {
            true => ordinaries(letter, self.dtype, self.shape),
            false => array(self.dtype, self.shape, |at| noise(at) & 1),
        }
    }

    fn run(&self, device: &Device) -> Result<Results> {
        let stencil = Stencil::parse(self.step, self.until, &["u", "v"])?
            .with_boundary(self.boundary)
            .with_check_every(self.check_every)
            .with_max_iter(self.max_iter);
        let (u, v) = (self.grid('u')?, self.grid('v')?);
        let solution = stencil.iterate(device, vec![Arg::from(&u), Arg::from(&v)])?;
        let mut results = vec![labelled("iterations", Array::new(vec![solution.iterations], &[]))?];
        for name in solution.names() {
            results.push(labelled(name, solution.get(name).cloned())?);
        }
        if let Some(residual) = solution.residual() {
            results.push(("residual".into(), array(residual.dtype(), &[], |_| residual.word())?));
        }
        Ok(results)
    }
}

pub fn checks() -> Vec<Check> {
    let check = |it: Loop| Check::new(format!("stencil/{}", it.name), it.set, it.about, move |on| it.run(on));
    LOOPS.map(check).into()
}
