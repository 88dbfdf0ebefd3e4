//! An open library goes in; its calls and constants come out, behind one interface for the three kinds of library.
//!
//! | Kind | A handle is | Told by |
//! |---|---|---|
//! | Open MPI | the address of a symbol | those symbols |
//! | The standard ABI of MPI 5 | a small number, as wide as a pointer | `MPI_Abi_get_version` |
//! | MPICH and its kin | an `int` | the name in `MPI_Get_library_version` |

#![allow(unsafe_code)]

use crate::search::Found;
use crate::{Error, Result};
use std::ffi::{CStr, c_int, c_void};
use std::ptr::null_mut;

/// Libraries that keep MPICH's binary interface say one of these in their version.
const MPICH_KIN: [&str; 3] = ["MPICH", "MVAPICH", "Intel"];
/// Longer than any library's version or processor name.
const LONGEST_TEXT: usize = 1 << 14;

/// A handle of the library's own width.
pub(crate) trait Handle: Copy + Default + Send + Sync + 'static {
    fn from_word(word: usize) -> Self;
}

impl Handle for usize {
    fn from_word(word: usize) -> usize {
        word
    }
}

impl Handle for c_int {
    fn from_word(word: usize) -> c_int {
        word as c_int
    }
}

type Query = unsafe extern "C" fn(*mut c_int) -> c_int;
type Text = unsafe extern "C" fn(*mut u8, *mut c_int) -> c_int;
type Transfer<H> = unsafe extern "C" fn(*mut u8, c_int, H, c_int, c_int, H, *mut H) -> c_int;

pub(crate) struct Calls<H> {
    pub init_thread: unsafe extern "C" fn(*mut c_void, *mut c_void, c_int, *mut c_int) -> c_int,
    pub finalize: unsafe extern "C" fn() -> c_int,
    pub initialized: Query,
    pub finalized: Query,
    pub query_thread: Query,
    pub is_thread_main: Query,
    pub processor_name: Text,
    pub comm_dup: unsafe extern "C" fn(H, *mut H) -> c_int,
    pub comm_free: unsafe extern "C" fn(*mut H) -> c_int,
    pub comm_rank: unsafe extern "C" fn(H, *mut c_int) -> c_int,
    pub comm_size: unsafe extern "C" fn(H, *mut c_int) -> c_int,
    pub comm_test_inter: unsafe extern "C" fn(H, *mut c_int) -> c_int,
    pub isend: Transfer<H>,
    pub irecv: Transfer<H>,
    pub testall: unsafe extern "C" fn(c_int, *mut H, *mut c_int, usize) -> c_int,
    pub abort: unsafe extern "C" fn(H, c_int) -> c_int,
    pub world: H,
    pub byte: H,
    pub statuses_ignore: usize,
    /// `MPI_THREAD_SERIALIZED`.
    pub serialized: c_int,
}

pub(crate) enum Abi {
    Wide(Calls<usize>),
    Narrow(Calls<c_int>),
}

impl Found {
    /// # Safety
    /// `T` must be the symbol's type.
    unsafe fn symbol<T: Copy>(&self, name: &str) -> Result<T> {
        // SAFETY: the caller gives the type, and the library is never closed.
        let symbol = unsafe { self.library.get::<T>(name) };
        symbol
            .map(|symbol| *symbol)
            .map_err(|_| Error(format!("{} is no MPI library: it lacks {name}", self.name)))
    }

    pub(crate) fn abi(&self) -> Result<Abi> {
        // SAFETY: only the symbol's address is taken.
        let address = |name| unsafe { self.symbol::<*const c_void>(name) }.map(|at| at.expose_provenance());
        if self.has_standard_abi() {
            return self.calls(0x101, 0x247, 0, 2048).map(Abi::Wide);
        } else if let (Ok(world), Ok(byte)) = (address("ompi_mpi_comm_world"), address("ompi_mpi_byte")) {
            return self.calls(world, byte, 0, 2).map(Abi::Wide);
        }
        // SAFETY: the standard gives this type, and allows the call before MPI has started.
        let version = unsafe { text(self.symbol("MPI_Get_library_version")?) };
        if MPICH_KIN.iter().any(|name| version.contains(name)) {
            return self.calls(0x4400_0000, 0x4c00_010d, 1, 2).map(Abi::Narrow);
        }
        Err(Error(format!(
            "{} ({}) has neither Open MPI's binary interface, nor MPICH's, nor that of MPI 5",
            self.name,
            version.lines().next().unwrap_or("no version")
        )))
    }

