//! HDF5, through the `hdf5-reader` crate. A file and a path go in; an array with its attributes comes out.

use hdf5_reader::error::Error;
use hdf5_reader::group::Group;
use hdf5_reader::{Attribute, ByteOrder, Dataset, Datatype, Hdf5File, OpenOptions, VarLenKind};

use super::{Array, Data, Entry};
use crate::data::bytes::Shared;
use crate::data::fault::{Fault, Read, refuse};
use crate::data::values::{Element, Values};
use crate::data::{limits, text};

pub(super) const MARK: &[u8] = b"\x89HDF\r\n\x1a\n";

pub(super) struct File {
    entry: Group,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Fault {
        Fault::new(format!(
            "corrupt or unsupported HDF5: {}",
            error.to_string().replace(char::is_control, "?")
        ))
    }
}

impl File {
    pub fn open(file: &Shared) -> Read<File> {
        let limit = limits::unpacked(file.len());
        let options = OpenOptions::default()
            .with_max_read_bytes(limit)
            .with_max_chunk_bytes(limit)
            .with_max_object_header_bytes(file.len());
        let opened = Hdf5File::from_owner(file.clone(), options)?;
        let end = opened.superblock().eof_address;
        if end > file.len() as u64 {
            refuse!("the file is truncated: it should have {end} bytes, but has {}", file.len());
        }
        let root = opened.root_group()?;
        for name in ["raw_data_1", "run"] {
            if let Some(entry) = optional(root.group(name))? {
                return Ok(File { entry });
            }
        }
        match root.groups()?.into_iter().next() {
            Some(entry) => Ok(File { entry }),
            None => refuse!("this is no muon NeXus file: it has no group raw_data_1 or run"),
        }
    }
}

impl Entry for File {
    fn array(&self, path: &str) -> Read<Option<Array>> {
        let (groups, name) = path.rsplit_once('/').unwrap_or(("", path));
        let mut group = None;
        for name in groups.split_terminator('/') {
            let Some(inner) = optional(group.as_ref().unwrap_or(&self.entry).group(name))? else {
                return Ok(None);
            };
            group = Some(inner);
        }
        let Some(dataset) = optional(group.as_ref().unwrap_or(&self.entry).dataset(name))? else {
            return Ok(None);
        };
        Ok(Some(Array {
            shape: dataset.shape().iter().map(|&n| n.try_into().unwrap_or(usize::MAX)).collect(),
            data: data(&dataset)?,
            attributes: dataset.attributes().into_iter().filter_map(attribute).collect(),
        }))
    }
}

/// Tells what is absent from what is damaged.
fn optional<T>(found: Result<T, Error>) -> Read<Option<T>> {
    match found {
        Ok(found) => Ok(Some(found)),
        Err(Error::GroupNotFound(_) | Error::DatasetNotFound(_)) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

fn data(dataset: &Dataset) -> Read<Data> {
    Ok(match (dataset.dtype(), number_type(dataset.dtype())) {
        (_, Some((element, big_endian))) => {
            Data::Numbers(Values { bytes: dataset.read_raw_bytes()?.into(), element, big_endian })
        }
        // Read as bytes, since old files hold Latin-1.
        (Datatype::String { size: hdf5_reader::StringSize::Fixed(_), .. }, _) => {
            Data::Text(text::entry(&dataset.read_raw_bytes()?))
        }
        (Datatype::String { .. } | Datatype::VarLen { kind: VarLenKind::String, .. }, _)
            if dataset.num_elements()? == 1 =>
        {
            Data::Text(text::entry(dataset.read_string()?.as_bytes()))
        }
        _ => Data::Text(None),
    })
}

fn attribute(attribute: Attribute) -> Option<(String, Data)> {
    let data = match number_type(&attribute.datatype) {
        Some((element, big_endian)) => {
            Data::Numbers(Values { bytes: attribute.raw_data.into(), element, big_endian })
        }
        None => Data::Text(match &attribute.decoded_strings {
            Some(strings) => text::entry(strings.first()?.as_bytes()),
            None => text::entry(&attribute.raw_data),
        }),
    };
    Some((attribute.name, data))
}

/// The element type, and whether it is big-endian.
fn number_type(datatype: &Datatype) -> Option<(Element, bool)> {
    let (element, order) = match *datatype {
        Datatype::FixedPoint { size, signed, byte_order } => {
            (Element::integer(size.into(), signed)?, byte_order)
        }
        Datatype::FloatingPoint { size: 4, byte_order } => (Element::F32, byte_order),
        Datatype::FloatingPoint { size: 8, byte_order } => (Element::F64, byte_order),
        _ => return None,
    };
    Some((element, order == ByteOrder::BigEndian))
}
