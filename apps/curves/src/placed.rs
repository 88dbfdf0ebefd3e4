//! Data as a GPU's table takes it: where it lies if that is the same GPU, and otherwise on the host.

use crate::selection::{Kind, OnHost};
use crate::{Data, Result, Selection};
use isofold_curves_gpu::{self as gpu, Choice};
use isofold_drivers::Buffer;
use std::borrow::Cow;

pub(crate) enum Placed<'a> {
    Host(Cow<'a, [u8]>),
    Resident(&'a Buffer),
}

pub(crate) enum PlacedSelection<'a> {
    Host(OnHost<'a>),
    Bitmap(Placed<'a>, Option<Placed<'a>>),
    Indices(Choice<'a>),
}

/// The data's buffer, if it lies on the table's GPU.
fn buffer<'a>(table: &gpu::Table, data: Data<'a>) -> Option<&'a Buffer> {
    let (engine, buffer) = data.array()?.resident()?;
    (engine.gpu().info() == table.engine().gpu().info()).then_some(buffer)
}

impl<'a> Placed<'a> {
    pub fn new(table: &gpu::Table, data: Data<'a>) -> Result<Self> {
        buffer(table, data)
            .map_or_else(|| data.on_host().map(Placed::Host), |buffer| Ok(Placed::Resident(buffer)))
    }

    pub fn lend(&self) -> gpu::Data<'_> {
        match self {
            Placed::Host(bytes) => gpu::Data::Host(bytes),
            Placed::Resident(buffer) => gpu::Data::Resident(buffer),
        }
    }
}

impl<'a> PlacedSelection<'a> {
    /// It is selection `number` of its call, on a table of so many points.
    pub fn new(table: &gpu::Table, selection: &Selection<'a>, number: usize, points: usize) -> Result<Self> {
        let there = |data| buffer(table, data);
        if let Kind::Bitmap { bits, reference } = selection.kind
            && there(bits).or(reference.and_then(there)).is_some()
        {
            selection.measure(number, points)?;
            let reference = reference.map(|reference| Placed::new(table, reference)).transpose()?;
            return Ok(PlacedSelection::Bitmap(Placed::new(table, bits)?, reference));
        }
        if let Kind::Indices { indices, count } = selection.kind
            && let Some(indices) = there(indices)
        {
            let room = selection.measure(number, points)?;
            let (room, count) = match count.map(|array| (array, there(array.into()))) {
                None => (room, None),
                Some((array, None)) => (selection.count(number, array, room)?, None),
                Some((array, Some(count))) => (room, Some((count, array.dtype().size() / 4))),
            };
            return Ok(PlacedSelection::Indices(Choice::Indices { indices, room, count }));
        }
        selection.on_host(number, points).map(PlacedSelection::Host)
    }

    pub fn lend(&self) -> Choice<'_> {
        match self {
            PlacedSelection::Host(selection) => Choice::Host(selection.lend()),
            PlacedSelection::Bitmap(bits, reference) => {
                Choice::Bitmap(bits.lend(), reference.as_ref().map(Placed::lend))
            }
            PlacedSelection::Indices(choice) => *choice,
        }
    }
}
