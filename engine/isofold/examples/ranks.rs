//! Each rank holds some rows of a plate. Together they relax it, and measure it, with the bits of one process.
//!
//! `cargo build --example ranks && mpirun -n 3 target/debug/examples/ranks [DEVICE]`

use isofold::{Array, Kernel, Ranks, Stencil};

const ROWS: usize = 300;
const COLUMNS: usize = 200;

fn main() -> isofold::Result<()> {
    let ranks = Ranks::world()?;
    let device = ranks.open(&std::env::args().nth(1).unwrap_or("auto".into()))?;

    let rows = ROWS * ranks.rank() / ranks.size()..ROWS * (ranks.rank() + 1) / ranks.size();
    let cells = (rows.start * COLUMNS..rows.end * COLUMNS).map(|cell| (cell * cell % 101) as f32);
    let own = Array::new(cells.collect(), &[rows.len(), COLUMNS])?;

    let relax = Stencil::trace(|sweep, [u]| {
        let next = sweep.update(u, (u + u.at([-1, 0]) + u.at([1, 0]) + u.at([0, -1]) + u.at([0, 1])) / 5);
        sweep.until((next - u).abs().mean().less(1e-3));
    });
    let solution = relax.iterate(&device, &own)?;
    let measure = Kernel::trace(|[u]| (u.mean(), u.std(0)));
    let (mean, spread): (f32, f32) = measure.run(&device, solution.get(0)?)?;

    if ranks.rank() == 0 {
        println!("after {} sweeps: mean {mean}, standard deviation {spread}", solution.iterations);
    }
    Ok(())
}
