//! The folds' results for subtrees of the promised order go in, from left to right; the root's come out.
//!
//! A run of tiles is covered by at most two subtrees of each height. So that is all a rank sends, wherever its share
//! starts and ends, and it is all that a run of ranks sends on.

use isofold_graph::plan::Fold;
use isofold_graph::tape::Binary;
use isofold_types::{DType, Element, Scalar};

/// How two subtrees' results become their parent's.
pub(crate) struct Joiner<'a> {
    /// Simple ones and users'.
    pub folds: &'a [Fold],
    /// The type of each of their results.
    pub dtypes: &'a [DType],
    /// Whether any fold can tell one grouping from another.
    pub is_ordered: bool,
    pub parameters: &'a [u64],
    /// An element of a buffer that a user's fold gathers from.
    pub read: &'a dyn Fn(usize, i64) -> Scalar,
}

/// `tiles` tiles from `first`, which is a multiple of that power of two. The last may reach past the line's end.
struct Subtree {
    first: u64,
    tiles: u64,
    /// For each line, a word for each result.
    words: Vec<u64>,
}

/// Consecutive subtrees, of which no two are siblings.
#[derive(Default)]
pub(crate) struct Forest(Vec<Subtree>);

impl Joiner<'_> {
    fn join(&self, earlier: &mut [u64], later: &[u64]) {
        let (width, mut at) = (self.dtypes.len(), 0);
        for fold in self.folds {
            let members = at..at + fold.width();
            at = members.end;
            for (earlier, later) in earlier.chunks_mut(width).zip(later.chunks(width)) {
                let first = members.start;
                if let Fold::Simple(op) = fold {
                    earlier[first] = combine((*op, self.dtypes[first]), earlier[first], later[first]);
                    continue;
                }
                let typed = |row: &[u64]| {
                    members.clone().map(|at| Scalar::from_word(self.dtypes[at], row[at])).collect::<Vec<_>>()
                };
                let joined = fold.join(&typed(earlier), &typed(later), self.parameters, self.read);
                earlier[members.clone()]
                    .iter_mut()
                    .zip(joined)
                    .for_each(|(word, value)| *word = value.word());
            }
        }
    }
}

/// A simple fold of two words.
pub(crate) fn combine(operation: (Binary, DType), a: u64, b: u64) -> u64 {
    match operation {
        (Binary::Add, DType::F32) => (f32::from_word(a) + f32::from_word(b)).to_word(),
        (Binary::Add, DType::F64) => (f64::from_word(a) + f64::from_word(b)).to_word(),
        (op, dtype) => op.eval(Scalar::from_word(dtype, a), Scalar::from_word(dtype, b)).word(),
    }
}

impl Forest {
    /// Adds the next subtree, and climbs as far as it can.
    pub fn push(&mut self, joiner: &Joiner, first: usize, tiles: usize, words: Vec<u64>) {
        let mut last = Subtree { first: first as u64, tiles: tiles as u64, words };
        let is_sibling = |left: &Subtree, right: &Subtree| {
            !joiner.is_ordered || (left.tiles == right.tiles && left.first.is_multiple_of(2 * left.tiles))
        };
        while let Some(mut left) = self.0.pop_if(|left| is_sibling(left, &last)) {
            joiner.join(&mut left.words, &last.words);
            last = Subtree { tiles: left.tiles + last.tiles, ..left };
        }
        self.0.push(last);
    }

    /// Adds the subtrees that [`words`](Self::words) has given.
    pub fn extend(&mut self, joiner: &Joiner, mut words: &[u64]) {
        while let Some((&[first, tiles, len], rest)) = words.split_first_chunk() {
            self.push(joiner, first as usize, tiles as usize, rest[..len as usize].to_vec());
            words = &rest[len as usize..];
        }
    }

    pub fn words(&self) -> Vec<u64> {
        let words =
            |tree: &Subtree| [&[tree.first, tree.tiles, tree.words.len() as u64], &tree.words[..]].concat();
        self.0.iter().flat_map(words).collect()
    }

    /// The words of two forests as those of one.
    pub fn merge(joiner: &Joiner, earlier: &[u64], later: &[u64]) -> Vec<u64> {
        let mut forest = Forest::default();
        [earlier, later].into_iter().for_each(|words| forest.extend(joiner, words));
        forest.words()
    }

    /// The results, from the words of a forest that covers whole lines. An odd one out has moved up unchanged, so
    /// what is left joins from the right.
    pub fn root(joiner: &Joiner, words: &[u64]) -> Vec<u64> {
        let mut forest = Forest::default();
        forest.extend(joiner, words);
        let join = |later: Vec<u64>, mut earlier: Vec<u64>| {
            joiner.join(&mut earlier, &later);
            earlier
        };
        forest.0.into_iter().rev().map(|tree| tree.words).reduce(join).unwrap_or_default()
    }
}
