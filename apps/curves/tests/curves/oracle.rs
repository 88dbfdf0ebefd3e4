//! arkworks, behind one interface for all the groups. Points are its uncompressed bytes.

use ark_ec::short_weierstrass::{Affine, Projective, SWCurveConfig};
use ark_ec::{AffineRepr, CurveGroup};
use ark_ff::{Field, PrimeField};
use ark_serialize::{CanonicalDeserialize, CanonicalSerialize, Compress, Validate};
use fastrand::Rng;
use isofold::Device;
use isofold_curves::{Check, Encoding, Group, Point, Scalar, Table};
use std::marker::PhantomData;

pub const BYTES: Encoding = Encoding::ArkworksUncompressed;

pub trait Oracle: Sync {
    /// The generator, times the sum of the products.
    fn combination(&self, terms: &[(i64, Scalar)]) -> Vec<u8>;
    /// The sum of integer multiples of any points on the curve.
    fn msm(&self, terms: &[(&[u8], Scalar)]) -> Vec<u8>;
    fn compress(&self, point: &[u8]) -> Vec<u8>;
    /// The point, if arkworks reads these bytes as one on the curve, and would write them back.
    fn canonical(&self, bytes: &[u8], compressed: bool) -> Option<Vec<u8>>;
    /// A point of the curve with this x, if it has one.
    fn with_x(&self, parts: &[i64]) -> Option<Vec<u8>>;
    fn order(&self) -> Scalar;
    /// A scalar times 2^256, modulo the order.
    fn montgomery(&self, scalar: Scalar) -> Scalar;

    fn multiple(&self, times: i64) -> Vec<u8> {
        self.combination(&[(times, 1.into())])
    }

    fn is_member(&self, point: &[u8]) -> bool {
        self.msm(&[(point, self.order())]) == self.multiple(0)
    }
}

struct Arkworks<C>(PhantomData<fn() -> C>);

fn write<C: SWCurveConfig>(point: Affine<C>, compress: Compress) -> Vec<u8> {
    let mut bytes = Vec::new();
    point.serialize_with_mode(&mut bytes, compress).unwrap();
    bytes
}

fn read<C: SWCurveConfig>(bytes: &[u8]) -> Affine<C> {
    Affine::deserialize_uncompressed_unchecked(bytes).unwrap()
}

fn reduced<F: PrimeField>(scalar: Scalar) -> F {
    F::from_le_bytes_mod_order(scalar.to_words().map(u64::to_le_bytes).as_flattened())
}

/// By doubling and adding, since arkworks' own may use an endomorphism that holds only in the subgroup.
fn times<C: SWCurveConfig>(point: &Affine<C>, words: &[u64]) -> Projective<C> {
    ark_ec::scalar_mul::sw_double_and_add_affine(point, words)
}

impl<C: SWCurveConfig> Oracle for Arkworks<C> {
    fn combination(&self, terms: &[(i64, Scalar)]) -> Vec<u8> {
        let total: C::ScalarField =
            terms.iter().map(|&(m, k)| C::ScalarField::from(m) * reduced::<C::ScalarField>(k)).sum();
        write(times(&C::GENERATOR, total.into_bigint().as_ref()).into_affine(), Compress::No)
    }

    fn msm(&self, terms: &[(&[u8], Scalar)]) -> Vec<u8> {
        let total: Projective<C> =
            terms.iter().map(|(point, k)| times(&read::<C>(point), &k.to_words())).sum();
        write(total.into_affine(), Compress::No)
    }

    fn compress(&self, point: &[u8]) -> Vec<u8> {
        write(read::<C>(point), Compress::Yes)
    }

    fn canonical(&self, bytes: &[u8], compressed: bool) -> Option<Vec<u8>> {
        let compress = if compressed { Compress::Yes } else { Compress::No };
        let point = Affine::<C>::deserialize_with_mode(bytes, compress, Validate::No).ok()?;
        ((point.is_zero() || point.is_on_curve()) && write(point, compress) == bytes)
            .then(|| write(point, Compress::No))
    }

