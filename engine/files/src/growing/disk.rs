//! A path goes in; bytes that can be written anywhere come out, which take that path when they are published.

use crate::error::{Error, Result};
use crate::output::Staged;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

/// A file, or a test's stand-in for one.
pub(super) trait Disk: Read + Write + Seek + Send {
    fn set_len(&mut self, bytes: u64) -> io::Result<()>;

    /// Takes the path, unless that is done.
    fn publish(&mut self) -> io::Result<()>;

    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.seek(SeekFrom::Start(offset))?;
        self.write_all(bytes)
    }
}

struct Draft {
    file: File,
    staged: Option<Staged>,
}

pub(super) fn create(path: &Path) -> Result<Box<dyn Disk>> {
    let staged = Staged::new(path).map_err(|error| error.at(path.display()))?;
    let file = staged.file.try_clone().map_err(|error| Error::system(error).at(path.display()))?;
    Ok(Box::new(Draft { file, staged: Some(staged) }))
}

impl Disk for Draft {
    fn set_len(&mut self, bytes: u64) -> io::Result<()> {
        self.file.set_len(bytes)
    }

    fn publish(&mut self) -> io::Result<()> {
        self.staged.take().map_or(Ok(()), |staged| staged.settle().and_then(|()| staged.commit()))
    }
}

impl Read for Draft {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.file.read(bytes)
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Seek for Draft {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}

#[cfg(test)]
pub(super) mod small {
    use super::*;
    use std::sync::{Arc, Mutex, MutexGuard};

    /// A disk that fills. Like a real one it spends no room on holes, unless it is `dense`.
    #[derive(Clone, Default)]
    pub struct Small(Arc<Mutex<State>>);

    #[derive(Default)]
    struct State {
        bytes: Vec<Option<u8>>,
        position: usize,
        room: usize,
        dense: bool,
        published: bool,
    }

    impl Small {
        pub fn new(room: usize, dense: bool) -> Small {
            Small(Arc::new(Mutex::new(State { room, dense, ..State::default() })))
        }

        fn state(&self) -> MutexGuard<'_, State> {
            self.0.lock().unwrap()
        }

        /// What a reader of the path would see.
        pub fn content(&self) -> Option<Vec<u8>> {
            let state = self.state();
            state.published.then(|| state.bytes.iter().map(|byte| byte.unwrap_or(0)).collect())
        }
    }

    impl Disk for Small {
        fn set_len(&mut self, bytes: u64) -> io::Result<()> {
            self.state().bytes.resize(bytes as usize, None);
            Ok(())
        }

        fn publish(&mut self) -> io::Result<()> {
            self.state().published = true;
            Ok(())
        }
    }

    impl Read for Small {
        fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
            let state = &mut *self.state();
            let pairs = bytes.iter_mut().zip(&state.bytes[state.position..]);
            let count = pairs.map(|(to, from)| *to = from.unwrap_or(0)).count();
            state.position += count;
            Ok(count)
        }
    }

    impl Write for Small {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let state = &mut *self.state();
            let mut used = state.bytes.iter().flatten().count();
            for (count, &byte) in bytes.iter().enumerate() {
                used += usize::from(state.bytes.get(state.position).is_none_or(Option::is_none));
                if (if state.dense { state.position + 1 } else { used }) > state.room {
                    return if count == 0 { Err(io::ErrorKind::StorageFull.into()) } else { Ok(count) };
                }
                state.bytes.resize(state.bytes.len().max(state.position + 1), None);
                state.bytes[state.position] = Some(byte);
                state.position += 1;
            }
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    impl Seek for Small {
        fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
            let mut state = self.state();
            if let SeekFrom::Start(offset) = to {
                state.position = offset as usize;
            }
            Ok(state.position as u64)
        }
    }
}
