//! The path of an output, and the inputs, go in; a refusal comes out if writing would destroy one of them.

use crate::failure::{Result, refuse};
use std::path::{Path, PathBuf};

/// One spelling for all those of a file, which need not exist yet.
pub fn identity(path: &Path) -> PathBuf {
    let in_folder = || Some(Path::new(".").join(path.parent()?).canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder).unwrap_or(path.into())
}

/// Fails if `output` is one of `inputs`, under any spelling or link.
pub fn spare(output: &Path, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    let Ok(target) = output.canonicalize() else { return Ok(()) };
    let is_target = |input: &Path| input.canonicalize().is_ok_and(|input| input == target);
    match inputs.into_iter().find(|input| is_target(input.as_ref())) {
        Some(input) => refuse!(
            "writing {} would replace the input {}; choose another name",
            output.display(),
            input.as_ref().display()
        ),
        None => Ok(()),
    }
}
