//! A pass, its routes and a geometry go in; one of the three kinds of kernel comes out: map, fold or merge.

use super::access::{Access, Pack, Routes, emit_fetch};
use super::folds::Accumulator;
use super::tape::{inlined_size, input, statements, tapes, variable};
use super::unit::{Argument, Kernel, Memory, Unit};
use crate::geometry::{FoldGeometry, MapGeometry, Table};
use crate::launch::{FOLD_WORDS, MAP_WORDS};
use crate::tuning::Tuning;
use isofold_graph::plan::{Pass, Sink};
use isofold_graph::tape::{Op, Value};

/// A kernel for a pass with no folds.
pub(crate) fn map_kernel(pass: &Pass, routes: &Routes, geometry: &MapGeometry, tuning: &Tuning) -> Kernel {
    let mut unit = start(pass, &MAP_WORDS, geometry.group, geometry.lines, tuning);
    unit.define("FINISH_UNROLL", geometry.unroll);
    unit.define("ROW_THREADS", geometry.width.map_or(0, |_| geometry.row_threads()));
    unit.define("TABLE_WORDS", geometry.table_capacity);
    Accumulator::new(pass).emit_type(&mut unit);
    emit_finish(&mut unit, pass, routes, geometry.lines, &geometry.tables);
    if geometry.table_capacity > 0 {
        unit.constant("table_words", geometry.table_words() as i64);
    }
    unit.finish(include_str!("../c/map.c"), tuning.arguments)
}

/// A kernel that runs a pass's body. It `finishes` its lines, or else writes their parts.
pub(crate) fn fold_kernel(
    pass: &Pass,
    routes: &Routes,
    geometry: &FoldGeometry,
    finishes: bool,
    tuning: &Tuning,
) -> Kernel {
    let (mut unit, accumulator) = start_fold(pass, routes, geometry, finishes, !finishes, tuning);
    let pack = if geometry.across {
        Pack { side: 0, len: geometry.lines }
    } else {
        Pack { side: 1, len: geometry.lanes }
    };
    emit_fetch(&mut unit, "Item", "fetch", &pass.body, &routes.body, pack);
    let tape = statements(&mut unit, &pass.body.tape, &|value, _| format!("item.{}", variable(value)));
    let feed = accumulator.feed(&pass.body.tape.outputs, geometry.is_rising());
    unit.push(&format!("{LEAF} {{\n{tape}  Acc node = identity();\n{feed}  return node;\n}}\n"));
    unit.finish(include_str!("../c/fold.c"), tuning.arguments)
}

/// A kernel that folds parts. A launch says whether it finishes the lines or writes fewer parts.
pub(crate) fn merge_kernel(pass: &Pass, routes: &Routes, geometry: &FoldGeometry, tuning: &Tuning) -> Kernel {
    let (mut unit, _) = start_fold(pass, routes, geometry, true, true, tuning);
    let parts = unit.pointer("parts_in", "const u64", Memory::PartsIn);
    unit.push(&format!(
        "typedef Acc Item;\n\n\
         INLINE Item fetch(const Args* a, i64 line, i64 element) {{\n  \
         return ((GLOBAL const Acc*){parts})[(line - a->first_line) * a->end_element + element];\n}}\n\n\
         INLINE void fetch_pack(const Args* a, i64 line, i64 element, Item* items) {{\n  \
         *items = fetch(a, line, element);\n}}\n\n\
         {LEAF} {{\n  join_free(digits, total, item);\n  return item;\n}}\n"
    ));
    unit.finish(include_str!("../c/fold.c"), tuning.arguments)
}

const LEAF: &str = "INLINE Acc leaf(const Args* a, Digits digits, Acc* total, Item item, i64 element)";

pub(super) fn start(pass: &Pass, launch_words: &[&str], group: usize, lines: usize, tuning: &Tuning) -> Unit {
    let mut unit = Unit::default();
    // A reducer appears at every level of the tree.
    let copies = [1, 1].into_iter().chain(std::iter::repeat(8));
    let size: usize = tapes(pass).zip(copies).map(|(tape, copies)| copies * inlined_size(tape)).sum();
    unit.outline = size > tuning.inlined_code;
    unit.define("GROUP", group);
    unit.define("LINES", lines);
    for (number, name) in launch_words.iter().enumerate() {
        unit.word(name, Argument::Launch(number));
    }
    unit
}

