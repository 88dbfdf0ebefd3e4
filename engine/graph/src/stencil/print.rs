//! A stencil as text, for people.

use super::{Place, Stencil, Sweep};
use crate::plan::print::{describe_folds, indented};
use std::fmt;

impl fmt::Display for Stencil {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "grid {:?}, reach {:?}, edges {:?}", self.shape, self.reach(), self.edges)?;
        for field in &self.fields {
            match field.inherits {
                Some(other) => writeln!(f, "b{} takes over b{}", field.buffer, self.fields[other].buffer)?,
                None => writeln!(f, "b{} is computed", field.buffer)?,
            }
        }
        for (number, place) in self.places.iter().enumerate() {
            match place {
                Place::Neighbour(offset) => writeln!(f, "index {number}: neighbour {offset:?}")?,
                Place::Affine(at) => {
                    writeln!(f, "index {number}: offset {}, strides {:?}", at.offset, at.strides)?
                }
            }
        }
        describe(f, "a plain sweep", &self.plain)?;
        self.tested.iter().try_for_each(|sweep| describe(f, "a tested sweep", sweep))
    }
}

fn describe(f: &mut fmt::Formatter<'_>, name: &str, sweep: &Sweep) -> fmt::Result {
    write!(f, "for each inner cell of {name}:\n{}{}", indented(&sweep.inner), describe_folds(&sweep.folds))?;
    sweep.finish.iter().try_for_each(|finish| write!(f, "and then:\n{}", indented(finish)))
}
