//! The three fixed models of DKS, the GPU layer under musrfit, on plain arrays.
//!
//! Each describes the histograms of several sensors in a transverse field, with τ = 2.197019 µs and
//! γ = 2π × 0.0135538817 MHz/G. Fields are in G, rates in 1/µs and phases in degrees. The formulas have not been
//! compared with DKS's own kernels.
//!
//! ```
//! use isofold::Device;
//! use isofold_musr::dks::{Histograms, Misfit, Model};
//!
//! let counts = [103.0, 98.0, 100.0];
//! let misfit = Misfit::new(&Device::open("cpu")?, Model::GaussChiSquare, &Histograms::new(&counts, 1, 0.01))?;
//! // B and σ; then N0, A, φ and the background.
//! let parameters = [50.0, 0.1, 0.0, 0.2, 0.0, 100.0];
//! assert!((misfit.value(&parameters)? - (9.0 / 103.0 + 4.0 / 98.0)).abs() < 1e-15);
//! # Ok::<(), isofold_musr::Error>(())
//! ```

use crate::{Constants, Error, Result};
use isofold::{Device, Expr};
use isofold_fit::{Block, Linked, Objective, Order, Point, Statistic, Term};
use std::f64::consts::{PI, TAU};

/// A model, with the term of a bin that holds d counts where it expects m.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Model {
    /// `PHistoTFFcn`: m = N0 e^(−t/τ) (1 + A e^(−σ²t²/2) cos(γBt + φ)) + background, and (m − d)²/d, or m² if d is 0.
    ///
    /// The parameters are B and σ, and then for each sensor N0, A, φ and the background.
    GaussChiSquare,
    /// `singleGaussTF`: the same model, and m − d + d ln(d/m). An error is a rise of 0.5.
    ///
    /// Where m is not positive, the term is infinite, or 0 if the bin is empty.
    GaussLikelihood,
    /// `doubleLorentzTF`: that term, with A (f e^(−λ1 t) cos(γB1 t + φ) + (1 − f) e^(−λ2 t) cos(γB2 t + φ)).
    ///
    /// The parameters are B1, λ1, B2 and λ2, and then for each sensor N0, A, φ, the background and f.
    DoubleLorentzLikelihood,
}

impl Model {
    /// How many parameters it has for so many sensors.
    pub fn parameters(self, sensors: usize) -> usize {
        let (shared, own) = self.shape();
        shared + sensors * own
    }

    /// How many parameters all sensors share, and how many each has.
    fn shape(self) -> (usize, usize) {
        if self == Model::DoubleLorentzLikelihood { (4, 5) } else { (2, 4) }
    }

    fn trace(self, Point { x, arguments, .. }: &Point) -> Expr {
        let (shared, own) = arguments.split_at(self.shape().0);
        let (norm, asymmetry, phase, background) = (own[0], own[1], own[2] * (PI / 180.0), own[3]);
        let wave = |field: Expr| x.sin_cos(TAU * Constants::Before2022.gamma() * field, phase).1;
        let polarisation = if self == Model::DoubleLorentzLikelihood {
            let line = |share: Expr, field: Expr, rate: Expr| asymmetry * share * x.exp(-rate) * wave(field);
            line(own[4], shared[0], shared[1]) + line(1.0 - own[4], shared[2], shared[3])
        } else {
            asymmetry * (-0.5 * shared[1].powi(2) * x.value().powi(2)).exp() * wave(shared[0])
        };
        (norm * x.exp(-1.0 / Constants::Before2022.lifetime())).fma(1.0 + polarisation, background)
    }
}

/// The histograms of all sensors. Bin j of sensor i lies at the time `bin_us` ((r − 1)/2 + r (j − t0_i)), where r
/// is the packing.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Histograms<'a> {
    /// One histogram after another, equally long and already packed.
    pub counts: &'a [f64],
    /// How many there are.
    pub sensors: usize,
    /// The width of a raw bin, in µs.
    pub bin_us: f64,
    /// The raw bins in each of these.
    pub packing: usize,
    /// Each sensor's time zero in packed bins, or nothing for all 0. [`Model::GaussChiSquare`] takes none.
    pub t0: &'a [f64],
    /// The raw bins after time zero that are left out, like all before it. [`Model::GaussChiSquare`] takes none.
    pub good_offset: usize,
}

