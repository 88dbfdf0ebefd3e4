//! Where the values of each field are: in the caller's memory at first, and later in buffers that take turns.

use super::spares::Spares;
use super::window::{Piece, View, Window, Windows};
use crate::Error;
use crate::machine::Few;
use isofold_graph::plan::{Buffer, Role};
use isofold_graph::stencil::Stencil;
use isofold_simd::{Target, copy_canonical};
use memmap2::MmapMut;
use std::ops::Range;
use std::sync::Arc;

/// Where one field's values are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Held {
    /// In the input of the stencil's buffer with this number.
    Given(usize),
    /// Nowhere, since no sweep has needed them. They count as zeros.
    Unset,
    /// In the store with this number.
    Stored(usize),
}

/// Where every field is between two sweeps.
pub(super) type State = Few<Held>;

/// A grid buffer of our own.
struct Store {
    room: MmapMut,
    size: usize,
    /// The buffer with its margins.
    bytes: Range<usize>,
    /// Whether a sweep wrote it, so that its NaNs may be of any kind.
    computed: bool,
}

pub(super) struct Fields<'a> {
    stencil: Arc<Stencil>,
    spares: Arc<Spares>,
    /// The input of each of the stencil's buffers.
    pub given: Vec<&'a [u8]>,
    stores: Vec<Store>,
    /// The elements before and after each store. Reading them saves a copy of the first and last blocks.
    margin: usize,
}

impl<'a> Fields<'a> {
    /// The fields, and their first state. `reach` is in cells.
    pub fn new(
        stencil: &Arc<Stencil>,
        spares: &Arc<Spares>,
        inputs: &[&'a [u8]],
        reach: usize,
    ) -> (Self, State) {
        let first = |field| {
            if stencil.reads(field) { Held::Given(stencil.fields[field].buffer) } else { Held::Unset }
        };
        let state: State = (0..stencil.fields.len()).map(first).collect();
        let given = |(number, buffer): (usize, &Buffer)| {
            let Role::Input(input) = buffer.role else { unreachable!("a stencil has only inputs") };
            let unset =
                stencil.fields.iter().zip(&state).any(|(f, held)| f.buffer == number && *held == Held::Unset);
            if unset { &[] } else { &inputs[input][..buffer.bytes()] }
        };
        let given = stencil.buffers.iter().enumerate().map(given).collect();
        let margin = reach.min(4096).next_multiple_of(64);
        (
            Fields { stencil: stencil.clone(), spares: spares.clone(), given, stores: Vec::new(), margin },
            state,
        )
    }

    fn buffer(&self, field: usize) -> Buffer {
        self.stencil.buffers[self.stencil.fields[field].buffer]
    }

    /// A store for a field that none of the states has.
    fn vacant(&mut self, field: usize, states: [&[Held]; 3]) -> Result<usize, Error> {
        let (buffer, number) = (self.buffer(field), self.stores.len());
        let size = buffer.dtype.size();
        let vacant = |&store: &usize| {
            self.stores[store].size == size
                && !states.iter().any(|state| state.contains(&Held::Stored(store)))
        };
        if let Some(store) = (0..number).find(vacant) {
            return Ok(store);
        }
        // A load waits for an earlier store at the same place of any page, so no two buffers start at one.
        let skew = (number + 1) * 1344 % 4096;
        let bytes = skew..skew + buffer.bytes() + 2 * self.margin * size;
        self.stores.push(Store { room: self.spares.take(bytes.end)?, size, bytes, computed: false });
        Ok(number)
    }

    /// The state that a sweep will lead to. It overwrites neither `state` nor `kept`.
    pub fn successor(&mut self, state: &State, kept: &[Held]) -> Result<State, Error> {
        let mut next = State::new();
        for field in 0..state.len() {
            next.push(match self.stencil.fields[field].inherits {
                Some(other) => state[other],
                None => {
                    let store = self.vacant(field, [state, kept, &next])?;
                    self.stores[store].computed = true;
                    // A halo stays as it is until the caller replaces it.
                    let (halo, len) = (self.stencil.halo(), self.buffer(field).len);
                    if halo > 0 {
                        [0..halo, len - halo..len]
                            .into_iter()
                            .for_each(|end| self.copy(state[field], store, end));
                    }
                    Held::Stored(store)
                }
            });
        }
        Ok(next)
    }

    fn copy(&mut self, from: Held, to: usize, elements: Range<usize>) {
        let size = self.stores[to].size;
        let (bytes, margin) = (elements.start * size..elements.end * size, self.margin);
        match from {
            Held::Given(buffer) => {
                self.stores[to].values(margin)[bytes.clone()].copy_from_slice(&self.given[buffer][bytes])
            }
            Held::Unset => self.stores[to].values(margin)[bytes].fill(0),
            Held::Stored(from) => {
                let [from, to] = self.stores.get_disjoint_mut([from, to]).expect("two stores");
                to.values(margin)[bytes.clone()].copy_from_slice(&from.values(margin)[bytes]);
            }
        }
    }

    /// A window on the whole of each store.
    pub fn windows(&mut self, is_written: impl Fn(usize) -> bool) -> (&[&'a [u8]], Windows<'_>) {
        let first = self.stencil.cells().start as i64 - (self.stencil.halo() + self.margin) as i64;
        let windows = self.stores.iter_mut().enumerate().map(|(number, store)| {
            let bytes = &mut store.room[store.bytes.clone()];
            if is_written(number) {
                Window::Own { size: store.size, pieces: [Piece { first, bytes }, Piece::default()] }
            } else {
                Window::Shared(View::whole(first, bytes))
            }
        });
        (&self.given, windows.collect())
    }

    /// Fills `out` from the element `at` on.
    pub fn read(&self, target: Target, field: usize, held: Held, at: usize, out: &mut [u8]) {
        let dtype = self.buffer(field).dtype;
        match held {
            Held::Given(buffer) => out.copy_from_slice(&self.given[buffer][at * dtype.size()..][..out.len()]),
            Held::Unset => out.fill(0),
            Held::Stored(store) => {
                let Store { room, size, bytes, computed } = &self.stores[store];
                let values = &room[bytes.start + (self.margin + at) * size..bytes.end - self.margin * size]
                    [..out.len()];
                if *computed {
                    copy_canonical(target, dtype, values, out)
                } else {
                    out.copy_from_slice(values)
                }
            }
        }
    }

    /// Replaces elements from `at` on. A field that is still in the caller's memory moves to a store first.
    pub fn write(
        &mut self,
        field: usize,
        state: &mut State,
        kept: &[Held],
        at: usize,
        bytes: &[u8],
    ) -> Result<(), Error> {
        let Buffer { dtype, len, .. } = self.buffer(field);
        let store = match state[field] {
            Held::Stored(store) => store,
            held => {
                let store = self.vacant(field, [state, kept, &[]])?;
                self.stores[store].computed = false;
                [0..at, at + bytes.len() / dtype.size()..len]
                    .into_iter()
                    .for_each(|rest| self.copy(held, store, rest));
                store
            }
        };
        state[field] = Held::Stored(store);
        self.stores[store].values(self.margin)[at * dtype.size()..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }
}

impl Store {
    /// The buffer without its margins.
    fn values(&mut self, margin: usize) -> &mut [u8] {
        &mut self.room[self.bytes.start + margin * self.size..self.bytes.end - margin * self.size]
    }
}

impl Drop for Fields<'_> {
    fn drop(&mut self) {
        self.stores.drain(..).for_each(|store| self.spares.give(store.room));
    }
}
