//! Requests for sweeps go in; launches come out, all in one queue that is the sweeper's alone.

use super::fields::{Fields, Places};
use super::prepared::{Design, Kind, Shared};
use super::scratch::{CONCLUDE, REPORT, SWEEP, row_count, row_len};
use crate::emit::{Argument, Memory};
use crate::transfer::Channel;
use crate::{Error, Source};
use isofold_drivers::{Arg, Buffer, Queue};
use isofold_graph::stencil::{Failure, Leg, Sweeper};
use std::fmt;
use std::sync::Arc;

/// A stencil's fields on a device. Dropping it waits for its sweeps, and gives its queue and memory back.
pub struct GridSweeper {
    pub(super) shared: Arc<Shared>,
    /// Taken only when it is dropped.
    channel: Option<Channel>,
    pub(super) fields: Fields,
    /// The places before the last `measure`.
    earlier: Places,
    /// The direction of the next trip over memory.
    backwards: bool,
    /// For each kernel with too many arguments, the rest of them and their copy on the device.
    overflows: Vec<(Kind, Vec<u64>, Buffer)>,
}

/// What the launches of a batch have in common, and what each leaves for the next.
pub(super) struct Batch<'a> {
    parameters: &'a [u64],
    scalars: &'a [u64],
    /// Which of the scratch memory's states is the latest, once a launch has written one.
    pub state: Option<usize>,
    /// Which of its lists the last sweep wrote.
    pub list: usize,
}

/// One launch.
pub(super) struct Order {
    pub kind: Kind,
    pub task: u64,
    pub sweeps: u64,
    pub groups: usize,
    /// The parts that a group folds.
    pub parts: usize,
}

