//! What a pass moves and does, for people.

use super::{Fold, Plan, Role, Sink, Stage};
use crate::tape::{Op, Tape};
use isofold_types::Shape;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

impl Plan {
    /// The least bytes that a pass reads and writes: an element counts once, however often it is used.
    pub fn traffic(&self, pass: usize) -> (u64, u64) {
        let pass = &self.passes[pass];
        let mut touched: BTreeMap<usize, usize> = BTreeMap::new();
        let all = [pass.kept.as_slice(), &pass.reduced].concat();
        for (stage, axes) in [(&pass.body, &all), (&pass.finish, &pass.kept)] {
            for inst in &stage.tape.insts {
                let (buffer, count) = match inst.op {
                    Op::Load { buffer, at } => {
                        let moving =
                            axes.iter().zip(&stage.affines[at].strides).filter(|(_, stride)| **stride != 0);
                        (buffer, moving.map(|(len, _)| len).product::<usize>())
                    }
                    Op::Gather { buffer, .. } => (buffer, axes.iter().product()),
                    _ => continue,
                };
                let total = touched.entry(buffer).or_default();
                *total = (*total + count).min(self.buffers[buffer].len);
            }
        }
        let read = touched.iter().map(|(&buffer, count)| count * self.buffers[buffer].dtype.size());
        let written =
            pass.sinks.iter().map(|&(Sink::Store(to) | Sink::Scatter(to))| self.buffers[to].bytes());
        (read.sum::<usize>() as u64, written.sum::<usize>() as u64)
    }

    /// The size in bytes of all the buffers that a pass gathers from.
    pub fn tables(&self, pass: usize) -> u64 {
        let pass = &self.passes[pass];
        let combines = pass
            .folds
            .iter()
            .filter_map(|fold| if let Fold::Custom(tape) = fold { Some(tape) } else { None });
        let insts =
            [&pass.body.tape, &pass.finish.tape].into_iter().chain(combines).flat_map(|tape| &tape.insts);
        let tables: BTreeSet<usize> = insts
            .filter_map(|inst| if let Op::Gather { buffer, .. } = inst.op { Some(buffer) } else { None })
            .collect();
        tables.iter().map(|&buffer| self.buffers[buffer].bytes() as u64).sum()
    }

    /// One line for each buffer. `names` are those of the arguments.
    pub fn describe_buffers(&self, names: &[String]) -> String {
        let mut text = String::new();
        for (number, buffer) in self.buffers.iter().enumerate() {
            let role = match buffer.role {
                Role::Input(argument) => names[argument].clone(),
                Role::Output(result) => format!("result {}", result + 1),
                Role::Temporary => "temporary".into(),
            };
            let _ = writeln!(text, "b{number}: {} x {}, {role}", buffer.len, buffer.dtype);
        }
        text
    }

    /// A pass's grid, tapes, folds and sinks.
    pub fn describe_pass(&self, pass: usize) -> String {
        let pass = &self.passes[pass];
        let mut text = String::new();
        if !pass.folds.is_empty() {
            let _ = writeln!(
                text,
                "for each element {} of each line {}:",
                Shape(&pass.reduced),
                Shape(&pass.kept)
            );
            describe_stage(&mut text, &pass.body);
        }
        text += &describe_folds(&pass.folds);
        let _ = writeln!(text, "for each result {}:", Shape(&pass.kept));
        describe_stage(&mut text, &pass.finish);
        for sink in &pass.sinks {
            let _ = match sink {
                Sink::Store(buffer) => writeln!(text, "store in b{buffer}"),
                Sink::Scatter(buffer) => writeln!(text, "scatter into b{buffer}"),
            };
        }
        text
    }
}

fn describe_stage(text: &mut String, stage: &Stage) {
    for (number, affine) in stage.affines.iter().enumerate() {
        let _ = writeln!(text, "  index {number}: offset {}, strides {:?}", affine.offset, affine.strides);
    }
    *text += &indented(&stage.tape);
}

pub(crate) fn describe_folds(folds: &[Fold]) -> String {
    let describe = |fold: &Fold| match fold {
        Fold::Simple(op) => format!("fold by {op:?}\n").to_lowercase(),
        Fold::ArgMin => "fold by argmin\n".into(),
        Fold::ArgMax => "fold by argmax\n".into(),
        Fold::Exact => "fold by exact sum\n".into(),
        Fold::Custom(combine) => format!("fold by:\n{}", indented(combine)),
    };
    folds.iter().map(describe).collect()
}

pub(crate) fn indented(tape: &Tape) -> String {
    tape.to_string().lines().map(|line| format!("  {line}\n")).collect()
}
