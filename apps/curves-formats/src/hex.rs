//! Hex digits to bytes, and back.

use isofold_files::{Result, Spool, quoted, refuse};

/// The bytes that are decoded or encoded at a time.
const PIECE: usize = 256;

/// A word of a file, safe to print.
pub(crate) fn shown(word: &[u8]) -> String {
    quoted(&String::from_utf8_lossy(&word[..word.len().min(256)]))
}

/// The word without its `0x`.
pub(crate) fn digits(word: &[u8]) -> &[u8] {
    if let [b'0', b'x' | b'X', rest @ ..] = word { rest } else { word }
}

/// Fails unless these are all hex digits.
pub(crate) fn check(digits: &[u8]) -> Result<()> {
    let Some(at) = digits.iter().position(|digit| !digit.is_ascii_hexdigit()) else { return Ok(()) };
    let character = String::from_utf8_lossy(&digits[at..digits.len().min(at + 4)]).chars().next();
    refuse!("{} is not hex: it has {:?} after {at} digits", shown(digits), character.unwrap_or_default())
}

/// Fails unless these are the digits of whole bytes.
pub(crate) fn check_bytes(digits: &[u8]) -> Result<()> {
    check(digits)?;
    if !digits.len().is_multiple_of(2) {
        refuse!("{} has {} hex digits, which are not whole bytes", shown(digits), digits.len());
    }
    Ok(())
}

/// Adds the bytes that the digits spell.
pub(crate) fn append(digits: &[u8], out: &mut Spool) -> Result<()> {
    for piece in digits.chunks(2 * PIECE) {
        let bytes = &mut [0; PIECE][..piece.len() / 2];
        if const_hex::decode_to_slice(piece, bytes).is_err() {
            return check_bytes(digits);
        }
        out.push(bytes)?;
    }
    Ok(())
}

/// Adds `0x` and the digits.
pub(crate) fn write(bytes: &[u8], out: &mut Vec<u8>) {
    let start = out.len() + 2;
    out.extend(b"0x");
    out.resize(start + 2 * bytes.len(), 0);
    const_hex::encode_to_slice(bytes, &mut out[start..]).expect("two digits for each byte");
}

/// `0x` and the digits, in lower case.
pub fn to_hex(bytes: &[u8]) -> String {
    let mut text = Vec::new();
    write(bytes, &mut text);
    String::from_utf8(text).expect("ASCII")
}
