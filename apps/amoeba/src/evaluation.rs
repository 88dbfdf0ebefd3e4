//! What an evaluation gives, and what it may start from.

/// The results at one set of positions. Every number is finite, and every zero is +0.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Evaluation {
    /// In kJ/mol: the sum of the next two.
    pub energy: f64,
    /// That of the permanent moments alone.
    pub permanent_energy: f64,
    /// That of polarization.
    pub polarization_energy: f64,
    /// In kJ/(mol nm), on each atom.
    pub forces: Vec<[f64; 3]>,
    /// In e nm: μd, which OpenMM reports.
    pub induced_dipoles: Vec<[f64; 3]>,
    /// The steps of the mutual solve, and 0 for the other kinds of polarization.
    pub iterations: usize,
    /// That solve's root mean square error, in debye.
    pub dipole_error: f64,
    /// Empty if they equal the induced dipoles.
    pub(crate) polar: Vec<[f64; 3]>,
}

impl Evaluation {
    /// μp, the second set of induced dipoles, which the forces need. For water and single ions it equals the first.
    pub fn polar_dipoles(&self) -> &[[f64; 3]] {
        if self.polar.is_empty() { &self.induced_dipoles } else { &self.polar }
    }
}

/// Dipoles to start a mutual solve from: an earlier [`Evaluation`], one slice for both sets, or a slice for each.
///
/// A good guess saves steps. It changes the results within the solve's tolerance, and so changes their bits.
#[derive(Clone, Copy, Debug)]
pub struct Guess<'a>(pub(crate) [&'a [[f64; 3]]; 2]);

impl<'a> Guess<'a> {
    /// μd and μp, such as a predictor gives from earlier steps.
    pub fn both(induced: &'a [[f64; 3]], polar: &'a [[f64; 3]]) -> Self {
        Guess([induced, polar])
    }
}

impl<'a> From<&'a Evaluation> for Guess<'a> {
    fn from(earlier: &'a Evaluation) -> Self {
        Guess::both(&earlier.induced_dipoles, earlier.polar_dipoles())
    }
}

impl<'a> From<&'a [[f64; 3]]> for Guess<'a> {
    fn from(dipoles: &'a [[f64; 3]]) -> Self {
        Guess::both(dipoles, dipoles)
    }
}
