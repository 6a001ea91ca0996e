//! Recovers switch tables: a range check on a value, then a jump through `base + 4 * value`.
//!
//! Straight-line code is evaluated symbolically, since lcc keeps the value, the bounds and even
//! the shift count in temporaries. The result only fixes which targets are allowed, so a wrong
//! guess can cause a fault but never an unchecked jump.
//!
//! ```text
//! LOCAL 8; LOAD4; CONST 2; LTI default         x is at least 2
//! LOCAL 8; LOAD4; CONST 5; GTI default         and at most 5
//! LOCAL 8; LOAD4; CONST 2; LSH                 4x
//! CONST 92; ADD; LOAD4; JUMP                   four entries, from address 100
//! ```

use super::body::Body;
use crate::{Address, InstructionIndex, JumpTable, Meaning, Node, Opcode};
use std::collections::HashMap;

/// Jumps may share a table, so a function's entries are capped to keep the work linear.
const ENTRIES_PER_INSTRUCTION: usize = 4;
const SPARE_ENTRIES: usize = 512;

/// A value of which nothing is known, named by the position of the instruction that made it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Unknown(usize);

/// `scale * unknown + offset`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Linear {
    unknown: Unknown,
    scale: i32,
    offset: i32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Symbol {
    Constant(i32),
    Frame(i32),
    Linear(Linear),
    /// The word at this address, whose scale is 4.
    Entry(Linear),
}

impl Symbol {
    fn unknown(at: usize) -> Self {
        Self::Linear(Linear {
            unknown: Unknown(at),
            scale: 1,
            offset: 0,
        })
    }

    fn plus(mut self, amount: i32) -> Option<Self> {
        let constant_part = match &mut self {
            Self::Constant(value) | Self::Frame(value) => value,
            Self::Linear(linear) => &mut linear.offset,
            Self::Entry(_) => return None,
        };
        *constant_part = constant_part.wrapping_add(amount);
        Some(self)
    }

    fn times(self, factor: i32) -> Option<Self> {
        let Self::Linear(mut linear) = self else {
            return None;
        };
        linear.scale = linear.scale.wrapping_mul(factor);
        linear.offset = linear.offset.wrapping_mul(factor);
        Some(Self::Linear(linear))
    }
}

/// What the branches passed so far allow an unknown to be.
#[derive(Clone, Copy, Default)]
struct Limits {
    least: Option<i64>,
    greatest: Option<i64>,
}

impl Limits {
    fn at_least(&mut self, limit: i64) {
        self.least = Some(self.least.map_or(limit, |least| least.max(limit)));
    }

    fn at_most(&mut self, limit: i64) {
        self.greatest = Some(self.greatest.map_or(limit, |greatest| greatest.min(limit)));
    }
}

/// A table in initialised data.
struct Found<'a> {
    first_case: i32,
    address: Address,
    entries: &'a [[u8; 4]],
}

/// The symbolic state of a run of straight-line code.
#[derive(Default)]
struct Run {
    stack: Vec<Symbol>,
    /// What was last stored at, or loaded from, an address.
    words: HashMap<Symbol, Symbol>,
    limits: HashMap<Unknown, Limits>,
}

impl Run {
    fn pop(&mut self, at: usize) -> Symbol {
        self.stack.pop().unwrap_or(Symbol::unknown(at))
    }

    fn step(&mut self, at: usize, node: Node) {
        use Symbol::Constant;
        let fresh = Symbol::unknown(at);
        let pops = node.opcode.pops();
        let b = if pops > 0 { self.pop(at) } else { fresh };
        let a = if pops > 1 { self.pop(at) } else { fresh };
        let result = match (node.opcode, a, b) {
            (Opcode::Const, ..) => Some(Constant(node.operand)),
            (Opcode::Local, ..) => Some(Symbol::Frame(node.operand)),
            (Opcode::Add, other, Constant(amount)) | (Opcode::Add, Constant(amount), other) => {
                other.plus(amount)
            }
            (Opcode::Sub, _, Constant(amount)) => a.plus(amount.wrapping_neg()),
            (Opcode::Lsh, _, Constant(count)) => a.times(1i32.wrapping_shl(count as u32)),
            (Opcode::MulI | Opcode::MulU, other, Constant(factor))
            | (Opcode::MulI | Opcode::MulU, Constant(factor), other) => other.times(factor),
            (Opcode::Load4, _, Symbol::Linear(address))
                if address.scale == 4 && self.limits.contains_key(&address.unknown) =>
            {
                Some(Symbol::Entry(address))
            }
            (Opcode::Load4, ..) => Some(*self.words.entry(b).or_insert(fresh)),
            (Opcode::Store4, ..) => self.words.insert(a, b),
            (Opcode::Store1 | Opcode::Store2, ..) => self.words.remove(&a),
            (opcode, Symbol::Linear(tested), Constant(limit)) if tested.scale == 1 => {
                self.fall_through(opcode, tested, limit.into());
                None
            }
            _ => None,
        };
        if node.opcode.pushes() > 0 {
            self.stack.push(result.unwrap_or(fresh));
        }
    }

