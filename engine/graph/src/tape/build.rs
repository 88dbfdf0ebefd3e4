//! Builds a tape: shares equal instructions, folds constants, hoists out of loops and drops what is unused.

use super::{Binary, Inst, Op, Tape, Value};
use foldhash::HashMap;
use isofold_types::{DType, Scalar};

/// The top level, or an open loop.
#[derive(Default)]
struct Scope {
    order: Vec<Value>,
    /// Whether instructions stay here even when they could be hoisted.
    sticky: bool,
}

/// An open loop.
pub(crate) struct Loop {
    pub vars: Vec<Value>,
    pub round: Value,
}

pub(crate) struct Builder {
    insts: Vec<Inst>,
    /// The scope of each instruction, as a place in `scopes`.
    depths: Vec<usize>,
    known: HashMap<Inst, Value>,
    scopes: Vec<Scope>,
    /// What else a variable needs: its next value, and its loop's markers.
    needs: HashMap<Value, Vec<Value>>,
}

impl Default for Builder {
    fn default() -> Self {
        let scopes = vec![Scope::default()];
        Builder {
            insts: vec![],
            depths: vec![],
            known: HashMap::default(),
            scopes,
            needs: HashMap::default(),
        }
    }
}

impl Builder {
    pub fn len(&self) -> usize {
        self.insts.len()
    }

    pub fn dtype(&self, value: Value) -> DType {
        self.insts[value.0].dtype
    }

    pub fn constant(&mut self, value: Scalar) -> Value {
        self.push(Op::Const(value.word()), value.dtype())
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.push(Op::Binary(op, a, b), if op.compares() { DType::Bool } else { self.dtype(a) })
    }

    /// Adds any instruction but those that make up a loop.
    pub fn push(&mut self, op: Op, dtype: DType) -> Value {
        let operands = op.operands();
        if op.is_pure() && !operands.is_empty() && operands.iter().all(|&a| self.known_value(a).is_some()) {
            let value = op.eval(dtype, &|a| self.known_value(a).expect("a constant"));
            return self.constant(value);
        }
        if let Op::Select(mask, yes, no) = op
            && let Some(mask) = self.known_value(mask)
        {
            return if mask.word() == 1 { yes } else { no };
        }
        let inst = Inst { op, dtype };
        if let Some(&value) = self.known.get(&inst) {
            return value;
        }
        let sticky = self.scopes.iter().rposition(|scope| scope.sticky).unwrap_or(0);
        let depth = operands.iter().map(|a| self.depths[a.0].max(sticky)).max().unwrap_or(0);
        let value = self.place(inst.op.clone(), dtype, depth);
        self.known.insert(inst, value);
        value
    }

    fn known_value(&self, value: Value) -> Option<Scalar> {
        let Op::Const(word) = self.insts[value.0].op else { return None };
        Some(Scalar::from_word(self.dtype(value), word))
    }

    fn place(&mut self, op: Op, dtype: DType, depth: usize) -> Value {
        let value = Value(self.insts.len());
        self.insts.push(Inst { op, dtype });
        self.depths.push(depth);
        self.scopes[depth].order.push(value);
        value
    }

    /// Opens a loop. A sticky one keeps all that is built in it, which makes it a branch.
    pub fn open(&mut self, rounds: Value, first: &[Value], sticky: bool) -> Loop {
        let depth = self.scopes.len();
        self.scopes.push(Scope { order: vec![], sticky });
        let vars = first.iter().map(|&first| self.place(Op::Var(first), self.dtype(first), depth)).collect();
        Loop { vars, round: self.place(Op::Repeat(rounds), DType::I64, depth) }
    }

    /// Leaves the innermost loop unless `holds`.
    pub fn go_on_while(&mut self, holds: Value) {
        self.place(Op::While(holds), DType::Bool, self.scopes.len() - 1);
    }

    /// Closes the innermost loop, whose variables then stand for their last values.
    pub fn close(&mut self, open: &Loop, next: &[Value]) {
        let inner = self.scopes.len() - 1;
        let end = self.place(
            Op::End(open.vars.iter().copied().zip(next.iter().copied()).collect()),
            DType::Bool,
            inner,
        );
        let order = self.scopes.pop().expect("an open loop").order;
        let own_while = |value: &&Value| {
            matches!(self.insts[value.0].op, Op::While(_)) && !self.needs.contains_key(value)
        };
        let markers: Vec<Value> =
            order.iter().filter(own_while).chain([&open.round, &end]).copied().collect();
        for (&var, &next) in open.vars.iter().zip(next) {
            self.needs.insert(var, [&markers[..], &[next]].concat());
        }
        self.needs.extend(markers.iter().map(|&marker| (marker, vec![])));

        let sticky = self.scopes.iter().rposition(|scope| scope.sticky).unwrap_or(0);
        let read = order.iter().flat_map(|value| self.insts[value.0].op.operands());
        let depth = read.map(|a| self.depths[a.0]).filter(|&depth| depth < inner).fold(sticky, usize::max);
        for &value in &order {
            if self.known.get(&self.insts[value.0]) == Some(&value) {
                self.known.remove(&self.insts[value.0]);
            }
            self.depths[value.0] = depth;
        }
        self.scopes[depth].order.extend(order);
    }

    /// The tape that computes `outputs`.
    pub fn finish(&self, outputs: &[Value]) -> Tape {
        let mut live = vec![false; self.insts.len()];
        let mut pending = outputs.to_vec();
        while let Some(value) = pending.pop() {
            let op = &self.insts[value.0].op;
            if !std::mem::replace(&mut live[value.0], true) && !matches!(op, Op::End(_)) {
                pending.extend(op.operands());
                pending.extend(self.needs.get(&value).into_iter().flatten());
            }
        }
        let mut numbers = vec![Value(usize::MAX); self.insts.len()];
        let mut insts = Vec::new();
        for value in self.scopes[0].order.iter().filter(|value| live[value.0]) {
            let Inst { mut op, dtype } = self.insts[value.0].clone();
            if let Op::End(updates) = &mut op {
                updates.retain(|(var, _)| live[var.0]);
            }
            numbers[value.0] = Value(insts.len());
            insts.push(Inst { op: op.map(|a| numbers[a.0]), dtype });
        }
        Tape { insts, outputs: outputs.iter().map(|value| numbers[value.0]).collect() }
    }
}
