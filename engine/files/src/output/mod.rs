//! Names, types and shapes go in; buffers to fill come out, and then become a file in one step.

mod staged;

pub(crate) use staged::Staged;

use crate::error::{Error, Result, quoted, refuse};
use crate::memory::{Scratch, disk, fits_heap};
use crate::source::extension;
use crate::{Plane, Stored, csv, image, npy};
use isofold_types::{DType, Layout, Shape, checked_size};
use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;

/// The longest name of an array, in bytes.
const MAX_NAME: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    Npy,
    Npz,
    Table { delimiter: u8 },
    Image(image::Format),
}

impl Format {
    fn of(path: &Path) -> Result<Format> {
        Ok(match extension(path).as_str() {
            "npy" => Format::Npy,
            "npz" => Format::Npz,
            "csv" => Format::Table { delimiter: b',' },
            "tsv" => Format::Table { delimiter: b'\t' },
            other => match image::Format::named(other) {
                Some(format) => Format::Image(format),
                None => refuse!(
                    "the name of an output must end in .npy, .npz, .csv, .tsv, .png, .tif, .pgm or .ppm"
                ),
            },
        })
    }

    /// Checks that a file of this format can hold these arrays.
    fn check(self, arrays: &[(String, Layout)]) -> Result<()> {
        let mut seen = HashSet::new();
        match self {
            _ if arrays.is_empty() => refuse!("there is no array to write"),
            Format::Npy if arrays.len() > 1 => {
                refuse!("an npy file holds one array, not {}; use .npz, or one file for each", arrays.len())
            }
            Format::Npy => Ok(()),
            Format::Npz => arrays.iter().try_for_each(|(name, _)| {
                // Unzipping the file must not write outside the current folder.
                let escapes =
                    name.starts_with('/') || name.contains('\\') || name.split('/').any(|part| part == "..");
                if name.is_empty() || name.len() > MAX_NAME || escapes || name.contains('\0') {
                    refuse!("{} cannot be the name of an array in an npz file", quoted(name));
                }
                if !seen.insert(name) {
                    refuse!("two arrays are named {}", quoted(name));
                }
                Ok(())
            }),
            Format::Table { .. } => csv::check_shapes(arrays),
            Format::Image(_) if arrays.len() > 1 => {
                refuse!("an image holds one array, not {}; use .npz, or one file for each", arrays.len())
            }
            Format::Image(format) => format.check(arrays[0].1.dtype, &arrays[0].1.shape),
        }
    }
}

/// A file being written. Until it is committed, the path keeps whatever it held.
#[derive(Debug)]
pub struct Output {
    label: String,
    format: Format,
    arrays: Vec<(String, Layout)>,
    staged: Staged,
    buffers: Vec<Scratch>,
    /// If the only buffer is the staged npy file itself, the length of the header at its start.
    in_place: Option<usize>,
}

impl Output {
    /// Prepares to write arrays with these names, types and shapes, in the format that the extension names.
    ///
    /// It fails now if the format cannot hold them, the folder cannot be written or the disk lacks room.
    pub fn create(
        path: impl AsRef<Path>,
        arrays: &[(impl AsRef<str>, DType, impl AsRef<[usize]>)],
    ) -> Result<Output> {
        let path = path.as_ref();
        let described = arrays.iter().map(|(name, dtype, shape)| match checked_size(shape.as_ref()) {
            Some(_) => Ok((name.as_ref().to_owned(), Layout::dense(*dtype, shape.as_ref()))),
            None => refuse!("the shape {} is too large", Shape(shape.as_ref())),
        });
        (described.collect::<Result<_>>().and_then(|arrays| Output::new(path, arrays)))
            .map_err(|error| error.at(path.display()))
    }

    fn new(path: &Path, arrays: Vec<(String, Layout)>) -> Result<Output> {
        let format = Format::of(path)?;
        format.check(&arrays)?;
        let staged = Staged::new(path)?;
        let sizes: Vec<usize> =
            arrays.iter().map(|(_, layout)| layout.size() * layout.dtype.size()).collect();
        let least_size = match format {
            Format::Table { .. } => {
                arrays.iter().map(|(_, layout)| 2 * layout.size()).fold(0, usize::saturating_add)
            }
            Format::Image(image::Format::Png) => 0,
            Format::Image(image::Format::Pgm | image::Format::Ppm) => arrays[0].1.size(),
            _ => sizes.iter().copied().fold(0, usize::saturating_add),
        };
        disk::check_room(&staged.file, least_size).map_err(Error::system)?;

        let (buffers, in_place) = if format == Format::Npy && !fits_heap(sizes[0]) {
            let header = npy::encode_header(arrays[0].1.dtype, &arrays[0].1.shape);
            let mut file = Scratch::in_file(&staged.file, header.len() + sizes[0]).map_err(Error::system)?;
            file[..header.len()].copy_from_slice(&header);
            (vec![file], Some(header.len()))
        } else {
            (sizes.into_iter().map(Scratch::new).collect::<Result<_>>()?, None)
        };
        Ok(Output { label: path.display().to_string(), format, arrays, staged, buffers, in_place })
    }

