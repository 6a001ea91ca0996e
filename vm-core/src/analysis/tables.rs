//! Recovers switch tables: a range check on a value, then a jump through `base + 4 * value`.
//!
//! Straight-line code is evaluated symbolically, since lcc keeps the value, the bounds and even
//! the shift count in temporaries. The result only fixes which targets are allowed, so a wrong
//! guess can cause a fault but never an unchecked jump.

use super::control::Body;
use crate::{Address, InstructionIndex, JumpTable, Meaning, Node, Opcode};
use std::collections::HashMap;

/// Jumps may share a table, so a function's entries are capped to keep the work linear.
const ENTRIES_PER_INSTRUCTION: usize = 4;
const SPARE_ENTRIES: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Symbol {
    Constant(i32),
    Frame(i32),
    /// `scale * unknown + offset`, where an unknown is named by the position that made it.
    Linear {
        unknown: usize,
        scale: i32,
        offset: i32,
    },
    /// The word at `4 * unknown + base`.
    Entry {
        unknown: usize,
        base: i32,
    },
}

impl Symbol {
    fn unknown(at: usize) -> Self {
        Self::Linear {
            unknown: at,
            scale: 1,
            offset: 0,
        }
    }

    fn plus(self, amount: i32) -> Option<Self> {
        match self {
            Self::Constant(value) => Some(Self::Constant(value.wrapping_add(amount))),
            Self::Frame(offset) => Some(Self::Frame(offset.wrapping_add(amount))),
            Self::Linear {
                unknown,
                scale,
                offset,
            } => Some(Self::Linear {
                unknown,
                scale,
                offset: offset.wrapping_add(amount),
            }),
            Self::Entry { .. } => None,
        }
    }

    fn times(self, factor: i32) -> Option<Self> {
        let Self::Linear {
            unknown,
            scale,
            offset,
        } = self
        else {
            return None;
        };
        let (scale, offset) = (scale.wrapping_mul(factor), offset.wrapping_mul(factor));
        Some(Self::Linear {
            unknown,
            scale,
            offset,
        })
    }
}

#[derive(Default)]
struct Run {
    stack: Vec<Symbol>,
    /// What was last stored at, or loaded from, an address.
    words: HashMap<Symbol, Symbol>,
    /// The least and greatest value that each unknown can have here.
    bounds: HashMap<usize, (Option<i64>, Option<i64>)>,
}

impl Run {
    fn pop(&mut self, at: usize) -> Symbol {
        self.stack.pop().unwrap_or(Symbol::unknown(at))
    }

    fn step(&mut self, at: usize, node: Node) {
        let fresh = Symbol::unknown(at);
        let b = if node.opcode.pops() > 0 {
            self.pop(at)
        } else {
            fresh
        };
        let a = if node.opcode.pops() > 1 {
            self.pop(at)
        } else {
            fresh
        };
        let result = match (node.opcode, a, b) {
            (Opcode::Const, ..) => Some(Symbol::Constant(node.operand)),
            (Opcode::Local, ..) => Some(Symbol::Frame(node.operand)),
            (Opcode::Add, other, Symbol::Constant(amount))
            | (Opcode::Add, Symbol::Constant(amount), other) => other.plus(amount),
            (Opcode::Sub, _, Symbol::Constant(amount)) => a.plus(amount.wrapping_neg()),
            (Opcode::Lsh, _, Symbol::Constant(count)) => a.times(1i32.wrapping_shl(count as u32)),
            (Opcode::MulI | Opcode::MulU, other, Symbol::Constant(factor))
            | (Opcode::MulI | Opcode::MulU, Symbol::Constant(factor), other) => other.times(factor),
            (
                Opcode::Load4,
                _,
                Symbol::Linear {
                    unknown,
                    scale: 4,
                    offset,
                },
            ) if self.bounds.contains_key(&unknown) => Some(Symbol::Entry {
                unknown,
                base: offset,
            }),
            (Opcode::Load4, ..) => Some(*self.words.entry(b).or_insert(fresh)),
            (Opcode::Store4, ..) => self.words.insert(a, b),
            (Opcode::Store1 | Opcode::Store2, ..) => self.words.remove(&a),
            (
                _,
                Symbol::Linear {
                    unknown,
                    scale: 1,
                    offset,
                },
                Symbol::Constant(limit),
            ) => {
                self.fall_through(node.opcode, unknown, offset.into(), limit.into());
                None
            }
            _ => None,
        };
        if node.opcode.pushes() > 0 {
            self.stack.push(result.unwrap_or(fresh));
        }
    }

