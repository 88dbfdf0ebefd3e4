//! `isofold spectrometer ring`: a key goes in; a PSRDADA ring is made, described or removed.

use super::flags::lenient;
use crate::failure::Result;
use crate::numbers::count;
use crate::report::{Report, counted};
use isofold_spectrometer_formats::ring::{self, Key, Status};
use serde_json::json;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a ring, and its ring of headers at the next key, as `dada_db` does
    Create(Sizes),
    /// Show a ring's size, how full it is and who is connected
    Status {
        /// In hexadecimal
        key: Key,
    },
    /// Remove a ring and its ring of headers, even if they are in use
    Destroy {
        /// In hexadecimal
        key: Key,
    },
}

#[derive(clap::Args)]
#[command(rename_all = "snake_case", mut_args = lenient)]
pub struct Sizes {
    /// In hexadecimal
    key: Key,
    /// The bytes of a buffer
    #[arg(short, long, value_name = "BYTES", value_parser = count::<usize>)]
    block_size: usize,
    /// The number of buffers
    #[arg(short = 'n', long, value_name = "N", default_value_t = 8, value_parser = count::<usize>)]
    buffers: usize,
    /// The programs that each read everything; the writer waits for them all
    #[arg(short, long, value_name = "N", default_value_t = 1, value_parser = count::<usize>)]
    readers: usize,
}

impl Command {
    pub fn run(&self) -> Result<Report> {
        match *self {
            Command::Create(Sizes { key, block_size, buffers, readers }) => {
                ring::create(key, block_size, buffers, readers)?;
                let mut report = describe(key)?;
                report.text += &format!("\nIt lasts until `isofold spectrometer ring destroy {key}`.");
                Ok(report)
            }
            Command::Status { key } => describe(key),
            Command::Destroy { key } => {
                ring::destroy(key)?;
                Ok(Report::new(format!("Removed ring {key}."), json!({"key": key.to_string()})))
            }
        }
    }
}

fn describe(key: Key) -> Result<Report> {
    let Status { buffer_bytes, buffers, waiting, connected_readers, has_writer, observations, .. } =
        ring::status(key)?;
    let text = format!(
        "Ring {key} has {} of {buffer_bytes} bytes, with {} full. Connected: {}, and {connected_readers} of {}.",
        counted(buffers as u64, "buffer"),
        waiting.iter().max().unwrap_or(&0),
        if has_writer { "a writer" } else { "no writer" },
        counted(waiting.len() as u64, "reader"),
    );
    let json = json!({
        "key": key.to_string(), "block_size": buffer_bytes, "buffers": buffers, "full": waiting,
        "readers": waiting.len(), "connected_readers": connected_readers, "has_writer": has_writer,
        "observations": observations,
    });
    Ok(Report::new(text, json))
}
