//! Decides which reductions share a pass, in what order the passes run, and what each computes at its finish.

use crate::typed::{Id, Kind, Mark, Node, reachable};
use std::collections::HashMap;

/// More reductions or results than this in one pass would crowd a GPU's registers and arguments.
pub(super) const MAX_SHARERS: usize = 16;

/// The axes of a pass, without those of length 1.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Grid {
    pub kept: Vec<usize>,
    pub reduced: Vec<usize>,
}

impl Grid {
    pub fn new(shape: &[usize], reduced: impl Fn(usize) -> bool) -> Grid {
        let lengths = |side| {
            (0..shape.len()).filter(|&i| shape[i] != 1 && reduced(i) == side).map(|i| shape[i]).collect()
        };
        Grid { kept: lengths(false), reduced: lengths(true) }
    }
}

pub(super) struct Schedule {
    /// The passes of the reductions and scatters, in the order that they run.
    pub grids: Vec<Grid>,
    /// The pass whose finish computes a node. A reduction, scatter or stage has one. So has a node with one element for
    /// each line of a pass, if it uses that pass's results in their own places and nothing later.
    pub homes: HashMap<Id, usize>,
}

pub(super) fn schedule(nodes: &[Node], outputs: &[Id]) -> Schedule {
    let live = reachable(nodes, outputs);
    let mut schedule = group(nodes, &live);
    let mut latest: Vec<Option<usize>> = vec![None; nodes.len()];
    for id in live {
        let (node, operands) = (&nodes[id.0], nodes[id.0].kind.operands());
        let pass = operands.iter().map(|operand| latest[operand.0]).max().flatten();
        latest[id.0] = schedule.homes.get(&id).copied().or(pass);
        let earlier = |operand: &Id| latest[operand.0] < pass;
        let in_place = match node.kind {
            Kind::Map(_) | Kind::Reshape(_) | Kind::Member(..) | Kind::Check { .. } => true,
            Kind::Take { source, .. } => earlier(&source),
            _ => false,
        };
        let aligned = |operand: &Id| {
            let own = &nodes[operand.0];
            schedule.homes.get(operand).copied() == pass
                && own.size() == node.size()
                && !matches!(own.kind, Kind::Scatter { .. })
        };
        if in_place
            && node.free.is_empty()
            && operands.iter().all(|operand| earlier(operand) || aligned(operand))
        {
            schedule.homes.extend(pass.map(|pass| (id, pass)));
        }
    }
    schedule
}

/// Reductions share a pass when they wait for equally many others, and walk the same axes of the same shape.
fn group(nodes: &[Node], live: &[Id]) -> Schedule {
    let mut waits = vec![0usize; nodes.len()];
    let mut open: HashMap<(usize, Vec<(usize, bool)>), usize> = HashMap::new();
    let mut passes: Vec<(usize, Grid, Vec<Id>)> = Vec::new();
    for &id in live {
        let operands = nodes[id.0].kind.operands();
        waits[id.0] = operands.iter().map(|operand| waits[operand.0]).max().unwrap_or(0);
        let reduced = match &nodes[id.0].kind {
            Kind::Reduce { reduced, .. } => reduced.as_slice(),
            Kind::Scatter { .. } | Kind::Marked(_, Mark::Stage) => &[],
            _ => continue,
        };
        waits[id.0] += 1;
        let (shape, reduced) = (&nodes[operands[0].0].shape, |axis: usize| reduced.get(axis) == Some(&true));
        let axes = (0..shape.len())
            .filter(|&axis| shape[axis] != 1)
            .map(|axis| (shape[axis], reduced(axis)))
            .collect();
        let pass = open.entry((waits[id.0], axes)).or_insert(passes.len());
        if passes.get(*pass).is_none_or(|pass| pass.2.len() == MAX_SHARERS) {
            *pass = passes.len();
            passes.push((waits[id.0], Grid::new(shape, reduced), vec![]));
        }
        passes[*pass].2.push(id);
    }
    passes.sort_by_key(|pass| pass.0);
    let homes = passes
        .iter()
        .enumerate()
        .flat_map(|(number, pass)| pass.2.iter().map(move |&id| (id, number)))
        .collect();
    Schedule { grids: passes.into_iter().map(|pass| pass.1).collect(), homes }
}
