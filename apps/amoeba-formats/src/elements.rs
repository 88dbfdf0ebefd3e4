//! The elements that a PDB file names, and a system's atoms, go in; those whose masses do not fit come out.

use crate::Atom;

/// Two capitals, or one and a blank.
pub(crate) type Symbol = [u8; 2];

const HYDROGEN: f64 = 1.008;
/// Repartitioning makes hydrogen no heavier than this, in daltons.
const HEAVIEST_HYDROGEN: f64 = 6.0;
/// How far a mass may lie from its element's. It admits carbon-13, but not nitrogen for carbon.
const LEEWAY: f64 = 1.2;

/// Other elements are not checked.
#[rustfmt::skip]
const MASSES: [(&Symbol, f64); 36] = [
    (b"HE", 4.0), (b"LI", 6.9), (b"BE", 9.0), (b"B ", 10.8), (b"C ", 12.0), (b"N ", 14.0), (b"O ", 16.0), (b"F ", 19.0),
    (b"NE", 20.2), (b"NA", 23.0), (b"MG", 24.3), (b"AL", 27.0), (b"SI", 28.1), (b"P ", 31.0), (b"S ", 32.1),
    (b"CL", 35.5), (b"AR", 39.9), (b"K ", 39.1), (b"CA", 40.1), (b"MN", 54.9), (b"FE", 55.8), (b"CO", 58.9),
    (b"NI", 58.7), (b"CU", 63.5), (b"ZN", 65.4), (b"SE", 79.0), (b"BR", 79.9), (b"KR", 83.8), (b"RB", 85.5),
    (b"SR", 87.6), (b"CD", 112.4), (b"I ", 126.9), (b"XE", 131.3), (b"CS", 132.9), (b"BA", 137.3), (b"HG", 200.6),
];

/// From columns 77 and 78 of an atom's record. Without them, only hydrogen is told, by its name.
pub(crate) fn symbol(record: &[u8]) -> Symbol {
    match (record.get(76..record.len().min(78)).unwrap_or_default().trim_ascii(), &record[12..14]) {
        (&[only], _) => [only.to_ascii_uppercase(), b' '],
        (&[first, second], _) => [first, second].map(|letter| letter.to_ascii_uppercase()),
        (_, [b' ' | b'1'..=b'9', b'H']) => *b"H ",
        _ => *b"  ",
    }
}

/// There is a symbol for each atom. A particle with no mass, such as a virtual site or a fixed atom, fits any.
pub(crate) fn misfits(symbols: &[Symbol], atoms: &[Atom]) -> impl Iterator<Item = usize> {
    let is_hydrogen = |atom: usize| matches!(symbols.get(atom), Some(b"H " | b"D "));
    let fits = move |atom: usize| {
        let Atom { mass, bonded, .. } = &atoms[atom];
        if is_hydrogen(atom) {
            return *mass <= HEAVIEST_HYDROGEN;
        }
        let Some((_, own)) = MASSES.iter().find(|(symbol, _)| **symbol == symbols[atom]) else { return true };
        let hydrogens = bonded[0].iter().filter(|&&other| is_hydrogen(other));
        let lent: f64 =
            hydrogens.map(|&other| atoms[other].mass.clamp(HYDROGEN, HEAVIEST_HYDROGEN) - HYDROGEN).sum();
        (own - lent - LEEWAY..=own + LEEWAY).contains(mass)
    };
    (0..atoms.len()).filter(move |&atom| atoms[atom].mass != 0.0 && !fits(atom))
}
