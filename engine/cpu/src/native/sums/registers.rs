//! The nodes of a round go in, and their instructions come out.
//!
//! Registers are given out in one walk. When none is free, the value that is needed last loses its own.

use super::frame::{self, ARGUMENTS, HELD, REAL};
use super::node::{Action, Id, Node};
use crate::native::x86::{Address, Assembler, General, Opcode, Place, RCX, RDI, RDX, RSI, Vector};
use isofold_maths::Function;

/// Later than any node.
const NEVER: u32 = (1 << 26) - 1;

/// Where a value is.
#[derive(Clone, Copy)]
struct Home {
    register: Option<Vector>,
    /// Its byte of the frame, once it has been stored there.
    stored: Option<u32>,
    /// The next node that reads it.
    next: u32,
}

/// A jump to the code that mends a maths function's results.
pub(super) struct Detour {
    pub function: Function,
    /// Where the jump ends, and the usual code goes on.
    pub jump: usize,
    /// The register of each way's result.
    pub results: Vec<Vector>,
    /// The other registers that hold values.
    pub live: Vec<Vector>,
}

pub(super) struct Allocator<'a> {
    out: &'a mut Assembler,
    nodes: &'a [Node],
    ways: usize,
    /// The register with each input's address, if there is one.
    pointers: &'a [Option<General>],
    /// The input whose address was read last.
    in_rdx: Option<usize>,
    homes: Vec<Home>,
    /// For each operand of each node, the next node that reads it.
    later: Vec<[u32; 3]>,
    /// The value in each register, and the next node that reads it.
    held: [Id; 32],
    needed: [u32; 32],
    /// A bit for each register that holds no value, and for each that the present instruction needs.
    free: u32,
    pinned: u32,
    /// Bytes of the frame whose vectors are dead.
    spare: Vec<u32>,
    /// The bytes of the frame that are in use.
    pub frame_len: usize,
    pub detours: Vec<Detour>,
}

impl<'a> Allocator<'a> {
    pub fn new(
        out: &'a mut Assembler,
        nodes: &'a [Node],
        ways: usize,
        pointers: &'a [Option<General>],
        frame_len: usize,
    ) -> Self {
        let mut homes = vec![Home { register: None, stored: None, next: NEVER }; nodes.len()];
        let mut later = vec![[NEVER; 3]; nodes.len()];
        for (at, node) in nodes.iter().enumerate().rev() {
            node.operands().zip(&mut later[at]).for_each(|(operand, later)| *later = homes[operand].next);
            node.operands().for_each(|operand| homes[operand].next = at as u32);
        }
        let (free, spare, detours) = (u32::MAX >> (32 - out.registers()), vec![], vec![]);
        Allocator {
            out,
            nodes,
            ways,
            pointers,
            in_rdx: None,
            homes,
            later,
            held: [0; 32],
            needed: [0; 32],
            free,
            pinned: 0,
            spare,
            frame_len,
            detours,
        }
    }

    pub fn run(&mut self) {
        let mut copies = 0;
        for (at, node) in self.nodes.iter().enumerate().filter(|(_, node)| !node.is_leaf()) {
            for (operand, next) in node.operands().zip(self.later[at]) {
                self.homes[operand].next = next;
                if let Some(register) = self.homes[operand].register {
                    self.give(register, operand);
                }
            }
            self.instruction(at, *node);
            self.release(*node);
            // A `Mend` must find all the copies before it in their registers.
            copies = if node.action == Action::Copy { copies | self.pin_of(at) } else { 0 };
            self.pinned = copies;
        }
    }

