//! A path or a stream goes in; its format is recognised, and its arrays come out by name.

use crate::csv::{Options, Table};
#[cfg(feature = "datasets")]
use crate::datasets::{hdf5, parquet};
use crate::error::{Error, Result, refuse};
use crate::memory::{Block, Spool};
use crate::names::Names;
use crate::stream::Y4M_MAGIC;
use crate::{Share, Stored, image, npy};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// A file up to this size is read, which is quicker than mapping it.
pub(crate) const READ_WHOLE: u64 = 64 << 10;

/// An open file of one format. A new format implements this, and adds its signature to `recognise`.
pub(crate) trait Format: Send + Sync {
    /// The arrays, of which there is at least one.
    fn names(&self) -> &Names;

    /// Reads the arrays at these positions, which are distinct. It may give the whole of any, whatever the `share`.
    fn read(&self, positions: &[usize], share: Share) -> Result<Vec<Stored>>;

    /// The position of each name.
    fn find(&self, names: &[&str]) -> Result<Vec<usize>> {
        self.names().find_all(names, |_| None)
    }

    /// The array that the file stands for when no name is given.
    fn read_only(&self, share: Share) -> Result<Stored> {
        Ok(self.read(&[self.names().only()?], share)?.remove(0))
    }
}

/// An open npy, npz, CSV, HDF5, Parquet or image file.
///
/// A large file is mapped. No program may rewrite it in place while the source or one of its arrays
/// lives; replacing it, as [`Output`](crate::Output) does, is fine.
pub struct Source {
    label: String,
    format: Box<dyn Format>,
}

impl Source {
    /// Opens a file, a pipe, or a folder of Parquet files; `-` is standard input. The content decides the format.
    pub fn open(path: impl AsRef<Path>, options: &Options) -> Result<Source> {
        let path = path.as_ref();
        if path == Path::new("-") {
            return Source::from_pipe("standard input", io::stdin().lock(), options);
        }
        if path.is_dir()
            && let Some(table) = Source::of_folder(path, options)?
        {
            return Ok(table);
        }
        Source::new(path.display().to_string(), load(path), options)
    }

    /// The table that a folder's Parquet files make up, if it has any.
    #[cfg(feature = "datasets")]
    pub(crate) fn of_folder(folder: &Path, options: &Options) -> Result<Option<Source>> {
        let label = folder.display().to_string();
        let listing = parquet::parts_in(folder).map_err(|error| error.at(&label))?;
        if listing.parts.is_empty() {
            return Ok(None);
        }
        let table =
            parquet::Table::of_parts(folder, listing, options.threads).map_err(|error| error.at(&label))?;
        Ok(Some(Source { label, format: Box::new(table) }))
    }

    #[cfg(not(feature = "datasets"))]
    pub(crate) fn of_folder(_: &Path, _: &Options) -> Result<Option<Source>> {
        Ok(None)
    }

    /// Reads a stream to its end, keeping it on disk if it is long. Messages call it `label`.
    pub fn from_reader(label: &str, reader: impl Read, options: &Options) -> Result<Source> {
        Source::new(label.to_owned(), Spool::default().drain(reader, Error::on_path), options)
    }

    pub(crate) fn from_pipe(label: &str, pipe: impl Read, options: &Options) -> Result<Source> {
        Source::new(label.to_owned(), spool_pipe(pipe), options)
    }

    fn new(label: String, block: Result<Block>, options: &Options) -> Result<Source> {
        match block.and_then(|block| recognise(block, &label, options)) {
            Ok(format) => Ok(Source { label, format }),
            Err(error) => Err(error.at(label)),
        }
    }

    /// A distinct identifier for each array, in the file's order, made from its header or key.
    /// The one array of an npy file or an image is named after the file. Text columns are listed too.
    pub fn names(&self) -> &[String] {
        self.format.names().identifiers()
    }

    /// The position in [`names`](Self::names) of the array that `name` stands for.
    ///
    /// An identifier or an exact header matches first; then letter case, spaces and punctuation are ignored.
    pub fn find(&self, name: &str) -> Result<usize> {
        Ok(self.format.find(&[name]).map_err(|error| error.at(&self.label))?[0])
    }

    /// Reads these arrays, matched as in [`find`](Self::find). Ask for all of a table's columns in
    /// one call, since each call passes over the text.
    pub fn read(&self, names: &[impl AsRef<str>]) -> Result<Vec<Stored>> {
        self.read_share(names, Share::ALL)
    }

