//! Names of shared libraries go in; tables of their functions come out.
#![allow(unsafe_code)]

use std::error::Error;
use std::ffi::OsStr;

use libloading::Library;

/// Opens a library for the life of the process, since drivers leave threads running in theirs.
pub(crate) fn open(name: impl AsRef<OsStr>) -> Result<&'static Library, String> {
    // SAFETY: only drivers and their compilers are opened, and these are made to be loaded at run time.
    match unsafe { Library::new(name.as_ref()) } {
        Ok(library) => Ok(Box::leak(Box::new(library))),
        Err(error) => Err(error.source().map_or_else(|| error.to_string(), ToString::to_string)),
    }
}

/// The text before the first NUL, without the blanks round it.
pub(crate) fn text(bytes: &[u8]) -> String {
    let end = bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len());
    String::from_utf8_lossy(&bytes[..end]).trim().to_owned()
}

/// Declares a struct of C functions, and a `load` that finds each by its name.
macro_rules! functions {
    ($(#[$meta:meta])* struct $table:ident { $(fn $name:ident($($arg:ident: $type:ty),*) -> $result:ty;)* }) => {
        $(#[$meta])*
        #[expect(non_snake_case, reason = "the fields are the symbols' names")]
        pub(super) struct $table {
            $(pub $name: unsafe extern "system" fn($($arg: $type),*) -> $result,)*
        }

        impl $table {
            fn load(library: &'static libloading::Library) -> std::result::Result<Self, String> {
                Ok(Self {
                    // SAFETY: the signature is the one in the API's specification, and the library stays loaded.
                    $($name: *unsafe { library.get(stringify!($name)) }
                        .map_err(|_| concat!("it lacks ", stringify!($name)))?,)*
                })
            }
        }
    };
}
pub(crate) use functions;

/// Calls a function in `$owner.sys`, and gives its status to `$owner.check` under the function's name.
macro_rules! call {
    ($owner:expr, $name:ident($($arg:expr),* $(,)?)) => {{
        let status = ($owner.sys.$name)($($arg),*);
        $owner.check(stringify!($name), status)
    }};
}
pub(crate) use call;
