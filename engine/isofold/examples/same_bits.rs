//! Runs one kernel on every device of this machine, and prints the bits of its results.
//!
//! `cargo run --release --example same_bits`

use isofold::{DType, Device, Expr, Kernel};

fn main() -> isofold::Result<()> {
    let kernel = Kernel::trace(|[n]| {
        let x = (20.0 * Expr::random(n, 1, DType::F64)).cast(DType::F32);
        let terms = (-x).exp() * (3.0 * x).cos();
        (terms.sum(), terms.fsum())
    });
    for info in isofold::devices().devices {
        let [sum, exact]: [f32; 2] = kernel.run(&Device::open(&info.id)?, 10_000_000)?;
        println!(
            "{:<12} sum {sum} ({:08x}), exact sum {exact} ({:08x})",
            info.id,
            sum.to_bits(),
            exact.to_bits()
        );
    }
    Ok(())
}
