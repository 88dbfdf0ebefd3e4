//! The `isofold` command as a program of its own.

fn main() -> std::process::ExitCode {
    isofold_cli::main(std::env::args_os().collect()).into()
}
