//! A sweep and its geometry go in; the kernel of `sweep.c` comes out.

use super::cells::{Cells, Neighbour, scalar};
use crate::emit::Accumulator;
use crate::emit::tape::{c_type, input, statements, variable};
use crate::emit::unit::Kernel;
use crate::launch::reciprocal;
use crate::stencil::{Grid, Shares, SweepGeometry};
use isofold_graph::stencil::{Edge, Stencil, Sweep};
use isofold_graph::tape::Value;
use isofold_types::DType;

pub(crate) fn sweep_kernel(
    stencil: &Stencil,
    tested: bool,
    grid: &Grid,
    geometry: &SweepGeometry,
    max_arguments: usize,
) -> Kernel {
    let sweep = stencil.sweep(tested);
    let mut cells = Cells::new(stencil, tested, grid, geometry.group, geometry.pack);
    let computed = stencil.computed().count();
    let operands = sweep.cell.output_dtypes().split_off(computed);
    let accumulator = Accumulator::of(&sweep.folds, &operands);
    accumulator.emit_type(&mut cells.unit);
    accumulator.emit_joins(&mut cells.unit);
    let inner = if geometry.two_tapes { &sweep.inner } else { &sweep.cell };
    for (name, tape) in [("any_cell", &sweep.cell), ("inner_cell", inner)] {
        let (code, feed) =
            (cells.statements(tape, false), accumulator.feed(&tape.outputs[computed..], false));
        cells.unit.push(&format!(
            "INLINE Next {name}(const Args* a, const State* state, Item item, At at, Acc* leaf) {{\n\
             {code}  Acc node = identity(), *total = &node;\n{feed}  *leaf = node;\n  return next;\n}}\n"
        ));
    }
    emit_pack(&mut cells, grid, geometry);
    emit_shares(&mut cells, grid, geometry, accumulator.bytes());
    emit_finish(&mut cells, sweep, &accumulator, &operands);
    cells.unit.define("FOLDS", !sweep.folds.is_empty());
    cells.unit.define("RESIDENT", geometry.resident);
    cells.unit.define("LAGS", grid.lags);
    cells.unit.define("TOGETHER", geometry.together);
    if geometry.together {
        emit_rotation(&mut cells, grid);
    }
    cells.unit.finish(include_str!("../../c/stencil/sweep.c"), max_arguments)
}

/// Emits `pack.h` and its lists.
fn emit_pack(cells: &mut Cells<'_>, grid: &Grid, geometry: &SweepGeometry) {
    let (stencil, pack) = (cells.stencil, geometry.pack as i64);
    let (mut runs, mut members) = (Vec::new(), Vec::new());
    let touching = |&(p, [pz, py, px]): &Neighbour, &(q, [qz, qy, qx]): &Neighbour| {
        (p, pz, py) == (q, qz, qy) && qx - px <= pack
    };
    for (number, run) in cells.neighbours.chunk_by(touching).enumerate() {
        let (buffer, [dz, dy, dx]) = run[0];
        let (t, len) = (cells.c_type(buffer), run[run.len() - 1].1[2] - dx + pack);
        runs.push(format!("run{number}, {t}, buffer{buffer}, {dz}, {dy}, {dx}, {len}"));
        for (_, offset) in run {
            members.push(format!("n{}, run{number}, {}", members.len(), offset[2] - dx));
        }
    }
    cells.list("RUNS", runs);
    cells.list("NEIGHBOURS", members);
    let lead = |reads: &[Neighbour]| {
        let (buffer, [dz, dy, dx]) = reads[reads.len() - 1];
        format!("buffer{buffer}, {dz}, {dy}, {dx}")
    };
    cells.list("LEADS", cells.neighbours.chunk_by(|p, q| p.0 == q.0).map(lead).collect::<Vec<_>>());
    stencil.computed().for_each(|field| cells.output(field));
    let entry = |buffer: usize| format!("{buffer}, {}, {}", cells.c_type(buffer), cells.canonical(buffer));
    cells.list("COMPUTED", cells.computed().map(entry).collect::<Vec<_>>());

    // Where every neighbour that matters is at its offset.
    let straight = [0, 1, 2].map(|axis| {
        let is_open = |side: usize| matches!(grid.edges[axis][side], Edge::Unused | Edge::Halo);
        let [below, above] = [0, 1].map(|side| if is_open(side) { 0 } else { grid.reach[axis][side] });
        below..stencil.shape[axis].saturating_sub(above)
    });
    cells.box_test("is_straight", &straight);

    // The packs whose loads, whole packs included, all lie in the buffers.
    let [_, rows, columns] = stencil.shape.map(|len| len as i128);
    let row_of = |&(_, [dz, dy, _]): &Neighbour| (i128::from(dz) * rows + i128::from(dy)) * columns;
    let distances =
        || cells.neighbours.iter().map(|neighbour| row_of(neighbour) + i128::from(neighbour.1[2]));
    let elements = (stencil.cells().len() + 2 * stencil.halo()) as i128;
    let first_safe = (-distances().fold(0, i128::min)).min(elements);
    let end_safe = (elements - distances().fold(0, i128::max) - 2 * i128::from(pack) + 2).max(0);
    let aligned = cells.neighbours.iter().all(|neighbour| row_of(neighbour) % i128::from(pack) == 0);
    cells.constants(&[("first_safe", first_safe as usize), ("end_safe", end_safe as usize)]);
    cells.constants(&[("first_cell", stencil.cells().start), ("end_cell", stencil.cells().end)]);
    cells.constants(&[
        ("aligned", aligned.into()),
        ("cell_zero", stencil.halo().wrapping_sub(stencil.cells().start)),
    ]);
    cells.unit.define("TWO_TAPES", geometry.two_tapes);
    cells.unit.push(include_str!("../../c/stencil/pack.h"));
}

