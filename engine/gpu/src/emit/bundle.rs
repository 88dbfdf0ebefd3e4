//! Maps that only store go in; one kernel comes out, in which each has its own groups and a thread has one line.

use super::access::{Access, Routes, emit_fetch_one, reads};
use super::tape::{inlined_size, statements, variable};
use super::unit::{Kernel, Unit};
use crate::tuning::Tuning;
use isofold_graph::plan::Pass;

const FRAME: &str = "KERNEL(GROUP) run(PARAMETERS) {\n  const Args args = ARGUMENTS;\n  \
                     map_all(&args, (i64)GROUP_ID * GROUP + THREAD_ID);\n}\n";

pub(crate) fn bundle_kernel(passes: &[Pass], routes: &[&Routes], group: usize, tuning: &Tuning) -> Kernel {
    let mut unit = Unit::default();
    unit.outline =
        passes.iter().map(|pass| inlined_size(&pass.finish.tape)).sum::<usize>() > tuning.inlined_code;
    unit.define("GROUP", group);
    let (mut calls, mut first) = (String::new(), 0);
    for (number, (pass, routes)) in passes.iter().zip(routes).enumerate() {
        let (name, tape) = (format!("map{number}"), &pass.finish.tape);
        emit_fetch_one(
            &mut unit,
            &format!("Item{number}"),
            &format!("{name}_fetch"),
            reads(&pass.finish),
            &routes.finish,
        );
        let mut code = statements(&mut unit, tape, &|value, _| format!("item.{}", variable(value)));
        for (sink, (route, &value)) in routes.sinks.iter().zip(&tape.outputs).enumerate() {
            let access =
                Access::new(&mut unit, format!("{name}_store{sink}"), route, tape.dtype(value), true);
            code += &format!("  {} = {};\n", access.one(), variable(value));
        }
        unit.push(&format!(
            "INLINE void {name}(const Args* a, i64 line) {{\n  const i64 element = 0;\n  \
             const Item{number} item = {name}_fetch(a, line, element);\n{code}}}\n"
        ));
        let start = unit.constant(&format!("{name}_start"), first as i64);
        let lines = unit.constant(&format!("{name}_lines"), pass.lines() as i64);
        calls += &format!("  if ((u64)(thread - {start}) < (u64){lines}) {name}(a, thread - {start});\n");
        first += pass.lines().next_multiple_of(group);
    }
    unit.push(&format!("PHASE void map_all(const Args* a, i64 thread) {{\n{calls}}}\n"));
    unit.finish(FRAME, tuning.arguments)
}
