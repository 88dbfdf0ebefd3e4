//! Pieces of C and the arguments that they name go in; a whole source and its list of arguments come out.
//!
//! Generated functions reach every argument through `const Args* a`, which inlining turns back into the
//! kernel's parameters.

use super::access::Walk;
use super::tape::c_type;
use isofold_graph::tape::Tape;
use isofold_types::DType;
use std::cmp::Reverse;
use std::collections::HashMap;

const PRELUDE: [&str; 3] =
    [include_str!("../c/dialect.h"), include_str!("../c/operations.h"), include_str!("../c/atomics.h")];

/// Tapes longer than this, inlined, call their maths functions instead.
pub(crate) const MAX_INLINED: usize = 4000;

/// Device memory that a kernel is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Memory {
    /// The plan's buffer with this number, whole.
    Buffer(usize),
    /// All the small results.
    Results,
    /// What the host packed for this slice.
    StagedIn,
    /// What goes back to the host from this slice.
    StagedOut,
    /// The parts that a merge reads.
    PartsIn,
    /// The parts that a fold or a merge writes.
    PartsOut,
    /// The long accumulators of exact sums.
    Digits,
    /// The words of [`Kernel::overflow`].
    Overflow,
}

/// What is passed for one parameter of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Argument {
    Memory(Memory),
    /// A word that the plan and the schedule fix.
    Word(u64),
    /// The run's parameter with this number.
    Parameter(usize),
    /// The launch's word with this number.
    Launch(usize),
}

/// A source with one kernel, named `run`.
#[derive(Debug)]
pub(crate) struct Kernel {
    pub source: String,
    pub arguments: Vec<Argument>,
    /// Words and parameters past the device's limit on arguments, which go in a buffer.
    pub overflow: Vec<Argument>,
}

struct Member {
    name: String,
    c_type: String,
    /// The narrower type in which functions see a word.
    seen_as: Option<&'static str>,
    argument: Argument,
}

/// A source in the making.
#[derive(Default)]
pub(super) struct Unit {
    definitions: String,
    members: Vec<Member>,
    code: String,
    /// The lengths that are divided by, each with the width of the division.
    divisors: Vec<(usize, u32)>,
    /// The name of each function for a position, by whether its route is staged, its offset and its walks.
    pub positions: HashMap<(bool, i64, [Walk; 2]), String>,
    /// Whether positions have 32 bits where they can. That saves registers, but hides that two are near each other.
    pub narrow: bool,
    /// The name of each tape that has become a function.
    pub routines: HashMap<Tape, String>,
    /// Whether those functions are called, where inlining them all would take too long.
    pub outline: bool,
    /// Whether calls are being written for code that is run again, with care, if they meet a rare case.
    pub hasty: bool,
    /// The buffers that the kernel both writes and reads, through different pointers.
    pub changing: Vec<usize>,
}

impl Unit {
    pub fn define(&mut self, name: &str, value: impl Into<usize>) {
        self.definitions += &format!("#define {name} {}\n", value.into());
    }

    /// Adds types or functions, which may use all that came before.
    pub fn push(&mut self, code: &str) {
        self.code += "\n";
        self.code += code;
    }

    /// Adds a struct whose size is its fields', rounded up to the widest. It has no hidden padding, which makes
    /// some compilers keep it in memory.
    pub fn push_struct(&mut self, name: &str, mut fields: Vec<(String, DType)>) {
        fields.sort_by_key(|(_, dtype)| Reverse(dtype.size()));
        let widest = fields.first().map_or(1, |(_, dtype)| dtype.size());
        let used: usize = fields.iter().map(|(_, dtype)| dtype.size()).sum();
        let spare = used.max(1).next_multiple_of(widest) - used;
        let padding =
            [DType::U8, DType::U16, DType::U32].into_iter().filter(|dtype| spare & dtype.size() != 0);
        fields.extend(padding.map(|dtype| (format!("spare{}", dtype.size()), dtype)));
        let fields: String =
            fields.iter().map(|(name, dtype)| format!(" {} {name};", c_type(*dtype))).collect();
        self.push(&format!("typedef struct {{{fields} }} {name};\n"));
    }

