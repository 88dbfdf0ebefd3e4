//! Finds the float arithmetic of a tape that can stay in registers. A tape goes in, and chains come out.
//!
//! An instruction joins a chain if all its users are in that chain. So a chain has one result, its root.

use isofold_graph::tape::{Binary, Inst, Op, Tape, Unary, Value};
use isofold_simd::{Chain, Link, Operand, Weight};

/// Bounds the depth of the linker's recursion, and keeps the numbers of its saves within a byte.
const MOST_MEMBERS: usize = 120;

/// The instructions of one chain.
#[derive(Default)]
pub(super) struct Group {
    members: Vec<Value>,
    /// The blocks that it reads.
    pub inputs: Vec<Value>,
}

/// What becomes of an instruction.
pub(super) enum Role {
    /// It is not for a chain.
    Other,
    /// A later root computes it.
    Member,
    Root(Group),
}

fn is_linkable(inst: &Inst) -> bool {
    use Binary::*;
    inst.dtype.is_float()
        && matches!(inst.op, Op::Unary(..) | Op::Fma(..) | Op::Binary(Add | Sub | Mul | Div | Min | Max, ..))
}

/// The role of each instruction. `words` has the number of each value that is a word.
pub(super) fn roles(tape: &Tape, words: &[Option<usize>]) -> Vec<Role> {
    #[derive(Clone, Copy, PartialEq)]
    enum Users {
        None,
        Chain(usize),
        Various,
    }
    let mut roles: Vec<Role> = tape.insts.iter().map(|_| Role::Other).collect();
    let mut users = vec![Users::None; tape.insts.len()];
    tape.outputs.iter().for_each(|output| users[output.0] = Users::Various);
    // No chain reaches over the edge of a loop.
    let mut edge = usize::MAX;
    for (at, inst) in tape.insts.iter().enumerate().rev() {
        if matches!(inst.op, Op::Repeat(_) | Op::While(_) | Op::End(_)) {
            edge = at;
        }
        let blocks: Vec<Value> =
            inst.op.operands().into_iter().filter(|operand| words[operand.0].is_none()).collect();
        let mut user = Users::Various;
        if is_linkable(inst) && words[at].is_none() {
            if let Users::Chain(root) = users[at]
                && root < edge
                && let Role::Root(group) = &mut roles[root]
                && group.admit(Value(at), &blocks)
            {
                (roles[at], user) = (Role::Member, users[at]);
            } else {
                let mut group = Group::default();
                group.admit(Value(at), &blocks);
                (roles[at], user) = (Role::Root(group), Users::Chain(at));
            }
        }
        for block in blocks {
            users[block.0] =
                if [Users::None, user].contains(&users[block.0]) { user } else { Users::Various };
        }
    }
    roles
}

impl Group {
    /// The chain of one instruction, which reads one block.
    pub fn single(value: Value, block: Value) -> Group {
        Group { members: vec![value], inputs: vec![block] }
    }

    /// Adds an instruction that reads `blocks`, if there is room.
    fn admit(&mut self, value: Value, blocks: &[Value]) -> bool {
        let mut inputs: Vec<Value> =
            self.inputs.iter().chain(blocks).copied().filter(|&input| input != value).collect();
        inputs.sort_unstable();
        inputs.dedup();
        let fits = inputs.len() <= Chain::MAX_INPUTS && self.members.len() < MOST_MEMBERS;
        if fits {
            self.inputs = inputs;
            self.members.push(value);
        }
        fits
    }

    /// The chain, whose first `streams` inputs come from memory.
    pub fn link(&self, tape: &Tape, words: &[Option<usize>], streams: usize) -> Chain {
        let root = self.members[0];
        let mut linker = Linker {
            tape,
            words,
            group: self,
            uses: self.members.iter().flat_map(|member| tape.insts[member.0].op.operands()).collect(),
            saved: Vec::new(),
            held: None,
            links: Vec::new(),
        };
        linker.compute(root);
        Chain { dtype: tape.dtype(root), saves: linker.saved.len(), links: linker.links, streams }
    }
}

