//! The file of `--potential` goes in; its points, in nm, come out.

use crate::failure::{Result, refuse};
use crate::outputs::listed;
use isofold_files::{Options, Source, Stored};
use std::path::Path;

const MOST_POINTS: usize = 1 << 24;

/// Takes the columns x, y and z, or else the file's only array, whose rows are points.
pub fn read(path: &Path) -> Result<Vec<[f64; 3]>> {
    let (source, file) = (Source::open(path, &Options::default())?, path.display());
    let has_all = |names: &[&str; 3]| names.iter().all(|name| source.find(name).is_ok());
    let arrays = match [["x", "y", "z"], ["x_nm", "y_nm", "z_nm"]].into_iter().find(has_all) {
        Some(names) => source.read(&names)?,
        None => match source.read_only() {
            Ok(array) => vec![array],
            // Only a table with no header row has a `c0`.
            Err(error) if error.is_input() && source.names().len() > 1 && source.find("c0").is_err() => {
                refuse!(
                    "{file}: points need the columns x, y and z, in nm, or else three columns and no header; it has {}",
                    listed(source.names().iter().cloned())
                )
            }
            Err(error) => return Err(error.into()),
        },
    };
    let shapes: Vec<&[usize]> = arrays.iter().map(|array| &array.layout().shape[..]).collect();
    let count = match shapes[..] {
        [[3]] => 1,
        [&[count, 3]] => count,
        [&[count], &[y], &[z]] if count == y && count == z => count,
        _ => refuse!("{file}: each point needs x, y and z, but the shape is {:?}", shapes[0]),
    };
    if !(1..=MOST_POINTS).contains(&count) {
        refuse!("{file} has {count} points; there may be 1 to {MOST_POINTS}");
    }
    let values = |array: &Stored| array.values().map(|value| value.to_f64()).collect::<Vec<f64>>();
    let points: Vec<[f64; 3]> = match &arrays.iter().map(values).collect::<Vec<_>>()[..] {
        [x, y, z] => (0..count).map(|at| [x[at], y[at], z[at]]).collect(),
        rows => rows[0].as_chunks().0.to_vec(),
    };
    if let Some(at) = points.iter().position(|point| !point.iter().all(|x| x.is_finite())) {
        refuse!("{file}: point {at}, counting from 0, is {:?}; a value is missing or not finite", points[at]);
    }
    Ok(points)
}
