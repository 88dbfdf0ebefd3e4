//! The routes of a stage's loads and a pass's stores go in; C functions that fetch and store come out.
//!
//! A kernel names an element by its line and its place in the line. Strides and lengths are arguments; the
//! source depends only on which strides are 0 or 1, and on which packs are aligned.

use super::tape::{c_type, variable};
use super::unit::{Memory, Unit};
use crate::launch::reciprocal;
use isofold_graph::plan::{Affine, Pass, Stage};
use isofold_graph::tape::{Op, Value};
use isofold_types::DType;

/// The names of the two numbers that find an element.
const SIDES: [&str; 2] = ["line", "element"];

/// How a position changes with the number of the line, or of the element.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Walk {
    /// Lengths and strides, outermost first, with neighbours merged where they can be. Never empty.
    pub axes: Vec<(usize, i64)>,
}

impl Walk {
    pub fn new(axes: impl IntoIterator<Item = (usize, i64)>) -> Walk {
        let mut merged: Vec<(usize, i64)> = Vec::new();
        for (len, stride) in axes.into_iter().filter(|&(len, _)| len > 1) {
            match merged.last_mut() {
                Some(outer) if stride.checked_mul(len as i64) == Some(outer.1) => {
                    *outer = (outer.0 * len, stride)
                }
                _ => merged.push((len, stride)),
            }
        }
        Walk { axes: if merged.is_empty() { vec![(1, 0)] } else { merged } }
    }

    /// The walks over a pass's lines and over their elements.
    pub fn both(pass: &Pass, affine: &Affine) -> [Walk; 2] {
        let (kept, reduced) = affine.strides.split_at(pass.kept.len());
        [(&pass.kept, kept), (&pass.reduced, reduced)]
            .map(|(lens, strides)| Walk::new(lens.iter().copied().zip(strides.iter().copied())))
    }

    /// The length and stride of the innermost axis.
    pub fn inner(&self) -> (usize, i64) {
        self.axes[self.axes.len() - 1]
    }

    /// The number of positions.
    pub fn count(&self) -> usize {
        self.axes.iter().map(|axis| axis.0).product()
    }
}

/// Where a load, a store or an index finds its position.
#[derive(Clone, Debug)]
pub(crate) struct Route {
    /// Staged memory is walked from the slice's first line and element. An index has no memory.
    pub memory: Option<Memory>,
    pub offset: i64,
    pub walks: [Walk; 2],
}

/// A route for each affine function of the body and of the finish, and for each sink.
#[derive(Debug, Default)]
pub(crate) struct Routes {
    pub body: Vec<Route>,
    pub finish: Vec<Route>,
    pub sinks: Vec<Route>,
}

/// Elements that are neighbours on one side (0 for lines, 1 for elements), from a multiple of their number.
#[derive(Clone, Copy)]
pub(super) struct Pack {
    pub side: usize,
    pub len: usize,
}

/// One route, written as C.
pub(super) struct Access<'a> {
    route: &'a Route,
    name: String,
    dtype: DType,
    pointer: Option<String>,
}

