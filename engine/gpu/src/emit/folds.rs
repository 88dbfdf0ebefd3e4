//! A pass's folds go in; the C struct `Acc`, which holds them all, and the functions that combine it come out.
//!
//! Only float sums, float products and a user's reducers are *ordered*, and climb the tree. The others are
//! *free*: a thread feeds them to one running total, which needs fewer registers.

use super::tape::{binary, c_type, input, literal, statements, variable};
use super::unit::{Memory, Unit};
use isofold_graph::plan::{Fold, Pass};
use isofold_graph::tape::{Binary, Value, cast, integer_range};
use isofold_types::{DType, Scalar};

struct Field {
    name: String,
    identity: Scalar,
    ordered: bool,
}

/// The digits of one exact sum.
#[derive(Clone, Copy)]
struct Digits {
    /// Where they start among the line's.
    offset: usize,
    /// The number of the lowest, counting from 2^-1074.
    first: usize,
    count: usize,
    narrow: bool,
}

/// One fold.
struct Member<'a> {
    fold: &'a Fold,
    /// The number of its first operand among the body's outputs, which also numbers its fields.
    number: usize,
    dtype: DType,
    digits: Digits,
}

impl Member<'_> {
    fn is_ordered(&self) -> bool {
        match self.fold {
            Fold::Simple(op) => self.dtype.is_float() && matches!(op, Binary::Add | Binary::Mul),
            Fold::ArgMin | Fold::ArgMax | Fold::Exact => false,
            Fold::Custom(_) => true,
        }
    }

    /// A condition under which the value `new` takes the place of `best`, if it comes later.
    fn beats(&self, new: &str, best: &str) -> String {
        let sign = if *self.fold == Fold::ArgMin { ">=" } else { "<=" };
        match self.dtype.is_float() {
            true => format!("({best} == {best} && !({new} {sign} {best}))"),
            false => format!("!({new} {sign} {best})"),
        }
    }

    /// A statement that takes a value and its place into `total`, an `Acc*`.
    fn take_if_better(&self, value: &str, place: &str, later: bool) -> String {
        let (best, best_place) = (format!("total->m{}", self.number), format!("total->place{}", self.number));
        let mut condition = self.beats(value, &best);
        if !later {
            condition += &format!(" | (({place} < {best_place}) & !{})", self.beats(&best, value));
        }
        format!("  if ({condition}) {best} = {value}, {best_place} = {place};\n")
    }

    /// A statement that adds a term to the exact sum in `total`.
    fn absorb(&self, term: &str, narrow: bool) -> String {
        let (n, Digits { offset, first, .. }) = (self.number, self.digits);
        let sum = format!("&total->high{n}, &total->low{n}, &total->flags{n}");
        format!("  absorb({sum}, {term}, {narrow}, digits + {offset} * DIGIT_STEP, {first});\n")
    }
}

/// The state of all of a pass's folds.
pub(crate) struct Accumulator<'a> {
    members: Vec<Member<'a>>,
    fields: Vec<Field>,
    /// The digits that each line needs for its exact sums.
    pub line_digits: usize,
}