    /// As [`read`](Self::read), but an array that has to be parsed, unpacked or copied comes as this reader's rows alone,
    /// where its format allows. [`Stored::is_share`] tells which do, and all readers agree on that.
    pub fn read_share(&self, names: &[impl AsRef<str>], share: Share) -> Result<Vec<Stored>> {
        let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
        self.read_named(&names, share).map_err(|error| error.at(&self.label))
    }

    fn read_named(&self, names: &[&str], share: Share) -> Result<Vec<Stored>> {
        let positions = self.format.find(names)?;
        let mut distinct = positions.clone();
        distinct.sort_unstable();
        distinct.dedup();
        let arrays = if distinct.is_empty() { Vec::new() } else { self.format.read(&distinct, share)? };
        Ok(positions
            .iter()
            .map(|position| arrays[distinct.partition_point(|p| p < position)].clone().at(&self.label))
            .collect())
    }

    /// Reads the file's only array. A table with no header is one array of rows by columns.
    pub fn read_only(&self) -> Result<Stored> {
        self.read_only_share(Share::ALL)
    }

    /// As [`read_only`](Self::read_only), in the manner of [`read_share`](Self::read_share).
    pub fn read_only_share(&self, share: Share) -> Result<Stored> {
        Ok(self.format.read_only(share).map_err(|error| error.at(&self.label))?.at(&self.label))
    }
}

impl std::fmt::Debug for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Source").field("label", &self.label).field("names", &self.names()).finish()
    }
}

fn load(path: &Path) -> Result<Block> {
    let file = File::open(path).map_err(Error::on_path)?;
    let metadata = file.metadata().map_err(Error::on_path)?;
    if metadata.is_dir() {
        refuse!("this is a folder, not a file");
    }
    if metadata.is_file() && metadata.len() > READ_WHOLE {
        return Block::map_input(&file, path);
    }
    if metadata.is_file() { Spool::default().drain(file, Error::on_path) } else { spool_pipe(file) }
}

/// A pipe or a device may never end, so its start is looked at first.
fn spool_pipe(mut pipe: impl Read) -> Result<Block> {
    let mut start = Vec::new();
    // MATLAB's header fills the first 512 bytes, and HDF5's mark follows it.
    pipe.by_ref()
        .take((SIGNATURE + HDF5_MAGIC.len()) as u64)
        .read_to_end(&mut start)
        .map_err(Error::on_path)?;
    signature(&start)?;
    Spool::default().drain(start.chain(pipe), Error::on_path)
}

/// In lower case, and empty if there is none.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// How many of a file's first bytes decide its format.
const SIGNATURE: usize = 512;

const HDF5_MAGIC: &[u8] = b"\x89HDF\r\n\x1a\n";

/// HDF5 may follow a block of the user's, whose length is a power of two from 512 up.
fn hdf5_start(bytes: &[u8]) -> Option<usize> {
    let starts = std::iter::once(0).chain((9..31).map(|power| 1 << power));
    starts.take_while(|&start| start < bytes.len()).find(|&start| bytes[start..].starts_with(HDF5_MAGIC))
}

enum Signature {
    #[cfg_attr(not(feature = "datasets"), expect(dead_code))]
    Hdf5(usize),
    Parquet,
    Npy,
    Zip,
    Image(image::Format),
    Text,
}

