//! The suite: each check takes a device and gives labelled arrays, whose hash is in `pins.txt`.
//!
//! Compiling is nearly all that a check costs on a GPU, so each packs many results into few kernels.

mod fourier;
mod kernels;
mod loops;
mod tools;

use isofold::{Array, Device, Result};

const PINS: &str = include_str!("../pins.txt");

/// Arrays on the host, each with the label that a difference is reported under.
pub type Results = Vec<(String, Array)>;

type Work = dyn Fn(&Device) -> Result<Results> + Sync;

#[derive(Clone, Copy, PartialEq)]
pub enum Set {
    Usual,
    /// It runs only by name, or under `--long`.
    Long,
}

pub struct Check {
    /// A family's name, and perhaps `/` and a member's.
    pub name: String,
    pub set: Set,
    pub about: &'static str,
    pub pin: &'static str,
    /// Whether a list of devices can share it.
    pub is_shared: bool,
    pub work: Box<Work>,
}

impl Check {
    fn new(
        name: impl Into<String>,
        set: Set,
        about: &'static str,
        work: impl Fn(&Device) -> Result<Results> + Sync + 'static,
    ) -> Check {
        let name = name.into();
        let pin = pins().find(|pin| pin.0 == name).map_or("none", |pin| pin.1);
        Check { name, set, about, pin, is_shared: true, work: Box::new(work) }
    }

    fn on_one_device(self) -> Check {
        Check { is_shared: false, ..self }
    }

    /// Whether this is its name or its family's.
    pub fn is(&self, name: &str) -> bool {
        self.name == name || self.name.split('/').next() == Some(name)
    }
}

fn pins() -> impl Iterator<Item = (&'static str, &'static str)> {
    PINS.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split_once(' '))
}

/// In the order in which they start. What all else rests on comes first. The tools are next, since they take longest.
pub fn all() -> Vec<Check> {
    let groups =
        [kernels::foundations(), tools::checks(), fourier::checks(), loops::checks(), kernels::others()];
    groups.into_iter().flatten().collect()
}

fn labelled(label: impl Into<String>, array: Result<Array>) -> Result<(String, Array)> {
    Ok((label.into(), array?.to_host()?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::commands::verify::inputs::ordinary;
    use isofold::DType;
    use std::collections::HashSet;

    fn result<T: isofold::Element>(check: &str, label: &str) -> Vec<T> {
        let check = all().into_iter().find(|it| it.name == check).unwrap();
        let results = (check.work)(&Device::open("cpu").unwrap()).unwrap();
        results.into_iter().find(|it| it.0 == label).expect(label).1.into_vec().unwrap()
    }

    /// A hash would hold just as well for work that ends at once, or in NaN.
    #[test]
    fn the_checks_do_real_work() {
        for name in ["stencil/jacobi", "stencil/blocked"] {
            assert!((20..500).contains(&result::<u64>(name, "iterations")[0]), "{name}");
        }
        for name in ["stencil/wave", "stencil/power"] {
            let is_sound = |cell: f64| cell.is_finite() && cell != 0.0;
            let cells = match name {
                "stencil/wave" => result::<f32>(name, "u").into_iter().map(f64::from).collect(),
                _ => result::<f64>(name, "u"),
            };
            assert!(cells.into_iter().all(is_sound), "{name}");
        }
        assert_eq!(result::<f64>("musr/likelihood", "minos").len(), 14);
        assert_eq!(result::<f64>("musr/asymmetry", "minos").len(), 6);
        for check in all().iter().filter(|check| check.is("spectrometer")) {
            let spectra = result::<f32>(&check.name, "spectra of record 0");
            assert!(spectra.iter().any(|&power| power > 0.0), "{}", check.name);
        }
        let few: f64 = (49_000..51_100).map(|at| f64::from_bits(ordinary(DType::F64, at))).sum();
        assert!((result::<f64>("fsum/float64", "fsum(x)")[0] - few).abs() < 1e-9);
    }

    #[test]
    fn each_check_has_one_pin_of_its_own() {
        let (mut names, mut pinned): (Vec<_>, Vec<_>) =
            (all().into_iter().map(|check| check.name).collect(), pins().map(|pin| pin.0).collect());
        names.sort();
        pinned.sort();
        assert_eq!(names, pinned);
        assert_eq!(pins().map(|pin| pin.0).collect::<HashSet<_>>().len(), names.len());
        assert_eq!(pins().map(|pin| pin.1).collect::<HashSet<_>>().len(), names.len());
    }
}
