//! A plain sweep and the shape of its blocks go in; the kernel of `block.c` comes out.

use super::cells::{AXES, Cells, is_steady_division};
use crate::emit::unit::{Argument, Kernel};
use crate::stencil::{BlockGeometry, Grid, WORDS};
use isofold_graph::stencil::Stencil;
use isofold_graph::tape::Tape;

/// Those of a multiprocessor.
const REGISTERS: usize = 1 << 16;

pub(crate) fn block_kernel(
    stencil: &Stencil,
    grid: &Grid,
    geometry: &BlockGeometry,
    max_arguments: usize,
) -> Kernel {
    let group: usize = geometry.threads.iter().product();
    let mut cells = Cells::new(stencil, false, grid, group, geometry.pack);
    for (axis, name) in AXES.into_iter().enumerate() {
        let upper = name.to_uppercase();
        cells.unit.define(&format!("G{upper}"), geometry.threads[axis]);
        cells.unit.define(&format!("P{upper}"), geometry.patch[axis]);
        cells.unit.define(&format!("{upper}_REACH"), geometry.reach[axis]);
        cells.coord(&format!("{name}_rim"), Argument::Launch(WORDS.len() + axis));
        cells.unit.word(&format!("{name}_blocks"), Argument::Launch(WORDS.len() + 3 + axis));
    }
    cells.unit.define("MAX_REGISTERS", (REGISTERS / (2 * group)).min(255));
    let aligned = grid.rank == 1 || stencil.shape[2].is_multiple_of(geometry.pack);
    cells.constants(&[("aligned", aligned.into())]);

    let (mut starts, mut words, mut grids) = (vec![0; stencil.buffers.len()], 0, Vec::new());
    for &buffer in &geometry.held {
        let (shown, t) = (geometry.shown.contains(&buffer), cells.c_type(buffer));
        let changes = stencil.fields.iter().any(|field| field.buffer == buffer);
        if shown {
            starts[buffer] = words;
            words += (geometry.cells() * stencil.buffers[buffer].dtype.size()).div_ceil(8);
        }
        grids.push(format!("{buffer}, {t}, {}, {shown}, {changes}", starts[buffer]));
    }
    cells.unit.define("IMAGE_WORDS", words);
    cells.list("GRIDS", grids);
    let neighbour = |(n, &(buffer, [dz, dy, dx])): (usize, &(usize, [i64; 3]))| {
        format!("n{n}, {buffer}, {}, {}, {dz}, {dy}, {dx}", cells.c_type(buffer), starts[buffer])
    };
    cells.list("NEIGHBOURS", cells.neighbours.iter().enumerate().map(neighbour).collect::<Vec<_>>());

    let mut fields = Vec::new();
    for (number, field) in stencil.fields.iter().enumerate() {
        cells.output(number);
        let own = field.buffer;
        let value = match field.inherits {
            Some(other) => format!("grid{}[OWN]", stencil.fields[other].buffer),
            None => format!("next.o{own}"),
        };
        // Fields that only swap places never get a computed value.
        let ancestors = std::iter::successors(field.inherits, |&other| stencil.fields[other].inherits);
        let delay = ancestors.take(i16::MAX as usize).count();
        fields.push(format!("{own}, {}, {value}, {}, {delay}", cells.c_type(own), cells.canonical(own)));
    }
    cells.list("FIELDS", fields);

    let (any, inner) = (&stencil.plain.cell, &stencil.plain.inner);
    let divides = |tape: &Tape| tape.insts.iter().any(|inst| is_steady_division(tape, &inst.op));
    cells.unit.define("DIVIDES", divides(any) || divides(inner));
    cells.unit.push(include_str!("../../c/stencil/divide.h"));
    for (name, tape, hasty) in [("any", any, false), ("hasty", any, true), ("inner", inner, true)] {
        let code = cells.statements(tape, hasty);
        cells.unit.push(&format!(
            "INLINE Next {name}_cell(const Args* a, Item item, At at, Doubt* doubt) {{\n{code}  return next;\n}}\n"
        ));
    }
    cells.unit.finish(include_str!("../../c/stencil/block.c"), max_arguments)
}
