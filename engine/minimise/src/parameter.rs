//! A start value, a step and limits go in; the box that a search stays in comes out.

/// A quantity to be fitted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parameter {
    pub(crate) value: f64,
    pub(crate) step: f64,
    pub(crate) lower: f64,
    pub(crate) upper: f64,
}

impl Parameter {
    /// A parameter that starts at `value`. The step is a guess at its error; its sign is ignored, and 0 fixes it.
    pub fn new(value: f64, step: f64) -> Self {
        Self { value, step: size(step), lower: f64::NEG_INFINITY, upper: f64::INFINITY }
    }

    /// The same within limits, in either order. A free parameter that lies outside starts on the nearer one.
    /// Equal limits fix it at its value.
    #[must_use]
    pub fn with_limits(self, lower: Option<f64>, upper: Option<f64>) -> Self {
        let lower = lower.filter(|limit| limit.is_finite()).unwrap_or(f64::NEG_INFINITY);
        let upper = upper.filter(|limit| limit.is_finite()).unwrap_or(f64::INFINITY);
        Self { lower: lower.min(upper), upper: lower.max(upper), ..self }
    }
}

/// A step without its sign. One that is not finite says nothing, and becomes 1.
pub(crate) fn size(step: f64) -> f64 {
    if step.is_finite() { step.abs() } else { 1.0 }
}

/// The least and the greatest value of each slot. Where they are equal, the slot is held.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Limits {
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
}

impl Limits {
    pub fn clamp(&self, slot: usize, x: f64) -> f64 {
        x.clamp(self.lower[slot], self.upper[slot])
    }

    pub fn hold(&mut self, slot: usize, x: f64) {
        (self.lower[slot], self.upper[slot]) = (x, x);
    }

    pub fn holds(&self, slot: usize) -> bool {
        self.lower[slot] == self.upper[slot]
    }

    pub fn touches(&self, slot: usize, x: f64) -> bool {
        x <= self.lower[slot] || x >= self.upper[slot]
    }

    /// Whether a limit keeps this slot from going down `slope`.
    pub fn stops(&self, slot: usize, x: f64, slope: f64) -> bool {
        self.holds(slot) || (x <= self.lower[slot] && slope > 0.0) || (x >= self.upper[slot] && slope < 0.0)
    }

    /// How far the slot can go with the sign of `direction`.
    pub fn room(&self, slot: usize, x: f64, direction: f64) -> f64 {
        if direction > 0.0 { self.upper[slot] - x } else { x - self.lower[slot] }
    }

    /// A move of at most `size` that stays inside: upwards, unless there is more room below.
    pub fn inwards(&self, slot: usize, x: f64, size: f64) -> f64 {
        let (above, below) = (self.room(slot, x, 1.0).min(size), self.room(slot, x, -1.0).min(size));
        if above >= below { above } else { -below }
    }

    /// The point inside that is nearest to `x + length * direction`.
    pub fn along(&self, x: &[f64], direction: &[f64], length: f64) -> Vec<f64> {
        (0..x.len()).map(|slot| self.clamp(slot, x[slot] + length * direction[slot])).collect()
    }
}
