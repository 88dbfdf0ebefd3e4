//! One device's share of a grid.

use crate::{cases, cpus, fields};
use isofold_graph::plan::{Role, TILE};
use isofold_graph::stencil::reference::Reference;
use isofold_graph::stencil::sample::Sample;
use isofold_graph::stencil::{Edge, Part, Stencil, Sweeper};
use isofold_types::Scalar;
use std::sync::Arc;

/// Some tiles of a sample's grid as a part, with its inputs. Halos come from round the grid's end.
fn part(sample: &Sample, rng: &mut fastrand::Rng) -> (Stencil, Vec<Vec<u64>>) {
    let (mut stencil, given) = (Stencil::clone(&sample.stencil), sample.inputs());
    let ([_, rows, columns], total) = (stencil.shape, stencil.cells().len());
    let start = rng.usize(..total.div_ceil(TILE)) * TILE;
    let cells = start..total.min(start + rng.usize(1..3) * TILE);
    let (lead, strides) =
        (stencil.shape.iter().position(|&len| len > 1).unwrap_or(2), [rows * columns, columns, 1]);
    let halo = ((stencil.reach()[lead].into_iter().max().unwrap() + 1) * strides[lead]).next_multiple_of(128);
    if stencil.edges[lead][0] == Edge::Wrap {
        stencil.edges[lead] = [Edge::Halo; 2];
    }
    let mut inputs = Vec::new();
    for number in 0..stencil.buffers.len() {
        let (is_grid, buffer) = (stencil.is_grid(number), &mut stencil.buffers[number]);
        let Role::Input(input) = std::mem::replace(&mut buffer.role, Role::Input(number)) else {
            unreachable!()
        };
        let (mut bytes, size) = (given[input].to_vec(), buffer.dtype.size());
        if is_grid {
            buffer.len = cells.len() + 2 * halo;
            let first = (cells.start + total - halo % total) * size;
            bytes = bytes.iter().copied().cycle().skip(first).take(buffer.bytes()).collect();
        }
        inputs.push(bytemuck::pod_collect_to_vec(&bytes));
    }
    (Stencil { part: Some(Part { cells, halo }), ..stencil }, inputs)
}

#[test]
fn parts_equal_the_reference() {
    for seed in 0..cases(60) {
        let sample = Sample::random(1000 + seed);
        let (stencil, inputs) = part(&sample, &mut fastrand::Rng::with_seed(seed));
        let (stencil, inputs): (_, Vec<&[u8]>) =
            (Arc::new(stencil), inputs.iter().map(|words| bytemuck::cast_slice(words)).collect());
        let drive = |sweeper: &mut dyn Sweeper| {
            let sweep = |number: usize| {
                let size = stencil.buffers[stencil.fields[0].buffer].dtype.size();
                sweeper.write(0, stencil.halo() - 100, &vec![number as u8 % 2; 100 * size]).unwrap();
                let rows = sweeper.measure(number == 1, &sample.parameters, &sample.scalars).unwrap();
                if stencil.checked && number == 1 {
                    sweeper.undo();
                }
                // A NaN in a row is of any kind.
                let dtypes =
                    stencil.sweep(number == 1).cell.output_dtypes().split_off(stencil.computed().count());
                let word = |(word, &dtype)| {
                    Some(word).filter(|&word| !Scalar::from_word(dtype, word).to_f64().is_nan())
                };
                (
                    rows.into_iter().zip(dtypes.iter().cycle()).map(word).collect::<Vec<_>>(),
                    fields(&stencil, sweeper),
                )
            };
            (0..3).map(sweep).collect::<Vec<_>>()
        };
        let expected = drive(&mut Reference::new(&stencil, &inputs));
        for cpu in cpus(seed, 2) {
            let mut sweeper = cpu.prepare_stencil(stencil.clone()).start(&inputs).unwrap();
            assert!(drive(&mut *sweeper) == expected, "{:?} of {}\n{cpu:?}", stencil.part, sample.case);
        }
    }
}
