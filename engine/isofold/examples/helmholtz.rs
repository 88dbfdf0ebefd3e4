//! Solves a Helmholtz equation by Jacobi's method: a stencil, with a test that runs on the device.
//!
//! `cargo run --release --example helmholtz [DEVICE]`

use isofold::{Array, Device, Expr, Kernel, Stencil};

const POINTS: usize = 33;
const ALPHA: f64 = 0.8;

fn main() -> isofold::Result<()> {
    let device = Device::open(&std::env::args().nth(1).unwrap_or("auto".into()))?;
    let spacing = 2.0 / (POINTS - 1) as f64;
    let problem = Kernel::trace(|[]| {
        let x = 1.0 - (Expr::arange(POINTS) * spacing - 1).powi(2);
        let y = x.expand_dims(1);
        (-ALPHA * x * y - 2.0 * x - 2.0 * y, x * y)
    });
    let [f, answer]: [Array; 2] = problem.run(&device, ())?;

    let jacobi = Stencil::trace(|sweep, [u, f, tolerance]| {
        let a = 1.0 / (spacing * spacing);
        let b = -4.0 * a - ALPHA;
        let r = (a * (u.at([0, -1]) + u.at([0, 1])) + a * (u.at([-1, 0]) + u.at([1, 0])) + b * u - f) / b;
        sweep.update(u, u - r);
        sweep.until(((r * r).sum().sqrt() / f.size()).less(tolerance));
    });
    let solution = jacobi.iterate(&device, (0.0, &f, 1e-10))?;

    let error: f64 = Kernel::trace(|[a, b]| (a - b).abs().max()).run(&device, (solution.get(0)?, &answer))?;
    println!(
        "{:?} after {} sweeps on {}; largest error {error:.3e}",
        solution.stop,
        solution.iterations,
        solution.device()
    );
    Ok(())
}
