//! Sweeps one cell at a time, as plainly as possible: the oracle that back ends are tested against.

use super::sweeper::Host;
use super::{Edge, Failure, Leg, Place, Region, Stencil, Sweeper, advance_on_host};
use crate::plan::reference::ordered;
use crate::plan::{Role, TILE};
use crate::tape::{Environment, Unary, write};
use isofold_types::Scalar;

/// The fields, as bytes.
pub struct Reference<'a> {
    stencil: &'a Stencil,
    inputs: Vec<&'a [u8]>,
    fields: Vec<Vec<u8>>,
    earlier: Vec<Vec<u8>>,
}

impl<'a> Reference<'a> {
    /// Starts from `inputs`, which are numbered as [`Role`] says.
    pub fn new(stencil: &'a Stencil, inputs: &[&'a [u8]]) -> Self {
        let first = |field: usize| match stencil.buffers[stencil.fields[field].buffer] {
            buffer @ crate::plan::Buffer { role: Role::Input(input), .. } if stencil.reads(field) => {
                inputs[input][..buffer.bytes()].to_vec()
            }
            buffer => vec![0; buffer.bytes()],
        };
        let fields = (0..stencil.fields.len()).map(first).collect();
        Reference { stencil, inputs: inputs.to_vec(), fields, earlier: vec![] }
    }

    fn size(&self, field: usize) -> usize {
        self.stencil.buffers[self.stencil.fields[field].buffer].dtype.size()
    }
}

impl Sweeper for Reference<'_> {
    fn advance(&mut self, leg: &mut Leg) -> Result<(), Failure> {
        let (stencil, inputs) = (self.stencil, self.inputs.clone());
        advance_on_host(self, stencil, &inputs, leg)
    }

    fn repeat(&mut self, sweeps: u64, parameters: &[u64]) -> Result<(), Failure> {
        (0..sweeps).try_for_each(|_| self.measure(false, parameters, &[]).map(drop))
    }

    fn measure(&mut self, tested: bool, parameters: &[u64], scalars: &[u64]) -> Result<Vec<u64>, Failure> {
        let (stencil, sweep) = (self.stencil, self.stencil.sweep(tested));
        let (host, interior) = (Host { stencil, inputs: &self.inputs, parameters }, stencil.interior());
        let mut next: Vec<Vec<u8>> = (stencil.fields.iter().enumerate())
            .map(|(own, field)| self.fields[field.inherits.unwrap_or(own)].clone())
            .collect();
        let mut operands = Vec::new();
        for (element, number) in (stencil.halo()..).zip(stencil.cells()) {
            let [_, rows, columns] = stencil.shape;
            let at = [number / columns / rows, number / columns % rows, number % columns];
            let cell = Cell { host: &host, fields: &self.fields, scalars, at };
            let mut outputs = if cell.lies_in(&interior) { &sweep.inner } else { &sweep.cell }.eval(&cell);
            operands.push(outputs.split_off(stencil.computed().count()));
            for (field, value) in stencil.computed().zip(outputs) {
                let value = if value.dtype().is_float() { Unary::Canonical.eval(value) } else { value };
                write(value, &mut next[field][element * value.dtype().size()..]);
            }
        }
        let tiles = operands.chunks(TILE).map(|tile| ordered(tile, &|a, b| host.join(sweep, a, &b)));
        let rows = tiles.flatten().map(Scalar::word).collect();
        self.earlier = std::mem::replace(&mut self.fields, next);
        Ok(rows)
    }

    fn undo(&mut self) {
        self.fields = std::mem::take(&mut self.earlier);
    }

    fn read(&mut self, field: usize, at: usize, bytes: &mut [u8]) -> Result<(), Failure> {
        bytes.copy_from_slice(&self.fields[field][at * self.size(field)..][..bytes.len()]);
        Ok(())
    }

    fn write(&mut self, field: usize, at: usize, bytes: &[u8]) -> Result<(), Failure> {
        let start = at * self.size(field);
        self.fields[field][start..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn explain(&self) -> String {
        "one cell at a time".into()
    }
}

/// What a tape sees at one cell.
struct Cell<'a> {
    host: &'a Host<'a>,
    fields: &'a [Vec<u8>],
    scalars: &'a [u64],
    at: [usize; 3],
}

impl Cell<'_> {
    fn lies_in(&self, region: &Region) -> bool {
        region.iter().zip(&self.at).all(|(range, at)| range.contains(at))
    }
}

/// The position of a load whose value must not matter.
const NOWHERE: i64 = i64::MIN;

impl Environment for Cell<'_> {
    fn input(&self, number: usize) -> Scalar {
        let stencil = self.host.stencil;
        match stencil.scalars.get(number) {
            Some(&dtype) => Scalar::from_word(dtype, self.scalars[number]),
            None => Scalar::new(self.lies_in(&stencil.regions[number - stencil.scalars.len()])),
        }
    }

    fn parameter(&self, number: usize) -> u64 {
        self.host.parameters[number]
    }

    fn index(&self, place: usize) -> i64 {
        let stencil = self.host.stencil;
        match &stencil.places[place] {
            Place::Affine(affine) => {
                affine.offset
                    + affine.strides.iter().zip(self.at).map(|(stride, at)| stride * at as i64).sum::<i64>()
            }
            Place::Neighbour(offset) => {
                let number = (0..3).try_fold(0, |number, axis| {
                    let (at, len) = (self.at[axis] as i64 + offset[axis], stencil.shape[axis]);
                    Some(number * len as i64 + Edge::locate(stencil.edges[axis], at, len)?)
                });
                number.map_or(NOWHERE, |number| number + stencil.halo() as i64 - stencil.cells().start as i64)
            }
        }
    }

    fn read(&self, buffer: usize, at: i64) -> Scalar {
        let stencil = self.host.stencil;
        let dtype = stencil.buffers[buffer].dtype;
        match stencil.fields.iter().position(|field| field.buffer == buffer) {
            _ if at == NOWHERE => Scalar::from_word(dtype, 0x5555_5555_5555_5555),
            Some(field) => Scalar::read(dtype, &self.fields[field][at as usize * dtype.size()..]),
            None => self.host.element(buffer, at),
        }
    }
}
