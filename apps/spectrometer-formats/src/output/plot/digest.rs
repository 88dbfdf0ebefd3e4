//! Any number of records go in; what a figure needs of them comes out, in memory that does not grow.

use super::history::History;
use crate::output::calibration::{Sums, total};
use crate::output::grid::Grid;
use crate::{Products, Record};
use std::ops::Range;

/// The columns of the waterfall, which the bands share.
pub(super) const COLUMNS: usize = 768;
/// Its most rows.
const ROWS: usize = 320;

/// The sums of one band over all records.
pub(super) struct Band {
    /// The total power by gate and channel, so that a line one channel wide keeps its height.
    pub power: Vec<Vec<f64>>,
    pub samples: [u64; 2],
    /// By product and column, over both gates, if there are several products.
    pub products: Vec<Vec<f64>>,
    /// By polarisation, gate and channel: the mean kurtosis, and the number of records that have one.
    pub kurtosis: Vec<(f32, f32)>,
}

/// The sums of some records in a row.
pub(super) struct Row {
    /// By band and column: the power of each record's strongest channel there, over both gates.
    pub peaks: Vec<f64>,
    pub samples: Vec<u64>,
    /// Over all bands.
    pub diode: Sums,
}

pub(super) struct Digest {
    pub grid: Grid,
    /// The channels of each of a band's columns. None has DC.
    pub columns: Vec<Range<usize>>,
    pub bands: Vec<Band>,
    pub history: History<Row>,
    /// The total power of the record in hand.
    both_gates: Vec<f32>,
}

fn columns(grid: &Grid) -> Vec<Range<usize>> {
    let ordinary = grid.ordinary_channels();
    let channels: usize = ordinary.iter().map(Range::len).sum();
    // Equal widths give each column's strongest channel the same odds.
    let width = channels.div_ceil((COLUMNS / grid.axes.len()).max(1));
    let cut = |range: Range<usize>| {
        let count = range.len().div_ceil(width);
        (0..count)
            .map(move |n| range.start + n * range.len() / count..range.start + (n + 1) * range.len() / count)
    };
    ordinary.into_iter().flat_map(cut).collect()
}

fn add<T: Copy + std::ops::AddAssign>(sums: &mut [T], more: &[T]) {
    sums.iter_mut().zip(more).for_each(|(sum, &more)| *sum += more);
}

impl Digest {
    pub(super) fn new(grid: Grid) -> Digest {
        let columns = columns(&grid);
        let band = |_| Band {
            power: vec![vec![0.0; grid.channels]; grid.gates],
            samples: [0; 2],
            products: vec![
                vec![0.0; columns.len()];
                if grid.products.len() > 1 { grid.products.len() } else { 0 }
            ],
            kurtosis: vec![
                (0.0, 0.0);
                if grid.description.kurtosis {
                    grid.gates * grid.polarisations * grid.channels
                } else {
                    0
                }
            ],
        };
        let bands = grid.axes.iter().map(band).collect();
        Digest { columns, bands, history: History::new(ROWS), both_gates: Vec::new(), grid }
    }

    pub(super) fn add(&mut self, records: &[Record]) {
        let Digest { grid, columns, both_gates, .. } = self;
        grid.check(records);
        let empty = || Row {
            peaks: vec![0.0; records.len() * columns.len()],
            samples: vec![0; records.len()],
            diode: Sums::default(),
        };
        let row = self.history.next(empty, |row, more| {
            add(&mut row.peaks, &more.peaks);
            add(&mut row.samples, &more.samples);
            row.diode.add(&more.diode);
        });
        let powers = if grid.description.products == Products::Stokes { 1 } else { grid.products.len() };
        for (place, (band, record)) in self.bands.iter_mut().zip(records).enumerate() {
            both_gates.clear();
            both_gates.resize(grid.channels, 0.0);
            for gate in (0..grid.gates).filter(|&gate| record.samples[gate] > 0) {
                for spectrum in (0..powers).map(|product| record.spectrum(product, gate)) {
                    band.power[gate]
                        .iter_mut()
                        .zip(spectrum)
                        .for_each(|(sum, &power)| *sum += f64::from(power));
                    add(both_gates, spectrum);
                }
                for (product, sums) in band.products.iter_mut().enumerate() {
                    let spectrum = record.spectrum(product, gate);
                    sums.iter_mut()
                        .zip(&*columns)
                        .for_each(|(sum, column)| *sum += total(&spectrum[column.clone()]));
                }
            }
            for (peak, column) in row.peaks[place * columns.len()..].iter_mut().zip(&*columns) {
                *peak += f64::from(both_gates[column.clone()].iter().copied().fold(0.0, f32::max));
            }
            let kurtoses = record.kurtosis.chunks(grid.channels).step_by(3 - grid.gates);
            for (means, kurtosis) in band.kurtosis.chunks_mut(grid.channels).zip(kurtoses) {
                for ((mean, count), value) in
                    means.iter_mut().zip(kurtosis).filter(|(_, value)| value.is_finite())
                {
                    *count += 1.0;
                    *mean += (value - *mean) / *count;
                }
            }
            add(&mut band.samples, &record.samples);
            row.samples[place] += record.samples[0] + record.samples[1];
            if grid.description.tcal.is_some() {
                row.diode.add(&Sums::of(grid, record));
            }
        }
    }
}
