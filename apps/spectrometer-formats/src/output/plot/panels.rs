//! A digest of the records goes in; the panels of the figure come out.

use super::digest::{Band, COLUMNS, Digest};
use crate::Products;
use crate::output::calibration::Sums;
use crate::output::grid::Scale;
use isofold_files::{Plot, Raster};
use isofold_maths::Real;
use std::ops::Range;

/// The pixels across the waterfall, which are enough for each column to have one.
const PIXELS: usize = 2 * COLUMNS;
/// A point that breaks a line.
const BREAK: (f64, f64) = (f64::NAN, f64::NAN);

fn decibels(power: f64) -> f64 {
    10.0 * Real::log10(power)
}

impl Digest {
    /// Whether bands are drawn in turn, each one wide, for want of frequencies.
    fn in_turn(&self) -> bool {
        self.grid.scale != Scale::Sky && self.bands.len() > 1
    }

    /// Where a channel lies across a panel.
    fn across(&self, band: usize, channel: f64) -> f64 {
        let axis = self.grid.axes[band];
        match self.grid.scale {
            _ if self.in_turn() => axis.number as f64 + (channel + 0.5) / self.grid.channels as f64,
            Scale::Channels => channel,
            _ => axis.at(channel),
        }
    }

    /// The edges of some channels, the lesser first.
    fn edges(&self, band: usize, channels: &Range<usize>) -> [f64; 2] {
        let [a, b] = [channels.start, channels.end].map(|channel| self.across(band, channel as f64 - 0.5));
        [a.min(b), a.max(b)]
    }