    fn instruction(&mut self, at: Id, node: Node) {
        let [a, b, c] = [0, 1, 2].map(|number| node.operand(number));
        match node.action {
            Action::Unary(opcode, byte) => {
                let (a, to) = (self.place(a), self.result(at));
                self.out.vector(opcode, to, 0, a);
                self.out.bytes.extend(byte);
            }
            Action::Shift { left, count } => {
                let (a, to) = (self.register(a), self.result(at));
                self.out.shift(left, to, a, count);
            }
            Action::Binary { opcode, commutes } => {
                let (a, b) = if commutes && self.wish(b) < self.wish(a) { (b, a) } else { (a, b) };
                let (a, b, to) = (self.register(a), self.place(b), self.result(at));
                self.out.vector(opcode, to, a, b);
            }
            Action::Compare(predicate) => {
                let (a, b, to) = (self.register(a), self.place(b), self.result(at));
                self.out.compare(predicate, to, a, b);
            }
            Action::Select if !self.out.wide => {
                let (mask, no, yes, to) =
                    (self.register(a), self.register(c), self.place(b), self.result(at));
                self.out.blend(to, mask, yes, no);
            }
            Action::Fma | Action::Select => self.in_place(at, node),
            Action::Copy => _ = self.overwrite(a, at),
            Action::Hold { argument, way } => {
                let (a, offset) =
                    (self.register(a), ARGUMENTS + argument * HELD + way * self.out.vector_bytes());
                self.out.vector(Opcode::STORE, a, 0, frame::at(offset));
            }
            Action::Mend(function) => self.mend(at, function, a),
            Action::Store(offset) => {
                let a = self.register(a);
                self.out.vector(Opcode::STORE, a, 0, Place::Memory(Address { base: RCX, scale: 1, offset }));
            }
            Action::Word(_) | Action::Read { .. } | Action::Real(_) | Action::Any => {
                unreachable!("{node:?} has no instruction")
            }
        }
    }

    /// An instruction of three operands, which overwrites any one of them.
    fn in_place(&mut self, at: Id, node: Node) {
        let mut order = [0, 1, 2];
        let lives = |id: Id| self.homes[id].next != NEVER;
        order.sort_by_key(|&number| {
            match (node.operand(number), self.homes[node.operand(number)].register) {
                (id, Some(_)) if !lives(id) => 0,
                (id, None) if !self.is_broadcast(id) || !lives(id) => 1,
                _ => 2,
            }
        });
        if self.wish(node.operand(order[2])) < self.wish(node.operand(order[1])) {
            order.swap(1, 2);
        }
        let [first, second, third] = order.map(|number| node.operand(number));
        let second = self.register(second);
        let early = (self.is_broadcast(third) || third == first).then(|| self.register(third));
        let to = self.overwrite(first, at);
        let third = early.map_or_else(|| self.place(third), Place::Register);
        match node.action {
            Action::Fma => self.out.vector(Opcode::mul_add(order), to, second, third),
            _ => self.out.select(order, to, second, third),
        }
    }

    fn mend(&mut self, at: Id, function: Function, mask: Id) {
        let mask = self.register(mask);
        self.release(self.nodes[at]);
        let jump = self.out.jump_if_any(mask);
        let results: Vec<Vector> =
            self.homes[at - self.ways..at].iter().map(|home| home.register.expect("a pinned copy")).collect();
        let live = (0..self.out.registers()).filter(|register| self.free >> register & 1 == 0);
        let live = live.filter(|register| !results.contains(register)).collect();
        self.detours.push(Detour { function, jump, results, live });
    }

    fn pin_of(&self, id: Id) -> u32 {
        self.homes[id].register.map_or(0, |register| 1 << register)
    }

    fn is_broadcast(&self, id: Id) -> bool {
        matches!(self.nodes[id].action, Action::Word(_) | Action::Read { broadcast: true, .. })
    }

    /// Of two operands, the one with the lesser wish gets a register, and the other may stay in memory.
    fn wish(&self, id: Id) -> u32 {
        if self.homes[id].register.is_some() || self.is_broadcast(id) { 0 } else { self.homes[id].next }
    }

    /// Where a value is in memory. It is good until the next call.
    fn memory(&mut self, id: Id) -> Place {
        match self.nodes[id].action {
            Action::Word(word) => frame::at(frame::WORDS + 8 * word),
            Action::Real(offset) => {
                Place::Memory(Address { base: RSI, scale: 1, offset: REAL as i32 + offset })
            }
            Action::Read { input, offset, broadcast } => {
                let base = self.pointers[input].unwrap_or(RDX);
                if base == RDX && self.in_rdx.replace(input) != Some(input) {
                    self.out.mov(RDX, entry(input));
                }
                Place::Memory(Address { base, scale: usize::from(!broadcast), offset })
            }
            _ => frame::at(self.homes[id].stored.expect("a value that has lost its register") as usize),
        }
    }