fn signature(bytes: &[u8]) -> Result<Signature> {
    const UNSUPPORTED: [(&[u8], &str); 17] = [
        (b"\x0e\x03\x13\x01", "an HDF4 file"),
        (b"CDF\x01", "a classic netCDF file, which `nccopy -k nc4` converts"),
        (b"CDF\x02", "a classic netCDF file, which `nccopy -k nc4` converts"),
        (b"CDF\x05", "a classic netCDF file, which `nccopy -k nc4` converts"),
        (b"MATLAB 5.0", "a MATLAB file that was not saved with -v7.3"),
        (b"MATLAB 7.3", "a MATLAB file that is truncated or damaged"),
        (b"ARROW1\0", "an Arrow or Feather file"),
        (b"P7\nWIDTH", "a PAM image"),
        (b"GIF87a", "a GIF image"),
        (b"GIF89a", "a GIF image"),
        (b"\xff\xd8\xff", "a JPEG image"),
        (b"SIMPLE  =", "a FITS file"),
        (b"%PDF-", "a PDF document"),
        (b"\xd0\xcf\x11\xe0", "an Excel or Office file"),
        (b"\x1f\x8b", "compressed with gzip"),
        (b"\x28\xb5\x2f\xfd", "compressed with zstd"),
        (b"\xfd7zXZ", "compressed with xz"),
    ];
    let start = &bytes[..bytes.len().min(SIGNATURE)];
    if start.is_empty() {
        refuse!("the file is empty");
    } else if start.starts_with(npy::MAGIC) || npy::MAGIC.starts_with(start) {
        Ok(Signature::Npy)
    } else if start.starts_with(b"PK\x03\x04") || start.starts_with(b"PK\x05\x06") {
        Ok(Signature::Zip)
    } else if start.starts_with(b"\x89PNG") {
        Ok(Signature::Image(image::Format::Png))
    } else if [b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"].iter().any(|magic| start.starts_with(*magic)) {
        Ok(Signature::Image(image::Format::Tiff))
    } else if image::has_pnm_signature(start) && !crate::csv::is_text(start) {
        Ok(Signature::Image(image::Format::Pgm))
    } else if start.starts_with(Y4M_MAGIC) {
        refuse!("this is a Y4M video, which is read as a stream of frames and not as one array")
    } else if let Some(start) = hdf5_start(bytes) {
        Ok(Signature::Hdf5(start))
    } else if start.starts_with(b"PAR1\x15") || (start.starts_with(b"PARE") && bytes.ends_with(b"\0PARE")) {
        Ok(Signature::Parquet)
    } else if let Some((_, what)) = UNSUPPORTED.iter().find(|(magic, _)| start.starts_with(magic)) {
        refuse!(
            "this is {what}; the formats that can be read are npy, npz, CSV, HDF5, Parquet, PNG, TIFF, PGM and PPM"
        )
    } else if crate::csv::is_text(start) {
        Ok(Signature::Text)
    } else {
        refuse!(
            "this is binary data that is not npy, npz, HDF5, Parquet, PNG, TIFF, PGM or PPM, or text that is not UTF-8, UTF-16 or Latin-1"
        )
    }
}

fn recognise(block: Block, label: &str, options: &Options) -> Result<Box<dyn Format>> {
    let path = Path::new(label);
    let (stem, extension) = (path.file_stem().unwrap_or_default().to_string_lossy(), extension(path));
    Ok(match signature(&block)? {
        #[cfg(feature = "datasets")]
        Signature::Hdf5(start) => Box::new(hdf5::Datasets::open(block, start, options.threads)?),
        #[cfg(feature = "datasets")]
        Signature::Parquet => Box::new(parquet::Table::open(block, options.threads)?),
        #[cfg(not(feature = "datasets"))]
        Signature::Hdf5(_) | Signature::Parquet => {
            refuse!("HDF5 and Parquet need the feature `datasets` of isofold-files")
        }
        Signature::Npy => Box::new(npy::Single::open(block, &stem)?),
        Signature::Image(format) => Box::new(image::Picture::new(format, block, &stem)),
        Signature::Text if is_netpbm(&block, &extension) => {
            Box::new(image::Picture::new(image::Format::Pgm, block, &stem))
        }
        Signature::Text if image::Format::named(&extension).is_some() => {
            refuse!("this is not a {extension} file: it does not start with the format's signature")
        }
        Signature::Zip => Box::new(npy::Archive::open(block)?),
        Signature::Text => {
            let misnamed = ["npy", "npz", "h5", "hdf5", "parquet"].contains(&extension.as_str());
            match Table::open(block, options) {
                Ok(table) if !misnamed || table.has_numbers() => Box::new(table),
                Err(error) if !misnamed => return Err(error),
                _ => {
                    let article = if extension == "parquet" { "a" } else { "an" };
                    refuse!(
                        "this is not {article} {extension} file: it does not start with the format's signature"
                    )
                }
            }
        }
    })
}

/// A Netpbm image may be all text, and a table may start with a name like `P2`. Only here does a name have a say.
fn is_netpbm(text: &[u8], extension: &str) -> bool {
    match extension {
        "pbm" | "pgm" | "ppm" | "pnm" => true,
        "csv" | "tsv" => false,
        _ => image::has_pnm_signature(text) && image::is_likely_pnm(text),
    }
}
