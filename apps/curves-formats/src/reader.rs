//! A command's arguments go in; the documents that they name come out, each file being opened once.

use crate::document::{Document, Form};
use isofold_files::{Block, Result, Spool};
use std::collections::HashMap;
use std::path::Path;

/// What the user should be told, beside the result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remark {
    /// What was taken from a file.
    Note(String),
    /// A sign that the result may not be the one that was meant.
    Warning(String),
}

/// Reads the inputs of one command. An argument is a path or `-`, perhaps with `:KEY` after it.
pub struct Reader {
    opened: HashMap<String, Document>,
    on_open: fn(usize),
    pub(crate) remarks: Vec<Remark>,
}

impl Reader {
    /// `on_open` learns the size of each file before it is read, so that it can bound the pages that are mapped.
    pub fn new(on_open: fn(usize)) -> Reader {
        Reader { opened: HashMap::new(), on_open, remarks: Vec::new() }
    }

    /// The remarks since the last call.
    pub fn remarks(&mut self) -> Vec<Remark> {
        std::mem::take(&mut self.remarks)
    }

    /// An argument's path and key. The key follows the longest prefix that is an existing file.
    pub fn split(argument: &str) -> (&str, Option<&str>) {
        let exists = |path: &str| path == "-" || Path::new(path).exists();
        let mut cuts =
            argument.rmatch_indices(':').map(|(at, _)| (&argument[..at], Some(&argument[at + 1..])));
        cuts.find(|(path, _)| !exists(argument) && exists(path)).unwrap_or((argument, None))
    }

    pub(crate) fn open(&mut self, argument: &str) -> Result<Document> {
        let (path, key) = Reader::split(argument);
        if !self.opened.contains_key(path) {
            let label = if path == "-" { "standard input" } else { path };
            let bytes = Block::open(path.as_ref()).map_err(|error| error.at(label))?;
            (self.on_open)(bytes.len());
            self.opened.insert(path.into(), Document::new(label.into(), bytes)?);
        }
        Ok(Document { key: key.map(String::from), ..self.opened[path].clone() })
    }

    /// The same for the value of a flag, which may be the hex itself.
    pub(crate) fn open_or_inline(&mut self, flag: &str, argument: &str) -> Result<Document> {
        let is_long_hex = argument.len() >= 64 && argument.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_inline = is_long_hex || matches!(argument.trim_start().as_bytes(), [b'0', b'x' | b'X', ..]);
        if !is_inline || Path::new(Reader::split(argument).0).exists() {
            return self.open(argument).map_err(|error| match Path::new(argument).exists() {
                false if argument != "-" => error.at(format_args!("{flag} takes 0x-hex or a file")),
                _ => error,
            });
        }
        let mut bytes = Spool::default();
        bytes.push(argument.as_bytes())?;
        let bytes = bytes.finish()?;
        Ok(Document { label: flag.into(), key: None, original: bytes.clone(), bytes, form: Form::Lines })
    }
}
