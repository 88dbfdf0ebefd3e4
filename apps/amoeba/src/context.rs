//! A system on a device, and its evaluations.

use crate::cells::Cells;
use crate::flow::{Evaluator, Outputs};
use crate::model::{Kind, Model};
use crate::observables::{self, Arrangement};
use crate::scene::{Scene, check_vectors};
use crate::terms::finish::COULOMB;
use crate::terms::mesh::MOST_SPREAD;
use crate::{Cell, Error, Evaluation, Guess, Result, System, SystemMoments, cpu, gpu};
use isofold::Device;
use isofold_simd::FloatMode;
use std::fmt;
use std::sync::Arc;

/// The evaluations that `auto` expects of a context.
const A_SIMULATION: usize = 1000;

/// The width of the arithmetic. Each gives one set of bits on every device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// `f64` throughout.
    #[default]
    Double,
    /// `f32` for pairs and Fourier transforms, and `f64` for the work on each atom and for totals. The atoms or
    /// their box may span up to 1,000 nm.
    Mixed,
}

/// A system that is ready to be evaluated on a device. It keeps its memory and its kernels between evaluations, and
/// nothing that changes a result.
pub struct Context {
    model: Arc<Model>,
    evaluator: Box<dyn Evaluator>,
    device: Device,
    precision: Precision,
    cells: Cells,
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Context {
    /// Checks a system and sets it up. `auto` takes a GPU if that would repay opening it over a thousand evaluations.
    pub fn new(device: &Device, system: &System, precision: Precision) -> Result<Context> {
        let (_mode, device) = (FloatMode::standard(), Context::device_for(device, system, A_SIMULATION));
        let model = Arc::new(Model::new(system, precision)?);
        let evaluator = match device.parts("an AMOEBA context")? {
            (processor, None) => cpu::new(&device, processor, model.clone(), precision)?,
            (_, Some(engine)) => gpu::new(&device, engine, model.clone(), precision)?,
        };
        Ok(Context { model, evaluator, device, precision, cells: Cells::default() })
    }

    /// The device that would be first to finish so many evaluations, if this one is `auto`.
    #[doc(hidden)]
    pub fn device_for(device: &Device, system: &System, evaluations: usize) -> Device {
        let atoms = system.atoms.len() as f64;
        // What a core spends on an atom, in the operations that `suited_to` counts, less a GPU's time for its launches.
        let each = if matches!(system.method, crate::Method::NoCutoff) { 250.0 * atoms } else { 120e3 };
        let launches = 10e6 * device.threads() as f64;
        device.suited_to(evaluations as f64 * (atoms * each - launches), 0.0)
    }

    /// Where its work runs. This is never `auto`.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Under PME, Ewald's parameter and the grid's sizes that are in use.
    pub fn pme(&self) -> Option<(f64, [usize; 3])> {
        self.model.ewald.as_ref().map(|ewald| (ewald.beta, ewald.grid))
    }

    /// The energy, forces and induced dipoles at these positions. Under PME, a `cell` takes the place of the system's.
    ///
    /// Atoms may lie outside the box, and a molecule may be split across it.
    pub fn evaluate(&mut self, positions: &[[f64; 3]], cell: Option<&Cell>) -> Result<Evaluation> {
        self.run(positions, cell, None)
    }

    /// The same, with a mutual solve starting from a guess. Other kinds of polarization make no use of one.
    pub fn evaluate_from<'a>(
        &mut self,
        positions: &[[f64; 3]],
        cell: Option<&Cell>,
        guess: impl Into<Guess<'a>>,
    ) -> Result<Evaluation> {
        self.run(positions, cell, Some(guess.into()))
    }

