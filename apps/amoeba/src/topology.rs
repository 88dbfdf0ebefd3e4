//! The atoms' lists go in; the pairs that are scaled, and who pushes whom, come out.

use crate::terms::Quad;
use crate::{Atom, Axes, Error, Result};
use std::collections::BTreeMap;

/// A list's entry is an atom's index in its low bits, and above them a code for the pair's scale factors.
pub(crate) const INDEX_BITS: u32 = 24;
pub(crate) const INDEX_MASK: u32 = (1 << INDEX_BITS) - 1;
/// The entry that fills a vector up.
pub(crate) const PADDING: u32 = 8 << INDEX_BITS;

/// By code, what `Pair::shortfalls` gives. Codes below 4 are for pairs that are not bonded, 1-2 or 1-3, 1-4 and 1-5.
/// The next four are the same within one polarization group.
pub(crate) const SHORTFALLS: [Quad<f64>; 9] = [
    [0.0, 0.0, 0.0, 1.0],
    [1.0, 0.0, 1.0, 1.0],
    [0.6, 0.0, 0.0, 1.0],
    [0.2, 0.0, 0.0, 1.0],
    [0.0, 1.0, 0.0, 1.0],
    [1.0, 1.0, 1.0, 1.0],
    [0.6, 1.0, 0.5, 1.0],
    [0.2, 1.0, 0.0, 1.0],
    [0.0; 4],
];

/// A list for each atom, end to end.
#[derive(Debug)]
pub(crate) struct Lists {
    pub starts: Vec<u32>,
    pub items: Vec<u32>,
}

impl Lists {
    /// From pairs of an atom and an item. Each list is in the order of its items' low bits.
    fn new(atoms: usize, mut pairs: Vec<(u32, u32)>) -> Result<Lists> {
        if pairs.len() > i32::MAX as usize {
            return Err(Error::input(format!(
                "the atoms list {} bonded pairs; the limit is 2^31",
                pairs.len()
            )));
        }
        pairs.sort_unstable_by_key(|&(atom, item)| (atom, item & INDEX_MASK, item));
        let starts =
            (0..=atoms as u32).map(|atom| pairs.partition_point(|pair| pair.0 < atom) as u32).collect();
        Ok(Lists { starts, items: pairs.into_iter().map(|pair| pair.1).collect() })
    }

    #[inline(always)]
    pub fn of(&self, atom: usize) -> &[u32] {
        &self.items[self.starts[atom] as usize..self.starts[atom + 1] as usize]
    }
}

#[derive(Debug)]
pub(crate) struct Topology {
    /// Each atom, and the three of its frame. It stands in itself for any that it lacks.
    pub frames: Vec<[u32; 4]>,
    /// The entries of each atom's scaled pairs, by the other's index.
    pub scaled: Lists,
    /// The atoms in whose frames it lies, with its place there, from 1, as the code.
    pub pushers: Lists,
    /// 1 where the fields Ed and Ep are the same, and otherwise 2.
    pub sets: usize,
}

/// The atoms of a frame, and the weights that `Given::Weights` describes.
pub(crate) fn frame_of(axes: Axes) -> Result<([Option<usize>; 3], Quad<f64>)> {
    Ok(match axes {
        Axes::ZThenX { atoms: [z, x], chirality } => ([Some(z), Some(x), chirality], [0.0, 0.0, 1.0, 0.0]),
        Axes::Bisector([z, x]) => ([Some(z), Some(x), None], [1.0, 0.0, 1.0, 0.0]),
        Axes::ZBisect(atoms) => (atoms.map(Some), [0.0, 0.0, 1.0, 1.0]),
        Axes::ThreeFold(atoms) => (atoms.map(Some), [1.0, 1.0, 1.0, 0.0]),
        Axes::ZOnly(z) => ([Some(z), None, None], [0.0; 4]),
        Axes::None => ([None; 3], [0.0; 4]),
        other => return Err(Error::input(format!("frames of the kind {other:?} are not supported"))),
    })
}

impl Topology {
    pub fn new(atoms: &[Atom]) -> Result<Topology> {
        let (mut frames, mut scaled, mut pushers, mut sets) = (Vec::new(), Vec::new(), Vec::new(), 1);
        for (index, atom) in atoms.iter().enumerate() {
            let checked = |other: usize, role: &str| match other < atoms.len() {
                true => Ok(other as u32),
                false => Err(Error::input(format!(
                    "atom {index} has atom {other} {role}, and there are {} atoms",
                    atoms.len()
                ))),
            };
            let mut frame = [index as u32; 4];
            for (place, other) in
                (1..).zip(frame_of(atom.axes)?.0).filter_map(|(place, other)| Some((place, other?)))
            {
                if frame.contains(&checked(other, "in its frame")?) {
                    return Err(Error::input(format!(
                        "the frame of atom {index} has atom {other} twice, counting the atom itself"
                    )));
                }
                frame[place] = other as u32;
                pushers.push((other as u32, index as u32 | (place as u32) << INDEX_BITS));
            }
            frames.push(frame);

            let mut codes = BTreeMap::new();
            for (code, list) in [1, 1, 2, 3].into_iter().zip(&atom.bonded) {
                for &other in list {
                    codes.insert(checked(other, "among those bonded to it")?, code);
                }
            }
            for &other in &atom.group {
                *codes.entry(checked(other, "in its polarization group")?).or_insert(0u32) |= 4;
            }
            for (&other, &code) in codes.range(index as u32 + 1..) {
                scaled.extend([
                    (index as u32, other | code << INDEX_BITS),
                    (other, index as u32 | code << INDEX_BITS),
                ]);
                if SHORTFALLS[code as usize][1] != SHORTFALLS[code as usize][2] {
                    sets = 2;
                }
            }
        }
        Ok(Topology {
            frames,
            scaled: Lists::new(atoms.len(), scaled)?,
            pushers: Lists::new(atoms.len(), pushers)?,
            sets,
        })
    }

    /// A test of whether this atom's pair with another has any scale factor but 1.
    pub fn is_scaled(&self, atom: usize) -> impl Fn(u32) -> bool {
        let list = self.scaled.of(atom);
        let [first, last] =
            [list.first(), list.last()].map(|entry| entry.map_or(u32::MAX, |entry| entry & INDEX_MASK));
        move |other| {
            other.wrapping_sub(first) <= last - first
                && list.binary_search_by_key(&other, |entry| entry & INDEX_MASK).is_ok()
        }
    }
}
