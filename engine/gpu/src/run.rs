//! A compiled schedule and the caller's arrays go in; launches and copies come out, and fill the results.
//!
//! Slices take turns in a ring of slots, each with its own queue and staging memory, so that one is packed while
//! another is copied and a third is computed. Their kernels share scratch memory, so each waits for the last.

use crate::compiled::{Compiled, Loaded};
use crate::copy::{copy, pack};
use crate::emit::{Argument, Kernel, Memory};
use crate::launch::{Launch, launches};
use crate::place::Place;
use crate::schedule::{Schedule, Step, Strategy};
use crate::slices::Slice;
use crate::transfer::{Channel, SLOTS, Stage, report};
use crate::{Error, Source, Target};
use isofold_drivers::{Arg, Buffer, Function};
use isofold_graph::plan::{Observer, Plan, Role, Sink};
use std::io;

/// Larger temporaries on the host are asked of the caller.
const HEAP_BYTES: usize = 16 << 20;

/// What a run holds for one of the plan's buffers.
enum Held {
    Nothing,
    Device(Buffer),
    Host(Box<dyn AsMut<[u8]> + Send>),
}

/// Staging memory on both sides of the link.
struct Staging {
    host: Stage,
    device: Buffer,
}

struct Slot {
    input: Option<Staging>,
    output: Option<Staging>,
    /// The slice in its queue.
    pending: Option<Slice>,
}

/// One kernel of a step, ready for any of its launches.
struct Bound<'a> {
    kernel: &'a Kernel,
    function: &'a Function,
    overflow: Option<Buffer>,
}

pub(crate) struct Run<'a, 'i, 'o> {
    plan: &'a Plan,
    compiled: &'a Compiled,
    channel: &'a mut Channel,
    parameters: &'a [u64],
    inputs: &'a [Source<'i>],
    outputs: &'a mut [Target<'o>],
    observer: &'a dyn Observer,
    held: Vec<Held>,
    results: Option<Buffer>,
    parts: [Option<Buffer>; 3],
    slots: Vec<Slot>,
}

