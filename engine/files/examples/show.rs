//! Prints the type, shape and values of arrays in a file: `show FILE [NAME]...`.

use isofold_files::{Options, Result, Source};
use isofold_types::Shape;
use std::process::ExitCode;

fn show(path: &str, names: &[String]) -> Result<()> {
    let source = Source::open(path, &Options::default())?;
    let names = if names.is_empty() { source.names() } else { names };
    for (name, array) in names.iter().zip(source.read(names)?) {
        let values: Vec<String> = array.values().take(10).map(|value| value.to_string()).collect();
        println!("{name}: {} {} {}", array.layout().dtype, Shape(&array.layout().shape), values.join(" "));
        if let Some(warning) = array.warning() {
            eprintln!("warning: {warning}");
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let Some((path, names)) = arguments.split_first() else {
        eprintln!("usage: show FILE [NAME]...");
        return ExitCode::from(2);
    };
    show(path, names).map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::from(if error.is_input() { 2 } else { 1 })
        },
        |()| ExitCode::SUCCESS,
    )
}
