//! A grid of values goes in; a picture of them in colours, and the bar that explains those, come out as SVG.

use super::area::Across;
use super::axis::Axis;
use super::svg::{END, LINE, MIDDLE, text};
use base64::prelude::{BASE64_STANDARD, Engine};
use png::{ColorType, Encoder, EncodingError};
use std::fmt::{self, Formatter};

/// Evenly spaced colours from the lowest value to the highest. They grow lighter, so they also read in grey.
const RAMP: [[f32; 3]; 6] = [
    [16.0, 14.0, 48.0],
    [52.0, 56.0, 138.0],
    [36.0, 122.0, 156.0],
    [54.0, 178.0, 126.0],
    [178.0, 216.0, 70.0],
    [255.0, 246.0, 176.0],
];
/// The colours of a picture. One more, the last of its palette, is clear.
const LEVELS: usize = 255;
/// Cells are repeated until there are this many along each side, so that no viewer blurs them.
const SHARP: usize = 512;

/// Values shown as colours. A NaN leaves its cell clear.
#[derive(Clone, Debug)]
pub struct Raster {
    label: String,
    columns: usize,
    values: Vec<f32>,
    ends: [f64; 2],
}

impl Raster {
    /// `values` are rows of `columns` cells, from the bottom up. Far outliers take the end colours.
    pub fn new(label: impl Into<String>, columns: usize, values: Vec<f32>) -> Raster {
        assert!(
            columns > 0 && !values.is_empty() && values.len().is_multiple_of(columns),
            "a grid has whole rows"
        );
        let mut sorted: Vec<f32> = values.iter().copied().filter(|value| value.is_finite()).collect();
        sorted.sort_unstable_by(f32::total_cmp);
        let ends = match sorted.len() {
            0 => [0.0, 1.0],
            count => {
                let [low, high, top] =
                    [count / 100, count - 1 - count / 100, count - 1].map(|at| f64::from(sorted[at]));
                [low, if high > low { top.min(high + 0.5 * (high - low)) } else { top }]
            }
        };
        Raster { label: label.into(), columns, values, ends }
    }

    fn axis(&self) -> Axis {
        Axis::within(Some(self.ends), std::iter::empty(), false, 0.0)
    }

    /// Fills the rectangle (left, top, width, height).
    pub(super) fn picture(&self, f: &mut Formatter, rectangle: [f64; 4]) -> fmt::Result {
        let axis = self.axis();
        let level = |value: f32| match value.is_nan() {
            true => LEVELS as u8,
            false => (axis.share(value.into()).clamp(0.0, 1.0) * (LEVELS - 1) as f64).round() as u8,
        };
        let [across, down] =
            [self.columns, self.values.len() / self.columns].map(|cells| SHARP.div_ceil(cells));
        let line = |row: &[f32]| -> Vec<u8> {
            row.iter().flat_map(|&value| std::iter::repeat_n(level(value), across)).collect()
        };
        let pixels: Vec<u8> =
            self.values.rchunks(self.columns).flat_map(|row| line(row).repeat(down)).collect();
        image(f, rectangle, across * self.columns, &pixels)
    }

    /// Draws the colour bar at the right, above an area that starts at `top`.
    pub(super) fn bar(&self, f: &mut Formatter, x: &Across, top: f64) -> fmt::Result {
        let (width, axis) = (0.36 * (x.right - x.left), self.axis());
        let (left, y) = (x.right - width, top - LINE + 2.0);
        image(f, [left, y, width, 10.0], LEVELS, &(0..LEVELS as u8).collect::<Vec<u8>>())?;
        for tick in axis.ticks(6, false) {
            let at = left + axis.share(tick.value) * width;
            writeln!(f, r##"<path stroke="#868f9a" d="M{at:.1} {y}v-3"/>"##)?;
            text(f, (at, y - 6.0), MIDDLE, &tick.label.replace('-', "−"), width)?;
        }
        text(f, (left - 8.0, y + 10.0), END, &self.label, left - x.left)
    }
}

fn image(f: &mut Formatter, [x, y, width, height]: [f64; 4], columns: usize, pixels: &[u8]) -> fmt::Result {
    let data = BASE64_STANDARD.encode(png(columns, pixels).expect("the pixels are whole rows"));
    write!(
        f,
        r#"<image x="{x:.1}" y="{y}" width="{width:.1}" height="{height}" preserveAspectRatio="none" "#
    )?;
    writeln!(f, r#"href="data:image/png;base64,{data}"/>"#)
}

fn png(columns: usize, pixels: &[u8]) -> Result<Vec<u8>, EncodingError> {
    let colour = |level: usize| {
        let place = (level * (RAMP.len() - 1)) as f32 / (LEVELS - 1) as f32;
        let below = (place as usize).min(RAMP.len() - 2);
        let (low, high, share) = (RAMP[below], RAMP[below + 1], place - below as f32);
        [0, 1, 2].map(|part| (low[part] + share * (high[part] - low[part])).round() as u8)
    };
    let mut bytes = Vec::new();
    let mut encoder = Encoder::new(&mut bytes, columns as u32, (pixels.len() / columns) as u32);
    encoder.set_color(ColorType::Indexed);
    encoder.set_palette((0..LEVELS).flat_map(colour).chain([128; 3]).collect::<Vec<u8>>());
    encoder.set_trns([&[255; LEVELS][..], &[0]].concat());
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    writer.finish()?;
    Ok(bytes)
}