impl<'a, 'i, 'o> Run<'a, 'i, 'o> {
    /// Takes all the memory that the run needs, so that a lack of it shows before any work is done.
    pub fn new(
        compiled: &'a Compiled,
        channel: &'a mut Channel,
        parameters: &'a [u64],
        inputs: &'a [Source<'i>],
        outputs: &'a mut [Target<'o>],
        observer: &'a dyn Observer,
    ) -> Result<Self, Error> {
        let Schedule { plan, places, steps, .. } = &compiled.schedule;
        let most = |size: &dyn Fn(&Step) -> usize| steps.iter().map(size).max().unwrap_or(0);
        channel.reserve_digits(most(&|step| step.digit_bytes))?;
        let gpu = &channel.gpu;
        let hold = |(buffer, place): (&isofold_graph::plan::Buffer, &Place)| match place {
            Place::Device => Ok(Held::Device(gpu.buffer(buffer.bytes())?)),
            Place::Streamed if buffer.role == Role::Temporary => {
                scratch(buffer.bytes(), observer).map(Held::Host)
            }
            Place::Streamed | Place::Resident | Place::Result(_) => Ok(Held::Nothing),
        };
        let held = plan.buffers.iter().zip(places).map(hold).collect::<Result<_, Error>>()?;
        let results = match compiled.schedule.result_bytes {
            0 => None,
            bytes if compiled.maps_results => Some(gpu.result_buffer(bytes)?),
            bytes => Some(gpu.buffer(bytes)?),
        };
        let mut parts = [None, None, None];
        for (level, buffer) in parts.iter_mut().enumerate() {
            let bytes = most(&|step| step.part_bytes[level]);
            *buffer = (bytes > 0).then(|| gpu.buffer(bytes)).transpose()?;
        }
        let staging = |bytes: usize| -> Result<_, Error> {
            Ok(if bytes > 0 {
                Some(Staging { host: Stage::new(gpu, bytes)?, device: gpu.buffer(bytes)? })
            } else {
                None
            })
        };
        let slot = |number: usize| {
            let staged = |bytes: fn(&Step) -> usize| {
                most(&|step| if number < step.slicing.count() { bytes(step) } else { 0 })
            };
            let (input, output) =
                (staged(|step| step.slicing.in_bytes), staged(|step| step.slicing.out_bytes));
            Ok(Slot { input: staging(input)?, output: staging(output)?, pending: None })
        };
        let slots = (0..SLOTS).map(slot).collect::<Result<_, Error>>()?;
        Ok(Run {
            plan,
            compiled,
            channel,
            parameters,
            inputs,
            outputs,
            observer,
            held,
            results,
            parts,
            slots,
        })
    }

    pub fn complete(mut self, slice_bytes: usize) -> Result<(), Error> {
        for (buffer, held) in self.plan.buffers.iter().zip(&self.held) {
            if let (Role::Input(number), Held::Device(to)) = (buffer.role, held)
                && let Source::Host(from) = self.inputs[number]
            {
                self.channel.send(&from[..buffer.bytes()], to, slice_bytes, self.observer)?;
            }
        }
        (0..self.plan.passes.len()).try_for_each(|pass| self.pass(pass))?;
        let mut settled = self.results.is_some();
        if let Some(results) = &self.results {
            self.channel.inspect(results, |bytes| {
                for (buffer, place) in self.plan.buffers.iter().zip(&self.compiled.schedule.places) {
                    if let (Role::Output(number), &Place::Result(start)) = (buffer.role, place)
                        && let Target::Host(to) = &mut self.outputs[number]
                    {
                        to[..buffer.bytes()].copy_from_slice(&bytes[start..][..buffer.bytes()]);
                    }
                }
            })?;
        }
        for (buffer, held) in self.plan.buffers.iter().zip(&self.held) {
            if let (Role::Output(number), Held::Device(from)) = (buffer.role, held)
                && let Target::Host(to) = &mut self.outputs[number]
            {
                self.channel.fetch(from, &mut to[..buffer.bytes()], slice_bytes, self.observer)?;
                settled = true;
            }
        }
        if settled { Ok(()) } else { self.channel.settle() }
    }

    fn pass(&mut self, pass: usize) -> Result<(), Error> {
        let compiled = self.compiled;
        let step = &compiled.schedule.steps[pass];
        let kernels = step.kernels.iter().zip(&compiled.loaded[pass]);
        let kernels =
            kernels.map(|(kernel, loaded)| self.bind(kernel, loaded)).collect::<Result<Vec<_>, _>>()?;
        for sink in &self.plan.passes[pass].sinks {
            if let Sink::Scatter(buffer) = *sink {
                self.channel.queues[0].fill(
                    self.on_device(buffer),
                    0..self.plan.buffers[buffer].bytes(),
                    0,
                )?;
            }
        }
        self.channel.backwards ^= matches!(&step.strategy, Strategy::Fold { body, .. } if body.wide);
        let (count, mut previous) = (step.slicing.count(), None);
        for number in 0..count {
            let (slot, slice) = (number % SLOTS, step.slicing.slice(number));
            self.retire(pass, slot)?;
            self.stage(step, slot, &slice)?;
            let queue = &self.channel.queues[slot];
            if let Some(event) = previous.take() {
                queue.wait(&event)?;
            }
            for launch in launches(step, &slice, self.channel.backwards) {
                self.launch(&kernels[if launch.merges { kernels.len() - 1 } else { 0 }], &launch, slot)?;
            }
            if number + 1 < count {
                previous = Some(queue.record()?);
            }
            for store in step.slicing.stores.iter().filter(|_| step.slicing.finishes(&slice)) {
                let Staging { host, device } =
                    self.slots[slot].output.as_mut().expect("room for staged stores");
                let bytes = slice.lines.len() * self.plan.buffers[store.buffer].dtype.size();
                host.download(queue, device, store.start..store.start + bytes, store.start)?;
            }
            self.slots[slot].pending = Some(slice);
        }
        (count..count + SLOTS).try_for_each(|number| self.retire(pass, number % SLOTS))
    }

    fn bind(&mut self, kernel: &'a Kernel, loaded: &'a Loaded) -> Result<Bound<'a>, Error> {
        let mut overflow = loaded.overflow.clone();
        if overflow.is_none() && !kernel.overflow.is_empty() {
            let words: Vec<u64> = kernel.overflow.iter().map(|&argument| self.word(argument, &[])).collect();
            let buffer = overflow.insert(self.channel.gpu.buffer(8 * words.len())?);
            self.channel.send(bytemuck::cast_slice(&words), buffer, usize::MAX, &())?;
        }
        Ok(Bound { kernel, function: &loaded.function, overflow })
    }

    /// Packs a slice's streamed loads, and queues their upload.
    fn stage(&mut self, step: &Step, slot: usize, slice: &Slice) -> Result<(), Error> {
        let queue = &self.channel.queues[slot];
        let mut end = 0;
        for load in step.slicing.loads.iter().filter(|load| !load.per_line || step.slicing.finishes(slice)) {
            let buffer = &self.plan.buffers[load.buffer];
            let from = match (&mut self.held[load.buffer], buffer.role) {
                (Held::Host(bytes), _) => (**bytes).as_mut(),
                (_, Role::Input(number)) => match self.inputs[number] {
                    Source::Host(bytes) => bytes,
                    Source::Resident(_) => unreachable!("a resident argument is never streamed"),
                },
                _ => unreachable!("a result is never read"),
            };
            let to = self.slots[slot].input.as_mut().expect("room for staged loads").host.idle(queue)?;
            end = load.start
                + pack(&self.channel.cpu, load, slice, buffer.dtype.size(), from, &mut to[load.start..]);
        }
        match &mut self.slots[slot].input {
            Some(Staging { host, device }) if end > 0 => host.upload(queue, 0..end, device, 0),
            _ => Ok(()),
        }
    }

    /// Completes the slice in a slot, if it has one, and reports it.
    fn retire(&mut self, pass: usize, slot: usize) -> Result<(), Error> {
        let Some(slice) = self.slots[slot].pending.take() else { return Ok(()) };
        let (queue, schedule) = (&self.channel.queues[slot], &self.compiled.schedule);
        let step = &schedule.steps[pass];
        // A pass of one slice stays in the first queue, where the next pass can follow it at once.
        if step.slicing.count() > 1 {
            queue.finish()?;
        }
        for store in step.slicing.stores.iter().filter(|_| step.slicing.finishes(&slice)) {
            let buffer = &self.plan.buffers[store.buffer];
            let to = match (&mut self.held[store.buffer], buffer.role) {
                (Held::Host(bytes), _) => (**bytes).as_mut(),
                (_, Role::Output(number)) => match &mut self.outputs[number] {
                    Target::Host(bytes) => bytes,
                    Target::Resident(_) => unreachable!("a resident result is never streamed"),
                },
                _ => unreachable!("an argument is never written"),
            };
            let from = self.slots[slot].output.as_mut().expect("room for staged stores").host.idle(queue)?;
            let size = buffer.dtype.size();
            copy(
                &self.channel.cpu,
                &from[store.start..],
                &mut to[slice.lines.start * size..slice.lines.end * size],
            );
        }
        let done = if schedule.counts(pass) { slice.lines.len() * slice.elements.len() } else { 0 };
        report(self.observer, done)
    }

    #[allow(unsafe_code)]
    fn launch(&self, bound: &Bound<'_>, launch: &Launch, slot: usize) -> Result<(), Error> {
        let memory = |memory: Memory| match memory {
            Memory::Buffer(buffer) => Some(self.on_device(buffer)),
            Memory::Results => self.results.as_ref(),
            Memory::StagedIn => self.slots[slot].input.as_ref().map(|staging| &staging.device),
            Memory::StagedOut => self.slots[slot].output.as_ref().map(|staging| &staging.device),
            Memory::PartsIn => self.parts[launch.levels[0]].as_ref(),
            Memory::PartsOut => self.parts[launch.levels[1]].as_ref(),
            Memory::Digits => self.channel.digits.as_ref(),
            Memory::Overflow => bound.overflow.as_ref(),
        };
        let argument = |&argument: &Argument| match argument {
            Argument::Memory(which) => Arg::Buffer(memory(which).expect("the schedule lists all memory")),
            word => Arg::Word(self.word(word, &launch.words)),
        };
        let arguments: Vec<Arg<'_>> = bound.kernel.arguments.iter().map(argument).collect();
        // SAFETY: the emitter listed these arguments with the source. A plan's loads and stores stay inside its
        // buffers, whose sizes were checked, and the schedule sized all other memory for its largest slice.
        unsafe {
            self.channel.queues[slot].launch(bound.function, launch.groups, launch.threads, &arguments)?
        };
        Ok(())
    }

    fn word(&self, argument: Argument, launch: &[usize]) -> u64 {
        match argument {
            Argument::Word(word) => word,
            Argument::Parameter(number) => self.parameters[number],
            Argument::Launch(number) => launch[number] as u64,
            Argument::Memory(_) => unreachable!("memory is not a word"),
        }
    }

    fn on_device(&self, buffer: usize) -> &Buffer {
        let resident = match self.plan.buffers[buffer].role {
            Role::Input(number) => self.inputs[number].resident(),
            Role::Output(number) => self.outputs[number].resident(),
            Role::Temporary => None,
        };
        match &self.held[buffer] {
            Held::Device(own) => own,
            _ => resident.expect("kernels reach streamed buffers through staging memory"),
        }
    }
}

fn scratch(bytes: usize, observer: &dyn Observer) -> Result<Box<dyn AsMut<[u8]> + Send>, Error> {
    let failed = |source: io::Error| Error::Scratch { bytes, source };
    if bytes > HEAP_BYTES
        && let Some(room) = observer.scratch(bytes).map_err(failed)?
    {
        return Ok(room);
    }
    let room = bytemuck::allocation::try_zeroed_vec::<u8>(bytes)
        .map_err(|()| failed(io::ErrorKind::OutOfMemory.into()))?;
    Ok(Box::new(room))
}
