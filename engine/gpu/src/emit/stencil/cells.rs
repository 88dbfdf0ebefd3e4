//! A stencil goes in; what both of its frames need comes out: the grid's constants, and its tapes as functions.

use crate::emit::tape::{c_type, from_bits, inlined_size, statements_with, variable};
use crate::emit::unit::{Argument, MAX_INLINED, Memory, Unit};
use crate::stencil::{Grid, WORDS};
use isofold_graph::stencil::{Edge, Place, Region, Stencil};
use isofold_graph::tape::{Binary, Op, Tape, Value};
use isofold_types::DType;

/// The names of the coordinates.
pub(super) const AXES: [&str; 3] = ["z", "y", "x"];

/// A buffer that is read at an offset.
pub(super) type Neighbour = (usize, [i64; 3]);

/// A source in the making, for one kind of sweep.
pub(super) struct Cells<'a> {
    pub unit: Unit,
    pub stencil: &'a Stencil,
    /// Sorted. Number `n` is the member `n<n>` of an `Item`.
    pub neighbours: Vec<Neighbour>,
    /// The type that C calls `Coord`.
    coord: &'static str,
}

impl<'a> Cells<'a> {
    /// Emits `grid.h`, the packs of each type, `Item`, `Next` and `is_interior`.
    pub fn new(stencil: &'a Stencil, tested: bool, grid: &Grid, group: usize, pack: usize) -> Cells<'a> {
        let sweep = stencil.sweep(tested);
        let mut neighbours = [&sweep.cell, &sweep.inner].map(|tape| stencil.neighbours(tape)).concat();
        neighbours.sort_unstable();
        neighbours.dedup();
        let coord = if grid.narrow { "i32" } else { "i64" };
        let mut cells = Cells { unit: Unit::default(), stencil, neighbours, coord };
        let unit = &mut cells.unit;
        unit.outline = 2 * pack * inlined_size(&sweep.cell) > MAX_INLINED;
        unit.define("GROUP", group);
        unit.define("PACK", pack);
        unit.define("RANK", grid.rank);
        unit.define("SCALARS", stencil.scalars.len());
        for (number, name) in WORDS.iter().enumerate() {
            unit.word(name, Argument::Launch(number));
        }
        let scalar = |n: usize| unit.word(&format!("scalar{n}"), Argument::Launch(WORDS.len() + n));
        let scalars: String =
            (0..stencil.scalars.len()).map(scalar).map(|word| format!(" (u64){word},")).collect();
        unit.pointer("scratch", "u64", Memory::PartsOut);
        let [planes, rows, columns] = stencil.shape;
        let elements = stencil.cells().len() + 2 * stencil.halo();
        cells.constants(&[("planes", planes), ("rows", rows), ("columns", columns)]);
        cells.constants(&[("plane", rows * columns), ("elements", elements)]);

        let mut code = format!("typedef {coord} Coord;\ntypedef u{} Unsigned;\n", &coord[1..]);
        code += &format!("#define FIRST_SCALARS{scalars}\n");
        for (axis, name) in ["Z", "Y", "X"].into_iter().enumerate() {
            let [low, high] = grid.edges[axis].map(edge_name);
            code += &format!("#define {name}_LOW {low}\n#define {name}_HIGH {high}\n");
        }
        let mut dtypes: Vec<DType> =
            grid.buffers.iter().map(|&buffer| stencil.buffers[buffer].dtype).collect();
        dtypes.sort_by_key(|&dtype| c_type(dtype));
        dtypes.dedup();
        for dtype in dtypes {
            let word = ["u8", "u16", "u32", "uint2", "uint4"][(pack * dtype.size()).ilog2() as usize];
            let t = c_type(dtype);
            code += &format!(
                "typedef {word} Word_{t};\ntypedef union {{ {t} cells[PACK]; Word_{t} word; }} Pack_{t};\n"
            );
        }
        cells.unit.push(&code);
        cells.unit.push(include_str!("../../c/stencil/grid.h"));

        for &buffer in &grid.buffers {
            cells.input(buffer);
        }
        let member =
            |(n, &(buffer, _)): (usize, &Neighbour)| (format!("n{n}"), stencil.buffers[buffer].dtype);
        cells.unit.push_struct("Item", cells.neighbours.iter().enumerate().map(member).collect());
        let next = cells.computed().map(|buffer| (format!("o{buffer}"), stencil.buffers[buffer].dtype));
        cells.unit.push_struct("Next", next.collect());
        cells.box_test("is_interior", &stencil.interior());
        cells
    }

    /// Declares an argument of the type `Coord`.
    pub fn coord(&mut self, name: &str, argument: Argument) -> String {
        self.unit.narrowed(name, self.coord, argument)
    }

    pub fn constants(&mut self, constants: &[(&str, usize)]) {
        for &(name, value) in constants {
            self.coord(name, Argument::Word(value as u64));
        }
    }

    /// Emits a macro that applies its argument to each entry.
    pub fn list(&mut self, name: &str, entries: impl IntoIterator<Item = String>) {
        let entries: String = entries.into_iter().map(|entry| format!(" \\\n  X({entry})")).collect();
        self.unit.push(&format!("#define {name}(X){entries}\n"));
    }

    /// The buffer of each computed field.
    pub fn computed(&self) -> impl Iterator<Item = usize> + use<'a> {
        let stencil = self.stencil;
        stencil.computed().map(|field| stencil.fields[field].buffer)
    }

