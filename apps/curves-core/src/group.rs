//! The names of the groups, and their sizes.

use crate::Constants;
use crate::catalogue::{ENTRIES, Entry};
use std::fmt;
use std::sync::OnceLock;

/// The words of the largest point.
pub const MAX_POINT_WORDS: usize = 24;

/// A group of prime order on an elliptic curve. G1 has coordinates in Fp, and G2 in Fp2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Group {
    /// BLS12-381's G1: Ethereum's public keys and KZG commitments.
    Bls12_381G1,
    /// BLS12-381's G2: Ethereum's signatures.
    Bls12_381G2,
    /// G1 of BN254, also called alt_bn128.
    Bn254G1,
    /// BN254's G2.
    Bn254G2,
    /// BLS12-377's G1.
    Bls12_377G1,
    /// BLS12-377's G2.
    Bls12_377G2,
    /// Pallas.
    Pallas,
    /// Vesta.
    Vesta,
}

impl Group {
    /// Every group.
    pub const ALL: &[Group] = &[
        Group::Bls12_381G1,
        Group::Bls12_381G2,
        Group::Bn254G1,
        Group::Bn254G2,
        Group::Bls12_377G1,
        Group::Bls12_377G2,
        Group::Pallas,
        Group::Vesta,
    ];

    /// The name of its curve, such as `BLS12-381`.
    pub fn curve(self) -> &'static str {
        self.entry().family.name
    }

    /// The elements of Fp in a coordinate: 2 for G2, and otherwise 1.
    pub fn degree(self) -> usize {
        self.entry().b.len()
    }

    /// The 64-bit words of an element of Fp.
    #[doc(hidden)]
    pub fn words(self) -> usize {
        self.entry().family.p.len().div_ceil(16)
    }

    /// The words of an affine point.
    #[doc(hidden)]
    pub fn point_words(self) -> usize {
        2 * self.degree() * self.words()
    }

    /// Its constants, which are worked out on first use.
    #[doc(hidden)]
    pub fn constants(self) -> &'static Constants {
        static ALL: [OnceLock<Constants>; ENTRIES.len()] = [const { OnceLock::new() }; ENTRIES.len()];
        ALL[self as usize].get_or_init(|| Constants::new(self))
    }

    pub(crate) fn entry(self) -> &'static Entry {
        &ENTRIES[self as usize]
    }
}

/// Writes `BLS12-381 G1`, or `Pallas`.
impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if Group::ALL.iter().any(|other| other != self && other.curve() == self.curve()) {
            write!(f, "{} G{}", self.curve(), self.degree())
        } else {
            f.write_str(self.curve())
        }
    }
}

/// Evaluates `$body` with the constants `N` and `D` set to the group's words and degree.
#[macro_export]
macro_rules! with_shape {
    (@ $n:literal, $d:literal, $N:ident, $D:ident, $body:expr) => {{
        const $N: usize = $n;
        const $D: usize = $d;
        $body
    }};
    ($group:expr, $N:ident, $D:ident => $body:expr) => {
        match ($group.words(), $group.degree()) {
            (4, 1) => $crate::with_shape!(@ 4, 1, $N, $D, $body),
            (4, 2) => $crate::with_shape!(@ 4, 2, $N, $D, $body),
            (6, 1) => $crate::with_shape!(@ 6, 1, $N, $D, $body),
            (6, 2) => $crate::with_shape!(@ 6, 2, $N, $D, $body),
            shape => unreachable!("no code for the words and degree {shape:?}"),
        }
    };
}