    /// The file that will be written, with links followed. Two outputs with equal targets clash.
    pub fn target(&self) -> &Path {
        &self.staged.target
    }

    /// One zeroed buffer for each array, aligned to 64 bytes, to be filled in C order, little-endian.
    pub fn buffers(&mut self) -> Vec<&mut [u8]> {
        let start = self.in_place.unwrap_or(0);
        self.buffers.iter_mut().map(|buffer| &mut buffer[start..]).collect()
    }

    /// Writes the whole file, but does not yet put it in place. Finish every output before committing any.
    ///
    /// This is where a PNG, PGM or PPM file refuses integers that are negative or above 65535.
    pub fn finish(self) -> Result<Finished> {
        let Output { label, format, arrays, staged, buffers, in_place } = self;
        let written = if in_place.is_some() {
            drop(buffers);
            Ok(())
        } else {
            let filled = arrays.into_iter().zip(buffers);
            let arrays: Vec<_> =
                filled.map(|((name, layout), buffer)| (name, Stored::new(layout, buffer.freeze()))).collect();
            write(&staged, format, &arrays)
        };
        written.map_err(|error| error.at(&label))?;
        Finished::new(label, staged)
    }

    /// Writes the file and puts it in place.
    pub fn commit(self) -> Result<()> {
        self.finish()?.commit()
    }
}

fn write(staged: &Staged, format: Format, arrays: &[(String, Stored)]) -> Result<()> {
    let first = &arrays[0].1;
    let plane = Plane { dtype: first.layout().dtype, shape: &first.layout().shape, bytes: first.bytes() };
    staged.fill(|out| match format {
        Format::Npy => write_npy(out, plane).map_err(Error::system),
        Format::Npz => npy::write_archive(out, arrays).map_err(Error::system),
        Format::Table { delimiter } => csv::write(out, arrays, delimiter).map_err(Error::system),
        Format::Image(format) => format.write(out, plane),
    })
}

fn write_npy(out: &mut impl Write, plane: Plane) -> io::Result<()> {
    out.write_all(&npy::encode_header(plane.dtype, plane.shape))?;
    out.write_all(plane.bytes)
}

/// Writes an image, or else an npy file, straight from the caller's bytes.
pub(crate) fn write_plane(path: &Path, plane: Plane) -> Result<Finished> {
    let image = image::Format::named(&extension(path));
    let write = || {
        image.map_or(Ok(()), |format| format.check(plane.dtype, plane.shape))?;
        let staged = Staged::new(path)?;
        staged.fill(|out| match image {
            Some(format) => format.write(out, plane),
            None => write_npy(out, plane).map_err(Error::system),
        })?;
        Ok(staged)
    };
    Finished::new(path.display().to_string(), write().map_err(|error: Error| error.at(path.display()))?)
}

/// A complete file that is not yet in place. Dropping it discards it.
#[derive(Debug)]
#[must_use = "the file is discarded unless it is committed"]
pub struct Finished {
    label: String,
    staged: Staged,
}

impl Finished {
    /// The future content of `path`, in any format, which `write` gives through a buffer.
    pub fn write(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Finished> {
        let staged = Staged::new(path).map_err(|error| error.at(path.display()))?;
        staged.fill(|out| write(out).map_err(Error::system)).map_err(|error| error.at(path.display()))?;
        Finished::new(path.display().to_string(), staged)
    }

    /// Fails if [`write`](Self::write) could not start on this path. Nothing is written, so it does not wait for the disk.
    pub fn check(path: &Path) -> Result<()> {
        Staged::new(path).map(drop).map_err(|error| error.at(path.display()))
    }

    pub(crate) fn new(label: String, staged: Staged) -> Result<Finished> {
        staged.settle().map_err(|error| Error::system(error).at(&label))?;
        Ok(Finished { label, staged })
    }

    /// Puts the file in place with one rename, so that a reader sees the old file or the new.
    pub fn commit(self) -> Result<()> {
        self.staged.commit().map_err(|error| Error::on_path(error).at(self.label))
    }
}