    fn extent(&self) -> [f64; 2] {
        let edges = (0..self.bands.len()).map(|band| self.edges(band, &(0..self.grid.channels)));
        edges.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], [a, b]| [low.min(a), high.max(b)])
    }

    fn by_frequency(&self, title: impl Into<String>, y_label: &str) -> Plot {
        let x_label = match self.grid.scale {
            _ if self.in_turn() => "Band, each from its first channel to its last",
            Scale::Channels => "Channel",
            Scale::Baseband => "Frequency from DC (MHz)",
            Scale::Sky => "Frequency (MHz)",
        };
        Plot::new(title).x_label(x_label).y_label(y_label).x_range(self.extent()).fine()
    }

    /// A line through the points of each band, from left to right. It breaks where bands do not adjoin.
    fn line(&self, points: impl Fn(usize, &Band) -> Vec<(f64, f64)>) -> Vec<(f64, f64)> {
        let whole = |band: usize| self.edges(band, &(0..self.grid.channels));
        let mut order: Vec<usize> = (0..self.bands.len()).collect();
        order.sort_by(|&a, &b| whole(a)[0].total_cmp(&whole(b)[0]));
        let mut line = Vec::new();
        for (place, &band) in order.iter().enumerate() {
            let [low, high] = whole(band);
            let apart = |before: usize| {
                (whole(before)[1] - low).abs() > 2.0 * (high - low) / self.grid.channels as f64
            };
            line.extend((place > 0 && apart(order[place - 1])).then_some(BREAK));
            let mut points = points(band, &self.bands[band]);
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            line.extend(points);
        }
        line
    }

    /// The least and the greatest value of each column, at their own channels.
    fn envelope(
        &self,
        band: usize,
        value: impl Fn(usize) -> f64,
        shown: impl Fn(f64) -> f64,
    ) -> Vec<(f64, f64)> {
        let extremes = |column: &Range<usize>| {
            let values =
                column.clone().map(|channel| (channel, value(channel))).filter(|(_, value)| !value.is_nan());
            let ends = values.map(|point| [point; 2]).reduce(|[low, high], [point, _]| {
                [if point.1 < low.1 { point } else { low }, if point.1 > high.1 { point } else { high }]
            });
            ends.into_iter().flatten().take(column.len())
        };
        let points = self.columns.iter().flat_map(extremes);
        points.map(|(channel, value)| (self.across(band, channel as f64), shown(value))).collect()
    }

    fn by_column(&self, band: usize, value: impl Fn(usize) -> f64) -> Vec<(f64, f64)> {
        let middle = |column: &Range<usize>| self.across(band, (column.start + column.end - 1) as f64 / 2.0);
        self.columns.iter().enumerate().map(|(place, column)| (middle(column), value(place))).collect()
    }

    fn gate_name(&self, gate: usize) -> String {
        let empty = self.bands.iter().all(|band| band.samples[gate] == 0);
        format!(
            "{}{}",
            ["gate 0 (diode off)", "gate 1 (diode on)"][gate],
            if empty { ": no samples" } else { "" }
        )
    }

    fn polarisation_name(&self, polarisation: usize) -> &'static str {
        if self.grid.polarisations == 1 { "" } else { ["X", "Y"][polarisation] }
    }

    pub(super) fn spectra(&self) -> Plot {
        let what = ["", " of XX + YY", "", " of Stokes I"][self.grid.products.len() - 1];
        let plot = self.by_frequency(format!("Mean spectrum{what}"), "Power per sample (dB)");
        (0..self.grid.gates).fold(plot, |plot, gate| {
            let line = self.line(|place, band| match band.samples[gate] {
                0 => Vec::new(),
                samples => self.envelope(
                    place,
                    |channel| band.power[gate][channel],
                    |sum| decibels(sum / samples as f64),
                ),
            });
            plot.series(self.gate_name(gate), line)
        })
    }

    /// The time after so many records, and its label.
    fn elapsed(&self, records: f64) -> (f64, String) {
        let Some(duration) = self.grid.duration() else { return (records, "Record".into()) };
        let whole = duration * self.history.records as f64;
        let units = [(3600.0, "h"), (60.0, "min"), (1.0, "s"), (1e-3, "ms")];
        let (unit, name) = units.into_iter().find(|(unit, _)| whole >= 3.0 * unit).unwrap_or((1e-6, "µs"));
        (records * duration / unit, format!("Time ({name})"))
    }

    pub(super) fn waterfall(&self) -> Plot {
        let (history, [low, high]) = (&self.history, self.extent());
        let pixel = |x: f64| (((x - low) / (high - low) * PIXELS as f64).round() as usize).min(PIXELS);
        let mut spans = Vec::new();
        for band in 0..self.bands.len() {
            for column in &self.columns {
                let [first, end] = self.edges(band, column).map(pixel);
                spans.push((band, first.min(PIXELS - 1)..end.max(first + 1).min(PIXELS)));
            }
        }
        let mut values = vec![f32::NAN; history.rows.len() * PIXELS];
        for (row, pixels) in history.rows.iter().zip(values.chunks_mut(PIXELS)) {
            for ((band, span), peak) in spans.iter().zip(&row.peaks) {
                let value = decibels(peak / row.samples[*band] as f64) as f32;
                pixels[span.clone()].iter_mut().for_each(|pixel| *pixel = pixel.max(value));
            }
        }
        // The last row may have fewer records than the others, so the picture has a line for each of a few.
        let lines = history.records.min(4 * history.rows.len() as u64);
        let row_of = |line: u64| {
            (u128::from(2 * line + 1) * u128::from(history.records) / u128::from(2 * lines * history.stride))
                as usize
        };
        let values =
            (0..lines).flat_map(|line| &values[row_of(line) * PIXELS..][..PIXELS]).copied().collect();

        let title = match self.columns.iter().map(Range::len).max() {
            Some(width @ 2..) => format!("Waterfall: the strongest of every {width} channels"),
            _ => "Waterfall".into(),
        };
        let (end, label) = self.elapsed(history.records as f64);
        self.by_frequency(title, &label).y_range([0.0, end]).raster(Raster::new(
            "Power per sample (dB)",
            PIXELS,
            values,
        ))
    }

    pub(super) fn polarisation(&self) -> Option<Plot> {
        let names = self.grid.products;
        if self.grid.description.products == Products::Stokes {
            let share = |product: usize| {
                self.line(|place, band| {
                    self.by_column(place, |column| band.products[product][column] / band.products[0][column])
                })
            };
            let plot = self.by_frequency("Polarisation", "Share of I");
            return Some((1..4).fold(plot, |plot, product| plot.series(names[product], share(product))));
        }
        let power = |product: usize| {
            self.line(|place, band| {
                let samples = |column: usize| {
                    (band.samples[0] + band.samples[1]) as f64 * self.columns[column].len() as f64
                };
                self.by_column(place, |column| decibels(band.products[product][column] / samples(column)))
            })
        };
        let plot = self.by_frequency("Each polarisation", "Power per sample (dB)");
        (names.len() == 2).then(|| plot.series(names[0], power(0)).series(names[1], power(1)))
    }

    pub(super) fn kurtosis(&self) -> Option<Plot> {
        let grid = &self.grid;
        let mut plot = self.by_frequency(
            "Mean spectral kurtosis: 1 for noise, less for a tone, more for bursts",
            "Kurtosis",
        );
        for plane in 0..self.bands[0].kurtosis.len() / grid.channels {
            let line = self.line(|place, band| {
                let value = |channel: usize| match band.kurtosis[plane * grid.channels + channel] {
                    (_, 0.0) => f64::NAN,
                    (mean, _) => f64::from(mean),
                };
                self.envelope(place, value, |mean| mean)
            });
            let gate = if grid.gates == 1 { "" } else { ["gate 0", "gate 1"][plane % 2] };
            plot = plot.series(format!("{} {gate}", self.polarisation_name(plane / grid.gates)).trim(), line);
        }
        grid.description.kurtosis.then_some(plot)
    }

    pub(super) fn temperature(&self) -> Option<Plot> {
        let (tcal, history) = (self.grid.description.tcal?, &self.history);
        let title =
            if self.bands.len() > 1 { "System temperature of all bands" } else { "System temperature" };
        let (end, label) = self.elapsed(history.records as f64);
        let plot = Plot::new(title).x_label(label).y_label("Tsys (K)").x_range([0.0, end]).fine();
        // A slow diode leaves a gate empty for whole rows, which then join those that follow.
        let (mut stretches, mut sums, mut start) = (Vec::new(), Sums::default(), 0);
        for (row, count) in history.rows.iter().zip(1..) {
            sums.add(&row.diode);
            if sums.has_both_gates() {
                let end = (count * history.stride).min(history.records);
                stretches.push((
                    self.elapsed((start + end) as f64 / 2.0).0,
                    std::mem::take(&mut sums).diode(tcal).tsys,
                ));
                start = end;
            }
        }
        Some((0..self.grid.polarisations).fold(plot, |plot, polarisation| {
            let line = stretches.iter().map(|(time, tsys)| (*time, tsys[polarisation]));
            plot.series(self.polarisation_name(polarisation), line)
        }))
    }

    pub(super) fn histogram(&self, histograms: &[Vec<u64>]) -> Option<Plot> {
        let levels = histograms.first()?.len() / self.grid.polarisations;
        let plot = Plot::new("ADC histogram").x_label("Level").y_label("Samples").log_y().fine();
        Some((0..self.grid.polarisations).fold(plot, |plot, polarisation| {
            let count =
                |bin: usize| histograms.iter().map(|counts| counts[polarisation * levels + bin]).sum::<u64>();
            let points = (0..levels).map(|bin| (bin as f64 - (levels / 2) as f64, count(bin) as f64));
            plot.series(self.polarisation_name(polarisation), points.filter(|(_, count)| *count > 0.0))
        }))
    }
}
