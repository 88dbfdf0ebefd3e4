//! A result's bytes go in; JSON that reads back to the same bits, or a short preview, comes out.

use crate::report::table;
use isofold::{Array, DType, Layout, Scalar};
use isofold_files::Plane;
use isofold_types::Shape;
use serde_json::{Value, json};

/// The most elements of an array that JSON lists, and that any preview shows.
const LISTED: usize = 1000;
/// A preview of more elements than this shows only the ends of each axis.
const SHOWN_WHOLE: usize = 50;
/// How many it then shows at each end.
const EDGE: usize = 3;
/// About how long a line of a preview may be.
const LINE: usize = 72;
/// The most characters of a label that a table shows.
const LABEL_WIDTH: usize = 48;

/// A table of results, and the JSON of each. A result has a label, and perhaps a file that took it.
pub fn tabulate<'a>(
    results: impl Iterator<Item = (&'a str, Dense<'a>, Option<String>)>,
) -> (String, Vec<Value>) {
    let describe = |(label, array, file): (&str, Dense, Option<String>)| {
        let shown = file.is_none() || array.bytes.len() <= SHOWN_WHOLE * array.dtype.size();
        let (mut lines, mut result) = (Vec::from_iter(shown.then(|| array.preview())), array.json());
        result["label"] = json!(label);
        if let Some(file) = file {
            lines.push(format!("-> {file}"));
            result["file"] = json!(file);
        }
        ([abridged(label), array.describe(), lines.join("\n")], result)
    };
    let (rows, objects): (Vec<_>, _) = results.map(describe).unzip();
    (table(["result", "type", "value"], rows), objects)
}

/// A label as a table shows it.
pub fn abridged(label: &str) -> String {
    label.char_indices().nth(LABEL_WIDTH).map_or(label.into(), |(end, _)| format!("{}...", &label[..end]))
}

/// A float32 is given as the float64 of the same value, which reads back exactly as either.
pub fn number(value: Scalar) -> Value {
    match value.to_integer() {
        Some(integer) if value.dtype() == DType::Bool => json!(integer != 0),
        Some(integer) => json!(integer),
        None if value.to_f64().is_finite() => json!(value.to_f64()),
        None => json!(value.to_string()),
    }
}

/// A float64 as [`number`] gives it.
pub fn real(value: f64) -> Value {
    number(Scalar::new(value))
}

/// Elements in C order.
#[derive(Clone, Copy)]
pub struct Dense<'a> {
    pub dtype: DType,
    pub shape: &'a [usize],
    pub bytes: &'a [u8],
}

impl<'a> From<&'a Array> for Dense<'a> {
    fn from(array: &'a Array) -> Dense<'a> {
        let bytes = array.as_bytes().expect("the command leaves no array on a GPU");
        Dense { dtype: array.dtype(), shape: array.shape(), bytes }
    }
}