impl GridSweeper {
    pub(super) fn new(shared: Arc<Shared>, inputs: &[Source<'_>]) -> Result<GridSweeper, Error> {
        let mut channel = shared.engine.take_channel()?;
        let fields = Fields::new(&shared.design, &mut channel, inputs, shared.engine.tuning.slice_bytes)?;
        let earlier = fields.places.clone();
        Ok(GridSweeper {
            shared,
            channel: Some(channel),
            fields,
            earlier,
            backwards: false,
            overflows: Vec::new(),
        })
    }

    /// A new buffer with a field's values, once the sweeps are done.
    pub fn copy_field(&mut self, field: usize) -> Result<Buffer, Error> {
        let stencil = &self.design().stencil;
        let bytes = stencil.buffers[stencil.fields[field].buffer].bytes();
        let copy = self.shared.engine.gpu().buffer(bytes)?;
        self.queue().copy(self.fields.values(field), 0..bytes, &copy, 0)?;
        self.settle()?;
        Ok(copy)
    }

    pub(super) fn design(&self) -> &Design {
        &self.shared.design
    }

    pub(super) fn queue(&self) -> &Queue {
        &self.channel.as_ref().expect(HELD).queues[0]
    }

    pub(super) fn settle(&mut self) -> Result<(), Error> {
        self.channel.as_mut().expect(HELD).settle()
    }

    /// Checks that there are enough words.
    pub(super) fn batch<'a>(&self, parameters: &'a [u64], scalars: &'a [u64]) -> Result<Batch<'a>, Error> {
        let needs = [self.shared.parameters, self.design().stencil.scalars.len()];
        for ((what, words), needed) in
            [("parameters", parameters), ("scalars", scalars)].into_iter().zip(needs)
        {
            if words.len() < needed {
                let (what, given) = (format!("the list of {what}"), 8 * words.len());
                return Err(Error::TooShort { what, given, needed: 8 * needed });
            }
        }
        Ok(Batch { parameters, scalars, state: None, list: 0 })
    }

    /// Queues one sweep, and whatever else `task` asks of its kernel.
    pub(super) fn sweep(&mut self, batch: &mut Batch<'_>, tested: bool, task: u64) -> Result<(), Error> {
        let kind = Kind::Single(tested);
        let count = self.design().sweep(kind).expect("the stencil has this sweep").count;
        let groups = count + usize::from(task == CONCLUDE && self.design().grid.lags);
        self.launch(batch, &Order { kind, task: task | SWEEP, sweeps: 1, groups, parts: count })?;
        batch.list ^= 1;
        self.fields.places.turn(&self.shared.design);
        Ok(())
    }

    /// Queues one trip for the first of `sweeps` plain ones that have no finish, and says how many it takes.
    pub(super) fn trip(&mut self, batch: &mut Batch<'_>, sweeps: u64) -> Result<u64, Error> {
        let Design { blocks, stencil, .. } = self.design();
        let even = |most: u64| sweeps.div_ceil(sweeps.div_ceil(most));
        match blocks.as_ref().map(|blocks| (blocks, even(blocks.sweeps as u64))) {
            Some((blocks, sweeps @ 2..)) => {
                let groups = blocks.counts(stencil, sweeps as usize).iter().product();
                self.launch(batch, &Order { kind: Kind::Block, task: SWEEP, sweeps, groups, parts: 0 })?;
                self.fields.places.swap();
                Ok(sweeps)
            }
            _ => self.sweep(batch, false, 0).map(|()| 1),
        }
    }

    #[allow(unsafe_code)]
    pub(super) fn launch(&mut self, batch: &Batch<'_>, order: &Order) -> Result<(), Error> {
        let shared = self.shared.clone();
        let (design, compiled) = (&shared.design, shared.compiled(order.kind)?);
        let scratch = &design.scratch;
        let state_in = batch.state.map_or(usize::MAX, |state| scratch.states[state]);
        let state_out = scratch.states[next_state(batch)];
        let lists = [scratch.parts[batch.list], scratch.parts[batch.list ^ 1]];
        let mut words = vec![order.task, order.sweeps, self.backwards.into()];
        self.backwards ^= order.task & SWEEP != 0;
        words.extend(
            [state_in, state_out, scratch.records, order.parts, lists[0], lists[1]].map(|at| at as u64),
        );
        let threads = match (design.sweep(order.kind), &design.blocks) {
            (Some(geometry), _) => {
                words.extend(batch.scalars);
                geometry.group
            }
            (None, blocks) => {
                let (blocks, sweeps) =
                    (blocks.as_ref().expect("the design has blocks"), order.sweeps as usize);
                let both = [blocks.rims(sweeps), blocks.counts(&design.stencil, sweeps)];
                words.extend(both.as_flattened().iter().map(|&word| word as u64));
                blocks.threads.iter().product()
            }
        };
        let word = |argument: &Argument| match *argument {
            Argument::Word(word) => word,
            Argument::Parameter(number) => batch.parameters[number],
            Argument::Launch(number) => words[number],
            Argument::Memory(_) => unreachable!("memory is not a word"),
        };
        let overflow = self.overflow(order.kind, compiled.kernel.overflow.iter().map(word).collect())?;
        let argument = |argument: &Argument| match *argument {
            Argument::Memory(Memory::Buffer(number)) => Arg::Buffer(self.fields.memory(design, number)),
            Argument::Memory(Memory::Overflow) => Arg::Buffer(overflow.as_ref().expect("it has words")),
            Argument::Memory(_) => Arg::Buffer(&self.fields.scratch),
            _ => Arg::Word(word(argument)),
        };
        let arguments: Vec<Arg<'_>> = compiled.kernel.arguments.iter().map(argument).collect();
        let launch =
            if matches!(order.kind, Kind::Together(_)) { Queue::launch_together } else { Queue::launch };
        // SAFETY: the emitter listed these arguments with the source. The inputs' sizes were checked, the frames guard
        // every load of a neighbour, a stencil's other loads stay inside their buffers, and `Scratch` has room for
        // each kernel's parts, for a report, and for the records of a batch.
        unsafe { launch(self.queue(), &compiled.function, order.groups, threads, &arguments)? };
        Ok(())
    }

    /// A buffer with these words, unless there are none. They are uploaded only when they change.
    fn overflow(&mut self, kind: Kind, words: Vec<u64>) -> Result<Option<Buffer>, Error> {
        if words.is_empty() {
            return Ok(None);
        }
        let known = self.overflows.iter().position(|known| known.0 == kind);
        let (sent, buffer) = match known.map(|number| self.overflows.swap_remove(number)) {
            Some((_, sent, buffer)) => (sent, buffer),
            None => (Vec::new(), self.shared.engine.gpu().buffer(8 * words.len())?),
        };
        if sent != words {
            self.queue().write(&buffer, 0, bytemuck::cast_slice(&words))?;
        }
        self.overflows.push((kind, words, buffer.clone()));
        Ok(Some(buffer))
    }

    /// Words of the scratch memory, once all launches are done.
    pub(super) fn read_scratch(&self, start: usize, count: usize) -> Result<Vec<u64>, Error> {
        let mut words = vec![0; count];
        self.queue().read(&self.fields.scratch, 8 * start, bytemuck::cast_slice_mut(&mut words))?;
        Ok(words)
    }

    fn byte_of(&self, field: usize, element: usize) -> usize {
        let stencil = &self.design().stencil;
        element * stencil.buffers[stencil.fields[field].buffer].dtype.size()
    }
}

const HELD: &str = "a sweeper keeps its channel until it is dropped";

/// The state that a launch writes.
pub(super) fn next_state(batch: &Batch<'_>) -> usize {
    batch.state.map_or(0, |state| state ^ 1)
}

impl Sweeper for GridSweeper {
    fn advance(&mut self, leg: &mut Leg) -> Result<(), Failure> {
        Ok(self.take_leg(leg)?)
    }

