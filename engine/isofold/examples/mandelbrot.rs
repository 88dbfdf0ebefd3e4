//! Draws the Mandelbrot set: broadcasting, and a loop that each element leaves when it is done.
//!
//! `cargo run --release --example mandelbrot`

use isofold::{Device, Expr, Kernel, Operand};

const WIDTH: usize = 78;
const HEIGHT: usize = 25;

fn main() -> isofold::Result<()> {
    let escape_times = Kernel::trace(|[limit]| {
        let re = Expr::arange(WIDTH) * (2.8 / WIDTH as f64) - 2.1;
        let im = (Expr::arange(HEIGHT) * (2.4 / (HEIGHT - 1) as f64) - 1.2).expand_dims(1);
        let [_, _, rounds] = Expr::repeat_while(
            limit,
            [0.expr(); 3],
            |_, [x, y, _]| (x * x + y * y).less(4),
            |_, [x, y, rounds]| [x * x - y * y + re, 2.0 * x * y + im, rounds + 1],
        );
        rounds
    });
    let rounds: Vec<i64> = escape_times.run(&Device::open("auto")?, 256)?;
    for row in rounds.chunks(WIDTH) {
        println!(
            "{}",
            row.iter().map(|rounds| b"  .:-=+*#"[rounds.ilog2() as usize] as char).collect::<String>()
        );
    }
    Ok(())
}
