//! Hex lines, JSON or packed bytes go in; scalars of 32 bytes come out.

use crate::dialect::{COUNT, is_vector};
use crate::document::Form;
use crate::listing::{Entry, Listing, Value, Wanted, is_hex};
use crate::{Reader, Remark, hex};
use isofold_files::{Block, Result, Spool, refuse};
use std::ops::Range;

const SIZE: usize = 32;
const WANTED: Wanted = Wanted {
    noun: "scalar",
    plural: "scalars",
    names: &["scalars", "scalar"],
    fits: |path, value| is_hex(value, 1) && path.iter().any(|step| step.is_item()),
    lists: false,
};

/// Integers of 256 bits.
pub struct Scalars {
    /// The file, and the part of it that they are.
    pub source: String,
    bytes: Block,
    big_endian: bool,
}

impl Scalars {
    /// How many there are.
    pub fn count(&self) -> usize {
        self.bytes.len() / SIZE
    }

    /// Some of them, each as four words, least significant first.
    pub fn words(&self, range: Range<usize>) -> Vec<[u64; 4]> {
        let words = |&(mut bytes): &[u8; SIZE]| {
            if self.big_endian {
                bytes.reverse();
            }
            std::array::from_fn(|word| u64::from_le_bytes(bytes.as_chunks().0[word]))
        };
        self.bytes.as_chunks().0[range].iter().map(words).collect()
    }
}

impl Reader {
    /// Reads a list of scalars. They are big-endian, except in an arkworks vector.
    pub fn scalars(&mut self, argument: &str) -> Result<Scalars> {
        let document = self.open(argument)?;
        if document.form == Form::Bytes {
            let (bytes, source) = (document.packed("scalars")?, document.label);
            if is_vector(&bytes, SIZE) {
                self.remarks
                    .push(Remark::Note(format!("{source} is an arkworks vector, and so little-endian")));
                return Ok(Scalars { source, bytes: bytes.slice(COUNT..bytes.len()), big_endian: false });
            }
            if !bytes.len().is_multiple_of(SIZE) {
                refuse!(
                    "{source}: this is not text, and its {} bytes are not whole scalars of 32",
                    bytes.len()
                );
            }
            return Ok(Scalars { source, bytes, big_endian: true });
        }
        let (listing, mut bytes) = (Listing::new(document, WANTED)?, Spool::default());
        // Digits without `0x` may be decimal, unless some show otherwise.
        let (mut doubtful, mut is_shown_hex) = (None, false);
        listing.read(&mut self.remarks, |Entry { record, field, value, .. }| match (field, value) {
            (Some(_), _) => Ok(()),
            (_, Value::Whole { negative: false, size }) => {
                bytes.push([0, 0, 0, size].map(u64::to_be_bytes).as_flattened())
            }
            (_, Value::Large(digits)) => match from_decimal(digits) {
                Some(scalar) => bytes.push(&scalar),
                None => refuse!("scalar {record} is not below 2^256"),
            },
            _ => {
                let word = value.word("scalar")?;
                let digits = hex::digits(word);
                if digits.len() == word.len() && !is_shown_hex {
                    is_shown_hex = digits.iter().any(u8::is_ascii_alphabetic);
                    if doubtful.is_none()
                        && digits.len() != 2 * SIZE
                        && digits.iter().rev().skip(1).any(|&d| d != b'0')
                    {
                        doubtful = Some((record, value.to_string()));
                    }
                }
                append(digits, &mut bytes).map_err(|error| error.at(format_args!("scalar {record}")))
            }
        })?;
        if let Some((record, shown)) = doubtful.filter(|_| !is_shown_hex) {
            let cause = format!("scalar {record}: {shown} may be decimal; write it in hex, after 0x");
            return Err(listing.refusal(record, cause));
        }
        Ok(Scalars { source: listing.source(), bytes: bytes.finish()?, big_endian: true })
    }
}

/// The big-endian bytes, if they hold the number.
fn from_decimal(digits: &[u8]) -> Option<[u8; SIZE]> {
    let mut words = [0u64; 4];
    for digit in digits {
        let mut carry = u128::from(digit - b'0');
        for word in words.iter_mut().rev() {
            carry += 10 * u128::from(*word);
            (*word, carry) = (carry as u64, carry >> 64);
        }
        if carry != 0 {
            return None;
        }
    }
    Some(bytemuck::cast(words.map(u64::to_be_bytes)))
}

fn append(digits: &[u8], out: &mut Spool) -> Result<()> {
    if digits.len() == 2 * SIZE {
        return hex::append(digits, out);
    }
    hex::check(digits)?;
    if !(1..=2 * SIZE).contains(&digits.len()) {
        refuse!("{} has {} digits, and a scalar has 1 to 64 in hex", hex::shown(digits), digits.len());
    }
    let mut padded = [b'0'; 2 * SIZE];
    padded[2 * SIZE - digits.len()..].copy_from_slice(digits);
    hex::append(&padded, out)
}
