//! The tables of all blocks, as one array for the kernel. A table's arguments go in, and its place comes out. It is
//! built only if neither this evaluation nor the one before has it.

use super::{END, Longitudinal};
use std::collections::BTreeMap;
use std::mem;

/// The most numbers in one evaluation's tables: 256 MiB.
const MOST_NUMBERS: usize = 1 << 25;

/// The array's length is a power of two, and at least this, since each new length makes a new plan.
const LEAST_NUMBERS: usize = 1 << 12;

/// Entries beyond this count as not finite, so that the difference of two is finite.
const GREATEST_ENTRY: f64 = 1e300;

/// A function at the multiples of a step.
pub struct Curve {
    pub step: f64,
    pub values: Vec<f64>,
    /// As many for each varying argument, or none at all.
    pub slopes: Vec<Vec<f64>>,
}

/// Where a curve lies in the array. Its last entry is stored twice, so that every entry has a next one.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub start: usize,
    pub entries: usize,
    pub per_time: f64,
    /// The distance to each next table of slopes. It is 0 if there are none, so that the values stand in.
    pub stride: usize,
}

/// All that a curve depends on: the function, and the bits of its arguments and of its reach.
type Key = (Longitudinal, [u64; 3], u64);

/// The tables of one evaluation.
#[derive(Debug, Default)]
struct Generation {
    numbers: Vec<f64>,
    used: usize,
    /// What would be used if every curve had its slopes, so that asking for them changes no value.
    claimed: usize,
    places: BTreeMap<Key, Place>,
}

/// The tables of the longitudinal-field functions, which the blocks of a model share.
#[derive(Debug)]
pub struct Tables {
    latest: f64,
    now: Generation,
    before: Generation,
}

impl Default for Tables {
    /// Tables for all times.
    fn default() -> Tables {
        Tables::until(f64::INFINITY)
    }
}

impl Tables {
    /// Tables that are right only up to this time, and quicker to build. Up to there, values have the same bits.
    pub fn until(latest: f64) -> Tables {
        Tables { latest, now: Generation::default(), before: Generation::default() }
    }

    /// Starts an evaluation. The tables that the last one did not use are forgotten.
    pub fn begin(&mut self) {
        let mut numbers = mem::take(&mut self.before.numbers);
        numbers.clear();
        numbers.shrink_to(self.now.numbers.len());
        self.before = mem::replace(&mut self.now, Generation { numbers, ..Generation::default() });
    }

    /// The array for the kernel. It is empty if no block has asked for a table.
    pub fn values(&self) -> &[f64] {
        &self.now.numbers
    }

    /// Whether this evaluation needed more than 256 MiB of tables. The functions that found no room are NaN.
    pub fn overflowed(&self) -> bool {
        self.now.claimed > MOST_NUMBERS
    }

    /// The place of a curve that is 0 or NaN throughout.
    pub(super) fn constant(&mut self, value: f64) -> Place {
        self.now.extend(0);
        Place { start: 0, entries: 1, per_time: value, stride: 0 }
    }

    /// The place of a function's curve. `build` gets the latest time that is needed.
    pub(super) fn place(
        &mut self,
        function: Longitudinal,
        arguments: [f64; 3],
        shift: f64,
        slopes: bool,
        build: impl FnOnce(f64) -> Curve,
    ) -> Place {
        // Rounded up, so that a shift seldom makes a new table.
        let reach = (((self.latest - shift.min(0.0)) * 16.0).ceil() / 16.0).min(END + 1.0).abs();
        let key = (function, arguments.map(f64::to_bits), reach.to_bits());
        let tables = 1 + function.varying.iter().filter(|&&varies| varies).count();
        let serves = |place: &&Place| place.stride != 0 || !slopes || tables == 1;
        if let Some(&place) = self.now.places.get(&key).filter(serves) {
            return place;
        } else if self.overflowed() {
            return self.constant(f64::NAN);
        }
        let place = match self.before.places.get(&key).filter(serves) {
            Some(&old) => {
                let len = old.entries + 1 + (tables - 1) * old.stride;
                self.now.admit(old, tables, len).inspect(|new| {
                    self.now.numbers[new.start..][..len]
                        .copy_from_slice(&self.before.numbers[old.start..][..len]);
                })
            }
            None => self.now.store(&build(reach), tables),
        };
        let Some(place) = place else { return self.constant(f64::NAN) };
        self.now.places.insert(key, place);
        place
    }
}

impl Generation {
    /// Makes room for more numbers, and gives their start. The first two of the array are the zeros of
    /// [`Tables::constant`].
    fn extend(&mut self, len: usize) -> usize {
        let start = self.used.max(2);
        self.used = start + len;
        self.numbers.resize(self.used.next_power_of_two().max(LEAST_NUMBERS), 0.0);
        start
    }

    /// Moves a place to new room for `len` numbers, unless that many tables of its size pass the limit.
    fn admit(&mut self, place: Place, tables: usize, len: usize) -> Option<Place> {
        self.claimed = self.claimed.max(2) + tables * (place.entries + 1);
        (self.claimed <= MOST_NUMBERS).then(|| Place { start: self.extend(len), ..place })
    }

    fn store(&mut self, curve: &Curve, tables: usize) -> Option<Place> {
        let entries = curve.values.len();
        let stride = if curve.slopes.is_empty() { 0 } else { entries + 1 };
        let place = Place { start: 0, entries, per_time: 1.0 / curve.step, stride };
        let place = self.admit(place, tables, (1 + curve.slopes.len()) * (entries + 1))?;
        // A slope is multiplied by 0 and added to the value, so it must be finite, and the value not -0.
        let sources =
            [(&curve.values, f64::NAN)].into_iter().chain(curve.slopes.iter().map(|slopes| (slopes, 0.0)));
        for (room, (source, if_wild)) in self.numbers[place.start..].chunks_mut(entries + 1).zip(sources) {
            for (number, &entry) in room.iter_mut().zip(source) {
                *number = if entry.abs() < GREATEST_ENTRY { entry + 0.0 } else { if_wild };
            }
            room[entries] = room[entries - 1];
        }
        Some(place)
    }
}