    /// Notes what follows from not taking a branch on `unknown + offset` against `limit`.
    fn fall_through(&mut self, opcode: Opcode, unknown: usize, offset: i64, limit: i64) {
        let (least, greatest) = match opcode {
            Opcode::LtI | Opcode::LtU => (Some(limit), None),
            Opcode::LeI | Opcode::LeU => (Some(limit + 1), None),
            Opcode::GtI => (None, Some(limit)),
            Opcode::GeI => (None, Some(limit - 1)),
            Opcode::GtU if limit >= 0 => (Some(0), Some(limit)),
            Opcode::GeU if limit >= 0 => (Some(0), Some(limit - 1)),
            _ => return,
        };
        let known = self.bounds.entry(unknown).or_default();
        known.0 = known.0.max(least.map(|least| least - offset));
        known.1 = known
            .1
            .into_iter()
            .chain(greatest.map(|greatest| greatest - offset))
            .min();
    }

    /// The first case, address and bytes of the table that `target` was loaded from.
    fn table<'a>(&self, target: Symbol, initialised: &'a [u8]) -> Option<(i32, Address, &'a [u8])> {
        let Symbol::Entry { unknown, base } = target else {
            return None;
        };
        let (Some(least), Some(greatest)) = *self.bounds.get(&unknown)? else {
            return None;
        };
        let address = Address(base as u32).offset((4 * least) as u32);
        let bytes = usize::try_from(4 * (greatest - least + 1))
            .ok()
            .filter(|&bytes| bytes > 0)?;
        Some((
            least as i32,
            address,
            initialised.get(address.0 as usize..)?.get(..bytes)?,
        ))
    }
}

pub(super) fn recover(body: &mut Body<'_>, initialised: &[u8], tables: &mut Vec<JumpTable>) {
    let mut budget = SPARE_ENTRIES + ENTRIES_PER_INSTRUCTION * body.nodes.len();
    let mut start = 0;
    for jump in 0..body.nodes.len() {
        if body.nodes[jump].landing || (jump > 0 && body.nodes[jump - 1].opcode.is_terminator()) {
            start = jump;
        }
        if body.nodes[jump].opcode != Opcode::Jump || body.nodes[jump - 1].opcode == Opcode::Const {
            continue;
        }
        let mut run = Run::default();
        for at in start..jump {
            run.step(at, body.nodes[at]);
        }
        let target = run.pop(jump);
        let Some((first_case, address, bytes)) = run.table(target, initialised) else {
            continue;
        };
        let Some(left) = budget.checked_sub(bytes.len() / 4) else {
            continue;
        };
        budget = left;
        let words = bytes.as_chunks().0.iter();
        let entries: Vec<_> = words
            .map(|word| InstructionIndex(u32::from_le_bytes(*word)))
            .collect();
        let mut targets = entries.clone();
        targets.sort_unstable();
        targets.dedup();
        targets.retain(|target| body.land(jump, target.0 as i32).is_ok());
        // With no usable entry, the table must be one that the module fills in as it runs.
        if !targets.is_empty() {
            body.nodes[jump].meaning = Meaning::Table(tables.len() as u32);
            let jump = InstructionIndex((body.entry + jump) as u32);
            tables.push(JumpTable {
                jump,
                address,
                first_case,
                entries,
                targets,
            });
        }
    }
}
