//! Follows constants through a few blocks before SSA: through variables, and through the frame
//! slots just stored.
//!
//! ```text
//! set 0, 3
//! store [mask sp+8; 4], 5
//! v0 = get 0                       3
//! v1 = load [mask sp+8; 4]         5
//! v2 = call f
//! v3 = load [mask sp+8; 4]         not known
//! ```

use crate::ir::{BlockId, Body, Op, Place, Value, Variable, low_bytes};
use qvm_core::Opcode;
use smallvec::SmallVec;

/// How far back from the end of a block to look.
const LOOK_BACK: usize = 48;

/// The constants that a few things of one kind are known to hold.
struct Held<K>(SmallVec<[(K, i32); 16]>);

impl<K: Copy + PartialEq> Held<K> {
    fn new() -> Self {
        Self(SmallVec::new())
    }

    fn get(&self, key: K) -> Option<i32> {
        let &(_, constant) = self.0.iter().find(|&&(holder, _)| holder == key)?;
        Some(constant)
    }

    fn add(&mut self, key: K, constant: Option<i32>) {
        self.0.extend(constant.map(|constant| (key, constant)));
    }

    fn keep(&mut self, wanted: impl Fn(K) -> bool) {
        self.0.retain(|&mut (key, _)| wanted(key));
    }
}

pub(super) struct Constants {
    values: Held<Value>,
    variables: Held<Variable>,
    slots: Held<Slot>,
}

/// A word of the frame, or a `char` or `short` there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Slot {
    pub offset: i32,
    pub bytes: u32,
}

impl Slot {
    /// The slot that a place as built names, if it names one.
    pub fn at(body: &Body, place: Place) -> Option<Self> {
        let bytes = place.bytes;
        match body[place.index?] {
            Op::Frame(offset) => Some(Self { offset, bytes }),
            _ => None,
        }
    }

    fn is_apart_from(self, other: Self) -> bool {
        let lower = if self.offset < other.offset {
            self
        } else {
            other
        };
        // Offsets are masked, so distant ones may be the same bytes.
        (lower.bytes..=4096).contains(&self.offset.abs_diff(other.offset))
    }
}

impl Constants {
    /// Those known at the end of a block.
    pub fn after(body: &Body, block: BlockId) -> Self {
        let mut known = Self {
            values: Held::new(),
            variables: Held::new(),
            slots: Held::new(),
        };
        let ops = &body[block].ops;
        known.run(body, &ops[ops.len().saturating_sub(LOOK_BACK)..]);
        known
    }

    /// The constant that an operation already run gave.
    pub fn of(&self, value: Value) -> Option<i32> {
        self.values.get(value)
    }

    /// The constant that an operation would give now.
    pub fn read(&self, body: &Body, op: Op) -> Option<i32> {
        match op {
            Op::Const(constant) => Some(constant),
            Op::Get(variable) => self.variables.get(variable),
            Op::Load(place) => self.slots.get(Slot::at(body, place)?),
            Op::Unary(Opcode::Sex8, narrow) => Some((self.of(narrow)? as i8).into()),
            Op::Unary(Opcode::Sex16, narrow) => Some((self.of(narrow)? as i16).into()),
            _ => None,
        }
    }

    pub fn run(&mut self, body: &Body, ops: &[Value]) {
        for &value in ops {
            match body[value] {
                Op::Set(variable, from) => {
                    self.variables.keep(|other| other != variable);
                    self.variables.add(variable, self.of(from));
                }
                Op::Store(place, from) if let Some(slot) = Slot::at(body, place) => {
                    let stored = self.of(from).map(|word| word & low_bytes(slot.bytes));
                    self.slots.keep(|other| other.is_apart_from(slot));
                    self.slots.add(slot, stored);
                }
                Op::Forget(_) | Op::Assume(..) | Op::Charge(..) | Op::Guard(..) => {}
                Op::Entered(_) | Op::Hint(..) | Op::Count(_) => {}
                op if op.is_removable() => self.values.add(value, self.read(body, op)),
                _ => self.slots = Held::new(),
            }
        }
    }
}
