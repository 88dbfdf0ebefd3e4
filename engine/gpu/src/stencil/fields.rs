//! A stencil's inputs go in; its memory on the device comes out, with a record of which field lies where.

use super::prepared::Design;
use crate::transfer::Channel;
use crate::{Error, Source};
use isofold_drivers::Buffer;
use isofold_graph::plan::Role;
use std::cmp::Reverse;

/// Which memory has each field. It changes with every sweep, and is small enough to keep for going back.
#[derive(Clone, Debug)]
pub(super) struct Places {
    /// The store that is each field's.
    current: Vec<usize>,
    /// The resident input that has its values, until they are first replaced; its store is unused until then.
    lent: Vec<Option<usize>>,
    /// The store for its next values.
    spare: Vec<usize>,
}

impl Places {
    /// Moves on by one sweep, which wrote the computed fields.
    pub fn turn(&mut self, design: &Design) {
        let was = self.clone();
        for (own, field) in design.stencil.fields.iter().enumerate() {
            (self.current[own], self.lent[own]) = match field.inherits {
                Some(other) => (was.current[other], was.lent[other]),
                None => {
                    (std::mem::replace(&mut self.spare[own], was.current[design.grid.last_heir[own]]), None)
                }
            };
        }
    }

    /// Moves on by a trip of several sweeps, which wrote every field.
    pub fn swap(&mut self) {
        std::mem::swap(&mut self.current, &mut self.spare);
        self.lent.fill(None);
    }

    /// Whether some field still lies in a resident input.
    pub fn borrows(&self) -> bool {
        self.lent.iter().any(Option::is_some)
    }
}

pub(super) struct Fields {
    /// For each of the stencil's buffers, its values if they are constant or resident.
    inputs: Vec<Option<Buffer>>,
    /// Two for each field. One that inherits has its second only if it is swept in blocks.
    stores: Vec<Option<Buffer>>,
    pub scratch: Buffer,
    pub places: Places,
}

impl Fields {
    pub fn new(
        design: &Design,
        channel: &mut Channel,
        sources: &[Source<'_>],
        slice_bytes: usize,
    ) -> Result<Fields, Error> {
        let (stencil, count) = (&*design.stencil, design.stencil.fields.len());
        let field_of = |buffer: usize| stencil.fields.iter().position(|field| field.buffer == buffer);
        let source_of = |(number, buffer): (usize, &isofold_graph::plan::Buffer)| {
            let Role::Input(input) = buffer.role else { unreachable!("a stencil has only inputs") };
            if field_of(number).is_some_and(|field| !stencil.reads(field)) {
                return Ok(None);
            }
            let (given, needed) = (sources.get(input).map_or(0, |source| source.extent().0), buffer.bytes());
            if given < needed {
                return Err(Error::TooShort { what: format!("argument {input}"), given, needed });
            }
            Ok(Some(sources[input]))
        };
        let sources: Vec<_> = stencil.buffers.iter().enumerate().map(source_of).collect::<Result<_, _>>()?;

        let store_bytes = |store: usize| {
            let field = stencil.fields[store % count];
            let needed = store < count || field.inherits.is_none() || design.blocks.is_some();
            needed.then(|| stencil.buffers[field.buffer].bytes())
        };
        let copy_bytes = |buffer: usize| {
            let needed = field_of(buffer).is_none() && matches!(sources[buffer], Some(Source::Host(_)));
            needed.then(|| stencil.buffers[buffer].bytes())
        };
        let sizes = (0..2 * count).map(store_bytes).chain((0..sources.len()).map(copy_bytes));
        let mut stores = allocate(channel, sizes.chain([Some(8 * design.scratch.words)]).collect())?;
        let scratch = stores.pop().flatten().expect("the scratch memory comes last");
        let mut inputs = stores.split_off(2 * count);

        for (buffer, source) in sources.iter().enumerate() {
            let bytes = stencil.buffers[buffer].bytes();
            let own = field_of(buffer).map_or(&inputs[buffer], |field| &stores[field]).clone();
            let own = || own.as_ref().expect("all but resident constants have memory");
            match source {
                Some(Source::Resident(resident)) => inputs[buffer] = Some((*resident).clone()),
                Some(Source::Host(from)) => channel.send(&from[..bytes], own(), slice_bytes, &())?,
                None => channel.queues[0].fill(own(), 0..bytes, 0)?,
            }
        }
        let lent =
            stencil.fields.iter().map(|field| inputs[field.buffer].as_ref().map(|_| field.buffer)).collect();
        let places = Places { current: (0..count).collect(), lent, spare: (count..2 * count).collect() };
        Ok(Fields { inputs, stores, scratch, places })
    }

    /// What a kernel calls by this number: one of the stencil's buffers or, after those, a field's next values.
    pub fn memory(&self, design: &Design, number: usize) -> &Buffer {
        let stencil = &*design.stencil;
        match stencil.fields.iter().position(|field| field.buffer == number) {
            Some(field) => self.values(field),
            None if number < stencil.buffers.len() => self.input(number),
            None => self.store(self.places.spare[number - stencil.buffers.len()]),
        }
    }

    /// A field's values, for reading.
    pub fn values(&self, field: usize) -> &Buffer {
        self.places.lent[field]
            .map_or_else(|| self.store(self.places.current[field]), |input| self.input(input))
    }

    /// A field's values, for writing. Those in a resident input are copied first.
    pub fn own_values(&mut self, field: usize, channel: &Channel) -> Result<&Buffer, Error> {
        let lent = self.places.lent[field].take();
        let store = self.store(self.places.current[field]);
        if let Some(input) = lent {
            channel.queues[0].copy(self.input(input), 0..store.len(), store, 0)?;
        }
        Ok(store)
    }

    fn input(&self, buffer: usize) -> &Buffer {
        self.inputs[buffer].as_ref().expect("constants and lent fields have inputs")
    }

    fn store(&self, store: usize) -> &Buffer {
        self.stores[store].as_ref().expect("each store that a sweep writes was made")
    }
}

/// Buffers of these sizes. The largest are taken first, so that those of a larger job can serve them all.
fn allocate(channel: &Channel, sizes: Vec<Option<usize>>) -> Result<Vec<Option<Buffer>>, Error> {
    let mut order: Vec<usize> = (0..sizes.len()).collect();
    order.sort_by_key(|&number| Reverse(sizes[number]));
    let mut buffers = vec![None; sizes.len()];
    for number in order {
        buffers[number] = sizes[number].map(|bytes| channel.gpu.working_buffer(bytes)).transpose()?;
    }
    Ok(buffers)
}
