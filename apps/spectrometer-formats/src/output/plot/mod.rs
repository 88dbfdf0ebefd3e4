//! Records go in; an SVG figure of their mean spectra and their waterfall comes out at the end.

mod digest;
mod history;
mod panels;

use super::Sink;
use super::grid::Grid;
use crate::{Observation, Record, Result};
use digest::Digest;
use isofold_files::{Figure, PlotFile};
use std::path::{Path, PathBuf};

pub(super) struct Picture {
    digest: Digest,
    title: String,
    /// Until it is drawn.
    file: Option<PlotFile>,
    path: PathBuf,
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Picture {
    pub(super) fn create(path: &Path, observation: &Observation, grid: Grid) -> Result<Picture> {
        let origin =
            Path::new(&grid.description.origin).file_name().map(|name| name.to_string_lossy().into_owned());
        let names = [observation.source.clone(), observation.telescope.clone(), origin];
        let title = names.into_iter().flatten().collect::<Vec<_>>().join(" · ");
        Ok(Picture {
            file: Some(PlotFile::create(path)?),
            digest: Digest::new(grid),
            title,
            path: path.into(),
        })
    }

    fn caption(&self) -> String {
        let (grid, records) = (&self.digest.grid, self.digest.history.records);
        let bands =
            if grid.axes.len() > 1 { format!("{} bands of ", grid.axes.len()) } else { String::new() };
        let start = grid.time(0).map(|start| format!(" from {} UTC", start.iso(3).replace('T', " ")));
        format!(
            "{} of {}{}; {bands}{}, drawn without DC",
            counted(records, "record"),
            counted(grid.description.frames_per_record, "frame"),
            start.unwrap_or_default(),
            counted(grid.channels as u64, "channel"),
        )
    }

    fn draw(&mut self, histograms: &[Vec<u64>]) -> Result<()> {
        let Some(file) = self.file.take() else { return Ok(()) };
        let (digest, mut figure) = (&self.digest, Figure::new(&self.title).caption(self.caption()));
        if digest.history.records > 0 {
            let wide =
                [Some(digest.spectra()), Some(digest.waterfall()), digest.polarisation(), digest.kurtosis()];
            figure = figure.grid(1, wide.into_iter().flatten().collect());
            let small: Vec<_> =
                [digest.temperature(), digest.histogram(histograms)].into_iter().flatten().collect();
            figure = figure.grid(small.len(), small);
        }
        file.commit(&figure.svg())
    }
}

impl Sink for Picture {
    fn write(&mut self, records: &[Record]) -> Result<()> {
        self.digest.add(records);
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    fn finish(&mut self, histograms: &[Vec<u64>]) -> Result<()> {
        self.draw(histograms)
    }

    fn paths(&self) -> Vec<PathBuf> {
        vec![self.path.clone()]
    }
}

impl Drop for Picture {
    fn drop(&mut self) {
        if self.digest.history.records > 0 && !std::thread::panicking() {
            drop(self.draw(&[]));
        }
    }
}
