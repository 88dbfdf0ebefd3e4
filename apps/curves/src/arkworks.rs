//! Conversions from and to the types of arkworks 0.5.
//!
//! ```
//! use ark_bls12_381::{Fr, G1Affine, G1Projective};
//! use ark_ec::{AffineRepr, VariableBaseMSM};
//! use isofold_curves::{Check, arkworks};
//!
//! let (bases, scalars) = ([G1Affine::generator(); 2], [Fr::from(3), Fr::from(-7)]);
//! let table = arkworks::table(&isofold::Device::open("auto")?, &bases, Check::None)?;
//! let sum: G1Affine = arkworks::affine(&table.msm(&arkworks::scalars(&scalars))?)?;
//! assert_eq!(sum, G1Projective::msm_unchecked(&bases, &scalars));
//! # Ok::<(), isofold_curves::Error>(())
//! ```

use crate::{Check, Error, Fault, Group, Point, Result, Scalar, Table};
use ark_ec::short_weierstrass::{Affine, SWCurveConfig};
use ark_ff::{BigInt, Field, PrimeField, Zero};
use isofold::Device;
use isofold_curves_core::arithmetic::Form;
use isofold_curves_core::{Layout, host};

/// The points that one thread converts at a time.
const TASK_POINTS: usize = 4096;

fn push<F: Field>(words: &mut Vec<u64>, element: &F) {
    element.to_base_prime_field_elements().for_each(|part| words.extend(part.into_bigint().as_ref()));
}

/// The group of an arkworks curve, if it is one of ours.
pub fn group<C: SWCurveConfig>() -> Result<Group> {
    let mut b = Vec::new();
    push(&mut b, &C::COEFF_B);
    let is_it = |group: &Group| {
        let mut own = group.constants().b.clone();
        host::change_form(*group, Form::Plain, &mut own);
        C::BaseField::characteristic() == group.constants().p && C::COEFF_A.is_zero() && own == b
    };
    let unknown = || Error::input(format!("{} is not one of isofold's curves", std::any::type_name::<C>()));
    Group::ALL.iter().copied().find(is_it).ok_or_else(unknown)
}

/// A table of these points.
pub fn table<C: SWCurveConfig>(device: &Device, points: &[Affine<C>], check: Check) -> Result<Table> {
    let (group, tasks) = (group::<C>()?, points.chunks(TASK_POINTS).collect::<Vec<_>>());
    // In words, (0, 0) is infinity. No curve has that point.
    if let Some(index) =
        points.iter().position(|point| !point.infinity && point.x.is_zero() && point.y.is_zero())
    {
        return Err(Error::Point { index, fault: Fault::OffCurve });
    }
    let plain = |points: &&[Affine<C>]| {
        let mut words = Vec::with_capacity(points.len() * group.point_words());
        for point in *points {
            let coordinates = if point.infinity { [Zero::zero(); 2] } else { [point.x, point.y] };
            coordinates.iter().for_each(|coordinate| push(&mut words, coordinate));
        }
        words
    };
    Table::from_layout(
        device,
        group,
        &Layout::plain(group),
        bytemuck::cast_slice(&device.each(&tasks, plain).concat()),
        check,
    )
}

/// One of its points as ours.
pub fn point<C: SWCurveConfig>(point: &Affine<C>, check: Check) -> Result<Point> {
    Ok(table(&Device::open("cpu")?, std::slice::from_ref(point), check)?.points(0..1)?[0])
}

/// One of ours as its point.
pub fn affine<C: SWCurveConfig>(point: &Point) -> Result<Affine<C>> {
    let mut words = point.words_in(group::<C>()?)?.to_vec();
    if point.is_infinity() {
        return Ok(Affine::identity());
    }
    host::change_form(point.group(), Form::Plain, &mut words);
    let coordinate = |words: &[u64]| {
        let parts = words
            .chunks(point.group().words())
            .map(|part| PrimeField::from_le_bytes_mod_order(bytemuck::cast_slice(part)));
        C::BaseField::from_base_prime_field_elems(parts).expect("the group has this degree")
    };
    let (x, y) = words.split_at(words.len() / 2);
    Ok(Affine::new_unchecked(coordinate(x), coordinate(y)))
}

/// Its scalars as ours.
pub fn scalars<F: PrimeField<BigInt = BigInt<4>>>(scalars: &[F]) -> Vec<Scalar> {
    scalars.iter().map(|scalar| Scalar(scalar.into_bigint().0)).collect()
}
