//! A pass of simple folds, its routes and a geometry go in; a kernel on the frame `wide.c` comes out.

use super::access::{Routes, emit_fetch_one, reads};
use super::folds::Accumulator;
use super::kernels::{emit_finish, start};
use super::tape::{binary, c_type, from_bits, input, statements, variable};
use super::unit::{Kernel, Memory, Unit};
use crate::geometry::{FoldGeometry, is_broadcast};
use crate::hoist::hoist;
use crate::launch::FOLD_WORDS;
use crate::tuning::Tuning;
use isofold_graph::plan::{Fold, LANES, Pass, Stage};
use isofold_graph::tape::{Binary, Op, Value};
use isofold_types::DType;

/// A pass's folds as slots of one size, with folds of one kind side by side.
pub(crate) struct Slots {
    /// Each kind, and the numbers of its folds.
    kinds: Vec<(Binary, DType, Vec<usize>)>,
    pub count: usize,
    /// The bytes of each.
    pub size: usize,
}

impl Slots {
    /// Only simple folds have slots.
    pub fn new(pass: &Pass) -> Option<Slots> {
        let mut slots = Slots { kinds: Vec::new(), count: pass.folds.len(), size: 4 };
        for (number, (fold, dtype)) in pass.folds.iter().zip(pass.body.tape.output_dtypes()).enumerate() {
            let Fold::Simple(op) = *fold else { return None };
            match slots.kinds.iter_mut().find(|kind| (kind.0, kind.1) == (op, dtype)) {
                Some(kind) => kind.2.push(number),
                None => slots.kinds.push((op, dtype, vec![number])),
            }
            slots.size = slots.size.max(dtype.size());
        }
        Some(slots)
    }

    /// Emits `Slot`, `join_slots(field, p, q)`, and `put_slots` and `get_slots`, which move an `Acc`.
    fn emit(&self, unit: &mut Unit) {
        let (mut join, mut put, mut get, mut field) = (String::new(), String::new(), String::new(), 0);
        for (op, dtype, folds) in &self.kinds {
            let t = c_type(*dtype);
            let slot = |value: &str| match dtype.is_float() {
                true => format!("(Slot)bits_of_{t}({value})"),
                false => format!("(Slot)({value})"),
            };
            for number in folds {
                put += &format!("  to[{field}] = {};\n", slot(&format!("acc.m{number}")));
                get += &format!("  acc.m{number} = {};\n", from_bits(*dtype, &format!("from[{field}]")));
                field += 1;
            }
            let test = if field < self.count { format!("if (field < {field}) ") } else { String::new() };
            let [x, y] = ["p", "q"].map(|operand| from_bits(*dtype, operand));
            let joined = slot(&binary(*op, *dtype, "x", "y"));
            join += &format!("  {test}{{\n    const {t} x = {x}, y = {y};\n    return {joined};\n  }}\n");
        }
        unit.define("FIELDS", self.count);
        unit.push(&format!(
            "typedef u{} Slot;\n\n\
             INLINE Slot join_slots(u32 field, Slot p, Slot q) {{\n{join}}}\n\n\
             INLINE void put_slots(Slot* to, Acc acc) {{\n{put}}}\n\n\
             INLINE Acc get_slots(const Slot* from) {{\n  Acc acc;\n{get}  return acc;\n}}\n",
            8 * self.size
        ));
    }
}

/// If it `merges`, a launch says whether it runs the body or folds parts, and whether it finishes the lines.
pub(crate) fn wide_kernel(
    pass: &Pass,
    routes: &Routes,
    geometry: &FoldGeometry,
    merges: bool,
    tuning: &Tuning,
) -> Kernel {
    let mut unit = start(pass, &FOLD_WORDS, geometry.group, 1, tuning);
    unit.define("ROWS", geometry.rows);
    unit.define("UNROLL", geometry.unroll);
    unit.define("STEP_ROWS", (geometry.rows / geometry.unroll).min(geometry.group));
    unit.define("DEPTH", geometry.depth);
    unit.define("FAST_PATH", geometry.fast_path);
    unit.define("FINISH_UNROLL", 1usize);
    unit.define("MERGES", merges);
    if merges {
        unit.pointer("parts_in", "const u64", Memory::PartsIn);
        unit.pointer("parts_out", "u64", Memory::PartsOut);
    }
    Accumulator::new(pass).emit_type(&mut unit);
    Slots::new(pass).expect("the geometry found only simple folds").emit(&mut unit);
    emit_finish(&mut unit, pass, routes, 1, &[]);
    let (constants, rest) = hoist(pass);
    emit_constants(&mut unit, &constants, routes);
    emit_reads(&mut unit, pass, &rest, routes);
    emit_subtrees(&mut unit, "careful", pass, &rest, geometry.unroll);
    if geometry.fast_path {
        unit.hasty = !unit.outline;
        emit_subtrees(&mut unit, "hasty", pass, &rest, geometry.unroll);
    }
    unit.finish(include_str!("../c/wide.c"), tuning.arguments)
}

