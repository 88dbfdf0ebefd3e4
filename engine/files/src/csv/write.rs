//! Dense arrays, or rows of cells, go in; a table comes out whose numbers read back to the same values.

use super::Delimiter;
use super::cell::{self, Class};
use crate::Stored;
use crate::error::{Result, quoted, refuse};
use isofold_types::{DType, Layout, Scalar, Shape};
use std::io::{self, Write};

/// About how many values are written between evictions.
const BATCH: usize = 1 << 20;

/// Checks that the arrays are columns of one length, or one matrix.
pub(crate) fn check_shapes(arrays: &[(String, Layout)]) -> Result<()> {
    let (first_name, first) = &arrays[0];
    for (name, layout) in arrays {
        let (name, shape) = (quoted(name), Shape(&layout.shape));
        if layout.shape.len() > 2 || (layout.shape.len() == 2 && (arrays.len() > 1 || layout.size() == 0)) {
            refuse!(
                "a table holds columns or one non-empty matrix, but {name} has shape {shape}; use .npy or .npz"
            );
        }
        if layout.size() != first.size() {
            refuse!(
                "the columns of a table have one length, but {} has shape {} and {name} has {shape}; use .npz",
                quoted(first_name),
                Shape(&first.shape)
            );
        }
    }
    Ok(())
}

/// Writes columns under a header, or a matrix without one.
pub(crate) fn write(out: &mut impl Write, arrays: &[(String, Stored)], delimiter: u8) -> io::Result<()> {
    let first = arrays[0].1.layout();
    let width = if let [_, width] = first.shape[..] {
        width
    } else {
        let header: Vec<String> = arrays.iter().map(|(name, _)| text_cell(name)).collect();
        writeln!(out, "{}", header.join(&char::from(delimiter).to_string()))?;
        arrays.len()
    };
    let columns: Vec<_> = arrays.iter().map(|(_, array)| (array.layout().dtype, array.bytes())).collect();
    let batch = BATCH.div_ceil(columns.len()).next_power_of_two();
    let mut left_in_row = width;
    for index in 0..first.size() {
        if index & (batch - 1) == batch - 1 {
            for (_, array) in arrays {
                let size = array.layout().dtype.size();
                array.block().evict(index.saturating_sub(2 * batch) * size..index * size);
            }
        }
        for (dtype, bytes) in &columns {
            write_number(out, Scalar::read(*dtype, &bytes[index * dtype.size()..]))?;
            left_in_row -= 1;
            out.write_all(&[if left_in_row == 0 { b'\n' } else { delimiter }])?;
            if left_in_row == 0 {
                left_in_row = width;
            }
        }
    }
    Ok(())
}

/// One cell of a [`table`].
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    /// Text, which stays text in a spreadsheet.
    Text(String),
    /// A count.
    Whole(i64),
    /// A number, which reads back to the same bits.
    Number(f64),
    /// A value that is not known.
    Empty,
}

/// The file of rows that mix text and numbers, under a header.
pub fn table(header: &[String], rows: &[Vec<Cell>], delimiter: Delimiter) -> String {
    let cell = |cell: &Cell| match cell {
        Cell::Text(text) if !text.trim().is_empty() => text_cell(text),
        Cell::Text(_) | Cell::Empty => String::new(),
        Cell::Whole(count) => count.to_string(),
        Cell::Number(value) if value.is_nan() => "nan".into(),
        Cell::Number(value) => zmij::Buffer::new().format(*value).into(),
    };
    let header: Vec<String> = header.iter().map(|name| text_cell(name)).collect();
    let rows = rows.iter().map(|row| row.iter().map(cell).collect());
    let between = char::from(delimiter.byte()).to_string();
    std::iter::once(header).chain(rows).map(|row| row.join(&between) + "\n").collect()
}

/// Text that neither a spreadsheet nor our reader takes for a formula, a number or a comment.
fn text_cell(name: &str) -> String {
    let name = name.replace(char::is_control, " ");
    let name = name.trim();
    let misleads = name.starts_with(['=', '+', '-', '@']) || cell::classify(name.as_bytes()) != Class::Text;
    let name = if misleads { format!("'{name}") } else { name.to_owned() };
    if name.contains([',', ';', '|', ' ', '"', '#', '=', '`']) {
        format!("\"{}\"", name.replace('"', "\"\""))
    } else {
        name
    }
}

fn write_number(out: &mut impl Write, value: Scalar) -> io::Result<()> {
    let mut digits = zmij::Buffer::new();
    let text = match value.dtype() {
        DType::F32 | DType::F64 if value.to_f64().is_nan() => "nan",
        DType::F64 => digits.format(value.to_f64()),
        DType::F32 => {
            let single = f32::from_bits(value.word() as u32);
            let short = digits.format(single);
            // Readers round to float64 first. In rare cases the shortest text does not survive that.
            let survives = fast_float2::parse(short).is_ok_and(|double: f64| double as f32 == single);
            if survives { short } else { digits.format(f64::from(single)) }
        }
        dtype => {
            let mut digits = itoa::Buffer::new();
            let text = match value.to_integer() {
                Some(integer) if dtype.is_signed() => digits.format(integer as i64),
                _ => digits.format(value.word()),
            };
            return out.write_all(text.as_bytes());
        }
    };
    out.write_all(text.as_bytes())
}
