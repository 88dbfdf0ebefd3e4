//! What the minimiser reports: how a search ended, asymmetric errors, and the work done.

/// Why a point is not known to be a minimum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// The objective or a derivative is infinite or NaN at the start.
    #[error("the objective or its slope is not finite at the start values")]
    NotFinite,
    /// The derivatives promise a lower value, but no step finds one.
    #[error("no step lowers the objective, although its slope is not zero")]
    Stalled,
    /// The search used all the steps that it may.
    #[error("the objective was still falling after the most steps allowed")]
    Exhausted,
    /// The objective still falls up to a place where it leaps, or ceases to be finite.
    #[error("the objective is still falling where it jumps, or ceases to be finite")]
    Wall,
    /// Errors were asked for away from a minimum.
    #[error("the values are not at a minimum")]
    NotAtMinimum,
}

/// How a search ended. Parameters are named by their numbers, from 0 and in rising order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// Why it did not converge, if it did not.
    pub failure: Option<Failure>,
    /// The free parameters that lie on one of their own limits.
    pub at_limit: Vec<usize>,
    /// Those that a kink of the objective holds, or after [`Failure::Wall`] a wall. Their errors are their steps.
    pub at_kink: Vec<usize>,
    /// The free parameters that have no effect, or whose effect others can undo. Their errors are their steps.
    pub undetermined: Vec<usize>,
    /// Whether the second derivatives had to be altered to give errors, which are then only a guide.
    pub forced_positive: bool,
}

impl Status {
    /// Whether the values are at a minimum.
    pub fn converged(&self) -> bool {
        self.failure.is_none()
    }

    /// A line for each thing that a user should know, given the name of each parameter.
    pub fn remarks<S: AsRef<str>>(&self, name: impl Fn(usize) -> S) -> Vec<String> {
        const NAMED: usize = 8;
        let list = |what: &str, numbers: &[usize]| {
            let names: Vec<_> = numbers.iter().take(NAMED).map(|&i| name(i).as_ref().to_owned()).collect();
            match numbers.len() {
                0 => None,
                1..=NAMED => Some(format!("{what}: {}", names.join(", "))),
                all => Some(format!("{what}: {} and {} more", names.join(", "), all - NAMED)),
            }
        };
        let kink = "on a kink of the objective, where there is no parabolic error";
        let forced = "the second derivatives are not positive definite, so the errors are only a guide";
        [
            self.failure.map(|failure| failure.to_string()),
            list("at a limit", &self.at_limit),
            list(if self.failure == Some(Failure::Wall) { "stuck" } else { kink }, &self.at_kink),
            list("not determined by the data (no effect, or fully correlated)", &self.undetermined),
            self.forced_positive.then(|| forced.to_owned()),
        ]
        .into_iter()
        .flatten()
        .collect()
    }
}

/// The offsets of one parameter at which the objective, minimised over the others, has risen by `up`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Minos {
    /// The offset below the value: negative or zero.
    pub low: f64,
    /// The offset above the value.
    pub high: f64,
    /// Whether each side found its crossing or the parameter's limit, and not a jump past `up` or an end of the
    /// finite values. An undetermined parameter has neither. A side that did not holds the parabolic error.
    pub valid: bool,
    /// Whether `low` is the way to the lower limit, where the rise is still less than `up`.
    pub low_at_limit: bool,
    /// The same for `high` and the upper limit.
    pub high_at_limit: bool,
    /// Whether a lower minimum turned up. The minimiser has moved there, and dropped the offsets of the others.
    pub new_minimum: bool,
}

/// How often the objective was evaluated at each [`Order`](crate::Order).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Calls {
    /// For the value alone.
    pub values: usize,
    /// With the gradient.
    pub gradients: usize,
    /// With the matrix too.
    pub matrices: usize,
}

impl Calls {
    /// All evaluations.
    pub fn total(&self) -> usize {
        self.values + self.gradients + self.matrices
    }
}