    fn with_x(&self, parts: &[i64]) -> Option<Vec<u8>> {
        let x = C::BaseField::from_base_prime_field_elems(parts.iter().map(|&part| part.into()))?;
        Some(write(Affine::<C>::get_point_from_x_unchecked(x, parts[0] % 2 == 0)?, Compress::No))
    }

    fn order(&self) -> Scalar {
        Scalar::from_words(C::ScalarField::MODULUS.as_ref().try_into().unwrap())
    }

    fn montgomery(&self, scalar: Scalar) -> Scalar {
        let shifted = reduced::<C::ScalarField>(scalar) * C::ScalarField::from(2).pow([256]);
        Scalar::from_words(shifted.into_bigint().as_ref().try_into().unwrap())
    }
}

pub fn oracle(group: Group) -> &'static dyn Oracle {
    match group {
        Group::Bls12_381G1 => &Arkworks::<ark_bls12_381::g1::Config>(PhantomData),
        Group::Bls12_381G2 => &Arkworks::<ark_bls12_381::g2::Config>(PhantomData),
        Group::Bn254G1 => &Arkworks::<ark_bn254::g1::Config>(PhantomData),
        Group::Bn254G2 => &Arkworks::<ark_bn254::g2::Config>(PhantomData),
        Group::Bls12_377G1 => &Arkworks::<ark_bls12_377::g1::Config>(PhantomData),
        Group::Bls12_377G2 => &Arkworks::<ark_bls12_377::g2::Config>(PhantomData),
        Group::Pallas => &Arkworks::<ark_pallas::PallasConfig>(PhantomData),
        Group::Vesta => &Arkworks::<ark_vesta::VestaConfig>(PhantomData),
        _ => panic!("no oracle for {group}"),
    }
}

pub fn bytes(point: Point) -> Vec<u8> {
    point.encode(BYTES).unwrap()
}

pub fn random_scalar(rng: &mut Rng) -> Scalar {
    Scalar::from_words([(); 4].map(|()| rng.u64(..)))
}

/// Points that are known multiples of the generator.
pub struct Known {
    pub group: Group,
    pub multiples: Vec<i64>,
    pub bytes: Vec<u8>,
}

impl Known {
    /// Drawn from a few multiples, so that points repeat, cancel and are infinity, and partial sums do likewise.
    pub fn random(group: Group, len: usize, rng: &mut Rng) -> Known {
        let palette: Vec<i64> = match rng.u8(..4) {
            0 => vec![5],
            1 => vec![1, -1],
            2 => (-3..=3).collect(),
            _ => (0..24).map(|_| rng.i64(-1 << 24..1 << 24)).collect(),
        };
        let encoded: Vec<_> = palette.iter().map(|&times| oracle(group).multiple(times)).collect();
        let picks: Vec<_> = (0..len).map(|_| rng.usize(..palette.len())).collect();
        let multiples = picks.iter().map(|&pick| palette[pick]).collect();
        Known { group, multiples, bytes: picks.iter().flat_map(|&pick| &encoded[pick]).copied().collect() }
    }

    pub fn table(&self, device: &Device) -> Table {
        Table::decode_with(device, self.group, BYTES, &self.bytes, Check::Curve).unwrap()
    }
}

/// Points of the curve that lie outside the subgroup: of small order, of the cofactor's, and mixed.
pub fn strangers(group: Group) -> Vec<Vec<u8>> {
    let oracle = oracle(group);
    let xs = (-1..7).map(|x| [x, x + 1][..group.degree()].to_vec());
    let some: Vec<_> = xs.filter_map(|x| oracle.with_x(&x)).collect();
    let cleared = some.iter().map(|point| oracle.msm(&[(point, oracle.order())]));
    let shifted = some.iter().map(|point| oracle.msm(&[(point, 1.into()), (&oracle.multiple(9), 1.into())]));
    some.iter()
        .cloned()
        .chain(cleared.take(3))
        .chain(shifted.take(3))
        .filter(|point| !oracle.is_member(point))
        .collect()
}
