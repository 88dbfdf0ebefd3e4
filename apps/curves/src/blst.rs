//! Conversions from and to the types of blst 0.3.
//!
//! ```
//! use blst::min_pk::{AggregatePublicKey, PublicKey, SecretKey};
//! use blst::blst_p1_affine;
//! use isofold_curves::{Check, Selection};
//!
//! let keys = [1, 2, 3].map(|seed| SecretKey::key_gen(&[seed; 32], &[]).unwrap().sk_to_pk());
//! let device = isofold::Device::open("auto")?;
//! let table = isofold_curves::blst::table(&device, &keys.map(blst_p1_affine::from), Check::Keys)?;
//! let sum: blst_p1_affine = isofold_curves::blst::affine(&table.sum(Selection::bitmap(&[0b101u8]))?)?;
//!
//! let theirs = AggregatePublicKey::aggregate(&[&keys[0], &keys[2]], false).unwrap();
//! assert_eq!(PublicKey::from(sum), theirs.to_public_key());
//! # Ok::<(), isofold_curves::Error>(())
//! ```

use crate::{Check, Encoding, Group, Point, Result, Scalar, Table};
use ::blst::{blst_fp, blst_fp2, blst_p1_affine, blst_p2_affine, blst_scalar};
use isofold::Device;

/// `blst_p1_affine` or `blst_p2_affine`.
pub trait Affine: sealed::Words {}

impl Affine for blst_p1_affine {}
impl Affine for blst_p2_affine {}

mod sealed {
    pub trait Words {
        const GROUP: super::Group;
        fn parts(&self) -> impl IntoIterator<Item = super::blst_fp>;
        fn from_parts(part: impl Fn(usize) -> super::blst_fp) -> Self;
    }
}

impl sealed::Words for blst_p1_affine {
    const GROUP: Group = Group::Bls12_381G1;

    fn parts(&self) -> impl IntoIterator<Item = blst_fp> {
        [self.x, self.y]
    }

    fn from_parts(part: impl Fn(usize) -> blst_fp) -> Self {
        blst_p1_affine { x: part(0), y: part(1) }
    }
}

impl sealed::Words for blst_p2_affine {
    const GROUP: Group = Group::Bls12_381G2;

    fn parts(&self) -> impl IntoIterator<Item = blst_fp> {
        self.x.fp.into_iter().chain(self.y.fp)
    }

    fn from_parts(part: impl Fn(usize) -> blst_fp) -> Self {
        blst_p2_affine { x: blst_fp2 { fp: [part(0), part(1)] }, y: blst_fp2 { fp: [part(2), part(3)] } }
    }
}

/// A table of these points.
pub fn table<A: Affine>(device: &Device, points: &[A], check: Check) -> Result<Table> {
    let words: Vec<[u64; 6]> = points.iter().flat_map(A::parts).map(|part| part.l).collect();
    Table::decode_with(device, A::GROUP, Encoding::Blst, bytemuck::cast_slice(&words), check)
}

/// One of its points as ours.
pub fn point<A: Affine>(point: &A, check: Check) -> Result<Point> {
    Ok(table(&Device::open("cpu")?, std::slice::from_ref(point), check)?.points(0..1)?[0])
}

/// One of ours as its point.
pub fn affine<A: Affine>(point: &Point) -> Result<A> {
    let parts = point.words_in(A::GROUP)?.as_chunks().0;
    Ok(A::from_parts(|part| blst_fp { l: parts[part] }))
}

/// Its scalars as ours.
pub fn scalars(scalars: &[blst_scalar]) -> Vec<Scalar> {
    scalars.iter().map(|scalar| Scalar::from_le_bytes(scalar.b)).collect()
}
