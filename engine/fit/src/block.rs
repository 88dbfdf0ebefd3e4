//! The data of a fit.

/// Measured points that share one set of a model's arguments, such as one detector's histogram.
#[derive(Clone, Debug, PartialEq)]
pub struct Block {
    pub(crate) places: Places,
    pub(crate) y: Vec<f64>,
    pub(crate) weight: Vec<f64>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Places {
    Uniform { start: f64, step: f64 },
    Listed(Vec<f64>),
}

impl Block {
    /// Points at `start`, `start + step` and so on. [`Statistic`](crate::Statistic) says what a weight means.
    pub fn uniform(start: f64, step: f64, y: Vec<f64>, weight: Vec<f64>) -> Block {
        Block { places: Places::Uniform { start, step }, y, weight }
    }

    /// Points anywhere, in any order.
    pub fn listed(x: Vec<f64>, y: Vec<f64>, weight: Vec<f64>) -> Block {
        Block { places: Places::Listed(x), y, weight }
    }

    pub(crate) fn x(&self, point: usize) -> f64 {
        match &self.places {
            Places::Uniform { start, step } => start + point as f64 * step,
            Places::Listed(x) => x[point],
        }
    }

    /// Why it cannot be fitted, if it cannot.
    pub(crate) fn fault(&self) -> Option<String> {
        let (x, count) = match &self.places {
            Places::Uniform { start, step } => (&[*start, *step][..], self.y.len()),
            Places::Listed(x) => (&x[..], x.len()),
        };
        if count != self.y.len() || count != self.weight.len() {
            return Some(format!(
                "it has {count} places, {} values and {} weights",
                self.y.len(),
                self.weight.len()
            ));
        }
        [("place", x), ("value", &self.y), ("weight", &self.weight)].into_iter().find_map(
            |(name, numbers)| {
                let at = numbers.iter().position(|number| !number.is_finite())?;
                Some(format!("its {name} {at} is {}", numbers[at]))
            },
        )
    }
}
