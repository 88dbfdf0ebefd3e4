//! The same jobs with blst's C functions, on one thread. Its lists of pointers and its scratch are made beforehand.

use crate::call::Result;
use crate::curves::{COMMITTEE, Mode, Run};
use blst::*;
use isofold_curves::{Encoding, Group, Table};
use std::ptr::null;

macro_rules! peer {
    ($name:ident: $point:ty, $affine:ty, $add:ident, $to_affine:ident, $scratch:ident, $msm:ident, $uncompress:ident, $is_member:ident) => {
        fn $name(table: &Table, mode: Mode, data: &[u32]) -> Result<Run> {
            let (len, keys, data) = (table.len(), table.encode(Encoding::Zcash)?, data.to_vec());
            let mut points = vec![<$affine>::default(); len];
            if !matches!(mode, Mode::Keys) {
                let bytes = table.encode(Encoding::Blst)?;
                // SAFETY: this encoding is blst's own layout, so the sizes are equal, and any bits are valid.
                unsafe {
                    points.as_mut_ptr().cast::<u8>().copy_from(bytes.as_ptr(), size_of_val(&points[..]))
                };
            }
            let chosen: Vec<usize> = match mode {
                Mode::Bitmap => (0..len).filter(|i| data[i / 32] >> (i % 32) & 1 == 1).collect(),
                Mode::Committees => data.iter().map(|&index| index as usize).collect(),
                Mode::Msm | Mode::Keys => (0..len).collect(),
                Mode::Difference | Mode::Indices => return Err("blst does not subtract points".into()),
            };
            let pointers: Vec<*const $affine> =
                chosen.iter().map(|&index| &raw const points[index]).collect();
            // SAFETY: it only works out a size.
            let mut scratch = vec![0u64; unsafe { $scratch(len) }.div_ceil(8)];
            let sum = |pointers: &[*const $affine]| {
                let (mut sum, mut affine) = (<$point>::default(), <$affine>::default());
                // SAFETY: each pointer is to a point that outlives this call.
                unsafe {
                    $add(&mut sum, pointers.as_ptr(), pointers.len());
                    $to_affine(&mut affine, &sum);
                }
                affine
            };
            let all =
                move |points: &[$affine]| sum(&points.iter().map(std::ptr::from_ref).collect::<Vec<_>>());
            Ok(Box::new(move |wanted| {
                let mut results = match mode {
                    Mode::Committees => pointers.chunks(COMMITTEE).map(sum).collect(),
                    Mode::Msm => {
                        let (mut sum, mut affine) = (<$point>::default(), <$affine>::default());
                        let (bases, scalars) = ([points.as_ptr(), null()], [data.as_ptr().cast(), null()]);
                        // SAFETY: there are `len` points and scalars, each in one array, and the scratch that it asked for.
                        unsafe {
                            $msm(&mut sum, bases.as_ptr(), len, scalars.as_ptr(), 255, scratch.as_mut_ptr());
                            $to_affine(&mut affine, &sum);
                        }
                        vec![affine]
                    }
                    Mode::Keys => {
                        for (point, key) in points.iter_mut().zip(keys.chunks(keys.len() / len)) {
                            // SAFETY: the key has the bytes of a compressed point.
                            if unsafe {
                                $uncompress(point, key.as_ptr()) != BLST_ERROR::BLST_SUCCESS
                                    || !$is_member(point)
                            } {
                                return Err("blst refuses a key".into());
                            }
                        }
                        Vec::new()
                    }
                    _ => vec![sum(&pointers)],
                };
                if !wanted {
                    return Ok(Vec::new());
                }
                if let Mode::Keys = mode {
                    results.clone_from(&points);
                }
                let total = all(&results);
                // SAFETY: a point is words with no padding.
                Ok(unsafe {
                    std::slice::from_raw_parts((&raw const total).cast::<u8>(), size_of_val(&total))
                }
                .to_vec())
            }))
        }
    };
}

peer!(g1: blst_p1, blst_p1_affine, blst_p1s_add, blst_p1_to_affine, blst_p1s_mult_pippenger_scratch_sizeof,
    blst_p1s_mult_pippenger, blst_p1_uncompress, blst_p1_affine_in_g1);
peer!(g2: blst_p2, blst_p2_affine, blst_p2s_add, blst_p2_to_affine, blst_p2s_mult_pippenger_scratch_sizeof,
    blst_p2s_mult_pippenger, blst_p2_uncompress, blst_p2_affine_in_g2);

pub fn theirs(table: &Table, mode: Mode, data: &[u32]) -> Result<Run> {
    match table.group() {
        Group::Bls12_381G1 => g1(table, mode, data),
        Group::Bls12_381G2 => g2(table, mode, data),
        other => Err(format!("blst has no {other}").into()),
    }
}
