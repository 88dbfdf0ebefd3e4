//! The CPU's tables and the GPU's behind one face. Points come out as words.

use crate::placed::{Placed, PlacedSelection};
use crate::selection::OnHost;
use crate::{Check, Data, Error, Group, Result, Selection};
use isofold::Device;
use isofold_curves_core::Layout;
use isofold_curves_cpu::{self as cpu, Refusal};
use isofold_curves_gpu as gpu;
use std::ops::Range;

/// The scalars that one thread takes out of Montgomery form at a time.
const TASK_SCALARS: usize = 4096;

pub(crate) enum Backend {
    Cpu(Box<dyn cpu::Table>),
    Gpu(Box<gpu::Table>),
}

/// `selections` are those of the call, if it has any, and `points` is the table's length.
fn explain(error: gpu::Error, selections: &[Selection], points: usize) -> Error {
    match error {
        gpu::Error::Point(bad) => Error::point(bad),
        gpu::Error::Index { choice, place, index } => {
            Error::Index { selection: choice, place, index, points }
        }
        gpu::Error::Count { choice, count, room } => selections[choice].bad_count(choice, count, room),
        gpu::Error::Memory(bytes) => Error::memory(bytes),
        gpu::Error::Device(error) => isofold::Error::from_gpu(error).into(),
    }
}

fn failed(error: gpu::Error) -> Error {
    explain(error, &[], 0)
}

impl Backend {
    pub fn new(device: &Device, group: Group) -> Result<Backend> {
        Ok(match device.parts("a table of curve points")? {
            (cpu, None) => Backend::Cpu(cpu::table(&cpu, group)),
            (_, Some(engine)) => Backend::Gpu(Box::new(gpu::Table::new(&engine, group).map_err(failed)?)),
        })
    }

    pub fn method(&self) -> &'static str {
        match self {
            Backend::Cpu(table) => table.arithmetic(),
            Backend::Gpu(table) if table.is_resident() => "resident",
            Backend::Gpu(_) => "in slices",
        }
    }

    pub fn extend(&mut self, layout: &Layout, check: Check, bytes: &[u8]) -> Result<()> {
        match self {
            Backend::Cpu(table) => table.extend(layout, check, bytes).map_err(|refusal| match refusal {
                Refusal::Point(bad) => Error::point(bad),
                Refusal::Memory(bytes) => Error::memory(bytes),
            }),
            Backend::Gpu(table) => table.extend(layout, check, bytes).map_err(failed),
        }
    }

    pub fn words(&self, range: Range<usize>) -> Result<Vec<u64>> {
        match self {
            Backend::Cpu(table) => Ok(table.words(range)),
            Backend::Gpu(table) => table.words(range).map_err(failed),
        }
    }

    pub fn sums(&self, selections: &[Selection], points: usize) -> Result<Vec<u64>> {
        let numbered = selections.iter().enumerate();
        match self {
            Backend::Cpu(table) => {
                let held: Vec<_> =
                    numbered.map(|(number, one)| one.on_host(number, points)).collect::<Result<_>>()?;
                Ok(table.sums(&held.iter().map(OnHost::lend).collect::<Vec<_>>()))
            }
            Backend::Gpu(table) => {
                let held: Vec<_> = numbered
                    .map(|(number, one)| PlacedSelection::new(table, one, number, points))
                    .collect::<Result<_>>()?;
                let choices: Vec<_> = held.iter().map(PlacedSelection::lend).collect();
                table.sums(&choices).map_err(|error| explain(error, selections, points))
            }
        }
    }

    pub fn msm(&self, device: &Device, group: Group, scalars: Data, montgomery: bool) -> Result<Vec<u64>> {
        match self {
            Backend::Cpu(table) if montgomery => {
                let (scalars, order) = (scalars.on_host::<[u64; 4]>()?, &group.constants().order);
                let tasks: Vec<_> = scalars.chunks(TASK_SCALARS).collect();
                Ok(table.msm(
                    &device
                        .each(&tasks, |task| task.iter().map(|k| order.plain(k)).collect::<Vec<_>>())
                        .concat(),
                ))
            }
            Backend::Cpu(table) => Ok(table.msm(&scalars.on_host()?)),
            Backend::Gpu(table) => table.msm(Placed::new(table, scalars)?.lend(), montgomery).map_err(failed),
        }
    }
}
