//! Scans a decay rate for the least chi-square. The data goes to the device once, and the kernel compiles once.
//!
//! `cargo run --release --example chi_square -- cuda`

use isofold::{Array, DType, Device, Expr, Kernel};

fn main() -> isofold::Result<()> {
    let device = Device::open(&std::env::args().nth(1).unwrap_or("auto".into()))?;

    let simulate = Kernel::trace(|[n]| {
        let t = 5.0 * Expr::arange(n) / n;
        (t, (-0.7 * t).exp() + 0.1 * (Expr::random(n, 1, DType::F64) - 0.5))
    });
    let (t, y): (Array, Array) = simulate.run(&device, 1_000_000)?;
    let (t, y) = (device.upload(&t)?, device.upload(&y)?);

    let misfit = Kernel::trace(|[t, y, rate, sigma]| ((y - (-rate * t).exp()) / sigma).powi(2).mean());
    for rate in [0.68, 0.69, 0.70, 0.71, 0.72] {
        let chi2: f64 = misfit.run(&device, (&t, &y, rate, 0.1 / 12f64.sqrt()))?;
        println!("rate {rate:.2}: chi-square per point {chi2}");
    }
    Ok(())
}