    pub fn c_type(&self, buffer: usize) -> &'static str {
        c_type(self.stencil.buffers[buffer].dtype)
    }

    /// The function that makes a buffer's NaNs canonical; for integers, nothing.
    pub fn canonical(&self, buffer: usize) -> String {
        let is_float = self.stencil.buffers[buffer].dtype.is_float();
        if is_float { format!("canonical_{}", self.c_type(buffer)) } else { String::new() }
    }

    fn input(&mut self, buffer: usize) -> String {
        let element = format!("const {}", self.c_type(buffer));
        self.unit.pointer(&format!("buffer{buffer}"), &element, Memory::Buffer(buffer))
    }

    /// Declares `a->next<buffer>`, where a field's next values go. Such memory is numbered after the buffers.
    pub fn output(&mut self, field: usize) {
        let (buffer, memory) = (self.stencil.fields[field].buffer, self.stencil.buffers.len() + field);
        self.unit.pointer(&format!("next{buffer}"), self.c_type(buffer), Memory::Buffer(memory));
    }

    /// Emits `<name>(a, low, high)`: whether the grid's cells from `low` to `high` all lie in a region.
    pub fn box_test(&mut self, name: &str, region: &Region) {
        let test = self.lies_in(name, region, ["low", "high"]);
        self.unit.push(&format!("INLINE bool {name}(const Args* a, At low, At high) {{ return {test}; }}\n"));
    }

    fn lies_in(&mut self, name: &str, region: &Region, [low, high]: [&str; 2]) -> String {
        let mut test = String::from("true");
        for ((axis, range), len) in AXES.into_iter().zip(region).zip(self.stencil.shape) {
            if range.start > 0 {
                let start =
                    self.coord(&format!("{name}_{axis}_start"), Argument::Word(range.start.min(len) as u64));
                test += &format!(" & ({low}.{axis} >= {start})");
            }
            if range.end < len {
                let end = self.coord(&format!("{name}_{axis}_end"), Argument::Word(range.end as u64));
                test += &format!(" & ({high}.{axis} < {end})");
            }
        }
        test
    }

    /// The statements of a cell's tape, which end by setting `next`. They see `item`, `at` and `state`; those that
    /// are `hasty` also see `doubt`, and divide as `divide.h` does.
    pub fn statements(&mut self, tape: &Tape, hasty: bool) -> String {
        let stencil = self.stencil;
        let expression = |inst: &isofold_graph::tape::Inst| match inst.op {
            Op::Input(number) => Some(match number.checked_sub(stencil.scalars.len()) {
                Some(region) => self.lies_in(&format!("region{region}"), &stencil.regions[region], ["at"; 2]),
                None => scalar(stencil, number),
            }),
            Op::Index(place) => Some(self.position(place)),
            Op::Load { buffer, at } => Some(match stencil.places[at] {
                Place::Neighbour(offset) => {
                    format!("item.n{}", self.neighbours.partition_point(|&known| known < (buffer, offset)))
                }
                Place::Affine(_) => format!("{}[{}]", self.input(buffer), self.position(at)),
            }),
            Op::Binary(_, a, b) if hasty && is_steady_division(tape, &inst.op) => {
                Some(format!("divide_{}({}, {}, doubt)", c_type(inst.dtype), variable(a), variable(b)))
            }
            _ => None,
        };
        let expressions: Vec<Option<String>> = tape.insts.iter().map(expression).collect();
        let code = statements_with(&mut self.unit, tape, &|value, _| expressions[value.0].clone());
        let set = |(buffer, &value): (usize, &Value)| format!("  next.o{buffer} = {};\n", variable(value));
        code + "  Next next;\n" + &self.computed().zip(&tape.outputs).map(set).collect::<String>()
    }

    /// An affine place's value at the cell.
    fn position(&mut self, place: usize) -> String {
        let Place::Affine(affine) = &self.stencil.places[place] else {
            unreachable!("a neighbour has no index")
        };
        let mut sum = self.unit.constant(&format!("place{place}_offset"), affine.offset);
        for (axis, &stride) in AXES.into_iter().zip(&affine.strides).filter(|&(_, &stride)| stride != 0) {
            sum += &format!(" + at.{axis} * {}", self.unit.constant(&format!("place{place}_{axis}"), stride));
        }
        sum
    }
}

/// A scalar's value in `state`.
pub(super) fn scalar(stencil: &Stencil, number: usize) -> String {
    from_bits(stencil.scalars[number], &format!("state->words[FIRST_SCALAR + {number}]"))
}

/// Whether this divides floats by a number that is the same everywhere. Compilers multiply for a power of two.
pub(super) fn is_steady_division(tape: &Tape, op: &Op) -> bool {
    let Op::Binary(Binary::Div, _, divisor) = *op else { return false };
    match (tape.dtype(divisor), &tape.insts[divisor.0].op) {
        (DType::F32 | DType::F64, Op::Param(_)) => true,
        (DType::F32, Op::Const(bits)) => bits.trailing_zeros() < f32::MANTISSA_DIGITS - 1,
        (DType::F64, Op::Const(bits)) => bits.trailing_zeros() < f64::MANTISSA_DIGITS - 1,
        _ => false,
    }
}

fn edge_name(edge: Edge) -> &'static str {
    match edge {
        Edge::Unused | Edge::Halo => "OPEN",
        Edge::Nearest => "NEAREST",
        Edge::Wrap => "WRAP",
        Edge::Reflect => "REFLECT",
        Edge::Mirror => "MIRROR",
    }
}