    /// Notes what follows from not taking a branch on `tested` against `limit`.
    fn fall_through(&mut self, opcode: Opcode, tested: Linear, limit: i64) {
        let (least, greatest) = match opcode {
            Opcode::LtI | Opcode::LtU => (Some(limit), None),
            Opcode::LeI | Opcode::LeU => (Some(limit + 1), None),
            Opcode::GtI => (None, Some(limit)),
            Opcode::GeI => (None, Some(limit - 1)),
            Opcode::GtU if limit >= 0 => (Some(0), Some(limit)),
            Opcode::GeU if limit >= 0 => (Some(0), Some(limit - 1)),
            _ => return,
        };
        let offset = i64::from(tested.offset);
        let limits = self.limits.entry(tested.unknown).or_default();
        if let Some(least) = least {
            limits.at_least(least - offset);
        }
        if let Some(greatest) = greatest {
            limits.at_most(greatest - offset);
        }
    }

    /// The table that `target` was loaded from.
    fn table<'a>(&self, target: Symbol, initialised: &'a [u8]) -> Option<Found<'a>> {
        let Symbol::Entry(entry) = target else {
            return None;
        };
        let limits = self.limits.get(&entry.unknown)?;
        let least = limits.least?;
        let count = usize::try_from(limits.greatest? - least + 1).ok()?;
        if count == 0 {
            return None;
        }
        let address = Address(entry.offset as u32).offset((4 * least) as u32);
        let (words, _) = initialised.get(address.0 as usize..)?.as_chunks();
        Some(Found {
            first_case: least as i32,
            address,
            entries: words.get(..count)?,
        })
    }
}

/// The table that the JUMP at `jump` goes through, judged by the code from `start` on.
fn find<'a>(nodes: &[Node], start: usize, jump: usize, initialised: &'a [u8]) -> Option<Found<'a>> {
    let mut run = Run::default();
    for (at, &node) in (start..).zip(&nodes[start..jump]) {
        run.step(at, node);
    }
    let target = run.pop(jump);
    run.table(target, initialised)
}

/// Adds a function's tables to `tables`, and marks their jumps and targets.
pub(super) fn recover(body: &mut Body<'_>, initialised: &[u8], tables: &mut Vec<JumpTable>) {
    let mut budget = SPARE_ENTRIES + ENTRIES_PER_INSTRUCTION * body.nodes.len();
    let mut start = 0;
    for at in 1..body.nodes.len() {
        let previous = body.nodes[at - 1].opcode;
        if body.nodes[at].landing || previous.is_terminator() {
            start = at;
        }
        if body.nodes[at].opcode == Opcode::Jump
            && previous != Opcode::Const
            && let Some(found) = find(body.nodes, start, at, initialised)
            && found.entries.len() <= budget
        {
            budget -= found.entries.len();
            adopt(body, at, &found, tables);
        }
    }
}

/// Makes the JUMP at `jump` one through a table, if any of its entries is a place that it can go.
fn adopt(body: &mut Body<'_>, jump: usize, found: &Found<'_>, tables: &mut Vec<JumpTable>) {
    let index = |word: &[u8; 4]| InstructionIndex(u32::from_le_bytes(*word));
    let entries = Vec::from_iter(found.entries.iter().map(index));
    let mut targets = entries.clone();
    targets.sort_unstable();
    targets.dedup();
    targets.retain(|target| body.land(jump, target.0 as i32).is_ok());
    // With no usable entry, the table must be one that the module fills in as it runs.
    if targets.is_empty() {
        return;
    }
    body.nodes[jump].meaning = Meaning::Table(tables.len() as u32);
    tables.push(JumpTable {
        jump: InstructionIndex((body.entry + jump) as u32),
        address: found.address,
        first_case: found.first_case,
        entries,
        targets,
    });
}
