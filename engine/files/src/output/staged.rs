//! A path goes in; a temporary file beside it comes out, which later takes its place in one step.
//!
//! On Linux the temporary file has no name until then, so even a killed process leaves nothing behind.

use crate::error::{Error, Result, refuse};
use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use tempfile::{Builder, TempPath};

/// The most symbolic links followed from one path.
const MAX_LINKS: usize = 40;

/// The future content of `target`. Dropping it leaves the folder as it was.
#[derive(Debug)]
pub(crate) struct Staged {
    pub file: File,
    pub target: PathBuf,
    name: Option<TempPath>,
    replaces: bool,
}

impl Staged {
    pub(crate) fn new(path: &Path) -> Result<Staged> {
        let target = resolve(path)?;
        let existing = match fs::metadata(&target) {
            Ok(metadata) if metadata.is_dir() => refuse!("this is a folder, not a file"),
            Ok(metadata) if !metadata.is_file() => {
                refuse!("this is a pipe or a device, which cannot be replaced")
            }
            Ok(metadata) => {
                // A rename would replace even a write-protected file, so ask the file itself.
                let opened = File::options().write(true).open(&target);
                opened.map_err(|error| Error::on_path(error).at("it cannot be written"))?;
                Some(metadata)
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(Error::on_path(error)),
        };
        let (file, name) = create(folder(&target)).map_err(|error| {
            Error::on_path(error).at(format!("cannot write in {}", folder(&target).display()))
        })?;
        if let Some(metadata) = &existing {
            inherit(&file, metadata).map_err(Error::system)?;
        }
        Ok(Staged { file, target, name, replaces: existing.is_some() })
    }

    /// Lets `write` give the file its content, through a buffer.
    pub(crate) fn fill(&self, write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
        let mut out = BufWriter::with_capacity(1 << 16, &self.file);
        write(&mut out)?;
        out.flush().map_err(Error::system)
    }

    /// If an older file is at stake, waits until the new content would survive a power cut.
    pub(crate) fn settle(&self) -> io::Result<()> {
        if self.replaces { self.file.sync_data() } else { Ok(()) }
    }

    pub(crate) fn commit(self) -> io::Result<()> {
        let name = match self.name {
            Some(name) => name,
            None => hidden().make_in(folder(&self.target), |name| link(&self.file, name))?.into_temp_path(),
        };
        drop(self.file);
        Ok(name.persist(&self.target)?)
    }
}

/// The absolute path of the file that writing to `path` would reach, which need not exist.
fn resolve(path: &Path) -> Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        if let Ok(next) = fs::read_link(&path) {
            path = folder(&path).join(next);
            continue;
        }
        let Some(name) = path.file_name() else { refuse!("this is a folder, not a file") };
        return match folder(&path).canonicalize() {
            Ok(folder) => Ok(folder.join(name)),
            Err(error) => {
                Err(Error::on_path(error).at(format!("cannot write in {}", folder(&path).display())))
            }
        };
    }
    refuse!("the symbolic links form a loop")
}

fn folder(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn hidden() -> Builder<'static, 'static> {
    let mut builder = Builder::new();
    builder.prefix(".isofold-").suffix(".tmp");
    builder
}

/// A new file with the permissions that the umask gives.
fn create(folder: &Path) -> io::Result<(File, Option<TempPath>)> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{Mode, OFlags, open};
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        if Path::new(DESCRIPTORS).is_dir()
            && let Ok(file) = open(folder, flags, Mode::from_raw_mode(0o666))
        {
            return Ok((file.into(), None));
        }
    }
    let open = |name: &Path| File::options().read(true).write(true).create_new(true).open(name);
    let (file, name) = hidden().make_in(folder, open)?.into_parts();
    Ok((file, Some(name)))
}

#[cfg(target_os = "linux")]
const DESCRIPTORS: &str = "/proc/self/fd";

/// Gives a name to a file that has none.
#[cfg(target_os = "linux")]
fn link(file: &File, name: &Path) -> io::Result<()> {
    use rustix::fs::{AtFlags, CWD, linkat};
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(file);
    Ok(linkat(CWD, format!("{DESCRIPTORS}/{descriptor}"), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}

#[cfg(not(target_os = "linux"))]
fn link(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Copies the permissions of the file being replaced, and its owner and group where that is allowed.
fn inherit(file: &File, old: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        drop(fchown(file, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(file, None, Some(old.gid()))));
    }
    if file.metadata()?.permissions() == old.permissions() {
        return Ok(());
    }
    file.set_permissions(old.permissions())
}
