//! Hex, JSON, a YAML test case or bytes go in; one or more blobs come out.

use crate::document::{Document, Form};
use crate::listing::{Entry, Listing, Wanted, is_hex};
use crate::{MAX_SUMS, Reader, hex, lines};
use isofold_files::{Block, Result, Spool, refuse};

const WANTED: Wanted = Wanted {
    noun: "blob",
    plural: "blobs",
    names: &["blob", "blobs"],
    fits: |_, value| is_hex(value, 64),
    lists: false,
};

/// Blobs of one size, one after the other.
pub struct Blobs {
    /// The file, and the part of it that they are.
    pub source: String,
    /// Their bytes.
    pub bytes: Block,
}

impl Reader {
    /// Reads blobs of `size` bytes. A text's items are either whole blobs, or the pieces of one.
    pub fn blobs(&mut self, argument: &str, size: usize) -> Result<Blobs> {
        let document = self.open(argument)?;
        let (mut source, mut bytes, mut are_whole) = (document.label.clone(), Spool::default(), false);
        let bytes = if document.form == Form::Bytes {
            document.packed("blobs")?
        } else if let Some((line, word)) = yaml_blob(&document) {
            document.refuse_key()?;
            source += &format!(": line {line}");
            hex::append(hex::digits(word), &mut bytes).map_err(|error| error.at(&source))?;
            bytes.finish()?
        } else {
            let listing = Listing::new(document, WANTED)?;
            source = listing.source();
            listing.read(&mut self.remarks, |Entry { record, field, value, .. }| {
                if field.is_some() {
                    return Ok(());
                }
                let digits = hex::digits(value.word("blob")?);
                hex::append(digits, &mut bytes)?;
                are_whole |= record == 0 && digits.len() == 2 * size;
                if are_whole && digits.len() != 2 * size {
                    refuse!("blob {record} has {} bytes, and the setup needs {size}", digits.len() / 2);
                }
                if are_whole && record >= MAX_SUMS {
                    refuse!("the limit is {MAX_SUMS} blobs");
                }
                Ok(())
            })?;
            bytes.finish()?
        };
        if !are_whole && bytes.len() != size {
            refuse!(
                "{source}: the blob has {} bytes, and a setup of {} points needs {size}",
                bytes.len(),
                size / 32
            );
        }
        Ok(Blobs { source, bytes })
    }
}

/// The line and the value of `blob`, in a test case of the consensus specification.
fn yaml_blob(document: &Document) -> Option<(usize, &[u8])> {
    let numbered = |(number, line)| lines::words(line).map(move |word| (number, word));
    let words = lines::numbered(&document.bytes).flat_map(numbered).take(8);
    let mut rest = words.skip_while(|(_, word)| !matches!(*word, b"blob:" | b"{blob:"));
    rest.nth(1).filter(|_| document.form == Form::Lines)
}
