//! The few steps that end a job, on words, in plain Rust on one thread.

use crate::arithmetic::number::is_zero;
use crate::arithmetic::{Field, Form, Lanes, Montgomery};
use crate::jacobian::Jacobian;
use crate::{Group, with_shape};

fn field<const N: usize, const D: usize>(group: Group) -> Field<Montgomery<N>, D> {
    Field::new(Montgomery::portable(group.constants().modulus()), group.constants())
}

/// Changes the form of elements of Fp, in place, from the other one to `form`.
pub fn change_form(group: Group, form: Form, words: &mut [u64]) {
    with_shape!(group, N, _D => {
        let modulus = group.constants().modulus::<N>();
        for element in words.as_chunks_mut::<N>().0 {
            *element = match form {
                Form::Plain => modulus.plain(element),
                Form::Montgomery => Montgomery::portable(modulus).read(Form::Plain, element, 0),
            };
        }
    });
}

/// Negates a point in place.
pub fn negate(group: Group, point: &mut [u64]) {
    with_shape!(group, N, D => {
        let (f, y) = (field::<N, D>(group), &mut point[N * D..]);
        f.write(Form::Montgomery, &f.negate(1, &f.read(Form::Montgomery, y, 0)), y, 0);
    });
}

/// The sum of each point times 2^shift. The shifts must not fall from one term to the next.
pub fn weighted_sum(group: Group, terms: &[(usize, &[u64])]) -> Vec<u64> {
    with_shape!(group, N, D => horner(&field::<N, D>(group), terms))
}

fn horner<P: Lanes, const D: usize>(f: &Field<P, D>, terms: &[(usize, &[u64])]) -> Vec<u64> {
    let coordinate = D * P::WORDS;
    let mut total = Jacobian { x: f.zero, y: f.zero, z: f.zero };
    for (at, &(shift, point)) in terms.iter().enumerate().rev() {
        if !is_zero(point) {
            let [x, y] = [0, coordinate].map(|start| f.read(Form::Montgomery, &point[start..], 0));
            if f.zeros(&total.z) != 0 {
                total = Jacobian { x, y, z: f.one };
            } else {
                total.add(f, &x, &y);
                if f.zeros(&total.z) & f.zeros(&total.x) != 0 {
                    total = Jacobian { x, y, z: f.one };
                    total.double(f);
                }
            }
        }
        if f.zeros(&total.z) == 0 {
            (at.checked_sub(1).map_or(0, |next| terms[next].0)..shift).for_each(|_| total.double(f));
        }
    }
    let mut words = vec![0; 2 * coordinate];
    let (top, bottom) = f.rationalise(&f.one, &total.z);
    if let Some(inverse) = f.base.invert(&bottom) {
        let over_z = f.scale(&top, &inverse);
        let over_z_squared = f.square(&over_z);
        f.write(Form::Montgomery, &f.mul(&total.x, &over_z_squared), &mut words, 0);
        f.write(
            Form::Montgomery,
            &f.mul(&f.mul(&total.y, &over_z_squared), &over_z),
            &mut words[coordinate..],
            0,
        );
    }
    words
}

/// Affine points from X, Y, ZZ and ZZZ, where x = X / ZZ, y = Y / ZZZ, and infinity has ZZ = 0.
pub fn from_xyzz(group: Group, points: &[u64]) -> Vec<u64> {
    with_shape!(group, N, D => {
        let (f, modulus) = (field::<N, D>(group), group.constants().modulus::<N>());
        let points: &[[[[u64; N]; D]; 4]] = bytemuck::cast_slice(points);
        let over_zzz = points.iter().map(|[_, _, _, zzz]| match f.rationalise(&f.one, zzz) {
            (_, bottom) if is_zero(&bottom) => (f.zero, modulus.one),
            fraction => fraction,
        });
        let (tops, mut bottoms): (Vec<_>, Vec<_>) = over_zzz.unzip();
        modulus.invert_all(&mut bottoms, &mut vec![[0; N]; points.len()]);
        let affine = points.iter().zip(tops.iter().zip(&bottoms)).map(|([x, y, zz, _], (top, inverse))| {
            let over_zzz = f.scale(top, inverse);
            [f.mul(x, &f.square(&f.mul(zz, &over_zzz))), f.mul(y, &over_zzz)]
        });
        affine.flatten().flatten().flatten().collect()
    })
}