impl<'a> Accumulator<'a> {
    pub fn new(pass: &'a Pass) -> Accumulator<'a> {
        Accumulator::of(&pass.folds, &pass.body.tape.output_dtypes())
    }

    /// For folds whose operands have these types.
    pub fn of(folds: &'a [Fold], dtypes: &[DType]) -> Accumulator<'a> {
        let (mut members, mut fields, mut line_digits, mut number) = (Vec::new(), Vec::new(), 0, 0);
        for fold in folds {
            let dtype = dtypes[number];
            let narrow = dtype == DType::F32;
            // They reach from the last bit of any double that can spill to 2^48 times the greatest float.
            let (first, count) = if narrow { (27, 14) } else { (0, 68) };
            let member =
                Member { fold, number, dtype, digits: Digits { offset: line_digits, first, count, narrow } };
            let field =
                |name: String, identity: Scalar| Field { name, identity, ordered: member.is_ordered() };
            let own = format!("m{number}");
            match fold {
                Fold::Simple(op) => fields.push(field(own, identity(*op, dtype))),
                Fold::ArgMin | Fold::ArgMax => {
                    // If nothing beats the identity then all elements equal it, and the first is right.
                    let op = if *fold == Fold::ArgMin { Binary::Min } else { Binary::Max };
                    fields.extend([
                        field(own, identity(op, dtype)),
                        field(format!("place{number}"), Scalar::new(0i64)),
                    ]);
                }
                Fold::Exact => {
                    let zeros =
                        [("high", Scalar::new(0.0)), ("low", Scalar::new(0.0)), ("flags", Scalar::new(0u32))];
                    fields.extend(zeros.map(|(name, zero)| field(format!("{name}{number}"), zero)));
                    line_digits += count;
                }
                Fold::Custom(_) => fields.extend(
                    (number..number + fold.width())
                        .map(|i| field(format!("m{i}"), Scalar::from_word(dtypes[i], 0))),
                ),
            }
            members.push(member);
            number += fold.width();
        }
        // A user's reducer has no identity, so an `Acc` says whether it holds any element.
        if fields.is_empty() || folds.iter().any(|fold| matches!(fold, Fold::Custom(_))) {
            fields.push(Field { name: "real".into(), identity: Scalar::new(false), ordered: true });
        }

        Accumulator { members, fields, line_digits }
    }

    /// The size of an `Acc`.
    pub fn bytes(&self) -> usize {
        let sizes = || self.fields.iter().map(|field| field.identity.dtype().size());
        sizes().sum::<usize>().next_multiple_of(sizes().max().unwrap_or(1))
    }

    /// The size of its ordered fields.
    pub fn ordered_bytes(&self) -> usize {
        self.fields.iter().filter(|field| field.ordered).map(|field| field.identity.dtype().size()).sum()
    }

    /// Emits `Acc`, `identity()`, `Digits` and `digits_of(a, line)`.
    pub(super) fn emit_type(&self, unit: &mut Unit) {
        unit.define("LINE_DIGITS", self.line_digits);
        let digits_of = if self.line_digits > 0 {
            unit.push(include_str!("../c/exact.h"));
            format!(
                "{} + (line - a->first_line) * LINE_DIGITS",
                unit.pointer("digits", "i64", Memory::Digits)
            )
        } else {
            unit.push("typedef GLOBAL i64* Digits;\n");
            "0".into()
        };
        unit.push_struct(
            "Acc",
            self.fields.iter().map(|field| (field.name.clone(), field.identity.dtype())).collect(),
        );
        let set = |field: &Field| format!("  acc.{} = {};\n", field.name, literal(field.identity));
        unit.push(&format!(
            "INLINE Acc identity(void) {{\n  Acc acc;\n{}  return acc;\n}}\n\n\
             INLINE GLOBAL i64* digits_of(const Args* a, i64 line) {{ return {digits_of}; }}\n",
            self.fields.iter().map(set).collect::<String>(),
        ));
    }

    /// Emits the functions that combine two `Acc`, of which `p` is the earlier, and that move one.
    pub(super) fn emit_joins(&self, unit: &mut Unit) {
        let (mut ordered, mut free, mut spilled) = (String::new(), String::new(), String::from("0"));
        for member in &self.members {
            let n = member.number;
            let (p, total, q) = (format!("p.m{n}"), format!("total->m{n}"), format!("q.m{n}"));
            match member.fold {
                Fold::Simple(op) if member.is_ordered() => {
                    ordered += &format!("  {p} = {};\n", binary(*op, member.dtype, &p, &q));
                }
                Fold::Simple(op) => {
                    free += &format!("  {total} = {};\n", binary(*op, member.dtype, &total, &q))
                }
                Fold::ArgMin | Fold::ArgMax => {
                    free += &member.take_if_better(&q, &format!("q.place{n}"), false)
                }
                Fold::Exact => {
                    free += &format!("  total->flags{n} |= q.flags{n};\n");
                    free.extend(["high", "low"].map(|half| member.absorb(&format!("q.{half}{n}"), false)));
                    spilled += &format!(" | (p.flags{n} & SPILLED)");
                }
                Fold::Custom(tape) => {
                    let width = tape.outputs.len();
                    let operand = |i: usize| format!("{}.m{}", ["p", "q"][i / width], n + i % width);
                    ordered += "  if (q.real) {\n";
                    ordered += &statements(unit, tape, &|_, op| input(op, operand));
                    for (i, &output) in tape.outputs.iter().enumerate() {
                        ordered += &format!("  {} = {};\n", operand(i), variable(output));
                    }
                    ordered += "  }\n";
                }
            }
        }
        let (mut taken, mut shuffled) = (String::new(), String::new());
        for Field { name, ordered, .. } in &self.fields {
            if *ordered {
                taken += &format!("  p.{name} = q.{name};\n");
            }
            shuffled += &format!("  p.{name} = SHUFFLE_DOWN(p.{name}, distance);\n");
        }
        unit.push(&format!(
            "INLINE Acc join_ordered(const Args* a, Acc p, Acc q) {{\n{ordered}  return p;\n}}\n\n\
             INLINE void join_free(Digits digits, Acc* total, Acc q) {{\n{free}}}\n\n\
             INLINE Acc join(const Args* a, Digits digits, Acc p, Acc q) {{\n  \
             join_free(digits, &p, q);\n  return join_ordered(a, p, q);\n}}\n\n\
             INLINE Acc with_ordered(Acc p, Acc q) {{\n{taken}  return p;\n}}\n\n\
             INLINE u32 spilled(Acc p) {{ return {spilled}; }}\n\n\
             #if WARP > 1\nINLINE Acc shuffle_down(Acc p, u32 distance) {{\n{shuffled}  return p;\n}}\n#endif\n"
        ));
    }

    /// Statements that put the body's outputs in the `Acc` named `node` if they are ordered, and else in `total`.
    /// `rising` says that a thread meets its elements in the order of their places.
    pub(super) fn feed(&self, outputs: &[Value], rising: bool) -> String {
        let mut code = String::new();
        for member in &self.members {
            let n = member.number;
            let (total, value) = (format!("total->m{n}"), variable(outputs[n]));
            code += &match member.fold {
                Fold::Simple(_) if member.is_ordered() => format!("  node.m{n} = {value};\n"),
                Fold::Simple(op) => format!("  {total} = {};\n", binary(*op, member.dtype, &total, &value)),
                Fold::ArgMin | Fold::ArgMax => member.take_if_better(&value, "element", rising),
                Fold::Exact => member.absorb(&value, member.digits.narrow),
                Fold::Custom(tape) => {
                    let set = |i: usize| format!("  node.m{i} = {};\n", variable(outputs[i]));
                    (n..n + tape.outputs.len()).map(set).collect::<String>() + "  node.real = 1;\n"
                }
            };
        }
        code
    }

    /// Statements that turn the `Acc` named `folded` into the variables `result0`, `result1` and so on.
    pub(super) fn results(&self, dtypes: &[DType]) -> String {
        let mut code = String::new();
        for member in &self.members {
            let Digits { offset, first, count, narrow } = member.digits;
            for (n, &operand) in dtypes.iter().enumerate().skip(member.number).take(member.fold.width()) {
                let (dtype, value) = match member.fold {
                    Fold::Simple(_) | Fold::Custom(_) => (operand, format!("folded.m{n}")),
                    Fold::ArgMin | Fold::ArgMax => (DType::I64, format!("folded.place{n}")),
                    Fold::Exact => {
                        let digits = format!("digits_of(a, line) + {offset}, {first}, {count}");
                        let sum = format!("folded.high{n}, folded.low{n}, folded.flags{n}");
                        (operand, format!("round_exact({sum}, {narrow}, {digits})"))
                    }
                };
                code += &format!("  const {0} result{n} = ({0}){value};\n", c_type(dtype));
            }
        }
        code
    }
}

/// The value that leaves every other as it is.
fn identity(op: Binary, dtype: DType) -> Scalar {
    let float = |value: f64| cast(Scalar::new(value), dtype);
    let integer = |value: i128| Scalar::from_word(dtype, value as u64);
    match op {
        Binary::Add => float(-0.0),
        Binary::Mul => float(1.0),
        Binary::Min if dtype.is_float() => float(f64::INFINITY),
        Binary::Max if dtype.is_float() => float(f64::NEG_INFINITY),
        Binary::Min => integer(integer_range(dtype).1),
        Binary::Max => integer(integer_range(dtype).0),
        Binary::And => integer(-1),
        Binary::Or | Binary::Xor => integer(0),
        _ => unreachable!("{op:?} is not a fold"),
    }
}