impl<'a> Dense<'a> {
    pub fn new(layout: &'a Layout, bytes: &'a [u8]) -> Dense<'a> {
        Dense { dtype: layout.dtype, shape: &layout.shape, bytes }
    }

    /// The same as an image's samples.
    pub fn plane(self) -> Plane<'a> {
        Plane { dtype: self.dtype, shape: self.shape, bytes: self.bytes }
    }

    /// The type, and an array's shape.
    pub fn describe(self) -> String {
        match self.shape {
            [] => self.dtype.to_string(),
            shape => format!("{} {}", self.dtype, Shape(shape)),
        }
    }

    /// `dtype` and `shape`, with a scalar's `value` or a small array's `values`.
    pub fn json(self) -> Value {
        let mut object = json!({"dtype": self.dtype.name(), "shape": self.shape});
        // An empty array can still have very many empty rows.
        if self.shape.iter().map(|&len| len.max(1)).product::<usize>() <= LISTED {
            object[if self.shape.is_empty() { "value" } else { "values" }] = self.nested();
        }
        object
    }

    /// The elements as NumPy prints them, with `...` for the middle of a large array.
    pub fn preview(self) -> String {
        let size = self.bytes.len() / self.dtype.size();
        if size == 0 {
            return "[]".into();
        }
        let edge = if size > SHOWN_WHOLE { EDGE } else { SHOWN_WHOLE };
        if self.shape.iter().map(|&len| len.min(2 * edge)).product::<usize>() > LISTED {
            return Dense { shape: &[size], ..self }.preview() + " (flattened)";
        }
        self.lines(edge, self.widest(edge)).join("\n")
    }

    fn row(self, index: usize) -> Dense<'a> {
        let step = self.bytes.len() / self.shape[0];
        Dense { shape: &self.shape[1..], bytes: &self.bytes[index * step..][..step], ..self }
    }

    fn scalar(self) -> Scalar {
        Scalar::read(self.dtype, self.bytes)
    }

    fn nested(self) -> Value {
        match self.shape.first() {
            None => number(self.scalar()),
            Some(&len) => (0..len).map(|index| self.row(index).nested()).collect(),
        }
    }

    /// The rows that a preview shows, with `None` for the gap.
    fn shown(self, edge: usize) -> Vec<Option<Dense<'a>>> {
        let (len, row) = (self.shape[0], |index| Some(self.row(index)));
        if len <= 2 * edge {
            return (0..len).map(row).collect();
        }
        (0..edge).map(row).chain([None]).chain((len - edge..len).map(row)).collect()
    }

    fn widest(self, edge: usize) -> usize {
        match self.shape {
            [] => self.scalar().to_string().len(),
            _ => self.shown(edge).into_iter().flatten().map(|row| row.widest(edge)).max().unwrap_or(0),
        }
    }

    fn lines(self, edge: usize, width: usize) -> Vec<String> {
        if self.shape.is_empty() {
            return vec![format!("{:>width$}", self.scalar())];
        }
        let gap = || vec!["...".to_owned()];
        let rows =
            self.shown(edge).into_iter().flat_map(|row| row.map_or_else(gap, |row| row.lines(edge, width)));
        let mut lines: Vec<String> = rows.collect();
        if self.shape.len() == 1 {
            lines = lines.chunks(LINE / (width + 1)).map(|cells| cells.join(" ")).collect();
        }
        for (number, line) in lines.iter_mut().enumerate() {
            line.insert(0, if number == 0 { '[' } else { ' ' });
        }
        lines.last_mut().expect("the array is not empty").push(']');
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn preview(shape: &[usize]) -> String {
        let layout = Layout::dense(DType::U16, shape);
        let elements: Vec<u16> = (0..layout.size() as u16).collect();
        Dense::new(&layout, bytemuck::cast_slice(&elements)).preview()
    }

    #[test]
    fn previews_are_abridged() {
        assert_eq!(preview(&[]), "0");
        assert_eq!(preview(&[1 << 40, 0]), "[]");
        assert_eq!(preview(&[2, 6]), "[[ 0  1  2  3  4  5]\n [ 6  7  8  9 10 11]]");
        assert_eq!(preview(&[200]), "[  0   1   2 ... 197 198 199]");
        assert_eq!(preview(&[101, 1]), "[[  0]\n [  1]\n [  2]\n ...\n [ 98]\n [ 99]\n [100]]");
        assert_eq!(preview(&[2; 11]), "[   0    1    2 ... 2045 2046 2047] (flattened)");
    }

    #[test]
    fn any_finite_float_reads_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for word in std::iter::repeat_with(|| random.u64(..)).take(20_000) {
            let (wide, narrow) = (f64::from_bits(word), f32::from_bits(word as u32));
            if wide.is_finite() && narrow.is_finite() {
                assert_eq!(number(Scalar::new(wide)).to_string().parse().map(f64::to_bits), Ok(word));
                let text = number(Scalar::new(narrow)).to_string();
                assert_eq!(text.parse().map(f32::to_bits), Ok(narrow.to_bits()));
                assert_eq!(text.parse().map(f64::to_bits), Ok(f64::from(narrow).to_bits()));
            }
        }
    }
}
