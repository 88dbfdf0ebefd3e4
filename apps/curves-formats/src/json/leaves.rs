//! A JSON text goes in; each value that holds no other comes out, with its path.

use super::Step;
use super::numbers::Numbers;
use crate::listing::Value;
use isofold_files::{Error, Result};
use serde_core::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use std::fmt;

/// Above this, a number that was read as a float may have been rounded.
const EXACT: f64 = (1u64 << 53) as f64;

type Parsed<E, T = ()> = std::result::Result<T, E>;

struct Walker<'t, F> {
    path: Vec<Step<'t>>,
    visit: F,
    failure: Option<Error>,
    /// It moves only when a spelling is needed, and so lags by `unspelled` numbers.
    numbers: Numbers<'t>,
    unspelled: usize,
}

pub(super) fn walk(text: &[u8], visit: impl FnMut(&[Step], Value) -> Result<()>) -> Result<()> {
    let mut walker = Walker { path: Vec::new(), visit, failure: None, numbers: Numbers(text), unspelled: 0 };
    let mut parser = serde_json::Deserializer::from_slice(text);
    let parsed = (&mut walker).deserialize(&mut parser).and_then(|()| parser.end());
    let invalid = |error| Error::Input(format!("this is not valid JSON: {error}"));
    parsed.map_err(|error| walker.failure.unwrap_or_else(|| invalid(error)))
}

impl<F: FnMut(&[Step], Value) -> Result<()>> Walker<'_, F> {
    fn leaf<E: de::Error>(&mut self, value: Value) -> Parsed<E> {
        (self.visit)(&self.path, value).map_err(|error| E::custom(self.failure.insert(error)))
    }
}

impl<'t, F: FnMut(&[Step], Value) -> Result<()>> DeserializeSeed<'t> for &mut Walker<'t, F> {
    type Value = ();

    fn deserialize<D: Deserializer<'t>>(self, parser: D) -> Parsed<D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'t, F: FnMut(&[Step], Value) -> Result<()>> Visitor<'t> for &mut Walker<'t, F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E: de::Error>(self) -> Parsed<E> {
        self.leaf(Value::Other("null"))
    }

    fn visit_bool<E: de::Error>(self, _: bool) -> Parsed<E> {
        self.leaf(Value::Other("a boolean"))
    }

    fn visit_u64<E: de::Error>(self, size: u64) -> Parsed<E> {
        self.unspelled += 1;
        self.leaf(Value::Whole { negative: false, size })
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Parsed<E> {
        self.unspelled += 1;
        self.leaf(Value::Whole { negative: number < 0, size: number.unsigned_abs() })
    }

    /// `-0` arrives here, and so do integers past 64 bits.
    fn visit_f64<E: de::Error>(self, number: f64) -> Parsed<E> {
        if number.fract() == 0.0 && number.abs() < EXACT {
            self.unspelled += 1;
            return self
                .leaf(Value::Whole { negative: number.is_sign_negative(), size: number.abs() as u64 });
        }
        let spelling = self.numbers.nth(std::mem::take(&mut self.unspelled));
        self.leaf(match spelling.filter(|spelling| spelling.iter().all(u8::is_ascii_digit)) {
            Some(digits) => Value::Large(digits),
            None if number < 0.0 => Value::Other("a negative number"),
            None => Value::Other("a number with a point or an exponent"),
        })
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Parsed<E> {
        self.leaf(Value::Word(text.trim().as_bytes()))
    }

    fn visit_seq<A: SeqAccess<'t>>(self, mut list: A) -> Parsed<A::Error> {
        let mut items = 0;
        loop {
            self.path.push(Step::Item(items));
            let item = list.next_element_seed(&mut *self)?;
            self.path.pop();
            match item {
                Some(()) => items += 1,
                None if items == 0 => return self.leaf(Value::EmptyList),
                None => return Ok(()),
            }
        }
    }

    fn visit_map<A: MapAccess<'t>>(self, mut object: A) -> Parsed<A::Error> {
        let mut is_empty = true;
        while let Some(key) = object.next_key_seed(KeyReader)? {
            self.path.push(key);
            object.next_value_seed(&mut *self)?;
            self.path.pop();
            is_empty = false;
        }
        if is_empty { self.leaf(Value::Other("an empty object")) } else { Ok(()) }
    }
}

/// Borrows a key from the text, unless it has escapes.
struct KeyReader;

impl<'t> DeserializeSeed<'t> for KeyReader {
    type Value = Step<'t>;

    fn deserialize<D: Deserializer<'t>>(self, parser: D) -> Parsed<D::Error, Step<'t>> {
        parser.deserialize_str(self)
    }
}

impl<'t> Visitor<'t> for KeyReader {
    type Value = Step<'t>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_borrowed_str<E>(self, key: &'t str) -> Parsed<E, Step<'t>> {
        Ok(Step::Key(key.into()))
    }

    fn visit_str<E>(self, key: &str) -> Parsed<E, Step<'t>> {
        Ok(Step::Key(key.to_owned().into()))
    }
}
