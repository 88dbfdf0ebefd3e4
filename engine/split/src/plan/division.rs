//! A plan and the members go in; each pass comes out as rounds of pieces, cut by lines, along them, or not at all.

use super::bins::MOST_TERMS;
use super::block::{Block, runs, units};
use super::partial::Partials;
use super::piece::{Draft, Piece, Worker};
use super::rewrite::{follow_memory, leading_strides, memory_order, on_lines, tidy};
use super::tuning::Tuning;
use crate::Member;
use crate::ranks::fetch::Want;
use crate::ranks::lattice::Lattice;
use crate::shares::{Shares, least_shares};
use isofold_graph::plan::{Buffer, Fold, Pass, Plan, Role, TILE};
use isofold_graph::tape::Binary;
use isofold_types::DType;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// Bounds the segments of a line, and so the pieces of a pass.
const MOST_SEGMENTS: usize = 4096;
/// With more lines than this for each member, exact sums are cut by lines, since a line's bins are large.
const EXACT_LINES: usize = 4;

/// Tasks that run at the same time. Each is one worker's pieces, in order. Together they write some buffers whole.
pub(super) type Round = Vec<Vec<Piece>>;

/// What stands for one pass.
pub(super) struct Step {
    pub summary: String,
    pub rounds: Vec<Round>,
}

pub(super) struct Division {
    members: Vec<Member>,
    pub tuning: Tuning,
    /// The plan's buffers and then those of partial results. All lie on the host.
    pub buffers: Vec<Buffer>,
    /// The plan of every piece.
    pub plans: Vec<(Worker, Arc<Plan>)>,
    pub steps: Vec<Step>,
    /// On a rank: the buffers that the host does not have whole, and what the latest pieces need copied from them.
    pub held: BTreeMap<usize, Held>,
    pub wants: Vec<Want>,
}

/// The elements of a buffer that one rank has.
#[derive(Clone)]
pub(super) struct Held {
    pub range: Range<usize>,
    /// Whether they lie on its device.
    pub resident: bool,
}

impl Division {
    pub fn new(plan: &Plan, members: &[Member], tuning: Tuning) -> Division {
        let mut division = Division::undivided(plan, members, tuning);
        division.steps = plan.passes.iter().map(|pass| division.step(pass.clone())).collect();
        division
    }

    pub fn undivided(plan: &Plan, members: &[Member], tuning: Tuning) -> Division {
        let (members, buffers, held) = (members.to_vec(), plan.buffers.clone(), BTreeMap::new());
        Division { members, tuning, buffers, plans: vec![], steps: vec![], held, wants: vec![] }
    }

    /// The number of a want.
    pub fn want(&mut self, buffer: usize, lattice: Lattice) -> usize {
        let want = Want { buffer, lattice };
        self.wants.iter().position(|other| *other == want).unwrap_or_else(|| {
            self.wants.push(want);
            self.wants.len() - 1
        })
    }

    pub fn temporary(&mut self, dtype: DType, len: usize) -> usize {
        self.buffers.push(Buffer { dtype, len, role: Role::Temporary });
        self.buffers.len() - 1
    }

    pub fn name(&self, worker: Worker) -> &str {
        if let Worker::Member(member) = worker { &self.members[member].name } else { "the host" }
    }

    pub fn is_remote(&self, worker: Worker) -> bool {
        matches!(worker, Worker::Member(member) if self.members[member].remote)
    }

    fn step(&mut self, mut pass: Pass) -> Step {
        if operations(&pass) < self.tuning.least_work {
            return self.whole(pass, "too small to split", |member| (!member.remote, member.weight));
        }
        if pass.ignores_order() {
            follow_memory(&mut pass);
            tidy(&mut pass);
        }
        let by_lines = self.in_boxes(&pass.kept);
        let along = if is_ordered(&pass) { self.in_segments(&pass) } else { self.in_boxes(&pass.reduced) };
        let can_join = !pass.folds.contains(&Fold::Exact) || pass.lines() <= EXACT_LINES * self.members.len();
        // Where lines are interleaved in memory, a share of their elements is one window, and a share of them is not.
        let interleaved = leading_strides(&pass)
            .is_some_and(|strides| memory_order(strides).first() == Some(&pass.kept.len()));
        let reluctance = match interleaved && pass.reduced.len() == 1 && pass.line_len() > TILE {
            true => self.tuning.reluctance.min(-0.05),
            false => self.tuning.reluctance,
        };
        if can_join && along.busy().count() > 1 && along.slowdown + reluctance < by_lines.slowdown {
            self.along(&pass, &along)
        } else if by_lines.busy().count() > 1 {
            self.by_lines(&pass, &by_lines)
        } else {
            self.whole(pass, "too few lines and tiles to split", |member| (true, member.weight))
        }
    }

    /// The grains that shares should be made of.
    fn grains(&self) -> usize {
        (self.tuning.grains * least_shares(&self.members)).min(MOST_SEGMENTS / 2)
    }

    /// Shares of the elements of some axes, each of which is a few boxes.
    fn in_boxes(&self, axes: &[usize]) -> Shares {
        let count: usize = axes.iter().product();
        let aligned = axes.last().filter(|&&len| len > TILE).map_or(&[][..], |_| &[16, 256, TILE]);
        let grains = units(axes).into_iter().chain(aligned.iter().copied());
        Shares::new(
            count,
            grains.filter(|grain| count / grain >= self.grains()).max().unwrap_or(1),
            &self.members,
        )
    }

