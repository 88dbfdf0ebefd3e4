//! The disk cache: compiled binaries go in, and come out again only if they are whole and made for the same key.
//!
//! An entry is one file: [`MAGIC`], a SHA-256 of the key and the binary, then the binary. It is written under a
//! temporary name and renamed, so processes share a folder without locks. Any failure counts as a miss.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use sha2::{Digest, Sha256};

/// Ends with the version of the format.
const MAGIC: &[u8] = b"isofold kernel 1\n";
const ENTRY_SUFFIX: &str = ".kernel";
const PARTIAL_SUFFIX: &str = ".partial";
/// Digits in a key's name.
const NAME_LEN: usize = 64;
const MAX_BYTES: u64 = 256 << 20;
const MAX_ENTRIES: usize = 4096;

/// The folder that the environment asks for. An empty `ISOFOLD_CACHE_DIR` asks for none.
pub(crate) fn default_folder(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    if let Some(folder) = variable("ISOFOLD_CACHE_DIR") {
        return (!folder.is_empty()).then(|| folder.into());
    }
    let absolute = |name| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let caches = if cfg!(windows) {
        absolute("LOCALAPPDATA")?
    } else if cfg!(target_os = "macos") {
        absolute("HOME")?.join("Library/Caches")
    } else {
        absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?
    };
    Some(caches.join("isofold"))
}

/// A hash, in hex, of all that decides a binary.
pub(crate) struct Key(String);

impl Key {
    pub fn new(fingerprint: &str, source: &str) -> Self {
        let hash = Sha256::new().chain_update(Sha256::digest(fingerprint)).chain_update(source).finalize();
        Self(hash.iter().map(|byte| format!("{byte:02x}")).collect())
    }

    fn checksum(&self, binary: &[u8]) -> [u8; 32] {
        Sha256::new().chain_update(&self.0).chain_update(binary).finalize().into()
    }
}

pub(crate) struct Disk {
    folder: PathBuf,
    max_bytes: u64,
}

impl Disk {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, max_bytes: MAX_BYTES }
    }

    pub fn read(&self, key: &Key) -> Option<Vec<u8>> {
        let file = File::open(self.path(key)).ok()?;
        let mut entry = Vec::new();
        (&file).take(self.max_bytes).read_to_end(&mut entry).ok()?;
        let (checksum, binary) = entry.strip_prefix(MAGIC)?.split_first_chunk()?;
        if *checksum != key.checksum(binary) {
            return None;
        }
        // The time of last use decides what `trim` keeps.
        file.set_modified(SystemTime::now()).ok();
        Some(binary.to_vec())
    }

    pub fn write(&self, key: &Key, binary: &[u8]) {
        self.store(key, binary).ok();
        self.trim().ok();
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.folder.join(format!("{}{ENTRY_SUFFIX}", key.0))
    }

    fn store(&self, key: &Key, binary: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let mut file =
            tempfile::Builder::new().prefix(&key.0).suffix(PARTIAL_SUFFIX).tempfile_in(&self.folder)?;
        file.write_all(&[MAGIC, &key.checksum(binary), binary].concat())?;
        file.persist(self.path(key))?;
        Ok(())
    }

    /// Deletes the least recently used of our files, those of killed writers included, until the rest fit.
    fn trim(&self) -> io::Result<()> {
        let mut files: Vec<_> = fs::read_dir(&self.folder)?
            .flatten()
            .filter(|file| file.file_name().to_str().is_some_and(is_ours))
            .filter_map(|file| {
                let metadata = file.metadata().ok()?;
                Some((metadata.modified().ok()?, metadata.len(), file.path()))
            })
            .collect();
        files.sort_unstable();
        let mut total = 0u64;
        for (newer, (_, bytes, path)) in files.iter().rev().enumerate() {
            total = total.saturating_add(*bytes);
            if total > self.max_bytes || newer >= MAX_ENTRIES {
                fs::remove_file(path).ok();
            }
        }
        Ok(())
    }
}

/// The user may name a folder that holds other files too.
fn is_ours(name: &str) -> bool {
    name.split_at_checked(NAME_LEN).is_some_and(|(key, rest)| {
        key.bytes().all(|digit| digit.is_ascii_hexdigit())
            && (rest == ENTRY_SUFFIX || rest.ends_with(PARTIAL_SUFFIX))
    })
}

#[cfg(test)]
mod tests;