    fn repeat(&mut self, mut sweeps: u64, parameters: &[u64]) -> Result<(), Failure> {
        let mut batch = self.batch(parameters, &[])?;
        for launches in 1.. {
            if sweeps == 0 {
                break;
            }
            sweeps -= self.trip(&mut batch, sweeps)?;
            // OpenCL would queue any number.
            if launches % self.shared.engine.tuning.stencil.batch[1] == 0 {
                self.settle()?;
            }
        }
        Ok(self.queue().flush()?)
    }

    fn measure(&mut self, tested: bool, parameters: &[u64], scalars: &[u64]) -> Result<Vec<u64>, Failure> {
        let stencil = self.design().stencil.clone();
        let tested = tested && stencil.tested.is_some();
        let mut batch = self.batch(parameters, scalars)?;
        self.earlier = self.fields.places.clone();
        self.sweep(&mut batch, tested, 0)?;
        let (kind, rows, len) = (Kind::Single(tested), row_count(&stencil), row_len(stencil.sweep(tested)));
        if len == 0 {
            self.queue().flush()?;
            return Ok(Vec::new());
        }
        let parts = self.design().sweep(kind).expect("it was just taken").count / rows;
        self.launch(&batch, &Order { kind, task: REPORT, sweeps: 0, groups: rows, parts })?;
        Ok(self.read_scratch(self.design().scratch.records, rows * len)?)
    }

    fn undo(&mut self) {
        self.fields.places = self.earlier.clone();
    }

    fn read(&mut self, field: usize, at: usize, bytes: &mut [u8]) -> Result<(), Failure> {
        let (offset, slice_bytes) = (self.byte_of(field, at), self.shared.engine.tuning.slice_bytes);
        let channel = self.channel.as_mut().expect(HELD);
        Ok(channel.fetch_from(self.fields.values(field), offset, bytes, slice_bytes, &())?)
    }

    fn write(&mut self, field: usize, at: usize, bytes: &[u8]) -> Result<(), Failure> {
        let (offset, slice_bytes) = (self.byte_of(field, at), self.shared.engine.tuning.slice_bytes);
        let channel = self.channel.as_mut().expect(HELD);
        let values = self.fields.own_values(field, channel)?;
        Ok(channel.send_to(bytes, values, offset, slice_bytes, &())?)
    }

    fn explain(&self) -> String {
        self.design().explain()
    }
}

impl Drop for GridSweeper {
    fn drop(&mut self) {
        if self.settle().is_ok() {
            self.shared.engine.return_channel(self.channel.take().expect(HELD));
        }
    }
}

impl fmt::Debug for GridSweeper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "GridSweeper({:?} on {})",
            self.design().stencil.shape,
            self.shared.engine.gpu().info().id()
        )
    }
}