    fn load(&mut self, id: Id, to: Vector) {
        let from = self.memory(id);
        if self.is_broadcast(id) {
            self.out.broadcast(to, from)
        } else {
            self.out.vector(Opcode::LOAD, to, 0, from)
        }
    }

    /// Puts a value in a register, and pins that.
    fn register(&mut self, id: Id) -> Vector {
        let register = self.homes[id].register.unwrap_or_else(|| {
            let register = self.vacate();
            self.load(id, register);
            register
        });
        self.give(register, id)
    }

    /// Where a value is, as an instruction's last operand.
    fn place(&mut self, id: Id) -> Place {
        if self.homes[id].register.is_some() || self.is_broadcast(id) {
            Place::Register(self.register(id))
        } else {
            self.memory(id)
        }
    }

    /// The register for a node's result, which may be that of an operand.
    fn result(&mut self, at: Id) -> Vector {
        // The operands' bytes of the frame stay taken, since the instruction has yet to read them.
        self.nodes[at].operands().for_each(|operand| self.release_register(operand));
        self.pinned = 0;
        let register = self.vacate();
        self.give(register, at)
    }

    /// The register for a node's result, with a value already in it.
    fn overwrite(&mut self, id: Id, at: Id) -> Vector {
        let home = self.homes[id];
        let register = match home.register {
            Some(own) if home.next == NEVER => {
                self.homes[id].register = None;
                own
            }
            Some(own) => {
                let register = self.vacate();
                self.out.vector(Opcode::MOVE, register, 0, Place::Register(own));
                register
            }
            None => {
                let register = self.vacate();
                self.load(id, register);
                register
            }
        };
        self.give(register, at)
    }

    fn give(&mut self, register: Vector, id: Id) -> Vector {
        self.homes[id].register = Some(register);
        (self.held[register as usize], self.needed[register as usize]) = (id, self.homes[id].next);
        self.free &= !(1 << register);
        self.pinned |= 1 << register;
        register
    }

    /// A register that is free, or is made so.
    fn vacate(&mut self) -> Vector {
        if self.free != 0 {
            return self.free.trailing_zeros() as Vector;
        }
        let mut needed = self.needed;
        let mut pinned = self.pinned;
        while pinned != 0 {
            needed[pinned.trailing_zeros() as usize] = 0;
            pinned &= pinned - 1;
        }
        // With each register's number in the low bits, one plain maximum finds the latest.
        let latest = needed.into_iter().zip(0..).map(|(next, register)| (next << 5 | register) as i32).max();
        let register = (latest.unwrap_or(0) & 31) as Vector;
        let id = self.held[register as usize];
        if !self.nodes[id].is_leaf() && self.homes[id].stored.is_none() {
            let offset = self.spare.pop().unwrap_or_else(|| {
                self.frame_len += self.out.vector_bytes();
                (self.frame_len - self.out.vector_bytes()) as u32
            });
            self.out.vector(Opcode::STORE, register, 0, frame::at(offset as usize));
            self.homes[id].stored = Some(offset);
        }
        self.homes[id].register = None;
        register
    }

    fn release_register(&mut self, id: Id) {
        let home = &mut self.homes[id];
        if let Some(register) = home.register.take_if(|_| home.next == NEVER) {
            self.free |= 1 << register;
        }
    }

    /// Frees all that the node's operands have, if nothing else reads them.
    fn release(&mut self, node: Node) {
        for operand in node.operands() {
            self.release_register(operand);
            let home = &mut self.homes[operand];
            self.spare.extend(home.stored.take_if(|_| home.next == NEVER));
        }
    }
}

/// Where the address of an input's present step is.
pub(super) fn entry(input: usize) -> Place {
    Place::Memory(Address { base: RDI, scale: 0, offset: (8 * super::STEPS * input) as i32 })
}
