//! Decides which reductions share a pass, in what order the passes run, and what each computes at its finish.

use crate::plan::Fold;
use crate::tape::Binary;
use crate::typed::{Id, Kind, Mark, Node, Reducer, reachable};
use foldhash::{HashMap, HashSet};

/// More reductions or results than this in one pass would crowd a GPU's registers and arguments.
pub(super) const MAX_SHARERS: usize = 16;
/// So many float sums count as one of those, so that a value, 11 derivatives and their products share a pass.
const SUMS_TO_A_SHARE: usize = 5;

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

/// Reductions, scatters or stages that could share a pass.
struct Peers {
    /// The longest chain of others that each waits for.
    waits: usize,
    /// Each axis that they walk, and whether they reduce it.
    axes: Vec<(usize, bool)>,
    members: Vec<Id>,
}

fn group(nodes: &[Node], live: &[Id]) -> Schedule {
    let mut all = peers(nodes, live);
    postpone(nodes, &mut all);
    all.sort_by_key(|peers| peers.waits);
    let mut schedule = Schedule { grids: vec![], homes: HashMap::default() };
    for Peers { axes, members, .. } in all {
        let (shape, mut room): (Vec<usize>, usize) = (axes.iter().map(|axis| axis.0).collect(), 0);
        for id in members {
            let share = if is_float_sum(nodes, id) { 1 } else { SUMS_TO_A_SHARE };
            if room < share {
                schedule.grids.push(Grid::new(&shape, |axis| axes[axis].1));
                room = MAX_SHARERS * SUMS_TO_A_SHARE;
            }
            room -= share;
            schedule.homes.insert(id, schedule.grids.len() - 1);
        }
    }
    schedule
}

fn is_float_sum(nodes: &[Node], id: Id) -> bool {
    matches!(&nodes[id.0].kind, Kind::Reduce { fold: Reducer::Known(Fold::Simple(Binary::Add)), operands, .. }
        if nodes[operands[0].0].dtype.is_float())
}

/// Reductions are peers when they wait for equally many others, and walk the same axes of the same shape.
fn peers(nodes: &[Node], live: &[Id]) -> Vec<Peers> {
    let mut waits = vec![0usize; nodes.len()];
    let mut numbers: HashMap<(usize, Vec<(usize, bool)>), usize> = HashMap::default();
    let mut all: Vec<Peers> = Vec::new();
    for &id in live {
        let operands = nodes[id.0].kind.operands();
        waits[id.0] = operands.iter().map(|operand| waits[operand.0]).max().unwrap_or(0);
        let reduced = match &nodes[id.0].kind {
            Kind::Reduce { reduced, .. } => reduced.as_slice(),
            Kind::Scatter { .. } | Kind::Marked(_, Mark::Stage) => &[],
            _ => continue,
        };
        waits[id.0] += 1;
        let shape = &nodes[operands[0].0].shape;
        let axes: Vec<(usize, bool)> = (0..shape.len())
            .filter(|&axis| shape[axis] != 1)
            .map(|axis| (shape[axis], reduced.get(axis) == Some(&true)))
            .collect();
        let number = *numbers.entry((waits[id.0], axes.clone())).or_insert(all.len());
        if number == all.len() {
            all.push(Peers { waits: waits[id.0], axes, members: vec![] });
        }
        all[number].members.push(id);
    }
    all
}

/// Peers that nothing waits for join the last others that walk the same axes, which saves a pass.
fn postpone(nodes: &[Node], all: &mut [Peers]) {
    let operands: Vec<Id> =
        all.iter().flat_map(|peers| &peers.members).flat_map(|id| nodes[id.0].kind.operands()).collect();
    let awaited: HashSet<Id> = reachable(nodes, &operands).into_iter().collect();
    let mut last: HashMap<Vec<(usize, bool)>, (usize, usize)> = HashMap::default();
    for (number, peers) in all.iter().enumerate() {
        let latest = last.entry(peers.axes.clone()).or_default();
        *latest = (peers.waits, number).max(*latest);
    }
    for number in 0..all.len() {
        if !all[number].members.iter().any(|id| awaited.contains(id)) {
            let members = std::mem::take(&mut all[number].members);
            all[last[&all[number].axes].1].members.extend(members);
        }
    }
}