/// Emits `Constants` and `line_constants(a, line, element)`, for which any real element will do.
fn emit_constants(unit: &mut Unit, stage: &Stage, routes: &Routes) {
    emit_fetch_one(unit, "ConstantItem", "fetch_constant", reads(stage), &routes.body);
    let code = statements(unit, &stage.tape, &|value, _| format!("item.{}", variable(value)));
    let fields = stage.tape.output_dtypes().into_iter().enumerate();
    unit.push_struct("Constants", fields.map(|(i, dtype)| (format!("c{i}"), dtype)).collect());
    let set = |(i, &value): (usize, &Value)| format!("  constants.c{i} = {};\n", variable(value));
    unit.push(&format!(
        "PHASE Constants line_constants(const Args* a, i64 line, i64 element) {{\n  \
         const ConstantItem item = fetch_constant(a, line, element);\n{code}  \
         Constants constants;\n{}  return constants;\n}}\n",
        stage.tape.outputs.iter().enumerate().map(set).collect::<String>(),
    ));
}

/// Emits `Item` and `fetch` for what must be asked for early, and `Entries` and `look_up` for arrays that are
/// broadcast. Those lie in a cache, and are read when they are needed.
fn emit_reads(unit: &mut Unit, pass: &Pass, stage: &Stage, routes: &Routes) {
    let some = |broadcast: bool| reads(stage).filter(move |read| is_broadcast(pass, read.2) == broadcast);
    emit_fetch_one(unit, "Item", "fetch", some(false), &routes.body);
    unit.narrow = true;
    emit_fetch_one(unit, "Entries", "look_up", some(true), &routes.body);
}

/// Emits `<name>_subtree`, which folds `unroll` leaves, of which the first is real.
fn emit_subtrees(unit: &mut Unit, name: &str, pass: &Pass, stage: &Stage, unroll: usize) {
    let named = |leaves: usize| {
        format!("{name}_subtree{}", if leaves < unroll { leaves.to_string() } else { "".into() })
    };
    let head = |leaves: usize| {
        format!(
            "INLINE Acc {}(const Args* a, i64 line, i64 element, const Constants* constants, const Item* items, \
             int room, u32* rare)",
            named(leaves)
        )
    };
    let code = statements(unit, &stage.tape, &|value, op| match *op {
        Op::Index(at) | Op::Load { at, .. } => {
            format!("{}{}", if is_broadcast(pass, at) { "entries." } else { "items->" }, variable(value))
        }
        _ => input(op, |number| format!("constants->c{number}")),
    });
    let (mut set, mut join) = (String::new(), String::new());
    for (n, (fold, &value)) in pass.folds.iter().zip(&stage.tape.outputs).enumerate() {
        let Fold::Simple(op) = *fold else { unreachable!("{fold:?} has no slot") };
        let joined = binary(op, stage.tape.dtype(value), &format!("p.m{n}"), &format!("q.m{n}"));
        set += &format!("  p.m{n} = {};\n", variable(value));
        join += &format!("    p.m{n} = {joined};\n");
    }
    unit.push(&format!(
        "{} {{\n  const Entries entries = look_up(a, line, element);\n{code}  Acc p;\n{set}  return p;\n}}\n",
        head(1)
    ));
    for half in (0..unroll.ilog2()).map(|level| 1usize << level) {
        unit.push(&format!(
            "{} {{\n  Acc p = {subtree}(a, line, element, constants, items, room, rare);\n  \
             if (room > {reach}) {{\n    \
             const Acc q = {subtree}(a, line, element | {reach}, constants, items + {half}, room - {reach}, rare);\n\
             {join}  }}\n  return p;\n}}\n",
            head(2 * half),
            subtree = named(half),
            reach = half * LANES,
        ));
    }
}
