//! musrfit's search path. The words of a RUN line go in; a file, or every place tried, comes out.

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::{Format, limits, text};

const STARTUP_FILE: &str = "musrfit_startup.xml";

/// The folders in which data files are sought.
#[derive(Debug)]
pub struct SearchPath {
    msr_directory: PathBuf,
    /// Read only when a file is neither in the working directory nor beside the `.msr` file.
    settings: OnceLock<Settings>,
}

impl SearchPath {
    /// The search path of a `.msr` file in this folder.
    pub fn new(msr_directory: &Path) -> SearchPath {
        SearchPath { msr_directory: msr_directory.into(), settings: OnceLock::new() }
    }

    /// The file that a RUN line means.
    pub fn find(
        &self,
        name: &str,
        beamline: &str,
        institute: &str,
        format: Format,
    ) -> Result<PathBuf, NotFound> {
        let names = file_names(name, &format.extension(beamline));
        let mut tried = Vec::new();
        let mut look_in = |folder: &Path| {
            names.iter().map(|name| folder.join(name)).find(|path| {
                if !tried.contains(path) {
                    tried.push(path.clone());
                }
                path.is_file()
            })
        };
        if let Some(path) = look_in(Path::new("")).or_else(|| look_in(&self.msr_directory)) {
            return Ok(path);
        }
        let settings = self.settings.get_or_init(|| Settings::read(|name| std::env::var_os(name)));
        let facility: PathBuf =
            ["DATA", &institute.to_uppercase(), &beamline.to_uppercase()].iter().collect();
        let trees = settings.full_data_path.iter().map(|root| root.join(&facility));
        let mut folders = settings.data_paths.iter().chain(&settings.full_data_path).cloned().chain(trees);
        let found = folders.find_map(|folder| look_in(&folder));
        found.ok_or_else(|| NotFound {
            name: name.into(),
            format,
            tried,
            startup_file: settings.startup_file.clone(),
        })
    }
}

/// A run's name with the extension in either case, unless it has it already.
fn file_names(name: &str, extension: &str) -> Vec<String> {
    // A name typed on Windows. Windows itself takes both marks.
    let name = name.replace('\\', "/");
    match name.rsplit_once('.') {
        Some((stem, own)) if own.eq_ignore_ascii_case(extension) => {
            vec![name.clone(), format!("{stem}.{extension}"), format!("{stem}.{}", extension.to_uppercase())]
        }
        _ => vec![format!("{name}.{extension}"), format!("{name}.{}", extension.to_uppercase())],
    }
}

/// What the user has set up for musrfit.
#[derive(Debug)]
struct Settings {
    /// The startup file in use, and why it could not be read if so.
    startup_file: Option<String>,
    data_paths: Vec<PathBuf>,
    full_data_path: Vec<PathBuf>,
}

impl Settings {
    fn read(variable: impl Fn(&str) -> Option<OsString>) -> Settings {
        let under = |name, folder| Some(Path::new(&variable(name)?).join(folder));
        let folders = [
            Some(PathBuf::new()),
            under("HOME", ".musrfit"),
            under("MUSRFITPATH", ""),
            under("ROOTSYS", "bin"),
        ];
        let file =
            folders.into_iter().flatten().map(|folder| folder.join(STARTUP_FILE)).find(|path| path.is_file());
        let (startup_file, data_paths) = match file.map(|path| (limits::read_file(&path), path)) {
            Some((Ok(bytes), path)) => {
                (Some(path.display().to_string()), data_paths(&text::decode(&text::normalise(bytes))))
            }
            Some((Err(fault), path)) => (Some(fault.in_file(&path).to_string()), Vec::new()),
            None => (None, Vec::new()),
        };
        let listed = variable("MUSRFULLDATAPATH").unwrap_or_default();
        let full_data_path =
            std::env::split_paths(&listed).filter(|path| !path.as_os_str().is_empty()).collect();
        Settings { startup_file, data_paths, full_data_path }
    }
}