    /// An expression for an `i64` argument.
    pub fn word(&mut self, name: &str, argument: Argument) -> String {
        self.member(name, "i64".into(), argument)
    }

    /// An expression for an `i64` that is passed, not compiled in, so that another value compiles nothing.
    pub fn constant(&mut self, name: &str, value: i64) -> String {
        self.word(name, Argument::Word(value as u64))
    }

    /// An expression for a word that functions see as a narrower type.
    pub fn narrowed(&mut self, name: &str, c_type: &'static str, argument: Argument) -> String {
        let expression = self.word(name, argument);
        self.members.iter_mut().filter(|member| member.name == name).for_each(|it| it.seen_as = Some(c_type));
        expression
    }

    /// An expression for a pointer to elements of a type such as `const f32`.
    pub fn pointer(&mut self, name: &str, element: &str, memory: Memory) -> String {
        self.member(name, format!("GLOBAL {element}*"), Argument::Memory(memory))
    }

    /// A number for an axis of this length, so that routes over the same axes share their divisions.
    pub fn axis_number(&mut self, len: usize, bits: u32) -> usize {
        self.divisors.iter().position(|&known| known == (len, bits)).unwrap_or_else(|| {
            self.divisors.push((len, bits));
            self.divisors.len() - 1
        })
    }

    fn member(&mut self, name: &str, c_type: String, argument: Argument) -> String {
        if self.members.iter().all(|member| member.name != name) {
            self.members.push(Member { name: name.into(), c_type, seen_as: None, argument });
        }
        format!("a->{name}")
    }

    /// Completes the source with the kernel's frame.
    pub fn finish(self, frame: &str, max_arguments: usize) -> Kernel {
        let mut excess =
            if self.members.len() > max_arguments { self.members.len() + 1 - max_arguments } else { 0 };
        // Words that never change go first, since a buffer of those alone is filled only once.
        let fixed = self.members.iter().filter(|member| matches!(member.argument, Argument::Word(_))).count();
        let mut excess_parameters = excess.saturating_sub(fixed);
        excess -= excess_parameters;
        let (mut fields, mut parameters, mut values) = (String::new(), Vec::new(), Vec::new());
        let (mut arguments, mut overflow) = (Vec::new(), Vec::new());
        for Member { name, c_type, seen_as, argument } in self.members {
            fields += &format!("  {} {name};\n", seen_as.unwrap_or(&c_type));
            let cast = seen_as.map_or(String::new(), |narrower| format!("({narrower})"));
            let left = match argument {
                Argument::Word(_) => &mut excess,
                Argument::Parameter(_) => &mut excess_parameters,
                Argument::Memory(_) | Argument::Launch(_) => &mut 0,
            };
            if *left > 0 {
                *left -= 1;
                values.push(format!("{cast}overflow[{}]", overflow.len()));
                overflow.push(argument);
            } else {
                // The digits and the parts are written and read through other pointers too.
                let alone = match argument {
                    Argument::Memory(Memory::Buffer(buffer)) => !self.changing.contains(&buffer),
                    Argument::Memory(memory) => memory != Memory::Digits && memory != Memory::PartsOut,
                    _ => false,
                };
                parameters.push(format!("{c_type} {}in_{name}", if alone { "RESTRICT " } else { "" }));
                values.push(format!("{cast}in_{name}"));
                arguments.push(argument);
            }
        }
        if !overflow.is_empty() {
            parameters.push("GLOBAL const i64* RESTRICT overflow".into());
            arguments.push(Argument::Memory(Memory::Overflow));
        }
        let source = format!(
            "{}\n{}#define PARAMETERS {}\n#define ARGUMENTS {{{}, 0}}\n\n\
             typedef struct {{\n{fields}  LOCAL u32* table;\n}} Args;\n{}\n{frame}",
            PRELUDE.join("\n"),
            self.definitions,
            parameters.join(", "),
            values.join(", "),
            self.code,
        );
        Kernel { source, arguments, overflow }
    }
}
