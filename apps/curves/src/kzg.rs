//! KZG commitments to Ethereum's blobs, as EIP-4844 defines them.

use crate::{Encoding, Error, Group, Point, Result, Scalar, Table};
use isofold::Device;
use isofold_curves_core::arithmetic::number::less;

/// The Lagrange points of a trusted setup, on a device.
#[derive(Debug)]
pub struct Setup {
    table: Table,
}

impl Setup {
    /// Reads and checks the points, which are compressed points of BLS12-381 G1 in the order of `trusted_setup.txt`.
    /// Their number is a power of two; Ethereum's is 4,096.
    ///
    /// Lagrange points add up to the generator. Others are refused, such as the powers that follow them in that file.
    pub fn new(device: &Device, lagrange: &[u8]) -> Result<Setup> {
        let table = Table::decode(device, Group::Bls12_381G1, Encoding::Zcash, lagrange)?;
        if !table.len().is_power_of_two() {
            return Err(Error::input(format!("a setup needs a power of two of points, not {}", table.len())));
        }
        if table.sum(crate::Selection::all())? != Point::generator(table.group()) {
            return Err(Error::input(
                "the setup's points do not add up to the generator, so they are not in Lagrange form",
            ));
        }
        Ok(Setup { table })
    }

    /// Its points.
    pub fn table(&self) -> &Table {
        &self.table
    }

    /// The commitment to a blob, which has a big-endian scalar below the group's order for each point.
    pub fn commit(&self, blob: &[u8]) -> Result<Point> {
        let (len, order) = (self.table.len(), &self.table.group().constants().order.p);
        if blob.len() != 32 * len {
            return Err(Error::input(format!(
                "the blob has {} bytes, and a setup of {len} points needs {}",
                blob.len(),
                32 * len
            )));
        }
        let mut scalars = vec![Scalar::default(); len];
        for (index, &bytes) in blob.as_chunks().0.iter().enumerate() {
            let scalar = Scalar::from_be_bytes(bytes);
            if !less(&scalar.0, order) {
                return Err(Error::input(format!(
                    "element {index} of the blob is not below the group's order"
                )));
            }
            scalars[index.reverse_bits().unbounded_shr(usize::BITS - len.ilog2())] = scalar;
        }
        self.table.msm(&scalars)
    }
}
