//! Follows constants through a few blocks before SSA: through variables, and through the frame
//! words just stored.
//!
//! ```text
//! set 0, 3
//! store [mask sp+8; 4], 5
//! v0 = get 0                       3
//! v1 = load [mask sp+8; 4]         5
//! v2 = call f
//! v3 = load [mask sp+8; 4]         not known
//! ```

use crate::ir::{BlockId, Body, Op, Place, Value, Variable};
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
    /// By frame offset.
    words: Held<i32>,
}

/// The frame offset of a place as built, if it is a word of the frame.
pub(super) fn frame_word(body: &Body, place: Place) -> Option<i32> {
    match body[place.index?] {
        Op::Frame(offset) if place.bytes == 4 => Some(offset),
        _ => None,
    }
}

impl Constants {
    /// Those known at the end of a block.
    pub fn after(body: &Body, block: BlockId) -> Self {
        let mut known = Self {
            values: Held::new(),
            variables: Held::new(),
            words: Held::new(),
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
            Op::Load(place) => self.words.get(frame_word(body, place)?),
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
                Op::Store(place, from) if let Some(offset) = frame_word(body, place) => {
                    // Offsets are masked, so distant ones may be the same word.
                    self.words
                        .keep(|other| (4..=4096).contains(&other.abs_diff(offset)));
                    self.words.add(offset, self.of(from));
                }
                Op::Forget(_) | Op::Assume(..) | Op::Charge(..) | Op::Guard(..) => {}
                Op::Entered(_) | Op::Hint(..) | Op::Count(_) => {}
                op if op.is_removable() => self.values.add(value, self.read(body, op)),
                _ => self.words = Held::new(),
            }
        }
    }
}
