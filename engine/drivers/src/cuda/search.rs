//! The environment goes in; the files that may be NVRTC come out, best first. Nothing is run or loaded.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// Looks up an environment variable.
type Environment<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// Names for the system's loader, newest first.
const BARE_NAMES: &[&str] = if cfg!(windows) {
    &["nvrtc64_130_0.dll", "nvrtc64_120_0.dll", "nvrtc64_112_0.dll"]
} else {
    &["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2", "libnvrtc.so"]
};
const PREFIX: &str = if cfg!(windows) { "nvrtc64_" } else { "libnvrtc.so" };
const BUILTINS_PREFIX: &str = if cfg!(windows) { "nvrtc-builtins64_" } else { "libnvrtc-builtins.so." };
/// Where a toolkit, a conda environment or a wheel keeps its libraries.
const LIBRARY_FOLDERS: &[&str] =
    if cfg!(windows) { &["bin", "bin/x64", "bin/x86_64", "Library/bin"] } else { &["lib64", "lib"] };
const PYTHON: &str = if cfg!(windows) { "python.exe" } else { "python3" };

static PYTHON_FOLDERS: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// Names the folders from which the Python that runs this process imports. NVRTC's wheel is sought there first. Only
/// the first call counts, and only before the first search.
pub fn search_python_folders(folders: Vec<PathBuf>) {
    PYTHON_FOLDERS.get_or_init(|| folders);
}

/// Absolute paths, then bare names. `ISOFOLD_NVRTC`, a file or a folder, rules out the rest.
pub(super) fn candidates(environment: Environment) -> Vec<PathBuf> {
    let folder = |name| std::path::absolute(environment(name)?).ok();
    if let Some(chosen) = folder("ISOFOLD_NVRTC") {
        let inside: Vec<_> =
            starting_with(&chosen, PREFIX).into_iter().chain(libraries_under(&chosen)).collect();
        return if inside.is_empty() { vec![chosen] } else { inside };
    }
    let user = if cfg!(windows) {
        folder("APPDATA").map(|data| data.join("Python"))
    } else {
        folder("HOME").map(|home| home.join(".local"))
    };
    let pythons = [folder("VIRTUAL_ENV"), folder("PYTHONUSERBASE").or(user)].into_iter().flatten();
    let pythons = pythons.chain(pythons_on_path(environment)).chain(folder("CONDA_PREFIX"));
    let own = PYTHON_FOLDERS.get().into_iter().flatten().cloned();
    let wheels = own.chain(pythons.flat_map(|prefix| site_folders(&prefix))).flat_map(|site| {
        // The wheels for CUDA 13 and later use `nvidia/cu13` and so on; the older ones use `nvidia/cuda_nvrtc`.
        starting_with(&site.join("nvidia"), "cu")
    });
    let system = cfg!(unix).then(|| "/usr/local/cuda".into());
    let toolkits =
        [folder("CONDA_PREFIX"), folder("CUDA_PATH"), folder("CUDA_HOME"), system].into_iter().flatten();

    let mut found = Vec::new();
    for file in wheels.chain(toolkits).flat_map(|root| libraries_under(&root)) {
        found.extend(file.canonicalize().ok().filter(|file| !found.contains(file)));
    }
    found.extend(BARE_NAMES.iter().map(PathBuf::from));
    found
}

/// The libraries of built-in functions that came with this NVRTC.
pub(super) fn builtins_beside(nvrtc: &Path) -> Vec<PathBuf> {
    nvrtc.parent().map(|folder| starting_with(folder, BUILTINS_PREFIX)).unwrap_or_default()
}

/// The prefix of each Python on `PATH`.
fn pythons_on_path(environment: Environment) -> Vec<PathBuf> {
    let mut prefixes = Vec::new();
    for folder in std::env::split_paths(&environment("PATH").unwrap_or_default()) {
        if folder.is_absolute() && folder.join(PYTHON).exists() {
            prefixes.extend(folder.parent().map(PathBuf::from));
            if cfg!(windows) {
                prefixes.push(folder);
            } else if folder == Path::new("/usr/bin") {
                // This is where pip installs for a distribution's own Python.
                prefixes.push("/usr/local".into());
            }
        }
    }
    prefixes
}

/// Where the Pythons under a prefix may keep their packages.
fn site_folders(prefix: &Path) -> Vec<PathBuf> {
    let homes = if cfg!(windows) {
        [vec![prefix.join("Lib")], starting_with(prefix, "Python3")]
    } else {
        ["lib", "lib64"].map(|lib| starting_with(&prefix.join(lib), "python3"))
    };
    homes
        .iter()
        .flatten()
        .flat_map(|home| ["site-packages", "dist-packages"].map(|site| home.join(site)))
        .collect()
}

fn libraries_under(root: &Path) -> Vec<PathBuf> {
    LIBRARY_FOLDERS.iter().flat_map(|folder| starting_with(&root.join(folder), PREFIX)).collect()
}

/// The entries of a folder whose names start so, the highest version first.
fn starting_with(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| name.starts_with(prefix));
    names.sort_by_cached_key(|name| {
        let numbers: Vec<u32> =
            name.split(|c: char| !c.is_ascii_digit()).filter_map(|n| n.parse().ok()).collect();
        (std::cmp::Reverse(numbers), name.clone())
    });
    names.iter().map(|name| folder.join(name)).collect()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    /// Makes the files in a new folder, points the variables into it, and lists the candidates that lie there.
    fn search(files: &[&str], variables: &[(&str, &str)]) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for file in files.iter().map(|file| root.join(file)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        let found =
            candidates(&|name| Some(root.join(variables.iter().find(|(key, _)| *key == name)?.1).into()));
        found.iter().filter_map(|path| Some(path.strip_prefix(&root).ok()?.to_str()?.to_owned())).collect()
    }

    #[test]
    fn python_environments_come_before_toolkits() {
        let expected = [
            "venv/lib/python3.11/site-packages/nvidia/cu13/lib/libnvrtc.so.13",
            "venv/lib/python3.11/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12",
            "home/.local/lib/python3.12/site-packages/nvidia/cu13/lib/libnvrtc.so.13",
            "home/.local/lib/python3.9/site-packages/nvidia/cu13/lib/libnvrtc.so.13",
            "tools/lib/python3/dist-packages/nvidia/cu13/lib/libnvrtc.so.13",
            "conda/lib/libnvrtc.so.12",
            "toolkit/lib64/libnvrtc.so.13",
        ];
        let others = ["tools/bin/python3", "conda/lib/libnvrtc-builtins.so.12.4"];
        let variables = [
            ("CUDA_HOME", "toolkit"),
            ("CUDA_PATH", "toolkit"),
            ("CONDA_PREFIX", "conda"),
            ("PATH", "tools/bin"),
            ("HOME", "home"),
            ("VIRTUAL_ENV", "venv"),
        ];
        assert_eq!(search(&[&expected[..], &others].concat(), &variables), expected);
    }

    #[test]
    fn the_setting_rules_out_the_rest_even_when_it_is_wrong() {
        let files = ["mine/lib/libnvrtc.so.12", "conda/lib/libnvrtc.so.13"];
        let with = |setting| search(&files, &[("ISOFOLD_NVRTC", setting), ("CONDA_PREFIX", "conda")]);
        for setting in ["mine", "mine/lib", files[0]] {
            assert_eq!(with(setting), [files[0]]);
        }
        assert_eq!(with("missing"), ["missing"]);
    }
}
