//! A compiled plan. Arguments go in; it provides the temporaries, runs the passes in turn, and fills the results.

use crate::hoist::hoist;
use crate::machine::{Few, Memory};
use crate::pass::{PreparedPass, Run};
use crate::progress::Listener;
use crate::scatter::Bins;
use crate::schedule::Order;
use crate::temporaries::Temporaries;
use crate::unstack::unstack;
use crate::worker::Store;
use crate::{Cpu, Error};
use isofold_graph::plan::{Buffer, Observer, Plan, Role, Sink};

/// A plan, compiled for one [`Cpu`]. Any number of threads may run it at once.
pub struct Prepared {
    cpu: Cpu,
    /// The plan's buffers, and then the back end's own.
    buffers: Vec<Buffer>,
    /// What runs for each pass of the plan.
    passes: Vec<Vec<PreparedPass>>,
}

impl Prepared {
    pub(crate) fn new(cpu: &Cpu, plan: &Plan) -> Prepared {
        let mut buffers = plan.buffers.clone();
        let passes = plan.passes.iter().map(|pass| {
            let pass = &mut pass.clone();
            let hoisted = hoist(pass, &mut buffers, &cpu.tuning);
            let mut passes: Vec<_> =
                hoisted.iter().map(|pass| PreparedPass::new(cpu, pass, Order::Promised, false)).collect();
            match unstack(pass, &mut buffers, &cpu.tuning) {
                Some([first, second]) => passes.extend([
                    PreparedPass::new(cpu, &first, Order::Promised, true),
                    PreparedPass::new(cpu, &second, Order::Pairwise, false),
                ]),
                None => passes.push(PreparedPass::new(cpu, pass, Order::Promised, true)),
            }
            passes
        });
        Prepared { cpu: cpu.clone(), passes: passes.collect(), buffers }
    }

    /// Fills `outputs`. Both lists are numbered as [`Role`] says, and each entry is aligned to its elements.
    ///
    /// # Errors
    /// If the host stops the run, or there is no room for a temporary.
    ///
    /// # Panics
    /// If an argument is missing, too short or misaligned, or if a user's formula panics.
    pub fn run(
        &self,
        parameters: &[u64],
        inputs: &[&[u8]],
        outputs: &mut [&mut [u8]],
        observer: &dyn Observer,
    ) -> Result<(), Error> {
        let sizes = self.buffers.iter().filter(|buffer| buffer.role == Role::Temporary).map(Buffer::bytes);
        let mut temporaries = Temporaries::new(sizes.clone(), observer)?;
        let mut rooms = temporaries.rooms(sizes);
        let mut outputs: Few<&mut [u8]> = outputs.iter_mut().map(|output| &mut **output).collect();
        let count = self.buffers.len();
        // A buffer moves from the second list to the first when its pass is over.
        let (mut readable, mut writable) =
            (Few::<&[u8]>::with_capacity(count), Few::<&mut [u8]>::with_capacity(count));
        for buffer in &self.buffers {
            let (read, write): (&[u8], &mut [u8]) = match buffer.role {
                Role::Input(argument) => (&inputs[argument][..buffer.bytes()], &mut []),
                Role::Output(result) => (&[], &mut std::mem::take(&mut outputs[result])[..buffer.bytes()]),
                Role::Temporary => (&[], rooms.next().expect("a room for each")),
            };
            readable.push(read);
            writable.push(write);
        }
        let listener = &Listener::new(observer);
        for pass in self.passes.iter().flatten() {
            self.run_pass(pass, Memory { parameters, buffers: &readable, listener }, &mut writable)?;
            for &(Sink::Store(buffer) | Sink::Scatter(buffer)) in &pass.sinks {
                if !writable[buffer].is_empty() {
                    readable[buffer] = std::mem::take::<&mut [u8]>(&mut writable[buffer]);
                }
            }
        }
        Ok(())
    }

    fn run_pass(
        &self,
        pass: &PreparedPass,
        memory: Memory<'_>,
        writable: &mut [&mut [u8]],
    ) -> Result<(), Error> {
        let mut writable: Few<&mut [u8]> = writable.iter_mut().map(|bytes| &mut **bytes).collect();
        let (mut stores, mut scatters, mut scattered, mut bins) =
            (Few::with_capacity(pass.sinks.len()), Vec::new(), Vec::new(), Vec::new());
        let mut output = 0;
        for &sink in &pass.sinks {
            match sink {
                Sink::Store(buffer) => {
                    let (size, bytes) =
                        (self.buffers[buffer].dtype.size(), std::mem::take(&mut writable[buffer]));
                    stores.push(Store { output, size, bytes });
                }
                Sink::Scatter(buffer) => {
                    let number = scattered.iter().position(|&other| other == buffer).unwrap_or(bins.len());
                    if number == bins.len() {
                        let words = bytemuck::cast_slice_mut(std::mem::take(&mut writable[buffer]));
                        bins.push(Bins::new(words, pass.schedule.threads, pass.lines, &self.cpu.tuning));
                        scattered.push(buffer);
                    }
                    scatters.push((output, number));
                }
            }
            output += sink.width();
        }
        let run = Run { target: self.cpu.target, prepared: pass, memory, bins: &bins, scatters: &scatters };
        Ok(run.run(&mut stores)?)
    }

    /// How a pass is cut up, and the steps that run on each block.
    pub fn explain(&self, pass: usize) -> String {
        self.passes[pass].iter().map(|pass| format!("{}: {}", self.cpu.isa().name(), pass.schedule)).collect()
    }
}
