//! Hex, JSON or packed bytes go in; bitmaps come out, with what their file says of their kind and committee.

use crate::document::Form;
use crate::listing::{Entry, Listing, Place, Value, Wanted};
use crate::{MAX_SUMS, Reader, hex};
use isofold_files::{Block, Result, Spool, refuse};

const WANTED: Wanted = Wanted {
    noun: "bitmap",
    plural: "bits",
    names: &["bits", "aggregation_bits", "sync_committee_bits"],
    fits: |_, value| matches!(value, Value::Word([b'0', b'x', ..])),
    lists: false,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Nothing says which.
    Any,
    Bitvector,
    Bitlist,
}

/// Whose bits an attestation has.
#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Attesters {
    pub slot: Option<u64>,
    index: Option<u64>,
    /// Since Electra, one attestation spans these committees.
    committee_bits: Option<u64>,
}

impl Attesters {
    pub fn committees(&self) -> Vec<u64> {
        match self.committee_bits {
            Some(bits) => (0..64).filter(|bit| bits >> bit & 1 == 1).collect(),
            None => self.index.into_iter().collect(),
        }
    }

    fn learn(&mut self, field: &str, value: Value) -> Result<()> {
        match field {
            "slot" => self.slot = Some(value.natural()?),
            "index" => self.index = Some(value.natural()?),
            "committee_bits" => {
                let (digits, mut bytes) = (hex::digits(value.word("bitmap")?), [0; 8]);
                let room = bytes.get_mut(..digits.len() / 2);
                if room.is_none_or(|room| const_hex::decode_to_slice(digits, room).is_err()) {
                    refuse!("{value} is not the hex of up to 64 bits");
                }
                self.committee_bits = Some(u64::from_le_bytes(bytes));
            }
            _ => {}
        }
        Ok(())
    }
}

/// Bit i is bit i % 8 of byte i / 8.
pub struct Bitmap {
    pub(crate) bytes: Block,
    /// Its file and place.
    pub(crate) place: String,
    pub(crate) attesters: Attesters,
    kind: Kind,
}

impl Bitmap {
    pub(crate) fn get(&self, bit: usize) -> bool {
        self.bytes[bit / 8] >> (bit % 8) & 1 == 1
    }

    /// Checks that it suits so many `things`. It may give a warning.
    pub(crate) fn fit(&self, count: usize, things: &str) -> Result<Option<String>> {
        let (place, len) = (&self.place, self.bytes.len());
        let last = self.bytes.iter().rposition(|&byte| byte != 0);
        let highest = last.map(|at| 8 * at + self.bytes[at].ilog2() as usize);
        let marker = highest.filter(|bit| bit / 8 + 1 == len);
        let stray = highest.filter(|&bit| bit >= count);
        match (self.kind, marker, stray) {
            (Kind::Bitlist | Kind::Any, Some(bits), _) if bits == count => Ok(None),
            (Kind::Bitlist, Some(bits), _) => {
                refuse!("{place}: the bitlist has {bits} bits, and there are {count} {things}")
            }
            (Kind::Bitlist, ..) => {
                refuse!("{place}: a bitlist ends with a marker bit, and this has none in its last byte")
            }
            _ if 8 * len < count => {
                refuse!("{place}: the bitmap is too short: it has {} bits, for {count} {things}", 8 * len)
            }
            (Kind::Bitvector, ..) if len != count.div_ceil(8) || stray.is_some() => {
                refuse!("{place}: the bitvector has {} bits, and there are {count} {things}", 8 * len)
            }
            // A word may be filled with ones. Further on, a set bit shows that the lists do not belong together.
            (_, _, Some(bit)) if bit >= count.next_multiple_of(64) => {
                refuse!("{place}: bit {bit} is set, and there are only {count} {things}")
            }
            (_, _, Some(bit)) => Ok(Some(format!(
                "{place}: bit {bit} is set, and there are only {count} {things}; bits from {count} up are ignored"
            ))),
            _ => Ok(None),
        }
    }
}

impl Reader {
    /// Reads the one bitmap that a flag gives.
    pub fn bitmap(&mut self, flag: &str, argument: &str, is_bitlist: bool) -> Result<Bitmap> {
        let mut bitmaps = self.bitmaps(flag, argument, is_bitlist)?;
        if let Some(second) = bitmaps.get(1) {
            refuse!("{}: {flag} takes one bitmap, and this is a second", second.place);
        }
        Ok(bitmaps.remove(0))
    }

    /// Reads the one or more bitmaps that a flag gives, as hex or a file. `are_bitlists` demands a marker bit.
    pub fn bitmaps(&mut self, flag: &str, argument: &str, are_bitlists: bool) -> Result<Vec<Bitmap>> {
        let document = self.open_or_inline(flag, argument)?;
        let (label, mut kind) =
            (document.label.clone(), if are_bitlists { Kind::Bitlist } else { Kind::Any });
        if document.form == Form::Bytes {
            let bytes = document.packed("bits")?;
            return Ok(vec![Bitmap { bytes, place: label, attesters: Attesters::default(), kind }]);
        }
        let (listing, mut bytes, mut end) = (Listing::new(document, WANTED)?, Spool::default(), 0);
        let is_attestation = listing.name() == Some("aggregation_bits");
        let (mut found, mut is_contribution) = (Vec::<(_, String, Attesters)>::new(), false);
        listing.read(&mut self.remarks, |Entry { record, field, value, place }| {
            if record >= MAX_SUMS {
                refuse!("the limit is {MAX_SUMS} bitmaps");
            }
            found.resize(record + 1, Default::default());
            match field {
                Some("subcommittee_index") => is_contribution = true,
                Some(field) if is_attestation => found[record].2.learn(field, value)?,
                Some(_) => {}
                None => {
                    let digits = hex::digits(value.word("bitmap")?);
                    hex::append(digits, &mut bytes)?;
                    found[record].0 = end..end + digits.len() / 2;
                    found[record].1 = match place {
                        Place::Line(1) => label.clone(),
                        _ => format!("{label}: {place}"),
                    };
                    end += digits.len() / 2;
                }
            }
            Ok(())
        })?;
        if found.is_empty() {
            refuse!("{label}: it has no bits");
        }
        // A sync committee's contribution has the same key as an attestation, and no marker.
        if is_contribution || listing.name() == Some("sync_committee_bits") {
            kind = Kind::Bitvector;
        } else if is_attestation {
            kind = Kind::Bitlist;
        }
        let bytes = bytes.finish()?;
        let bitmap = |(range, place, attesters)| Bitmap { bytes: bytes.slice(range), place, attesters, kind };
        Ok(found.into_iter().map(bitmap).collect())
    }
}
