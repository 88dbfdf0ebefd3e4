//! A folder goes in, and its Parquet files come out; one of those goes in, and its footer comes out.

use crate::error::{Error, Result, refuse};
use crate::memory::Block;
use crate::source::extension;
use crate::stream::sort_naturally;
use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy::SkipAll,
};
use std::path::{Path, PathBuf};

/// A footer is parsed whole, into several times its size.
const MAX_FOOTER: usize = 32 << 20;
const MAX_PARTS: usize = 100_000;
const MAX_DEPTH: usize = 16;

/// One file of a table. Those of a folder are opened only while they are read, since they may be very many.
pub(super) enum Part {
    Whole(Block),
    File { path: PathBuf, name: String },
}

impl Part {
    pub(super) fn open(&self) -> Result<Block> {
        match self {
            Part::Whole(block) => Ok(block.clone()),
            Part::File { path, .. } => Block::open(path),
        }
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        match self {
            Part::Whole(_) => error,
            Part::File { name, .. } => error.at(format!("part {name}")),
        }
    }
}

/// The Parquet files of a folder, and of its subfolders named like `year=2020`, in natural order.
pub(crate) fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut parts = Vec::new();
    gather(folder, 0, &mut parts)?;
    Ok(parts)
}

fn gather(folder: &Path, depth: usize, parts: &mut Vec<PathBuf>) -> Result<()> {
    let entries = folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = entries.map_err(Error::on_path)?;
    sort_naturally(&mut paths, Path::file_name);
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        // These tables list which of their files still count, and keep the others.
        if name == "_delta_log" || name == ".hoodie" {
            refuse!("this is a Delta Lake or Hudi table, whose log is not read; export it as plain Parquet");
        }
        if name.starts_with(['.', '_']) {
            continue;
        }
        if !path.is_dir() {
            if ["parquet", "parq", "pq"].contains(&extension(&path).as_str()) {
                parts.push(path);
            }
        } else if name.contains('=') {
            if depth == MAX_DEPTH {
                refuse!("its partitions lie more than {MAX_DEPTH} folders deep");
            }
            gather(&path, depth + 1, parts)?;
        }
        if parts.len() > MAX_PARTS {
            refuse!("the folder passes the limit of {MAX_PARTS} Parquet files");
        }
    }
    Ok(())
}

/// A file ends with its footer, the footer's length, and the mark that it starts with.
pub(super) fn footer(file: &Block) -> Result<ParquetMetaData> {
    if file.starts_with(b"PARE") {
        refuse!("this Parquet file is encrypted");
    }
    let Some(body) = file.strip_prefix(b"PAR1") else { refuse!("this is not a Parquet file") };
    let Some((body, &len)) = body.strip_suffix(b"PAR1").and_then(<[u8]>::split_last_chunk) else {
        refuse!("the Parquet file is truncated: its {} bytes do not end with a footer", file.len());
    };
    let len = u32::from_le_bytes(len) as usize;
    if len > body.len() {
        refuse!("damaged: it claims a footer of {len} bytes, but has {} in all", file.len());
    }
    if len > MAX_FOOTER {
        refuse!("its footer of {len} bytes passes the limit of 32 MiB; write it with larger row groups");
    }
    let options = ParquetMetaDataOptions::new()
        .with_column_stats_policy(SkipAll)
        .with_size_stats_policy(SkipAll)
        .with_encoding_stats_policy(SkipAll);
    let footer =
        ParquetMetaDataReader::decode_metadata_with_options(&body[body.len() - len..], Some(&options))?;
    file.evict(0..file.len());
    let claimed = footer.file_metadata().num_rows();
    let rows: i128 = footer.row_groups().iter().map(|group| i128::from(group.num_rows())).sum();
    if rows != i128::from(claimed) {
        refuse!("damaged: it claims {claimed} rows, but its row groups have {rows}");
    }
    Ok(footer)
}