impl<'a> Access<'a> {
    /// Emits `i64 <name>_at(a, line, element)`.
    pub fn new(unit: &mut Unit, name: String, route: &'a Route, dtype: DType, writes: bool) -> Access<'a> {
        let element = format!("{}{}", if writes { "" } else { "const " }, c_type(dtype));
        let pointer = route.memory.map(|memory| match memory {
            Memory::Buffer(buffer) => unit.pointer(&format!("buffer{buffer}"), &element, memory),
            _ => unit.pointer(&name, &element, memory),
        });
        let staged = matches!(route.memory, Some(Memory::StagedIn | Memory::StagedOut));
        let (mut code, mut terms) =
            (String::new(), vec![unit.constant(&format!("{name}_offset"), route.offset)]);
        for (side, walk) in SIDES.into_iter().zip(&route.walks) {
            let mut rest = if staged { format!("({side} - a->first_{side})") } else { side.to_string() };
            let bits = if walk.count() <= 1 << 31 { 32 } else { 64 };
            for (axis, &(len, stride)) in walk.axes.iter().enumerate().rev() {
                let mut coordinate = rest.clone();
                if axis > 0 {
                    let key = format!("axis{}", unit.axis_number(len, bits));
                    let (multiplier, shift) = reciprocal(len as u64, bits);
                    let len = unit.constant(&format!("{key}_len"), len as i64);
                    let multiplier = unit.constant(&format!("{key}_multiplier"), multiplier as i64);
                    let shift = unit.constant(&format!("{key}_shift"), shift as i64);
                    code += &format!(
                        "  const u{bits} {side}{axis} = quotient_{bits}({rest}, {multiplier}, {shift});\n"
                    );
                    coordinate = format!("((u{bits}){rest} - {side}{axis} * (u{bits}){len})");
                    rest = format!("{side}{axis}");
                }
                match stride {
                    0 => {}
                    1 => terms.push(format!("(i64){coordinate}")),
                    _ => {
                        let stride = unit.constant(&format!("{name}_{side}_stride{axis}"), stride);
                        terms.push(format!("(i64){coordinate} * {stride}"));
                    }
                }
            }
        }
        let sum = terms.join(" + ");
        unit.push(&format!(
            "INLINE i64 {name}_at(const Args* a, i64 line, i64 element) {{\n{code}  return {sum};\n}}\n"
        ));
        Access { route, name, dtype, pointer }
    }

    /// The element at a position.
    fn at(&self, position: &str) -> String {
        self.pointer.as_ref().map_or_else(|| position.into(), |pointer| format!("{pointer}[{position}]"))
    }

    /// The element that `line` and `element` name.
    pub fn one(&self) -> String {
        self.at(&format!("{}_at(a, line, element)", self.name))
    }

    /// Whether no pack straddles two rows.
    fn is_regular(&self, pack: Pack) -> bool {
        let walk = &self.route.walks[pack.side];
        walk.axes.len() == 1 || walk.inner().0.is_multiple_of(pack.len)
    }

    /// The widest word in which every pack can be moved, and how many of those it has.
    fn words(&self, pack: Pack) -> Option<(&'static str, usize)> {
        let [own, other] = [pack.side, 1 - pack.side].map(|side| &self.route.walks[side].axes);
        let (inner, outer) = own.split_last()?;
        if self.pointer.is_none() || inner.1 != 1 || !self.is_regular(pack) {
            return None;
        }
        let steps =
            outer.iter().chain(other).fold(self.route.offset | pack.len as i64, |all, axis| all | axis.1);
        let bytes = (self.dtype.size() << steps.trailing_zeros()).min(16);
        let word = ["u8", "u16", "u32", "uint2", "uint4"][bytes.ilog2() as usize];
        (bytes > self.dtype.size()).then_some((word, pack.len * self.dtype.size() / bytes))
    }

    /// The pack's element number `i`.
    fn member(&self, pack: Pack) -> String {
        let (name, side, walk) = (&self.name, SIDES[pack.side], &self.route.walks[pack.side]);
        let first = format!("{name}_at(a, line, element)");
        self.at(&match walk.inner().1 {
            _ if !self.is_regular(pack) => {
                format!("{name}_at(a, {})", ["line + i, element", "line, element + i"][pack.side])
            }
            0 => first,
            1 => format!("{first} + i"),
            _ => format!("{first} + i * a->{name}_{side}_stride{}", walk.axes.len() - 1),
        })
    }

    /// A statement that copies a pack to or from `value`, an expression in `i`.
    pub fn transfer(&self, pack: Pack, value: &str, writes: bool) -> String {
        let (len, t) = (pack.len, c_type(self.dtype));
        let Some((word, count)) = self.words(pack) else {
            let member = self.member(pack);
            let (to, from) = if writes { (member.as_str(), value) } else { (value, member.as_str()) };
            return format!("  EACH(i, {len}) {to} = {from};\n");
        };
        let steps = match writes {
            true => [
                format!("EACH(i, {len}) pack.members[i] = {value};"),
                format!("EACH(i, {count}) ((GLOBAL {word}*)&{})[i] = pack.words[i];", self.one()),
            ],
            false => [
                format!("EACH(i, {count}) pack.words[i] = ((GLOBAL const {word}*)&{})[i];", self.one()),
                format!("EACH(i, {len}) {value} = pack.members[i];"),
            ],
        };
        let union = format!("union {{ {word} words[{count}]; {t} members[{len}]; }} pack;");
        format!("  {{\n    {union}\n    {}\n    {}\n  }}\n", steps[0], steps[1])
    }
}

/// Each `Load` and `Index` of a stage, with its type and the number of its affine function.
fn reads(stage: &Stage) -> impl Iterator<Item = (Value, DType, usize)> {
    stage.tape.insts.iter().enumerate().filter_map(|(number, inst)| match inst.op {
        Op::Load { at, .. } | Op::Index(at) => Some((Value(number), inst.dtype, at)),
        _ => None,
    })
}

/// Emits the struct `item`, with all that a stage reads at one element; `<fetch>(a, line, element)`, which
/// returns one; and `<fetch>_pack(a, line, element, items)`.
pub(super) fn emit_fetch(
    unit: &mut Unit,
    item: &str,
    fetch: &str,
    stage: &Stage,
    routes: &[Route],
    pack: Pack,
) {
    let (mut fields, mut one, mut many) = (Vec::new(), String::new(), String::new());
    for (value, dtype, affine) in reads(stage) {
        let (field, name) = (variable(value), format!("{fetch}{affine}"));
        let access = Access::new(unit, name, &routes[affine], dtype, false);
        fields.push((field.clone(), dtype));
        one += &format!("  item.{field} = {};\n", access.one());
        many += &access.transfer(pack, &format!("items[i].{field}"), false);
    }
    unit.push_struct(item, fields);
    unit.push(&format!(
        "INLINE {item} {fetch}(const Args* a, i64 line, i64 element) {{\n  {item} item;\n{one}  return item;\n}}\n\n\
         INLINE void {fetch}_pack(const Args* a, i64 line, i64 element, {item}* items) {{\n{many}}}\n"
    ));
}
