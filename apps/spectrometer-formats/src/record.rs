//! What one integration of one band gives.

/// The spectra that each gate has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Products {
    /// The power of each polarisation: one spectrum, or XX and YY.
    Power,
    /// I, Q, U and V, of two polarisations.
    Stokes,
}

impl Products {
    /// Their names, in their order.
    pub fn names(self, polarisations: usize) -> &'static [&'static str] {
        match (self, polarisations) {
            (Products::Power, 1) => &["P"],
            (Products::Power, _) => &["XX", "YY"],
            (Products::Stokes, _) => &["I", "Q", "U", "V"],
        }
    }
}

/// The sums over the frames of one integration.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Record {
    /// Its place in the stream, from 0.
    pub index: u64,
    /// The length of a spectrum: N / 2 + 1 with DC first, or for complex samples N with DC at N / 2.
    pub channels: usize,
    /// By product, then gate, then channel.
    pub spectra: Vec<f32>,
    /// Each gate's kept samples, summed over the polarisations.
    pub samples: [u64; 2],
    /// Each gate's saturated samples, as the side words report them.
    pub saturated: [u64; 2],
    /// Spectral kurtosis by polarisation, then gate, then channel; NaN for a gate with fewer than two whole frames.
    /// It is empty unless it was asked for.
    pub kurtosis: Vec<f32>,
}

impl Record {
    /// One product of one gate.
    pub fn spectrum(&self, product: usize, gate: usize) -> &[f32] {
        &self.spectra[(2 * product + gate) * self.channels..][..self.channels]
    }
}
