//! A fit and its report go in; an SVG figure comes out, with a grid of panels for each PLOT block.

mod captions;
mod fourier;
mod panel;
mod profiles;
mod rotating;
mod spectrum;
mod trace;

use crate::form::Frame;
use crate::{Fit, Report, Result};
use fourier::Transformed;
use isofold::Real;
use isofold_files::Figure;
use isofold_musr_formats::msr::Plot as Block;
use trace::{Request, Trace};

/// Up to this many runs of one kind share a panel.
const OVERLAID: usize = 4;
/// The most runs that one PLOT block draws.
const MOST_RUNS: usize = 64;
/// The counts in a fitted bin below which chi-square is noted to be biased.
const FEW_COUNTS: f64 = 10.0;

impl Fit {
    /// An SVG document with the data, the model at the current values and the residuals, as the file's PLOT blocks
    /// say, their Fourier transforms if it has a FOURIER block, and then the report's scans and contours. Without a PLOT block, it shows every run over its fit range.
    pub fn plot(&self, report: &Report) -> Result<String> {
        let msr = &self.setup().msr;
        let all =
            [Block { runs: (0..msr.runs.len()).collect(), lifetime_correction: true, ..Block::default() }];
        let mut figure = captions::of(report).into_iter().fold(Figure::new(&report.title), Figure::caption);
        for block in if msr.plots.is_empty() { &all[..] } else { &msr.plots } {
            figure = self.add_block(figure, block)?;
        }
        let profiles = profiles::plots(report);
        Ok(if profiles.is_empty() { figure } else { figure.grid(columns(profiles.len()), profiles) }.svg())
    }

    fn add_block(&self, mut figure: Figure, block: &Block) -> Result<Figure> {
        let (all, runs) = (&self.setup().msr.runs, &block.runs[..block.runs.len().min(MOST_RUNS)]);
        if runs.len() < block.runs.len() {
            let total = block.runs.len();
            figure = figure.caption(format!(
                "The first {MOST_RUNS} of {total} runs; `runs` in a PLOT block picks others"
            ));
        }
        let is_overlaid =
            runs.len() <= OVERLAID && runs.iter().all(|&run| all[run].fit_type == all[runs[0]].fit_type);
        let marks = match (is_overlaid, runs.len()) {
            (true, ..=2) => 300,
            (true, _) => 160,
            (false, _) => 100,
        };
        let fourier = self.setup().msr.fourier.as_ref();
        let corrected = block.lifetime_correction || runs.iter().any(|&run| all[run].lifetime_correction);
        let (mut traces, mut transforms, mut frame) = (Vec::<Trace>::new(), Vec::new(), None);
        for (at, &run) in runs.iter().enumerate() {
            let range = block.x_ranges.get(at).or(block.x_ranges.first()).filter(|_| !block.use_fit_ranges);
            let range = range.map(|&(start, end)| [start, end]);
            let mut request = Request { fit: self, block, run, range, corrected, marks };
            traces.push(request.trace(&mut frame)?);
            if let Some(settings) = fourier {
                transforms.extend(Transformed::new(&request, settings, at, &traces[at].label)?);
            }
        }
        if let Some(note) = captions::share(&mut traces) {
            figure = figure.caption(note);
        }
        if runs.iter().any(|&run| self.is_biased(run)) {
            figure = figure.caption(
                "Chi-square on so few counts in a bin puts the model too low; MAX_LIKELIHOOD does not",
            );
        }
        let signal = panel::signal(&traces);
        figure = match is_overlaid {
            true => figure.grid(1, vec![panel::of(&traces, block, signal)]),
            false => figure.grid(
                columns(traces.len()),
                traces.chunks(1).map(|one| panel::of(one, block, signal)).collect(),
            ),
        };
        Ok(match fourier {
            Some(settings) if !transforms.is_empty() => {
                fourier::add(figure, settings, &transforms, is_overlaid)
            }
            _ => figure,
        })
    }

    /// Whether a run ends in bins so empty that chi-square's bias, about one count in each, shows when they are added.
    fn is_biased(&self, run: usize) -> bool {
        let Frame::Counts { norm, lifetime, background } = self.problem.frame(run, self.values()) else {
            return false;
        };
        let spectrum = &self.problem.blocks[run].spectrum;
        let last = norm * Real::exp(-spectrum.span(self.misfit.ranges[run]).1 / lifetime) + background;
        !self.problem.msr().settings.likelihood && last * spectrum.scale() < FEW_COUNTS
    }
}

/// How many columns make a grid of small panels about square.
fn columns(panels: usize) -> usize {
    (panels + 3).isqrt().clamp(2, 4)
}

/// The least and the greatest finite value.
fn span(values: impl Iterator<Item = f64>) -> Option<[f64; 2]> {
    let values = values.filter(|value| value.is_finite()).map(|value| [value; 2]);
    values.reduce(|[low, high], [value, _]| [low.min(value), high.max(value)])
}
