//! Decimal lines, JSON or an npy file go in; lists of signed indices come out.

use crate::document::{Document, Form};
use crate::listing::{Entry, Listing, Value, Wanted};
use crate::{MAX_SUMS, Reader, Remark};
use isofold_curves_core::MINUS;
use isofold_files::{Block, Error, Options, Result, Source, Spool, refuse};
use std::ops::Range;

const WANTED: Wanted = Wanted {
    noun: "whole number",
    plural: "indices",
    names: &["indices", "validators", "attesting_indices"],
    fits: |path, value| value.signed().is_some() && path.last().is_some_and(|step| step.is_item()),
    lists: true,
};

/// One list, and the committee that it is.
#[derive(Clone, Default)]
pub(crate) struct List {
    pub range: Range<usize>,
    pub slot: Option<u64>,
    pub index: Option<u64>,
}

/// One or more lists of indices. Bit 31 of each is its sign.
pub struct Indices {
    pub(crate) source: String,
    pub(crate) lists: Vec<List>,
    words: Block,
    listing: Option<Listing>,
}

impl Indices {
    /// Those of all the lists.
    pub(crate) fn words(&self) -> &[u32] {
        bytemuck::cast_slice(&self.words)
    }

    /// An error at the place of one of the words.
    pub(crate) fn refusal(&self, word: usize, cause: String) -> Error {
        match &self.listing {
            Some(listing) => listing.refusal(word, cause),
            None => Error::Input(format!("{}: element {word}: {cause}", self.source)),
        }
    }
}

impl Reader {
    /// Reads a list of indices, or several from JSON.
    pub fn indices(&mut self, argument: &str) -> Result<Indices> {
        let document = self.open(argument)?;
        let indices = if document.is_numpy() {
            from_numpy(&document)?
        } else if document.form == Form::Bytes {
            refuse!("{}: this is not text; indices are read from npy, decimal lines or JSON", document.label);
        } else {
            from_text(Listing::new(document, WANTED)?, &mut self.remarks)?
        };
        if indices.words.is_empty() {
            self.remarks.push(Remark::Warning(format!("{} has no indices", indices.source)));
        }
        Ok(indices)
    }
}

fn from_text(listing: Listing, remarks: &mut Vec<Remark>) -> Result<Indices> {
    let (mut words, mut count, mut lists) = (Spool::default(), 0, vec![List::default()]);
    let are_committees = listing.name() == Some("validators");
    listing.read(remarks, |Entry { record, field, value, .. }| {
        if record >= MAX_SUMS {
            refuse!("the limit is {MAX_SUMS} lists");
        }
        lists.resize(record + 1, List { range: count..count, ..List::default() });
        match (field, value) {
            (Some("slot"), _) if are_committees => lists[record].slot = Some(value.natural()?),
            (Some("index"), _) if are_committees => lists[record].index = Some(value.natural()?),
            (Some(_), _) | (_, Value::EmptyList) => {}
            _ => {
                let Some((negative, size)) = value.signed() else {
                    refuse!("{value} is not an index, which is a whole decimal number");
                };
                if size >= MINUS.into() {
                    refuse!("the index {size} is out of range: the limit is 2^31 - 1, and in text a minus sign subtracts");
                }
                words.push(&(size as u32 | (u32::from(negative) * MINUS)).to_ne_bytes())?;
                count += 1;
                lists[record].range.end = count;
            }
        }
        Ok(())
    })?;
    Ok(Indices { source: listing.source(), lists, words: words.finish()?, listing: Some(listing) })
}

/// A negative number might be a word seen as signed, an index from the end or a point to subtract, so it is refused.
fn from_numpy(document: &Document) -> Result<Indices> {
    let label = &document.label;
    let source = Source::from_reader(label, &document.bytes[..], &Options::default())?;
    let array = match &document.key {
        Some(key) => source.read(&[key])?.remove(0),
        None => source.read_only()?,
    };
    let (dtype, shape) = (array.layout().dtype, &array.layout().shape);
    // NumPy makes an empty list float64.
    let is_whole = dtype.is_integer() || array.layout().size() == 0;
    if !is_whole || shape.iter().filter(|&&len| len != 1).count() > 1 {
        refuse!("{label}: indices are one row of integers, and this is {dtype} of shape {shape:?}");
    }
    let mut words = Spool::default();
    for (element, value) in array.values().enumerate() {
        if !(0.0..=u32::MAX.into()).contains(&value.to_f64()) {
            refuse!(
                "{label}: element {element}: {value} is not a 32-bit word; to subtract point i, store i + 2^31 as uint32"
            );
        }
        words.push(&(value.to_f64() as u32).to_ne_bytes())?;
    }
    let lists = vec![List { range: 0..array.layout().size(), ..List::default() }];
    Ok(Indices { source: label.clone(), lists, words: words.finish()?, listing: None })
}