    fn run(
        &mut self,
        positions: &[[f64; 3]],
        cell: Option<&Cell>,
        guess: Option<Guess>,
    ) -> Result<Evaluation> {
        let (_mode, model) = (FloatMode::standard(), &*self.model);
        let scene = Scene::new(model, positions, cell, guess, &mut self.cells)?;
        let arrangement = Arrangement { model, scene: &scene };
        let refuse_clash = || {
            arrangement
                .closest(true)
                .map_or(Ok(()), |(atoms, distance)| Err(Error::Clash { atoms, distance }))
        };
        // The lists of a pile would take memory with the square of its size.
        if scene.cells.has_pile(positions) {
            refuse_clash()?;
        }
        let Outputs { totals, progress, forces, dipoles: [induced_dipoles, polar] } =
            self.evaluator.evaluate(&scene)?;
        let ([permanent, polarization, clashes, overflows], [steps, dipole_error, unstable, _]) =
            (totals, progress);

        let background = model
            .ewald
            .as_ref()
            .zip(scene.cell)
            .map_or(0.0, |(ewald, cell)| ewald.background(model.charge, &cell));
        let (permanent_energy, polarization_energy) =
            (permanent + COULOMB * background + 0.0, polarization + 0.0);
        let energy = permanent_energy + polarization_energy;
        let is_lost =
            |vectors: &[[f64; 3]]| vectors.as_flattened().iter().fold(false, |lost, x| lost | !x.is_finite());
        let lost = is_lost(&forces) || is_lost(&induced_dipoles);
        let iterations = steps as usize;
        let evaluation = Evaluation {
            energy,
            permanent_energy,
            polarization_energy,
            forces,
            induced_dipoles,
            iterations,
            dipole_error,
            polar,
        };

        if clashes != 0.0 {
            refuse_clash()?;
        }
        let closest = || match arrangement.closest(false) {
            Some(([a, b], distance)) => {
                format!("; the closest atoms that are not bonded are {a} and {b}, {distance:.4} nm apart")
            }
            None => String::new(),
        };
        if lost || !energy.is_finite() || overflows != 0.0 {
            arrangement.moments()?;
            let fault = match overflows != 0.0 {
                true => format!(
                    "the moments of {} overflow PME's grid, which holds {MOST_SPREAD} e for each",
                    counted(overflows as usize, "atom")
                ),
                false => "the results are too large for their precision".into(),
            };
            return Err(Error::input(fault + &closest()));
        }
        if matches!(model.kind, Kind::Mutual) && (dipole_error >= model.epsilon || dipole_error.is_nan()) {
            let steps = counted(iterations, "step");
            let reason = match unstable != 0.0 {
                true => format!("after {steps} they have no stable solution, a polarization catastrophe"),
                false => format!(
                    "after {steps} their error is {dipole_error:.2e} debye, and the target {:e}",
                    model.epsilon
                ),
            };
            return Err(Error::NotConverged {
                reason: reason + &closest(),
                evaluation: Box::new(evaluation),
            });
        }
        Ok(evaluation)
    }

    fn observe<R>(
        &self,
        positions: &[[f64; 3]],
        cell: Option<&Cell>,
        work: impl FnOnce(Arrangement) -> Result<R>,
    ) -> Result<R> {
        let (_mode, mut cells) = (FloatMode::standard(), Cells::default());
        work(Arrangement {
            model: &self.model,
            scene: &Scene::new(&self.model, positions, cell, None, &mut cells)?,
        })
    }

    /// Each atom's permanent dipole in the laboratory's axes, in e nm.
    pub fn permanent_dipoles(&self, positions: &[[f64; 3]], cell: Option<&Cell>) -> Result<Vec<[f64; 3]>> {
        self.observe(positions, cell, |atoms| {
            Ok(atoms.moments()?.iter().map(|moments| moments.dipole.0.map(|x| x + 0.0)).collect())
        })
    }

    /// The moments of the whole system about its centre of mass, with an evaluation's induced dipoles. Nothing is wrapped.
    pub fn system_moments(
        &self,
        positions: &[[f64; 3]],
        cell: Option<&Cell>,
        induced: &[[f64; 3]],
    ) -> Result<SystemMoments> {
        check_vectors(induced, self.model.atoms(), "induced dipole")?;
        self.observe(positions, cell, |atoms| observables::system_moments(&atoms, induced))
    }

    /// The potential at some points, in kJ/(mol e), with an evaluation's induced dipoles.
    ///
    /// As on OpenMM's Reference platform, nothing is damped or cut off. Under PME it is that of each atom's nearest
    /// image, with no Ewald sum. A point within 1e-6 nm of an atom is refused.
    pub fn potential(
        &self,
        positions: &[[f64; 3]],
        cell: Option<&Cell>,
        induced: &[[f64; 3]],
        points: &[[f64; 3]],
    ) -> Result<Vec<f64>> {
        check_vectors(induced, self.model.atoms(), "induced dipole")?;
        self.observe(positions, cell, |atoms| observables::potential(&self.device, &atoms, induced, points))
    }

    /// The closest two atoms whose pair has no scale factor, and their distance in nm. It looks as far as the cutoff, and
    /// without one at least 0.3 nm.
    pub fn closest_pair(
        &self,
        positions: &[[f64; 3]],
        cell: Option<&Cell>,
    ) -> Result<Option<([usize; 2], f64)>> {
        self.observe(positions, cell, |atoms| Ok(atoms.closest(false)))
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} atoms in {:?} precision on {}", self.model.atoms(), self.precision, self.device.id())
    }
}