/// The text of each `data_path` element outside comments.
fn data_paths(mut xml: &str) -> Vec<PathBuf> {
    const ENTITIES: [(&str, &str); 5] =
        [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")];
    let mut paths = Vec::new();
    while let Some((_, markup)) = xml.split_once('<') {
        let (tag, rest) =
            markup.split_once(if markup.starts_with("!--") { "-->" } else { ">" }).unwrap_or_default();
        let content = rest.split('<').next().unwrap_or_default().trim();
        if tag.trim_end() == "data_path" && !content.is_empty() {
            paths.push(
                ENTITIES.iter().fold(content.to_owned(), |text, (entity, c)| text.replace(entity, c)).into(),
            );
        }
        xml = rest;
    }
    paths
}

/// A data file that is in none of the places tried. Its message lists them all.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct NotFound {
    name: String,
    format: Format,
    tried: Vec<PathBuf>,
    startup_file: Option<String>,
}

impl fmt::Display for NotFound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "there is no {} file for the run `{}`. These were tried:", self.format, self.name)?;
        for path in &self.tried {
            writeln!(f, "  {}", Path::new(".").join(path).display())?;
        }
        let startup_file = self.startup_file.as_deref().unwrap_or("none was found");
        write!(f, "Add its folder to MUSRFULLDATAPATH, or as a data_path to {STARTUP_FILE} ({startup_file}).")
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn write(path: &Path, text: &str) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// A search path whose every folder lies under `root`.
    fn search_path(root: &Path) -> SearchPath {
        let settings = Settings::read(|name| match name {
            "MUSRFULLDATAPATH" => std::env::join_paths([root.join("one"), root.join("two")]).ok(),
            _ => Some(root.join(name).into()),
        });
        SearchPath { msr_directory: root.join("fits"), settings: settings.into() }
    }

    #[test]
    fn places_are_tried_in_musrfits_order() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        let xml = format!(
            "<?xml version=\"1.0\"?><musrfit><!-- <data_path>{0}/old</data_path> -->\r\n\
             <data_path> {0}/R&amp;D </data_path><data_path></data_path></musrfit>",
            root.display()
        );
        write(&root.join("HOME/.musrfit").join(STARTUP_FILE), &xml);
        write(&root.join("ROOTSYS/bin").join(STARTUP_FILE), &xml.replace("R&amp;D", "old"));
        write(&root.join("old/2020/run.bin"), "");
        let places = ["fits", "R&D", "one", "two", "one/DATA/PSI/PIM3", "two/DATA/PSI/PIM3"];
        let files =
            places.map(|place| ["bin", "BIN"].map(|end| root.join(place).join(format!("2020/run.{end}"))));
        let find = || search_path(root).find("2020\\run", "piM3", "psi", Format::PsiBin);

        let missing = find().unwrap_err();
        assert_eq!(missing.tried[..2], ["2020/run.bin", "2020/run.BIN"].map(PathBuf::from));
        assert_eq!(missing.tried[2..], *files.as_flattened());
        assert!(files.as_flattened().iter().all(|file| missing.to_string().contains(file.to_str().unwrap())));
        for [file, _] in files.iter().rev() {
            write(file, "");
            assert_eq!(&find().unwrap(), file);
        }
    }

    #[test]
    fn a_name_may_have_its_extension_or_be_absolute() {
        let folder = tempfile::tempdir().unwrap();
        let (root, search) = (folder.path(), search_path(folder.path()));
        for (file, name, beamline, format) in [
            ("fits/a.NXS", "a", "EMU", Format::Nexus),
            ("fits/b.Root", "b.Root", "MUE4", Format::RootPpc),
            ("fits/c.1.nemu", "c.1", "muE4", Format::Wkm),
            ("fits/d.pie3", "d", "PIE3", Format::Wkm),
            ("far/e.msr", root.join("far/e").to_str().unwrap(), "M20", Format::Mud),
        ] {
            write(&root.join(file), file);
            assert_eq!(
                fs::read_to_string(search.find(name, beamline, "PSI", format).unwrap()).unwrap(),
                file
            );
        }
    }
}
