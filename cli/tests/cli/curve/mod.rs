//! `isofold curve`. Point i of a generated list is i + 1 times the generator, so each answer is one multiple of it.

mod beacon;
mod encodings;
mod reference;
mod refusals;
mod sums;

use crate::{Folder, Outcome};
use isofold::Device;
use isofold_curves::{Encoding, Group, Point, progression};
use isofold_curves_formats::to_hex;
use serde_json::{Value, json};

const G1: Group = Group::Bls12_381G1;

fn multiple(group: Group, encoding: Encoding, factor: i64) -> String {
    let point = Point::generator(group).times(&factor.unsigned_abs().into());
    to_hex(&if factor < 0 { -point } else { point }.encode(encoding).unwrap())
}

/// The public key of this secret.
pub fn key(secret: i64) -> String {
    multiple(G1, Encoding::Zcash, secret)
}

pub fn packed(group: Group, encoding: Encoding, count: usize) -> Vec<u8> {
    let generator = Point::generator(group);
    progression(&Device::open("cpu").unwrap(), &generator, &generator, count)
        .unwrap()
        .encode(encoding)
        .unwrap()
}

fn lines(items: impl IntoIterator<Item = impl ToString>) -> String {
    items.into_iter().map(|item| item.to_string() + "\n").collect()
}

/// It holds ten keys in `keys.txt`.
fn ten_keys() -> Folder {
    let folder = Folder::new();
    folder.write("keys.txt", lines((1..=10).map(key)));
    folder
}

impl Folder {
    fn curve(&self, words: &str) -> Outcome {
        self.run(&Vec::from_iter(["curve"].into_iter().chain(words.split(' '))))
    }

    /// Checks that the command prints the keys of these secrets, and nothing else.
    #[track_caller]
    fn gives(&self, words: &str, secrets: &[i64]) {
        assert_eq!(self.curve(words).text(), lines(secrets.iter().copied().map(key)), "{words}");
    }

    fn write_json(&self, name: &str, value: Value) {
        self.write(name, value.to_string());
    }
}