struct Linker<'a> {
    tape: &'a Tape,
    words: &'a [Option<usize>],
    group: &'a Group,
    /// Each value, once for every use that is still to come.
    uses: Vec<Value>,
    /// The value under each number of `Link::Save`.
    saved: Vec<Value>,
    /// The value in the accumulator.
    held: Option<Value>,
    links: Vec<Link>,
}

impl Linker<'_> {
    /// Where a value can be read, unless it has yet to be computed.
    fn operand(&self, value: Value) -> Option<Operand> {
        let among = |values: &[Value]| values.iter().position(|&other| other == value).map(|at| at as u8);
        let word = self.words[value.0].map(|word| Operand::Word(word as u32));
        word.or(among(&self.group.inputs).map(Operand::Input)).or(among(&self.saved).map(Operand::Saved))
    }

    fn count_use(&mut self, value: Value) {
        let at = self.uses.iter().position(|&other| other == value).expect("a use");
        self.uses.swap_remove(at);
    }

    /// Uses a value that is not in the accumulator.
    fn read(&mut self, value: Value) -> Operand {
        self.count_use(value);
        self.operand(value).expect("a value in memory")
    }

    fn save(&mut self, value: Value) {
        let free = self.saved.iter().position(|old| !self.uses.contains(old)).unwrap_or(self.saved.len());
        self.saved.resize(self.saved.len().max(free + 1), value);
        self.saved[free] = value;
        self.links.push(Link::Save(free as u8));
    }

    /// Makes sure that [`read`](Self::read) will find a value.
    fn set_aside(&mut self, value: Value) {
        if self.operand(value).is_none() {
            self.compute(value);
            self.save(value);
        }
    }

    /// Uses a value, by bringing it into the accumulator.
    fn hold(&mut self, value: Value) {
        let operand = self.operand(value);
        match operand {
            Some(_) if self.held == Some(value) => {}
            Some(operand) => self.links.push(Link::Load(operand)),
            None => self.compute(value),
        }
        self.count_use(value);
        if operand.is_none() && self.uses.contains(&value) {
            self.save(value);
        }
    }

    /// Leaves a member in the accumulator.
    fn compute(&mut self, value: Value) {
        let link = self.fuse(value).unwrap_or_else(|| self.single(value));
        match (self.links.last_mut(), link) {
            (Some(last @ &mut Link::Add(Operand::Input(a))), Link::Add(Operand::Input(b))) => {
                *last = Link::AddTwo(a, b)
            }
            _ => self.links.push(link),
        }
        self.held = Some(value);
    }

    /// The operands of a member that applies `op`, if it has one use and is yet to be computed.
    fn pending(&self, value: Value, op: Binary) -> Option<[Value; 2]> {
        let once =
            self.operand(value).is_none() && self.uses.iter().filter(|&&used| used == value).count() == 1;
        match self.tape.insts[value.0].op {
            Op::Binary(own, a, b) if own == op && once => Some([a, b]),
            _ => None,
        }
    }

    /// Factors as a weight, the word that it is, and what that multiplies.
    fn weighted(&self, [a, b]: [Value; 2], negative: bool) -> Option<(Weight, Value, Value)> {
        let weighted =
            |word: Value, x| Some((Weight(self.words[word.0]?.try_into().ok()?, negative), word, x));
        weighted(a, b).or(weighted(b, a))
    }

    fn input(&self, value: Value) -> Option<u8> {
        if let Some(Operand::Input(number)) = self.operand(value) { Some(number) } else { None }
    }

    /// If a value is the pending sum of two inputs, uses it and them.
    fn take_pair(&mut self, value: Value) -> Option<[u8; 2]> {
        let [a, b] = self.pending(value, Binary::Add)?;
        let pair = [self.input(a)?, self.input(b)?];
        [value, a, b].into_iter().for_each(|used| self.count_use(used));
        Some(pair)
    }

    /// Prepares for a link that computes a member together with a weighted operand of it, if there is one.
    fn fuse(&mut self, value: Value) -> Option<Link> {
        let Op::Binary(op, a, b) = self.tape.insts[value.0].op else { return None };
        let term = |term, negative| self.weighted(self.pending(term, Binary::Mul)?, negative);
        let (rest, product, (weight, word, x)) = match op {
            Binary::Mul => {
                let (weight, word, x) = self.weighted([a, b], false)?;
                let [p, q] = self.take_pair(x)?;
                self.count_use(word);
                return Some(Link::Pair(weight, p, q));
            }
            Binary::Add => {
                term(b, false).map(|term| (a, b, term)).or_else(|| Some((b, a, term(a, false)?)))?
            }
            Binary::Sub => (a, b, term(b, true)?),
            _ => return None,
        };
        [product, word].into_iter().for_each(|used| self.count_use(used));
        if let Some([p, q]) = self.take_pair(x) {
            self.hold(rest);
            return Some(Link::AddPair(weight, p, q));
        } else if let Some(input) = self.input(x) {
            self.count_use(x);
            self.hold(rest);
            return Some(Link::AddScaled(weight, input));
        }
        self.set_aside(rest);
        self.hold(x);
        Some(Link::ScaleOnto(weight, self.read(rest)))
    }

    /// Prepares for the link that computes just this member.
    fn single(&mut self, value: Value) -> Link {
        match self.tape.insts[value.0].op {
            Op::Unary(op, a) => {
                self.hold(a);
                unary(op)
            }
            Op::Binary(Binary::Mul, a, b) if a == b => {
                self.hold_twice(a);
                Link::Square
            }
            Op::Binary(op, a, b) => {
                let reversed = self.operand(a).is_some() && self.operand(b).is_none();
                let (first, second) = if reversed { (b, a) } else { (a, b) };
                self.set_aside(second);
                self.hold(first);
                binary(op, reversed)(self.read(second))
            }
            Op::Fma(a, b, c) => {
                let (link, [first, x, y]): (fn(_, _) -> _, _) =
                    match [a, b, c].map(|value| self.operand(value)) {
                        [Some(_), Some(_), None] => (Link::AddProduct, [c, a, b]),
                        [Some(_), None, _] => (Link::MulAdd, [b, a, c]),
                        _ => (Link::MulAdd, [a, b, c]),
                    };
                self.set_aside(y);
                self.set_aside(x);
                self.hold(first);
                link(self.read(x), self.read(y))
            }
            ref other => unreachable!("{other:?} is not linkable"),
        }
    }

    fn hold_twice(&mut self, value: Value) {
        self.count_use(value);
        self.hold(value);
    }
}

fn unary(op: Unary) -> Link {
    match op {
        Unary::Neg => Link::Neg,
        Unary::Abs => Link::Abs,
        Unary::Sqrt => Link::Sqrt,
        Unary::Floor => Link::Floor,
        Unary::Ceil => Link::Ceil,
        Unary::Trunc => Link::Trunc,
        Unary::Rint => Link::Rint,
        Unary::Canonical => Link::Canonical,
        Unary::Not | Unary::SwapBytes | Unary::CountOnes => unreachable!("{op:?} of floats"),
    }
}

/// The link for an operator whose first operand is in the accumulator, or whose second is if `reversed`.
fn binary(op: Binary, reversed: bool) -> fn(Operand) -> Link {
    match (op, reversed) {
        (Binary::Add, _) => Link::Add,
        (Binary::Sub, false) => Link::Sub,
        (Binary::Sub, true) => Link::SubFrom,
        (Binary::Mul, _) => Link::Mul,
        (Binary::Div, false) => Link::Div,
        (Binary::Div, true) => Link::DivInto,
        (Binary::Min, _) => Link::Min,
        (Binary::Max, _) => Link::Max,
        _ => unreachable!("{op:?} is not linkable"),
    }
}