    fn has_standard_abi(&self) -> bool {
        type Version = unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int;
        let (mut major, mut minor) = (-1, -1);
        // SAFETY: the standard gives this type, and allows the call before MPI has started.
        let status =
            unsafe { self.symbol::<Version>("MPI_Abi_get_version").map(|get| get(&mut major, &mut minor)) };
        matches!(status, Ok(0)) && major == 1
    }

    fn calls<H: Handle>(
        &self,
        world: usize,
        byte: usize,
        ignore: usize,
        serialized: c_int,
    ) -> Result<Calls<H>> {
        // SAFETY: the fields have the standard's signatures, with `H` as this library's handle.
        unsafe {
            Ok(Calls {
                init_thread: self.symbol("MPI_Init_thread")?,
                finalize: self.symbol("MPI_Finalize")?,
                initialized: self.symbol("MPI_Initialized")?,
                finalized: self.symbol("MPI_Finalized")?,
                query_thread: self.symbol("MPI_Query_thread")?,
                is_thread_main: self.symbol("MPI_Is_thread_main")?,
                processor_name: self.symbol("MPI_Get_processor_name")?,
                comm_dup: self.symbol("MPI_Comm_dup")?,
                comm_free: self.symbol("MPI_Comm_free")?,
                comm_rank: self.symbol("MPI_Comm_rank")?,
                comm_size: self.symbol("MPI_Comm_size")?,
                comm_test_inter: self.symbol("MPI_Comm_test_inter")?,
                isend: self.symbol("MPI_Isend")?,
                irecv: self.symbol("MPI_Irecv")?,
                testall: self.symbol("MPI_Testall")?,
                abort: self.symbol("MPI_Abort")?,
                world: H::from_word(world),
                byte: H::from_word(byte),
                statuses_ignore: ignore,
                serialized,
            })
        }
    }
}

impl<H> Calls<H> {
    pub fn has_started(&self) -> bool {
        // SAFETY: it may be called at any time, from any thread.
        unsafe { number(self.initialized) != 0 }
    }

    pub fn has_ended(&self) -> bool {
        // SAFETY: it may be called at any time, from any thread.
        unsafe { number(self.finalized) != 0 }
    }

    /// Starts MPI, unless it has started. Says whether this call did.
    pub fn start(&self) -> Result<bool> {
        if self.has_started() {
            return Ok(false);
        }
        // SAFETY: MPI has not started, and takes null for the program's arguments.
        match unsafe { (self.init_thread)(null_mut(), null_mut(), self.serialized, &mut 0) } {
            0 => Ok(true),
            code => Err(Error(format!("MPI_Init_thread failed with the code {code}"))),
        }
    }

    /// Whether this thread may call MPI now.
    pub fn check(&self) -> Result<()> {
        if !self.has_started() || self.has_ended() {
            return Err(Error("MPI is not running in this process: it starts and ends only once".into()));
        }
        // SAFETY: MPI is running, and any thread may ask these.
        if unsafe { number(self.query_thread) < self.serialized && number(self.is_thread_main) == 0 } {
            return Err(Error(
                "MPI runs without MPI_THREAD_SERIALIZED, so only its first thread may use it".into(),
            ));
        }
        Ok(())
    }
}

/// # Safety
/// The call must be allowed now.
unsafe fn number(query: Query) -> c_int {
    let mut answer = 0;
    // SAFETY: it writes one `int`.
    unsafe { query(&mut answer) };
    answer
}

/// # Safety
/// The call must be allowed now.
pub(crate) unsafe fn text(query: Text) -> String {
    let mut room = vec![0; LONGEST_TEXT];
    // SAFETY: it writes no more than the room holds, and one `int`.
    unsafe { query(room.as_mut_ptr(), &mut 0) };
    CStr::from_bytes_until_nul(&room).map_or(String::new(), |text| text.to_string_lossy().into())
}
