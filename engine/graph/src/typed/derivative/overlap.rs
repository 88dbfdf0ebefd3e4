//! A variable that is part of an array. A node that reaches the same elements another way would lose their slopes.

use crate::typed::{Axis, Id, Kind, Node};
use foldhash::{HashMap, HashSet};

/// Whether a float that `root` needs may read the variable's elements other than through the variable.
pub(super) fn bypasses(nodes: &[Node], root: Id, variable: Id) -> bool {
    // Each array that the variable is cut from, with the next cut.
    let (mut cuts, mut part) = (HashMap::default(), variable);
    while let Kind::View(source, _) | Kind::Reshape(source) | Kind::Take { source, .. } = nodes[part.0].kind {
        cuts.insert(source, part);
        part = source;
    }
    let (mut pending, mut seen) = (vec![root], HashSet::from_iter([variable]));
    while let Some(id) = pending.pop().filter(|_| !cuts.is_empty()) {
        let node = &nodes[id.0];
        if cuts.contains_key(&id) {
            return true;
        } else if super::carries_slope(node) && seen.insert(id) {
            let is_apart = |operand: &Id| cuts.get(operand).is_some_and(|cut| are_apart(node, &nodes[cut.0]));
            pending.extend(node.kind.operands().into_iter().filter(|operand| !is_apart(operand)));
        }
    }
    false
}

/// Whether two views of one array surely share no element.
fn are_apart(first: &Node, second: &Node) -> bool {
    let (Kind::View(_, a), Kind::View(_, b)) = (&first.kind, &second.kind) else { return false };
    let ends = |axis: &Axis, node: &Node| {
        let last = axis.start + axis.along.map_or(0, |along| axis.step * (node.shape[along] as i64 - 1));
        [axis.start.min(last), axis.start.max(last)]
    };
    a.iter().zip(b).any(|(a, b)| {
        let ([a_low, a_high], [b_low, b_high]) = (ends(a, first), ends(b, second));
        let interleaved = a.step != 0 && a.step == b.step && (a.start - b.start) % a.step != 0;
        a_high < b_low || b_high < a_low || interleaved
    })
}
