//! A dataset's attributes go in; what MATLAB and netCDF mean by them comes out.

use crate::error::{Result, quoted, refuse};
use hdf5_reader::{Attribute, Dataset, Datatype};
use isofold_types::DType;

const MATLAB_NUMBERS: [&str; 11] =
    ["double", "single", "logical", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"];

pub(super) struct Conventions {
    /// MATLAB stores its axes in reverse.
    pub is_matlab: bool,
    pub is_logical: bool,
    /// The true type of signed integers that netCDF marks as `_Unsigned`.
    pub unsigned: Option<DType>,
    pub warning: Option<String>,
}

impl Conventions {
    pub(super) fn of(dataset: &Dataset) -> Result<Conventions> {
        let attribute = |name: &str| dataset.attribute(name).ok();
        let text = |name| attribute(name)?.read_string().ok();
        if text("NAME").is_some_and(|name| name.starts_with("This is a netCDF dimension but not")) {
            refuse!("it is a netCDF dimension, and has no values");
        }
        let class = text("MATLAB_class");
        if let Some(class) = class.as_deref().filter(|class| !MATLAB_NUMBERS.contains(class)) {
            refuse!("it is of MATLAB's class {}, not numbers", quoted(class));
        }
        // Such a dataset holds the lengths of the axes.
        if attribute("MATLAB_empty").is_some_and(|flag| flag.raw_data.iter().any(|&byte| byte != 0)) {
            refuse!("it is an empty MATLAB array");
        }
        let unsigned = match *dataset.dtype() {
            Datatype::FixedPoint { size, signed: true, .. } if attribute("_Unsigned").is_some() => {
                let Some(flag) = text("_Unsigned") else {
                    refuse!("its attribute _Unsigned is not text, so the sign of its integers is not known");
                };
                let types = [DType::U8, DType::U16, DType::U32, DType::U64];
                let dtype = types.into_iter().find(|dtype| dtype.size() == usize::from(size));
                dtype.filter(|_| flag.eq_ignore_ascii_case("true"))
            }
            _ => None,
        };
        let told = |(name, neutral): (&str, f64)| {
            let value = number(&attribute(name)?).filter(|&value| !value.is_nan() && value != neutral)?;
            // The codes for a missing value have the stored type, so they change with the values.
            let wraps = unsigned.filter(|_| neutral.is_nan() && value < 0.0);
            let value = wraps.map_or(value, |dtype| value + (1u128 << (8 * dtype.size())) as f64);
            Some(format!("{name} = {value:?}"))
        };
        let codes = [
            ("scale_factor", 1.0),
            ("add_offset", 0.0),
            ("_FillValue", f64::NAN),
            ("missing_value", f64::NAN),
        ];
        let unapplied: Vec<String> = codes.into_iter().filter_map(told).collect();
        let warning = format!("the values are as stored, without regard to {}", unapplied.join(", "));
        Ok(Conventions {
            is_matlab: class.is_some(),
            is_logical: class.as_deref() == Some("logical"),
            unsigned,
            warning: (!unapplied.is_empty()).then_some(warning),
        })
    }
}

fn number(attribute: &Attribute) -> Option<f64> {
    attribute.read_as_f64().ok()
}
