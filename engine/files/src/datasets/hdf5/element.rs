//! A dataset's type goes in; ours comes out, or the reason why there is none.

use crate::error::{Result, quoted, refuse};
use hdf5_reader::{ByteOrder, Dataset, Datatype, VarLenKind};
use isofold_types::DType;

pub(super) const COMPLEX: &str = "it holds complex numbers, which are not read";

pub(super) struct Element {
    pub dtype: DType,
    /// In the file.
    pub size: usize,
    pub swapped: bool,
}

impl Element {
    pub(super) fn of(dataset: &Dataset) -> Result<Element> {
        Element::parse(dataset.dtype(), &dataset.raw_datatype()?)
    }

    pub(super) fn is_half(&self) -> bool {
        self.size != self.dtype.size()
    }

    /// The crate takes any number for an ordinary one of its size, so the bits' places come from the `raw` message.
    fn parse(datatype: &Datatype, raw: &[u8]) -> Result<Element> {
        let properties = raw.get(8..).unwrap_or_default();
        let (dtype, size, order) = match *datatype {
            Datatype::FixedPoint { size, signed, byte_order } => {
                let dtype = match (size, signed) {
                    (1, true) => DType::I8,
                    (2, true) => DType::I16,
                    (4, true) => DType::I32,
                    (8, true) => DType::I64,
                    (1, false) => DType::U8,
                    (2, false) => DType::U16,
                    (4, false) => DType::U32,
                    (8, false) => DType::U64,
                    _ => refuse!("it holds integers of {size} bytes, which are not read"),
                };
                if !properties.starts_with(&[0, 0, 8 * size, 0]) {
                    refuse!("its integers use only some of their {} bits, and are not read", 8 * size);
                }
                (dtype, size, byte_order)
            }
            Datatype::FloatingPoint { size, byte_order } => {
                let (dtype, fraction, exponent) = match size {
                    2 => (DType::F32, 10, 5),
                    4 => (DType::F32, 23, 8),
                    8 => (DType::F64, 52, 11),
                    _ => refuse!("it holds floats of {size} bytes, which are not read"),
                };
                let [low, high] = ((1u16 << (exponent - 1)) - 1).to_le_bytes();
                let ieee = [0, 0, 8 * size, 0, fraction, exponent, 0, fraction, low, high, 0, 0];
                if !properties.starts_with(&ieee) || raw[1] & 0x70 != 0x20 || raw[2] != 8 * size - 1 {
                    refuse!("its floats are not IEEE 754's float16, float32 or float64, and are not read");
                }
                (dtype, size, byte_order)
            }
            // PyTables, and so pandas, writes bool as a field of one bit.
            Datatype::Bitfield { size: 1, byte_order } if properties.starts_with(&[0, 0, 1, 0]) => {
                (DType::Bool, 1, byte_order)
            }
            // Any other has the properties of an integer, and h5py reads it as an unsigned one.
            Datatype::Bitfield { size, byte_order } => {
                return Element::parse(&Datatype::FixedPoint { size, signed: false, byte_order }, raw);
            }
            Datatype::Enum { ref base, ref members } => {
                let base = Element::parse(base, properties)?;
                let has =
                    |name, value| members.iter().any(|member| member.name == name && member.value == [value]);
                let is_bool = members.len() == 2 && has("FALSE", 0) && has("TRUE", 1);
                return Ok(if is_bool { Element { dtype: DType::Bool, ..base } } else { base });
            }
            Datatype::Compound { ref fields, .. } => {
                let names: Vec<&str> = fields.iter().take(30).map(|field| field.name.as_str()).collect();
                if names == ["r", "i"] || names == ["real", "imag"] {
                    refuse!("{COMPLEX}");
                }
                let names: Vec<String> = names.into_iter().map(quoted).collect();
                refuse!(
                    "it holds compound records, which are not read; their fields are {}",
                    names.join(", ")
                )
            }
            Datatype::String { .. } | Datatype::VarLen { kind: VarLenKind::String, .. } => {
                refuse!("it holds strings, not numbers")
            }
            Datatype::VarLen { .. } | Datatype::Array { .. } => {
                refuse!("each of its elements is an array, which is not read")
            }
            Datatype::Reference { .. } => refuse!("it holds references to other objects, not numbers"),
            Datatype::Opaque { .. } => refuse!("it holds opaque bytes, not numbers"),
        };
        Ok(Element { dtype, size: size.into(), swapped: size > 1 && order == ByteOrder::BigEndian })
    }
}
