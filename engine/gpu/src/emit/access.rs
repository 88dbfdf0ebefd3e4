//! The routes of a stage's loads and a pass's stores go in; C functions that fetch and store come out.
//!
//! A kernel names an element by its line and its place in the line. Strides and lengths are arguments; the
//! source depends only on which strides are 0 or 1, on which packs are aligned, and on [`ROW_LENGTHS`].

use super::tape::{c_type, variable};
use super::unit::{Memory, Unit};
use crate::launch::reciprocal;
use isofold_graph::plan::{Affine, LANES, Pass, Stage};
use isofold_graph::tape::{Op, Value};
use isofold_types::DType;

/// The names of the two numbers that find an element.
const SIDES: [&str; 2] = ["line", "element"];

/// Reduced axes that are a few rows of a tile long. These lengths are compiled in, since a thread's rows then
/// visibly share the elements of an array that is broadcast.
const ROW_LENGTHS: [usize; 3] = [LANES, 2 * LANES, 4 * LANES];

/// How a position changes with the number of the line, or of the element.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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
    /// Routes that differ only in their memory share one function for the position, and its arguments.
    pub fn new(unit: &mut Unit, name: String, route: &'a Route, dtype: DType, writes: bool) -> Access<'a> {
        let element = format!("{}{}", if writes { "" } else { "const " }, c_type(dtype));
        let pointer = route.memory.map(|memory| match memory {
            Memory::Buffer(buffer) => unit.pointer(&format!("buffer{buffer}"), &element, memory),
            Memory::Results => unit.pointer(&format!("results_{}", c_type(dtype)), &element, memory),
            _ => unit.pointer(&name, &element, memory),
        });
        let staged = matches!(route.memory, Some(Memory::StagedIn | Memory::StagedOut));
        let key = (staged, route.offset, route.walks.clone());
        let name = unit.positions.get(&key).cloned().unwrap_or_else(|| {
            emit_position(unit, &name, route, staged);
            unit.positions.insert(key, name.clone());
            name
        });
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

/// Emits `<name>_at(a, line, element)`.
fn emit_position(unit: &mut Unit, name: &str, route: &Route, staged: bool) {
    let axes = route.walks.iter().flat_map(|walk| &walk.axes);
    let reaches = axes.map(|&(len, stride)| len as u128 * u128::from(stride.unsigned_abs()));
    let is_narrow = unit.narrow && reaches.sum::<u128>() + u128::from(route.offset.unsigned_abs()) < 1 << 31;
    let (t, position) = if is_narrow { ("u32", "i32") } else { ("i64", "i64") };
    let (mut code, mut terms) =
        (String::new(), vec![format!("({t}){}", unit.constant(&format!("{name}_offset"), route.offset))]);
    for (side, walk) in SIDES.into_iter().zip(&route.walks) {
        let mut rest = if staged { format!("({side} - a->first_{side})") } else { side.to_string() };
        let bits = if walk.count() <= 1 << 31 { 32 } else { 64 };
        for (axis, &(len, stride)) in walk.axes.iter().enumerate().rev() {
            let mut coordinate = rest.clone();
            if axis > 0 && side == SIDES[1] && ROW_LENGTHS.contains(&len) {
                code += &format!("  const u{bits} {side}{axis} = (u{bits}){rest} / {len};\n");
                coordinate = format!("((u{bits}){rest} % {len})");
                rest = format!("{side}{axis}");
            } else if axis > 0 {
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
                1 => terms.push(format!("({t}){coordinate}")),
                _ => {
                    let stride = unit.constant(&format!("{name}_{side}_stride{axis}"), stride);
                    terms.push(format!("({t}){coordinate} * ({t}){stride}"));
                }
            }
        }
    }
    let sum = terms.join(" + ");
    unit.push(&format!(
            "INLINE {position} {name}_at(const Args* a, i64 line, i64 element) {{\n{code}  return ({position})({sum});\n}}\n"
        ));
}

/// Each `Load` and `Index` of a stage, with its type and the number of its affine function.
pub(super) fn reads(stage: &Stage) -> impl Iterator<Item = (Value, DType, usize)> {
    stage.tape.insts.iter().enumerate().filter_map(|(number, inst)| match inst.op {
        Op::Load { at, .. } | Op::Index(at) => Some((Value(number), inst.dtype, at)),
        _ => None,
    })
}

/// Emits the struct `item`, with some [`reads`] at one element, and `<fetch>(a, line, element)`, which
/// returns one. Gives back each field and its access.
pub(super) fn emit_fetch_one<'a>(
    unit: &mut Unit,
    item: &str,
    fetch: &str,
    reads: impl Iterator<Item = (Value, DType, usize)>,
    routes: &'a [Route],
) -> Vec<(String, Access<'a>)> {
    let access = |(value, dtype, affine): (Value, DType, usize)| {
        (variable(value), Access::new(unit, format!("{fetch}{affine}"), &routes[affine], dtype, false))
    };
    let fields: Vec<_> = reads.map(access).collect();
    unit.push_struct(item, fields.iter().map(|(field, access)| (field.clone(), access.dtype)).collect());
    let set = |(field, access): &(String, Access<'_>)| format!("  item.{field} = {};\n", access.one());
    unit.push(&format!(
        "INLINE {item} {fetch}(const Args* a, i64 line, i64 element) {{\n  {item} item;\n{}  return item;\n}}\n",
        fields.iter().map(set).collect::<String>(),
    ));
    fields
}

/// The same for all that a stage reads, and `<fetch>_pack(a, line, element, items)`.
pub(super) fn emit_fetch(
    unit: &mut Unit,
    item: &str,
    fetch: &str,
    stage: &Stage,
    routes: &[Route],
    pack: Pack,
) {
    let set =
        |(field, access): (String, Access<'_>)| access.transfer(pack, &format!("items[i].{field}"), false);
    let many: String = emit_fetch_one(unit, item, fetch, reads(stage), routes).into_iter().map(set).collect();
    unit.push(&format!(
        "INLINE void {fetch}_pack(const Args* a, i64 line, i64 element, {item}* items) {{\n{many}}}\n"
    ));
}
