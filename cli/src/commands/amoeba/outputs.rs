//! The `--out` arguments and the results go in; JSON, npz, CSV and TSV files come out, each in one step.

use crate::failure::{Result, refuse};
use crate::guard::{identity, spare};
use crate::outputs::has_extension;
use crate::resident;
use isofold::DType;
use isofold_files::{Delimiter, Finished, Output};
use serde_json::Value;
use std::io::{self, Write};
use std::path::PathBuf;

/// How much of an array is copied before mapped pages may be dropped.
const PIECE: usize = 4 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Json,
    Npz,
    Table(Delimiter),
}

/// An array of an npz file.
pub struct Entry<'a> {
    key: &'static str,
    dtype: DType,
    shape: Vec<usize>,
    bytes: &'a [u8],
}

impl<'a> Entry<'a> {
    pub fn new(key: &'static str, dtype: DType, shape: &[usize], bytes: &'a [u8]) -> Entry<'a> {
        Entry { key, dtype, shape: shape.to_vec(), bytes }
    }

    pub fn floats(key: &'static str, shape: &[usize], values: &'a [f64]) -> Entry<'a> {
        Entry::new(key, DType::F64, shape, bytemuck::cast_slice(values))
    }
}

pub struct Outputs(Vec<(PathBuf, Format)>);

impl Outputs {
    /// Fails now if a file has another ending, cannot be written, is an input or is named twice.
    pub fn new(paths: &[PathBuf], inputs: &[&PathBuf]) -> Result<Outputs> {
        let mut outputs: Vec<(PathBuf, Format)> = Vec::new();
        for path in paths {
            spare(path, inputs)?;
            let formats = [
                ("json", Format::Json),
                ("npz", Format::Npz),
                ("csv", Format::Table(Delimiter::Comma)),
                ("tsv", Format::Table(Delimiter::Tab)),
            ];
            let Some((_, format)) = formats.into_iter().find(|(ending, _)| has_extension(path, ending))
            else {
                refuse!("--out {}: the name must end in .json, .npz, .csv or .tsv", path.display());
            };
            if let Some((other, _)) = outputs.iter().find(|(other, _)| identity(other) == identity(path)) {
                refuse!("two outputs, {} and {}, are the same file", other.display(), path.display());
            }
            Finished::check(path)?;
            outputs.push((path.clone(), format));
        }
        Ok(Outputs(outputs))
    }

    pub fn has_npz(&self) -> bool {
        self.0.iter().any(|(_, format)| *format == Format::Npz)
    }

    /// Writes every file in full, and only then puts them in place.
    pub fn write(&self, json: &Value, arrays: &[Entry], table: impl Fn(Delimiter) -> String) -> Result<()> {
        let line = |out: &mut dyn Write| -> io::Result<()> {
            serde_json::to_writer(&mut *out, json)?;
            writeln!(out)
        };
        let finish = |(path, format): &(PathBuf, Format)| match format {
            Format::Json => Finished::write(path, line),
            Format::Table(delimiter) => {
                Finished::write(path, |out| out.write_all(table(*delimiter).as_bytes()))
            }
            Format::Npz => {
                let described: Vec<_> =
                    arrays.iter().map(|array| (array.key, array.dtype, &array.shape)).collect();
                let mut output = Output::create(path, &described)?;
                for (buffer, array) in output.buffers().into_iter().zip(arrays) {
                    resident::declare(2 * buffer.len());
                    for (to, from) in buffer.chunks_mut(PIECE).zip(array.bytes.chunks(PIECE)) {
                        to.copy_from_slice(from);
                        resident::trim();
                    }
                }
                output.finish()
            }
        };
        let finished: Vec<Finished> = self.0.iter().map(finish).collect::<isofold_files::Result<_>>()?;
        Ok(finished.into_iter().try_for_each(Finished::commit)?)
    }
}
