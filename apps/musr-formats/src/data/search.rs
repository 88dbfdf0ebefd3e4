//! From the name in a RUN line to a file.

use std::path::{Path, PathBuf};

use super::Format;

/// The folders in which data files are sought.
#[derive(Debug)]
pub struct SearchPath {
    msr_directory: PathBuf,
}

/// A data file that is in none of the places tried.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no data file for {name}; tried {tried:?}")]
pub struct NotFound {
    name: String,
    tried: Vec<PathBuf>,
}

impl SearchPath {
    /// The search path of a `.msr` file in this folder.
    pub fn new(msr_directory: &Path) -> SearchPath {
        SearchPath { msr_directory: msr_directory.into() }
    }

    /// The file that a RUN line means.
    pub fn find(
        &self,
        name: &str,
        beamline: &str,
        _institute: &str,
        format: Format,
    ) -> Result<PathBuf, NotFound> {
        let path = self.msr_directory.join(format!("{name}.{}", format.extension(beamline)));
        if path.is_file() { Ok(path) } else { Err(NotFound { name: name.into(), tried: vec![path] }) }
    }
}
