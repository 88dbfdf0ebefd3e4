//! Parquet, through the `parquet` crate. A file, or a folder of parts, goes in; its columns of numbers come out.

mod column;
mod kind;
mod pages;
mod part;

pub(crate) use part::list as parts_in;

use super::work::guarded;
use super::{check_growth, printable};
use crate::Stored;
use crate::error::{Error, Result, quoted, refuse};
use crate::memory::Block;
use crate::names::Names;
use crate::source::Format;
use column::{Column, Piece};
use kind::Kind;
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaData;
use part::Part;
use std::num::NonZero;
use std::path::{Path, PathBuf};

/// The most row groups of a table, since a few words are held for each.
const MAX_GROUPS: usize = 200_000;

pub(crate) struct Table {
    /// The first of them settles the columns.
    parts: Vec<Part>,
    names: Names,
    threads: Option<NonZero<usize>>,
}

impl From<ParquetError> for Error {
    fn from(error: ParquetError) -> Error {
        match error {
            ParquetError::External(inner) if inner.is::<Error>() => *inner.downcast().expect("it is ours"),
            ParquetError::General(cause) | ParquetError::EOF(cause) | ParquetError::NYI(cause) => {
                Error::Input(format!("damaged or unsupported Parquet: {}", printable(cause)))
            }
            other => Error::Input(format!("damaged or unsupported Parquet: {}", printable(other))),
        }
    }
}

impl Table {
    pub(crate) fn open(block: Block, threads: Option<NonZero<usize>>) -> Result<Table> {
        Table::new(vec![Part::Whole(block)], threads)
    }

    /// The rows of all `parts`, of which there is at least one, in their order.
    pub(crate) fn of_parts(
        folder: &Path,
        parts: Vec<PathBuf>,
        threads: Option<NonZero<usize>>,
    ) -> Result<Table> {
        let part = |path: PathBuf| {
            let name = quoted(&path.strip_prefix(folder).unwrap_or(&path).to_string_lossy());
            Part::File { path, name }
        };
        Table::new(parts.into_iter().map(part).collect(), threads)
    }

    fn new(parts: Vec<Part>, threads: Option<NonZero<usize>>) -> Result<Table> {
        let footer = guarded(|| part::footer(&parts[0].open()?)).map_err(|error| parts[0].blame(error))?;
        let fields = footer.file_metadata().schema().get_fields();
        if fields.is_empty() {
            refuse!("this Parquet file has no columns");
        }
        let names = Names::new(fields.iter().map(|field| field.name().to_owned()).collect(), "column");
        Ok(Table { parts, names, threads })
    }

    fn blame(&self, position: usize, error: Error) -> Error {
        error.at(format!("column {}", self.names.shown(position)))
    }

    /// Adds one part's row groups to a column.
    fn extend<'a>(
        &self,
        column: &mut Option<Column<'a>>,
        position: usize,
        part: &'a Part,
        footer: &ParquetMetaData,
    ) -> Result<()> {
        let (schema, title) = (footer.file_metadata().schema_descr(), self.names.title(position));
        let fields = schema.root_schema().get_fields();
        // Two columns may have one name, so the position is tried first.
        let is_it = |&number: &usize| fields.get(number).is_some_and(|field| field.name() == title);
        let Some(field) = std::iter::once(position).chain(0..fields.len()).find(is_it) else {
            refuse!("this part lacks it");
        };
        let kind = Kind::of(&fields[field])?;
        let leaf = (0..schema.num_columns()).find(|&leaf| schema.get_column_root_idx(leaf) == field);
        let leaf = leaf.expect("a field of numbers is a leaf");
        let column = column.get_or_insert_with(|| Column::new(kind));
        if column.kind != kind {
            refuse!("it is {kind} here, but {} in the first part", column.kind);
        }
        for (number, group) in footer.row_groups().iter().enumerate() {
            let piece = Piece::new(part, number, group, leaf, column.rows());
            column.push(piece.map_err(|error| error.at(format!("row group {number}")))?);
        }
        Ok(())
    }
}

impl Format for Table {
    fn names(&self) -> &Names {
        &self.names
    }

    fn read(&self, positions: &[usize]) -> Result<Vec<Stored>> {
        let mut columns: Vec<Option<Column>> = positions.iter().map(|_| None).collect();
        let (mut stored, mut groups) = (0, 0);
        for part in &self.parts {
            let survey = || {
                let block = part.open()?;
                let footer = part::footer(&block)?;
                (stored, groups) = (stored + block.len() as u64, groups + footer.num_row_groups());
                if groups > MAX_GROUPS {
                    refuse!("the table passes the limit of {MAX_GROUPS} row groups");
                }
                columns.iter_mut().zip(positions).try_for_each(|(column, &position)| {
                    self.extend(column, position, part, &footer).map_err(|error| self.blame(position, error))
                })
            };
            guarded(survey).map_err(|error| part.blame(error))?;
        }
        let read = |(column, &position): (Option<Column>, &usize)| {
            let column = column.expect("there is a part");
            let (array, warning) =
                check_growth(column.rows() as u128 * column.kind.dtype().size() as u128, stored)
                    .and_then(|_| column.read(self.threads))
                    .map_err(|error| self.blame(position, error))?;
            Ok(array.warn(warning.map(|warning| format!("column {}: {warning}", self.names.shown(position)))))
        };
        columns.into_iter().zip(positions).map(read).collect()
    }
}