/// Emits `sweep_share`.
fn emit_shares(cells: &mut Cells<'_>, grid: &Grid, geometry: &SweepGeometry, acc_bytes: usize) {
    match geometry.shares {
        Shares::Bricks(ref bricks) => {
            let ([_, y_bits, x_bits], [_, y_count, x_count]) = (bricks.bits, bricks.counts);
            let [z, y, x] = bricks.extents;
            cells.constants(&[
                ("y_bits", y_bits),
                ("x_bits", x_bits),
                ("y_bricks", y_count),
                ("x_bricks", x_count),
            ]);
            cells.constants(&[("z_extent", z), ("y_extent", y), ("x_extent", x)]);
            cells.constants(&[
                ("first_layer", bricks.first_layer),
                ("steps", bricks.steps),
                ("step", bricks.step),
            ]);
            cells.unit.push(include_str!("../../c/stencil/bricks.h"));
        }
        Shares::Tiles { width, depth, run } => {
            for (name, len) in [("rows", cells.stencil.shape[1]), ("columns", cells.stencil.shape[2])] {
                let (multiplier, shift) =
                    if len > 1 { reciprocal(len as u64, if grid.narrow { 32 } else { 64 }) } else { (0, 0) };
                cells.constants(&[(&format!("{name}_multiplier"), multiplier as usize)]);
                cells.constants(&[(&format!("{name}_shift"), shift as usize)]);
            }
            cells.unit.define("WIDTH", width);
            cells.unit.define("DEPTH_BITS", depth.ilog2() as usize);
            cells.unit.define("RUN_BITS", run.ilog2() as usize);
            cells.unit.define("RUN_ALIGNMENT", (1usize << (run * acc_bytes).trailing_zeros()).min(16));
            cells.unit.push(include_str!("../../c/stencil/parts.h"));
            cells.unit.push(include_str!("../../c/stencil/tiles.h"));
        }
    }
}

/// Emits `finish` and `report`, which give the finish's outputs and the folds' results as words.
fn emit_finish(cells: &mut Cells<'_>, sweep: &Sweep, accumulator: &Accumulator<'_>, operands: &[DType]) {
    let (stencil, unit) = (cells.stencil, &mut cells.unit);
    unit.define("FINISHES", sweep.finish.is_some());
    let Some(tape) = &sweep.finish else { return };
    let scalars = stencil.scalars.len();
    unit.define("RECORD", tape.outputs.len() - 1 - scalars);
    unit.define("RESULTS", operands.len());
    let name = |n: usize| if n < scalars { scalar(stencil, n) } else { format!("result{}", n - scalars) };
    let (results, code) = (accumulator.results(operands), statements(unit, tape, &|_, op| input(op, name)));
    let output = |(n, &value): (usize, &Value)| set_word(n, tape.dtype(value), &variable(value));
    let outputs: String = tape.outputs.iter().enumerate().map(output).collect();
    let result = |(n, &dtype): (usize, &DType)| set_word(n, dtype, &format!("result{n}"));
    let row: String = operands.iter().enumerate().map(result).collect();
    unit.push(&format!(
        "INLINE void finish(const Args* a, const State* state, Acc folded, u64* words) {{\n\
         {results}{code}{outputs}}}\n\n\
         INLINE void report(Acc folded, GLOBAL u64* words) {{\n{results}{row}}}\n"
    ));
}

fn set_word(number: usize, dtype: DType, value: &str) -> String {
    match dtype.is_float() {
        true => format!("  words[{number}] = bits_of_{}({value});\n", c_type(dtype)),
        false => format!("  words[{number}] = (u{}){value};\n", 8 * dtype.size()),
    }
}

/// Emits `rotate`, which does to a kernel's pointers what `Fields::turn` does after a sweep.
fn emit_rotation(cells: &mut Cells<'_>, grid: &Grid) {
    let (fields, mut code) = (&cells.stencil.fields, String::new());
    for (number, field) in fields.iter().enumerate() {
        let (own, t) = (field.buffer, cells.c_type(field.buffer));
        code += &match field.inherits {
            Some(other) => format!("  a->buffer{own} = was.buffer{};\n", fields[other].buffer),
            None => {
                let freed = fields[grid.last_heir[number]].buffer;
                format!("  a->buffer{own} = was.next{own};\n  a->next{own} = ({t}*)was.buffer{freed};\n")
            }
        };
    }
    cells.unit.changing = fields.iter().map(|field| field.buffer).collect();
    cells.unit.changing.extend((0..fields.len()).map(|field| cells.stencil.buffers.len() + field));
    cells.unit.push(&format!("INLINE void rotate(Args* a) {{\n  const Args was = *a;\n{code}}}\n"));
}