    /// Shares of a line that are made of equal segments of 2^k tiles, each a subtree of the promised order.
    fn in_segments(&self, pass: &Pass) -> Shares {
        let len = pass.line_len();
        let spooled = if pass.reduced.len() > 1 { self.tuning.spool / pass.lines() } else { len };
        let most = (len / self.grains()).min(spooled).max(2 * len / MOST_SEGMENTS).max(TILE);
        Shares::new(len, 1 << most.ilog2(), &self.members)
    }

    /// The whole pass, on the first member that ranks highest.
    fn whole(&mut self, pass: Pass, why: &str, rank: impl Fn(&Member) -> (bool, usize)) -> Step {
        let best = (0..self.members.len()).min_by_key(|&member| Reverse(rank(&self.members[member])));
        let (worker, elements) = (Worker::Member(best.expect("a member")), pass.lines() * pass.line_len());
        let piece = Draft::new(self, worker).of_lines(pass, false, elements);
        Step {
            summary: format!("{why}, so it runs on {} alone\n", self.name(worker)),
            rounds: vec![vec![vec![piece]]],
        }
    }

    fn by_lines(&mut self, pass: &Pass, shares: &Shares) -> Step {
        let mut round = Round::new();
        for (member, lines) in shares.busy() {
            let piece = |block: Block| {
                let elements = block.range.len() * pass.line_len();
                Draft::new(self, Worker::Member(member)).of_lines(on_lines(pass, &block), true, elements)
            };
            round.push(Block::all(&pass.kept, lines, usize::MAX).map(piece).collect());
        }
        let unit = if pass.folds.is_empty() { "results" } else { "lines" };
        Step { summary: format!("split by {unit}\n{}", self.describe(shares, unit)), rounds: vec![round] }
    }

    fn along(&mut self, pass: &Pass, shares: &Shares) -> Step {
        let most_terms = if pass.folds.contains(&Fold::Exact) { MOST_TERMS } else { usize::MAX };
        let segment = if is_ordered(pass) { shares.grain } else { usize::MAX };
        let cut = |share: Range<usize>| -> Vec<Range<usize>> {
            if segment == usize::MAX {
                return Block::all(&pass.reduced, share, most_terms).map(|block| block.range).collect();
            }
            let chunks =
                share.clone().step_by(most_terms).map(|at| at..share.end.min(at.saturating_add(most_terms)));
            chunks
                .flat_map(|chunk| runs(&pass.reduced, chunk, segment, self.tuning.spool / pass.lines()))
                .collect()
        };
        let tasks: Vec<_> =
            shares.busy().map(|(member, share)| (Worker::Member(member), cut(share))).collect();
        let (round, mut join) = self.fold(pass, &tasks, segment);
        let mut rounds = vec![round];
        while join.line_len() > self.tuning.fan_in {
            let (fan_in, round) = (self.tuning.fan_in, rounds.len());
            let tasks = [(Worker::Host, runs(&join.reduced, 0..join.line_len(), fan_in, usize::MAX))];
            rounds.push(Round::new());
            (rounds[round], join) = self.fold(&join, &tasks, fan_in);
        }
        rounds.push(vec![vec![Draft::new(self, Worker::Host).of_lines(join, false, 0)]]);
        let how = if segment == usize::MAX { String::new() } else { format!(", in segments of {segment}") };
        let shares = self.describe(shares, "elements");
        Step { summary: format!("split along each line{how}, and joined on the host\n{shares}"), rounds }
    }

    /// The round in which each worker folds its ranges, in slots of at most `segment`; and the pass that joins those.
    fn fold(&mut self, pass: &Pass, tasks: &[(Worker, Vec<Range<usize>>)], segment: usize) -> (Round, Pass) {
        let slots =
            tasks.iter().flat_map(|(_, ranges)| ranges).map(|range| range.len().div_ceil(segment)).sum();
        let partials = Partials::new(self, pass, slots);
        let mut piece = |worker, range: &Range<usize>| {
            partials.piece(self, worker, range.clone(), segment.min(range.len()))
        };
        let round =
            tasks.iter().map(|(worker, ranges)| ranges.iter().map(|range| piece(*worker, range)).collect());
        (round.collect(), partials.join())
    }

    fn describe(&self, shares: &Shares, unit: &str) -> String {
        let line = |(member, range): (&Member, &Range<usize>)| match range.is_empty() {
            true => format!("  {}: none\n", member.name),
            false => format!("  {}: {unit} {range:?}\n", member.name),
        };
        self.members.iter().zip(&shares.ranges).map(line).collect()
    }
}

/// A rough count of a pass's machine operations.
pub(super) fn operations(pass: &Pass) -> f64 {
    let of_line =
        pass.line_len() as f64 * (pass.body.tape.cost() as f64 + 1.0) + pass.finish.tape.cost() as f64;
    pass.lines() as f64 * of_line
}

/// Whether a fold can tell one way of grouping a line's elements from another.
pub(super) fn is_ordered(pass: &Pass) -> bool {
    let (dtypes, mut operand) = (pass.body.tape.output_dtypes(), 0);
    pass.folds.iter().any(|fold| {
        operand += fold.width();
        match fold {
            Fold::Simple(op) => matches!(op, Binary::Add | Binary::Mul) && dtypes[operand - 1].is_float(),
            Fold::ArgMin | Fold::ArgMax | Fold::Exact => false,
            Fold::Custom(_) => true,
        }
    })
}
