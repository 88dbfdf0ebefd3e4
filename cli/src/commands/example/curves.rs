//! The files of the curve example. Every secret in them is a small number, so they protect nothing.

use crate::failure::Result;
use isofold::Device;
use isofold_curves::{Encoding, Group, Point, progression};
use isofold_curves_formats::to_hex;

const KEYS: usize = 512;
const MEMBERS: usize = 20;
/// The toy setup's secret, which is odd.
const TAU: i64 = 7;

fn lines(comment: &str, items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().fold(format!("# {comment}\n"), |text, item| text + &item + "\n")
}

fn bitmap(bits: usize, is_set: impl Fn(usize) -> bool) -> String {
    let byte = |at: usize| {
        (0..8).map(|bit| u8::from(8 * at + bit < bits && is_set(8 * at + bit)) << bit).sum::<u8>()
    };
    to_hex(&(0..bits.div_ceil(8)).map(byte).collect::<Vec<u8>>())
}

pub fn keys(device: &Device) -> Result<String> {
    let generator = Point::generator(Group::Bls12_381G1);
    let bytes = progression(device, &generator, &generator, KEYS)?.encode(Encoding::Zcash)?;
    Ok(lines("INSECURE: the secret of key i is i + 1, counting from 0", bytes.chunks(48).map(to_hex)))
}

pub fn bits(_: &Device) -> Result<String> {
    Ok(lines("A bitvector: all keys but each 100th", [bitmap(KEYS, |key| key % 100 != 99)]))
}

pub fn committee(_: &Device) -> Result<String> {
    Ok(lines(
        "The indices of a committee's keys",
        (0..MEMBERS).map(|member| (member * 197 % KEYS).to_string()),
    ))
}

pub fn attestations(_: &Device) -> Result<String> {
    let bitlist = |every| bitmap(MEMBERS + 1, |member| member == MEMBERS || member % every == 0);
    Ok(lines(
        "Bitlists: every member of the committee, every second one, and every third",
        (1..=3).map(bitlist),
    ))
}

pub fn scalars(_: &Device) -> Result<String> {
    Ok(lines("Scalar i is i * i", (0..KEYS).map(|i| format!("{:#x}", i * i))))
}

/// Over the roots 1 and -1, the Lagrange polynomials are (1 + x) / 2 and (1 - x) / 2.
pub fn setup(_: &Device) -> Result<String> {
    let (g1, g2) = (Group::Bls12_381G1, Group::Bls12_381G2);
    let mut items = vec!["2".to_owned(); 2];
    for (group, factor) in [(g1, (1 + TAU) / 2), (g1, (1 - TAU) / 2), (g2, 1), (g2, TAU), (g1, 1), (g1, TAU)]
    {
        let point = Point::generator(group).times(&factor.unsigned_abs().into());
        items.push(to_hex(&if factor < 0 { -point } else { point }.encode(Encoding::Zcash)?).split_off(2));
    }
    Ok(lines(&format!("INSECURE: a KZG setup of two points, whose secret is {TAU}"), items))
}

pub fn blob(_: &Device) -> Result<String> {
    Ok(lines("The values of 3 + 2x at 1 and at -1", [format!("0x{:064x}{:064x}", 5, 1)]))
}
