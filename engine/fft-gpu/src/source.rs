//! A tile, its tables' offsets and the caller's hooks go in; the source of a kernel named `run` comes out.

use crate::padding::Layout;
use crate::tables::Offsets;
use crate::tile::{Limits, Tile};
use crate::{Hooks, trace};
use isofold_fft_order::{Float, Shape};
use std::collections::BTreeSet;

/// The 32-bit registers of a multiprocessor.
const REGISTER_FILE: usize = 1 << 16;
/// The most groups that every card lets share a multiprocessor, and the most threads.
const MAX_RESIDENT: (usize, usize) = (16, 1024);

/// The parameters that come before the caller's.
const OWN_PARAMETERS: &str =
    "GLOBAL const cx* RESTRICT factors, GLOBAL cx* RESTRICT scratch, u64 first_line, u64 line_count";

/// The engine's C dialect, with the types `real` and `cx` (whose parts are `x` and `y`), and these:
///
/// ```c
/// cx cx_of(real re, real im);
/// cx swapped(cx z);
/// cx canonical(cx z);
/// real canonical_part(real x);
/// cx times(cx z, cx w);                            // as `Complex` multiplies
/// void untangle(cx own, cx mirror, cx w, cx* two);
/// ```
pub fn prelude<T: Float>() -> String {
    let double = size_of::<T>() == 8;
    let (name, nan) = match double {
        true => ("double", "f64_of_bits(0x7FF8000000000000UL)"),
        false => ("float", "f32_of_bits(0x7FC00000u)"),
    };
    let types = format!("typedef {name} real;\ntypedef {name}2 cx;\n#define THE_NAN {nan}\n");
    [isofold_gpu::DIALECT, &types, include_str!("c/complex.h"), &trace::arithmetic(double)].concat()
}

pub(crate) fn kernel<T: Float>(
    shape: &Shape,
    tile: &Tile,
    offsets: &Offsets,
    hooks: &Hooks,
    limits: Limits,
) -> String {
    let layout = Layout::new(tile, limits);
    let define = |(name, value): &(&str, usize)| format!("#define {name} {value}\n");
    let constants: String =
        constants(shape, tile, &layout, hooks).iter().chain(&offsets.named).map(define).collect();
    let radices: BTreeSet<usize> = tile.radices.iter().copied().collect();
    let butterflies: String =
        radices.iter().map(|&radix| trace::butterfly_of(radix, size_of::<T>() == 8)).collect();
    let stages: String =
        (0..tile.radices.len()).map(|number| stage(tile, &layout, offsets, number)).collect();
    [
        prelude::<T>().as_str(),
        &constants,
        &arguments(&hooks.parameters),
        &hooks.text,
        "\n",
        &butterflies,
        include_str!("c/tile.h"),
        "INLINE void transform(cx* x, LOCAL cell* tile, GLOBAL const cx* factors, int row) {\n",
        &stages,
        "}\n",
        if tile.planes > 0 { include_str!("c/sums.c") } else { include_str!("c/lines.c") },
    ]
    .concat()
}

fn constants(shape: &Shape, tile: &Tile, layout: &Layout, hooks: &Hooks) -> Vec<(&'static str, usize)> {
    let threads = tile.threads().next_multiple_of(32);
    let resident = (REGISTER_FILE / (threads * tile.registers())).min(MAX_RESIDENT.1 / threads);
    let resident = resident.clamp(1, MAX_RESIDENT.0);
    vec![
        ("LENGTH", shape.length),
        ("FIRST_LEG", if tile.before > 1 { shape.legs[0].length } else { 1 }),
        ("BEFORE", tile.before),
        ("LEG", tile.length),
        ("AFTER", tile.after),
        ("FIRST_RADIX", tile.radices[0]),
        ("LAST_RADIX", tile.radices[tile.radices.len() - 1]),
        ("REAL", hooks.real.into()),
        ("INTERLEAVED", (hooks.interleaved && hooks.sums.is_none()).into()),
        ("GATHERS", tile.gathers().into()),
        ("PLANES", tile.planes),
        ("MEMBERS", tile.members),
        ("SIDES", tile.sides),
        ("ITEMS", tile.items()),
        ("LINE_UNITS", tile.line_units()),
        ("IN_ACROSS", tile.in_across.into()),
        ("OUT_ACROSS", tile.out_across.into()),
        ("TEAM", tile.team),
        ("WIDTH", tile.width),
        ("THREADS", tile.threads()),
        ("HELD", tile.held()),
        ("PARTS", layout.parts),
        ("CELLS", layout.cells),
        ("ROUNDS", layout.rounds),
        ("RESIDENT", resident),
        ("MAX_REGISTERS", (REGISTER_FILE / (threads * resident) / 8 * 8).min(255)),
        ("HOISTS", 0),
        ("PREFETCHES", 1),
    ]
}

/// The type `Args`, the kernel's `PARAMETERS`, and the `ARGUMENTS` that fill the one from the other.
fn arguments(parameters: &[String]) -> String {
    let fields: String = parameters.iter().map(|field| field.replace("RESTRICT", "") + "; ").collect();
    // The suffix keeps the caller's names apart from the frame's.
    let given: Vec<String> = parameters.iter().map(|declaration| format!("{declaration}_given")).collect();
    let names: Vec<&str> =
        given.iter().filter_map(|declaration| declaration.rsplit([' ', '*']).next()).collect();
    format!(
        "typedef struct {{ {fields}}} Args;\n#define PARAMETERS {OWN_PARAMETERS}, {}\n#define ARGUMENTS {}\n",
        given.join(", "),
        names.join(", ")
    )
}

/// A block with one stage, and the exchange after it.
fn stage(tile: &Tile, layout: &Layout, offsets: &Offsets, number: usize) -> String {
    let radix = tile.radices[number];
    let mut constants = vec![
        ("RADIX", radix),
        ("ROWS", tile.rows(number)),
        ("ACROSS", tile.is_across(number).into()),
        ("FACTORS_AT", offsets.stages[number]),
    ];
    let mut text = include_str!("c/stage.c").replace("BUTTERFLY", &format!("butterfly_{radix}"));
    if let Some(pitches) = layout.exchanges.get(number) {
        let next = tile.radices.get(number + 1).copied();
        constants.extend([
            ("NEXT_RADIX", next.unwrap_or(1)),
            ("NEXT_ACROSS", tile.is_across(number + 1).into()),
            ("READS", next.map_or(tile.gathered(), |radix| tile.held_in(radix, tile.team))),
            ("FRESH", (number == 0 && tile.planes == 0).into()),
            ("COLUMN_PITCH", pitches.column),
            ("LANE_PITCH", pitches.lane),
        ]);
        text += include_str!("c/exchange.c");
    }
    let constants: Vec<String> = constants.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    format!("  {{\n    enum {{ {} }};\n{text}  }}\n", constants.join(", "))
}
