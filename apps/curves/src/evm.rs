//! Ethereum's precompiled contracts that add and multiply points: those of EIP-196 and EIP-2537.

use crate::{Check, Encoding, Error, Group, Result, Scalar, Selection, Table};
use isofold::Device;

/// A contract, with its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Precompile {
    /// 0x06: two points of BN254 G1. Short input is padded with zeros, and excess is ignored.
    Bn254Add,
    /// 0x07: a point of BN254 G1 and a scalar, padded or cut likewise.
    Bn254Mul,
    /// 0x0b: exactly two points of BLS12-381 G1, which need not be in the subgroup.
    G1Add,
    /// 0x0c: one or more pairs of a point in BLS12-381 G1 and a scalar.
    G1Msm,
    /// 0x0d: as `G1Add`, on G2.
    G2Add,
    /// 0x0e: as `G1Msm`, on G2.
    G2Msm,
}

impl Precompile {
    /// The contract's output. An error of the kind `Input` is the contract's own failure. Gas is not counted.
    pub fn call(self, device: &Device, input: &[u8]) -> Result<Vec<u8>> {
        let padded =
            |len: usize| input.iter().copied().chain(std::iter::repeat(0)).take(len).collect::<Vec<_>>();
        match self {
            Precompile::Bn254Add => add(device, Group::Bn254G1, &padded(128)),
            Precompile::Bn254Mul => msm(device, Group::Bn254G1, &padded(96)),
            Precompile::G1Add => add(device, Group::Bls12_381G1, input),
            Precompile::G1Msm => msm(device, Group::Bls12_381G1, input),
            Precompile::G2Add => add(device, Group::Bls12_381G2, input),
            Precompile::G2Msm => msm(device, Group::Bls12_381G2, input),
        }
    }
}

fn add(device: &Device, group: Group, input: &[u8]) -> Result<Vec<u8>> {
    let size = 2 * crate::point::layout(group, Encoding::Evm)?.size();
    if input.len() != size {
        return Err(Error::input(format!("an addition takes {size} bytes, not {}", input.len())));
    }
    Table::decode_with(device, group, Encoding::Evm, input, Check::Curve)?
        .sum(Selection::all())?
        .encode(Encoding::Evm)
}

fn msm(device: &Device, group: Group, input: &[u8]) -> Result<Vec<u8>> {
    let size = crate::point::layout(group, Encoding::Evm)?.size() + 32;
    if input.is_empty() || !input.len().is_multiple_of(size) {
        return Err(Error::input(format!(
            "a multiplication takes one or more pairs of {size} bytes, not {} bytes",
            input.len()
        )));
    }
    let pairs = input.chunks(size).filter_map(<[u8]>::split_last_chunk);
    let (points, scalars): (Vec<_>, Vec<_>) =
        pairs.map(|(point, &scalar)| (point, Scalar::from_be_bytes(scalar))).unzip();
    Table::decode(device, group, Encoding::Evm, &points.concat())?.msm(&scalars)?.encode(Encoding::Evm)
}
