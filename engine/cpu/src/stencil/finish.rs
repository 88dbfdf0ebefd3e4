//! The end of a sweep. The folds of its tiles go in; its verdict, the next scalars and the values to record come out.

use super::kernel::Compiled;
use crate::fold::Combiner;
use crate::load::Region;
use crate::machine::{Few, Machine, Memory};
use bytemuck::{bytes_of, bytes_of_mut};
use isofold_graph::stencil::{Leg, Verdict};
use isofold_simd::Target;
use isofold_types::Scalar;
use std::sync::atomic::{AtomicU64, Ordering};

pub(super) struct Finisher {
    machine: Machine,
    combiners: Vec<Combiner>,
    tiles: usize,
    /// The scalars, and then the folds' results.
    inputs: Vec<u64>,
}

impl Finisher {
    /// `None` if the sweep has no finish.
    pub fn new(target: Target, sweep: &Compiled, tiles: usize) -> Option<Finisher> {
        let machine = Machine::new(target, &sweep.finish.as_ref()?.0, 1);
        let combiners = sweep.folds.iter().map(|fold| fold.combiner(target, tiles)).collect();
        Some(Finisher { machine, combiners, tiles, inputs: Vec::new() })
    }

    /// Starts a leg.
    pub fn start(&mut self, memory: Memory<'_>) {
        self.machine.start(memory);
        self.combiners.iter_mut().for_each(|combiner| combiner.start(memory));
    }

    /// Gives the leg its verdict and, unless that is a fault, its scalars and records. `rows` has one for each tile.
    pub fn run(&mut self, memory: Memory<'_>, sweep: &Compiled, rows: &[AtomicU64], leg: &mut Leg) {
        let (scalars, width) = (leg.scalars.len(), sweep.results.len());
        self.inputs.clone_from(&leg.scalars);
        self.inputs.resize(scalars + width, 0);
        for (combiner, members) in self.combiners.iter_mut().zip(&sweep.members) {
            let results =
                self.inputs[scalars..].iter_mut().zip(&sweep.results).skip(members.start).take(members.len());
            let mut results: Few<_> =
                results.map(|(word, dtype)| &mut bytes_of_mut(word)[..dtype.size()]).collect();
            let word = |tile: usize, member: usize| {
                rows[tile * width + members.start + member].load(Ordering::Relaxed)
            };
            combiner.pairwise(memory, self.tiles, word, &mut results);
        }
        let inputs: Few<&[u8]> = self.inputs.iter().map(bytes_of).collect();
        self.machine.run(memory, &Region::linear(0..1), &inputs, &mut []);
        let dtypes = sweep.finish.iter().flat_map(|(_, dtypes)| dtypes).enumerate();
        let mut words = dtypes
            .map(|(number, &dtype)| Scalar::read(dtype, self.machine.output(memory, &inputs, number)).word());
        leg.verdict = Verdict::from_word(words.next().expect("a verdict"));
        if leg.verdict != Verdict::Fault {
            leg.scalars.iter_mut().zip(&mut words).for_each(|(scalar, word)| *scalar = word);
            leg.records.extend(words);
        }
    }
}