fn start_fold<'a>(
    pass: &'a Pass,
    routes: &Routes,
    geometry: &FoldGeometry,
    may_finish: bool,
    may_pass_on: bool,
    tuning: &Tuning,
) -> (Unit, Accumulator<'a>) {
    let mut unit = start(pass, &FOLD_WORDS, geometry.group, geometry.lines, tuning);
    unit.define("ACROSS", geometry.across);
    unit.define("LANES", geometry.lanes);
    unit.define("LANE_BITS", geometry.lanes.ilog2() as usize);
    unit.define("UNROLL", geometry.unroll);
    unit.define("UNROLL_BITS", geometry.unroll.ilog2() as usize);
    unit.define("BATCH_ROWS", geometry.unroll.min(geometry.rows));
    unit.define("DEPTH", geometry.depth);
    unit.define("FAST_PATH", geometry.fast_path);
    unit.define("TABLE_COPIES", geometry.table_copies);
    unit.define("MAY_FINISH", may_finish);
    unit.define("MAY_PASS_ON", may_pass_on);
    let accumulator = Accumulator::new(pass);
    accumulator.emit_type(&mut unit);
    accumulator.emit_joins(&mut unit);
    if may_finish {
        unit.define("FINISH_UNROLL", 1usize);
        emit_finish(&mut unit, pass, routes, geometry.lines, &[]);
    }
    if may_pass_on {
        unit.pointer("parts_out", "u64", Memory::PartsOut);
    }
    (unit, accumulator)
}

/// Emits `finish_packs` and all that it calls.
pub(super) fn emit_finish(unit: &mut Unit, pass: &Pass, routes: &Routes, lines: usize, tables: &[Table]) {
    let (pack, tape) = (Pack { side: 0, len: lines }, &pass.finish.tape);
    emit_fetch(unit, "LineItem", "fetch_line", &pass.finish, &routes.finish, pack);
    let outside = |value: Value, op: &Op| match op {
        Op::Index(_) | Op::Load { .. } => format!("item.{}", variable(value)),
        _ => input(op, |number| format!("result{number}")),
    };
    let code =
        Accumulator::new(pass).results(&pass.body.tape.output_dtypes()) + &statements(unit, tape, &outside);
    let dtypes = tape.output_dtypes();
    unit.push_struct(
        "Result",
        dtypes.iter().enumerate().map(|(i, &dtype)| (format!("o{i}"), dtype)).collect(),
    );
    let set = |(i, &value): (usize, &Value)| format!("  result.o{i} = {};\n", variable(value));
    unit.push(&format!(
        "INLINE Result finish(const Args* a, i64 line, LineItem item, Acc folded) {{\n\
         {code}  Result result;\n{}  return result;\n}}\n",
        tape.outputs.iter().enumerate().map(set).collect::<String>(),
    ));

    let (mut one, mut many, mut flush, mut operand) = (String::new(), String::new(), String::new(), 0);
    for (number, (&sink, route)) in pass.sinks.iter().zip(&routes.sinks).enumerate() {
        match sink {
            Sink::Store(_) => {
                let access = Access::new(unit, format!("store{number}"), route, dtypes[operand], true);
                one += &format!("  {} = result.o{operand};\n", access.one());
                many += &access.transfer(pack, &format!("results[i].o{operand}"), true);
            }
            Sink::Scatter(buffer) => {
                flush +=
                    &emit_scatter(unit, number, buffer, tables.iter().find(|table| table.sink == number));
                let add =
                    |from: &str| format!("scatter{number}(a, {from}.o{operand}, {from}.o{});\n", operand + 1);
                one += &format!("  {}", add("result"));
                many += &format!("  EACH(i, LINES) {}", add("results[i]"));
            }
        }
        operand += sink.width();
    }
    unit.push(&format!(
        "INLINE void store(const Args* a, i64 line, Result result) {{\n  const i64 element = 0;\n{one}}}\n\n\
         INLINE void store_pack(const Args* a, i64 line, const Result* results) {{\n  \
         const i64 element = 0;\n{many}}}\n"
    ));
    if !flush.is_empty() {
        unit.push(&format!("INLINE void flush_scatters(const Args* a) {{\n{flush}}}\n"));
    }
    unit.push(include_str!("../c/finish.h"));
}

/// Emits `scatter<number>(a, place, value)`, and returns the statement that flushes its table, if it has one.
fn emit_scatter(unit: &mut Unit, number: usize, buffer: usize, table: Option<&Table>) -> String {
    let sums = unit.pointer(&format!("buffer{buffer}"), "i64", Memory::Buffer(buffer));
    let (mut add, mut flush) = (format!("add_global({sums} + place, value)"), String::new());
    if let Some(table) = table {
        let [start, bins, copies] = [("start", table.start), ("bins", table.bins), ("copies", table.copies)]
            .map(|(name, value)| {
                format!("(u32){}", unit.constant(&format!("scatter{number}_{name}"), value as i64))
            });
        let arguments = format!("a->table + {start}, {bins}, {copies}, {}", table.wide);
        add = format!("add_to_bin({arguments}, (u32)place, value)");
        flush = format!("  flush_bins({arguments}, {sums});\n");
    }
    unit.push(&format!(
        "INLINE void scatter{number}(const Args* a, i64 place, i64 value) {{\n  if (place >= 0) {add};\n}}\n"
    ));
    flush
}