impl<'a> Histograms<'a> {
    /// With a packing of 1, time zero in the first bin and no offset.
    pub fn new(counts: &'a [f64], sensors: usize, bin_us: f64) -> Histograms<'a> {
        Histograms { counts, sensors, bin_us, packing: 1, t0: &[], good_offset: 0 }
    }

    fn fault(&self, model: Model) -> Option<String> {
        let Histograms { counts, sensors, bin_us, packing, t0, good_offset } = *self;
        Some(if counts.is_empty() || !counts.len().is_multiple_of(sensors) {
            format!("{} counts do not make {sensors} histograms of one length", counts.len())
        } else if !(bin_us > 0.0 && bin_us.is_finite()) || packing == 0 {
            format!("the bins' width and packing must be positive, but are {bin_us} and {packing}")
        } else if model == Model::GaussChiSquare && (!t0.is_empty() || good_offset != 0) {
            "the chi-square model takes no t0 and no offset".into()
        } else if !t0.is_empty() && t0.len() != sensors || t0.iter().any(|t0| !t0.is_finite()) {
            format!("each of the {sensors} sensors needs a finite t0")
        } else {
            let at = counts.iter().position(|&count| !(count >= 0.0 && count.is_finite()))?;
            format!("count {at} is {}", counts[at])
        })
    }
}

/// A model with its histograms on a device. As an [`Objective`] it has exact derivatives, for `isofold_fit`'s minimiser.
#[derive(Debug)]
pub struct Misfit {
    linked: Linked,
    parameters: usize,
    length: usize,
}

impl Misfit {
    /// Copies the counts to the device.
    pub fn new(device: &Device, model: Model, histograms: &Histograms) -> Result<Misfit> {
        if let Some(fault) = histograms.fault(model) {
            return Err(Error::input(fault));
        }
        let Histograms { counts, sensors, bin_us, packing, t0, good_offset } = *histograms;
        let (length, packing, (shared, own)) = (counts.len() / sensors, packing as f64, model.shape());
        let statistic =
            if model == Model::GaussChiSquare { Statistic::ChiSquare } else { Statistic::Poisson };
        let weight =
            |&count: &f64| if statistic == Statistic::ChiSquare && count != 0.0 { 1.0 / count } else { 1.0 };
        let block = |(sensor, counts): (usize, &[f64])| {
            let t0 = t0.get(sensor).copied().unwrap_or(0.0);
            let first = ((t0 + good_offset as f64 / packing).ceil() as usize).min(length);
            let start = bin_us * ((packing - 1.0) / 2.0 + packing * (first as f64 - t0));
            Block::uniform(
                start,
                bin_us * packing,
                counts[first..].into(),
                counts[first..].iter().map(weight).collect(),
            )
        };
        let blocks: Vec<Block> = counts.chunks(length).enumerate().map(block).collect();
        let varying = vec![true; shared + own];
        let traced =
            isofold_fit::Model::new(device, statistic, &blocks, &varying, move |point| model.trace(point))?;
        let links =
            |sensor| (0..shared).chain(model.parameters(sensor)..model.parameters(sensor + 1)).collect();
        let linked = Linked::new(traced, (0..sensors).map(links).collect())?;
        Ok(Misfit { linked, parameters: model.parameters(sensors), length })
    }

    /// The sum of the terms of all sensors.
    pub fn value(&self, parameters: &[f64]) -> Result<f64> {
        let terms = self.linked.model().sums(&self.arguments(parameters)?, &[], Order::Value)?;
        Ok(terms.iter().map(|term| term.value).sum())
    }

    /// The term of each bin, in the order of the counts. One that is left out has 0.
    pub fn terms(&self, parameters: &[f64]) -> Result<Vec<f64>> {
        let sensors = self.linked.model().terms(&self.arguments(parameters)?, &[])?;
        let padded = |terms: Vec<f64>| std::iter::repeat_n(0.0, self.length - terms.len()).chain(terms);
        Ok(sensors.into_iter().flat_map(padded).collect())
    }

    fn arguments(&self, parameters: &[f64]) -> Result<Vec<f64>> {
        self.check(parameters)?;
        Ok(self.linked.arguments(parameters)?)
    }

    fn check(&self, parameters: &[f64]) -> Result<()> {
        match parameters.len() {
            given if given == self.parameters => Ok(()),
            given => Err(Error::input(format!("the model has {} parameters, not {given}", self.parameters))),
        }
    }
}

impl Objective for Misfit {
    type Error = Error;

    fn blocks(&self) -> Vec<Vec<usize>> {
        self.linked.blocks()
    }

    fn evaluate(&mut self, values: &[f64], order: Order) -> Result<Vec<Term>> {
        self.check(values)?;
        Ok(self.linked.evaluate(values, order)?)
    }
}
