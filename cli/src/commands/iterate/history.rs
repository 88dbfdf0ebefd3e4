//! The values of each test go in; a plot of them comes out. Memory stays bounded however long the run.

use isofold::{Iteration, Scalar};
use isofold_files::Plot;

/// Past this many tests, only every second is kept, then every fourth, and so on.
const MOST_POINTS: usize = 4096;

#[derive(Default)]
pub struct History {
    labels: Vec<String>,
    threshold: Option<f64>,
    points: Vec<(u64, Vec<Scalar>)>,
    last: Option<(u64, Vec<Scalar>)>,
    tests: u64,
    thinnings: u32,
}

impl History {
    /// Adds the tests of the last leg: their residuals, or else all their values.
    pub fn record(&mut self, iteration: &Iteration) {
        let skipped = iteration.residual().map_or(0, |_| iteration.labels().len() - 1);
        (self.labels, self.threshold) = (iteration.labels()[skipped..].to_vec(), iteration.threshold());
        let mut last = None;
        for (count, values) in iteration.tests() {
            if self.tests.trailing_zeros() >= self.thinnings {
                self.points.push((count, values[skipped..].to_vec()));
            }
            if self.points.len() > MOST_POINTS {
                self.points = std::mem::take(&mut self.points).into_iter().step_by(2).collect();
                self.thinnings += 1;
            }
            self.tests += 1;
            last = Some((count, &values[skipped..]));
        }
        self.last = last.map(|(count, values)| (count, values.to_vec())).or(self.last.take());
    }

    pub fn plot(&self, title: &str) -> Plot {
        let last = self.last.iter().filter(|&last| Some(last) != self.points.last());
        let points = || self.points.iter().chain(last.clone());
        let label = if let [only] = &self.labels[..] { only } else { "value" };
        let mut plot = Plot::new(title).x_label("sweep").y_label(label);
        let values = || points().flat_map(|(_, values)| values).map(|value| value.to_f64());
        if label == "residual" && values().any(|value| value > 0.0) && !values().any(|value| value < 0.0) {
            plot = plot.log_y();
        }
        if let Some(threshold) = self.threshold {
            plot = plot.threshold("threshold", threshold);
        }
        self.labels.iter().enumerate().fold(plot, |plot, (at, label)| {
            plot.series(label, points().map(|(count, values)| (*count as f64, values[at].to_f64())))
        })
    }
}
