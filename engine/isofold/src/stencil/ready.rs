//! A stencil and its arguments' layouts go in; what comes out is compiled for one back end, and remembered.

use super::Stencil;
use super::placed::Placed;
use crate::backend::{Backend, Unit};
use crate::error::{Error, Result};
use crate::{Device, job};
use isofold_cpu::FloatMode;
use isofold_graph::{Argument, Fused, Planned, Settled};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

/// How many combinations of shapes and device a stencil remembers.
const REMEMBERED: usize = 64;

/// The latest first.
pub(super) type Recent = Mutex<VecDeque<Arc<Ready>>>;

pub(super) struct Ready {
    /// The arguments that it was made for.
    given: Vec<Argument>,
    /// The unit that was asked for, if any.
    required: Option<Unit>,
    /// This rank's number and how many there are, if there are ranks.
    seat: Option<(usize, usize)>,
    pub backend: Backend,
    pub settled: Settled,
    pub way: Way,
}

/// How a sweep runs.
pub(super) enum Way {
    Fused {
        fused: Box<Fused>,
        setup: Box<job::Ready>,
        sweepers: Placed,
    },
    /// The plain plan and perhaps the tested one, with the reason why they are needed.
    General {
        plans: Vec<job::Ready>,
        reason: String,
    },
}

impl Ready {
    /// The parameters for these arguments: those of the stencil and its setup, or of each general plan. `None` if
    /// the arguments call for other plans.
    pub fn parameters(&self, given: &[Argument]) -> Option<Vec<Vec<u64>>> {
        let _mode = FloatMode::standard();
        if self.given.len() != given.len() || !self.given.iter().zip(given).all(|(a, b)| a.is_like(b)) {
            return None;
        }
        match &self.way {
            Way::Fused { fused, .. } => Some(vec![fused.parameters(given)?, fused.setup.parameters(given)?]),
            Way::General { plans, .. } => plans.iter().map(|plan| plan.planned.parameters(given)).collect(),
        }
    }
}

impl Stencil {
    pub(super) fn settle(&self, given: &[Argument]) -> Result<Settled> {
        let _mode = FloatMode::standard();
        Ok(self.step.settle(given, &self.boundaries, self.shape.as_deref())?)
    }

    pub(super) fn ready(
        &self,
        device: &Device,
        required: Option<Unit>,
        given: &[Argument],
    ) -> Result<Arc<Ready>> {
        let recent = || self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        let serves = |ready: &Arc<Ready>| {
            ready.required == required
                && ready.seat == device.rank_and_size()
                && ready.backend == device.on(ready.backend.unit)
                && ready.parameters(given).is_some()
        };
        let known = {
            let mut recent = recent();
            let at = recent.iter().position(serves);
            at.and_then(|at| recent.remove(at)).inspect(|ready| recent.push_front(ready.clone()))
        };
        known.map_or_else(
            || {
                let ready = Arc::new(self.compile(device, required, given)?);
                let mut recent = recent();
                recent.truncate(REMEMBERED - 1);
                recent.push_front(ready.clone());
                Ok(ready)
            },
            Ok,
        )
    }

    /// Only a GPU that `auto` chose by itself gives way to the CPU.
    fn compile(&self, device: &Device, required: Option<Unit>, given: &[Argument]) -> Result<Ready> {
        let (_mode, settled) = (FloatMode::standard(), self.settle(given)?);
        let (fused, seat) = (settled.fused(), device.rank_and_size());
        if let (Err(reason), Some(_)) = (&fused, seat) {
            return Err(Error::input(format!(
                "ranks share only a step that is one pass over its grid, and this is not, because {reason}"
            )));
        }
        let general =
            [false, true].into_iter().filter(|&tested| fused.is_err() && (settled.measures || !tested));
        let general: Vec<Planned> =
            general.map(|tested| settled.general(tested)).collect::<Result<_, _>>()?;
        let on = |unit: Unit| -> Result<(Backend, Way)> {
            let backend = device.on(unit);
            let compile = |planned: &Planned| job::Ready::new(planned, backend, None);
            let way = match &fused {
                Ok(fused) => Way::Fused {
                    setup: Box::new(compile(&fused.setup)?),
                    sweepers: Placed::new(backend, &fused.stencil, seat)?,
                    fused: Box::new(fused.clone()),
                },
                Err(reason) => Way::General {
                    plans: general.iter().map(compile).collect::<Result<_>>()?,
                    reason: reason.to_string(),
                },
            };
            Ok((backend, way))
        };
        let (backend, way) = match required {
            Some(unit) => on(unit)?,
            None => {
                let operations = match &fused {
                    Ok(Fused { stencil, .. }) => {
                        stencil.cells().len() as f64 * stencil.plain.inner.cost() as f64
                    }
                    Err(_) => crate::kernel::operations(&general[0].plan),
                };
                let gpu = self.worthwhile_gpu(device, &settled, operations);
                gpu.and_then(|gpu| on(gpu).ok()).map_or_else(|| on(Unit::cpu()), Ok)?
            }
        };
        Ok(Ready { given: given.to_vec(), required, seat, backend, settled, way })
    }

    /// A GPU, if one would finish all the sweeps, of so many operations each, well before the CPU does.
    fn worthwhile_gpu(&self, device: &Device, settled: &Settled, operations: f64) -> Option<Unit> {
        /// The operations that a core gets through while a GPU takes its shortest sweep.
        const LATENCY: f64 = 100e3;
        let bytes = |argument: &Argument| match argument {
            Argument::Array(layout) => (layout.size() * layout.dtype.size()) as f64,
            _ => 0.0,
        };
        let gain = (operations - LATENCY * device.threads() as f64) * self.limit as f64;
        device.worthwhile_gpu(gain, 2.0 * settled.arguments.iter().map(bytes).sum::<f64>())
    }
}
