//! A target's name and a folder go in; libFuzzer runs that target, and leaves any input that fails in the folder.

#[cfg(feature = "engine")]
mod engine;
#[cfg(feature = "formats")]
mod formats;
mod heap;

// The rings' source, which `formats::rings` compiles, looks for these at the root.
#[cfg(feature = "formats")]
use isofold_files::{Error, Result};
use std::ffi::{CString, c_char, c_int};
use std::fs;
use std::path::Path;
use std::process::ExitCode;
use std::sync::OnceLock;

/// One parser. It fails by a panic, or by passing a cap on memory or time.
pub struct Target {
    pub name: &'static str,
    /// Sound inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Pieces of the format that mutations may insert.
    pub words: fn() -> Vec<&'static str>,
    pub run: fn(&[u8]),
    /// The most bytes that it may hold on the heap.
    pub heap: usize,
}

impl Target {
    pub const fn new(name: &'static str, seeds: fn() -> Vec<Vec<u8>>, run: fn(&[u8])) -> Target {
        Target { name, seeds, words: Vec::new, run, heap: 256 << 20 }
    }
}

const TARGETS: &[&[Target]] = &[
    #[cfg(feature = "engine")]
    engine::TARGETS,
    #[cfg(feature = "formats")]
    formats::TARGETS,
];

static CHOSEN: OnceLock<&Target> = OnceLock::new();

libfuzzer_sys::fuzz_target!(|input: &[u8]| (CHOSEN.get().expect("main has chosen").run)(input));

unsafe extern "C" {
    fn LLVMFuzzerRunDriver(
        count: *mut c_int,
        words: *mut *mut *mut c_char,
        run: extern "C" fn(*const u8, usize) -> c_int,
    ) -> c_int;
}

extern "C" fn run(start: *const u8, len: usize) -> c_int {
    // SAFETY: libFuzzer lends these bytes for the length of the call.
    unsafe { libfuzzer_sys::test_input_wrap(start, len) }
}

fn main() -> std::io::Result<ExitCode> {
    let (words, mut targets) = (std::env::args().collect::<Vec<_>>(), TARGETS.iter().copied().flatten());
    let [program, name, place, own_flags @ ..] = &words[..] else {
        targets.for_each(|target| println!("{}", target.name));
        return Ok(ExitCode::from(u8::from(words.len() > 1)));
    };
    let Some(target) = targets.find(|target| target.name == name) else {
        eprintln!("there is no target {name}");
        return Ok(ExitCode::FAILURE);
    };
    CHOSEN.get_or_init(|| target);
    let mut flags = vec![program.clone(), "-timeout=10".into(), "-handle_xfsz=0".into()];
    flags.extend(if Path::new(place).is_file() { vec![place.clone()] } else { prepare(target, place)? });
    flags.extend_from_slice(own_flags);
    widen_signal_stack();
    heap::allow(target.heap);

    let raw = |flag: String| CString::new(flag).expect("it came from C").into_raw();
    let mut flags: Vec<_> = flags.into_iter().map(raw).chain([std::ptr::null_mut()]).collect();
    let (mut count, mut start) = (flags.len() as c_int - 1, flags.as_mut_ptr());
    // SAFETY: these are laid out as the arguments of C's `main`, and outlive the call.
    Ok(ExitCode::from(unsafe { LLVMFuzzerRunDriver(&mut count, &mut start, run) } as u8))
}

/// After a stack overflow, libFuzzer needs more room to save the input than Rust leaves for handlers.
fn widen_signal_stack() {
    let room = vec![0u8; 1 << 20].leak();
    let stack = libc::stack_t { ss_sp: room.as_mut_ptr().cast(), ss_flags: 0, ss_size: room.len() };
    // SAFETY: the room is never freed, and has no other use.
    assert_eq!(unsafe { libc::sigaltstack(&stack, std::ptr::null_mut()) }, 0);
}

/// Writes the seeds and the dictionary, and gives the flags that name them.
fn prepare(target: &Target, folder: &str) -> std::io::Result<Vec<String>> {
    let (corpus, dictionary) = (format!("{folder}/corpus"), format!("{folder}/words"));
    fs::create_dir_all(&corpus)?;
    for (number, seed) in (target.seeds)().iter().enumerate() {
        fs::write(format!("{corpus}/seed-{number}"), seed)?;
    }
    let mut flags = vec![corpus, format!("-artifact_prefix={folder}/")];
    let escaped = |word: &str| word.bytes().map(|byte| format!("\\x{byte:02x}")).collect::<String>();
    let lines: String = (target.words)().iter().map(|word| format!("\"{}\"\n", escaped(word))).collect();
    if !lines.is_empty() {
        fs::write(&dictionary, lines)?;
        flags.push(format!("-dict={dictionary}"));
    }
    Ok(flags)
}
