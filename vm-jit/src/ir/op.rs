//! Operations.

use super::guess::{Guess, Pointer};
use super::ids::{CheckpointId, SiteId, Value, Variable};
use super::place::Place;
use qvm_core::{Builtin, FunctionIndex, Opcode, TrapNumber, direct, rules};

/// A comparison, named by the branch opcode that makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Test(pub Opcode, pub Value, pub Value);

impl Test {
    pub fn is_float(self) -> bool {
        use Opcode::{EqF, GeF, GtF, LeF, LtF, NeF};
        matches!(self.0, EqF | NeF | LtF | LeF | GtF | GeF)
    }

    /// Whether choosing between two values by this test gives the least or greatest of two floats.
    pub fn picks_extremum(self, yes: Value, no: Value) -> bool {
        let Self(opcode, a, b) = self;
        let picks_an_operand = [yes, no] == [a, b] || [yes, no] == [b, a];
        matches!(opcode, Opcode::LtF | Opcode::GtF) && picks_an_operand
    }
}

/// The optimiser's statement that from here on, a value lies in `low..=high`.
///
/// At the start of a block it must hold on every edge into the block, and for a phi that means the
/// edge's argument. Elsewhere it must follow from what is already known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Claim {
    pub value: Value,
    pub low: i32,
    pub high: i32,
}

/// What a failed guard does. None of these returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Consequence {
    DivisionByZero,
    OutOfBounds(Value),
    /// Runs a bulk operation whose buffer does not fit, for its exact fault.
    Bulk(Builtin, [Value; 3]),
    /// Leaves the rest of the call to the interpreter, with the variables just saved.
    Wrong(Guess),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Callee {
    Function(FunctionIndex),
    Indirect(Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    /// In SSA, this and `Frame` are in no block: they are made afresh at each use.
    Const(i32),
    /// The stack pointer plus an offset.
    Frame(i32),
    /// An argument that came in a register.
    Parameter(u8),
    /// What the interpreter had in a variable when it handed over a loop. Only the entry has these.
    Resumed(Variable),
    Phi,
    /// After the optimiser, variables remain only in frugal code, as native stack slots.
    Get(Variable),
    Set(Variable, Value),
    /// This variable and all later ones are dead.
    Forget(Variable),
    /// Memory is known to hold this value.
    Assume(Place, Value),
    /// Only as built: the call has just been entered, and its arguments can be checked here.
    Entered(CheckpointId),
    /// Only as built: where the next operation's access is likely to be, and where the interpreter
    /// could go on from if it is not.
    Hint(Guess, Option<CheckpointId>),
    /// Gives the interpreter a variable, if the check, guard or exit straight after leaves the call
    /// to it.
    Save(Variable, Value),
    /// Stores a word, if the operation straight after goes to its cold block.
    Flush(Place, Value),
    /// The same word, as an anchor. If the pointer is not as supposed, the interpreter goes on from
    /// the site, with the variables just saved.
    Check(Value, Pointer, SiteId),
    /// Evidence for the checker. It makes no code.
    Claim(Claim),
    Unary(Opcode, Value),
    /// A division comes after the guard on its divisor.
    Binary(Opcode, Value, Value),
    Select(Test, Value, Value),
    Maths(Builtin, Value, Value),
    Load(Place),
    Store(Place, Value),
    /// Moves 16 bytes or more to the first place, as `memmove`.
    Move(Place, Place),
    /// Sets 16 bytes or more.
    Fill(Place, u8),
    /// A memory built-in, or BLOCK_COPY.
    Bulk(Builtin, [Value; 3], SiteId),
    /// A built-in that the host hears about.
    Observed(TrapNumber, [Value; 3], SiteId),
    /// Fails if the test holds.
    Guard(Test, Consequence, SiteId),
    Charge(u32, SiteId),
    /// Adds one to the count of this one of the program's [blocks](qvm_core::Blocks).
    Count(u32),
    /// Answers requests from other threads.
    Poll(SiteId),
    /// Fails unless the open jump at the site may go to this target.
    CheckJump(Value, SiteId),
    Call(Callee, [Option<Value>; rules::VALUE_ARGUMENTS], SiteId),
    /// The value is the first argument, which is in memory too.
    Trap(TrapNumber, Value, SiteId),
    /// Only in SSA: a [direct](qvm_core::direct) trap with its arguments, and zeros after those. The
    /// body has its [`Passing`](super::Passing)s.
    Direct(TrapNumber, [Value; direct::MAX_WORDS], SiteId),
}

impl Op {
    /// Whether it can be dropped when its value is unused.
    pub fn is_removable(&self) -> bool {
        use Op::{Binary, Const, Frame, Get, Load, Maths, Parameter, Phi, Resumed, Select, Unary};
        matches!(
            self,
            Const(_)
                | Frame(_)
                | Parameter(_)
                | Resumed(_)
                | Phi
                | Get(_)
                | Unary(..)
                | Binary(..)
                | Select(..)
                | Maths(..)
                | Load(_)
        )
    }

    /// Whether it calls out, other than to fail.
    pub fn is_call(&self) -> bool {
        use Builtin::{Ceil, Floor, Sqrt};
        match self {
            Self::Maths(builtin, ..) => !matches!(builtin, Sqrt | Floor | Ceil),
            _ => matches!(
                self,
                Self::Call(..)
                    | Self::Trap(..)
                    | Self::Direct(..)
                    | Self::Bulk(..)
                    | Self::Observed(..)
            ),
        }
    }

    /// The places that it reads or writes, to be changed.
    pub fn places_mut(&mut self) -> impl Iterator<Item = &mut Place> {
        let places = match self {
            Self::Load(place)
            | Self::Store(place, _)
            | Self::Fill(place, _)
            | Self::Flush(place, _) => [Some(place), None],
            Self::Move(to, from) => [Some(to), Some(from)],
            _ => [None, None],
        };
        places.into_iter().flatten()
    }

    /// The places that its own code reads or writes. Helpers check their buffers for themselves.
    #[inline]
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        // There is no catch-all, so that a new operation cannot slip past the checker.
        let places = match self {
            Self::Load(place)
            | Self::Store(place, _)
            | Self::Fill(place, _)
            | Self::Flush(place, _) => [Some(place), None],
            Self::Move(to, from) => [Some(to), Some(from)],
            Self::Const(_) | Self::Frame(_) | Self::Parameter(_) | Self::Phi => [None, None],
            Self::Get(_) | Self::Set(..) | Self::Forget(_) | Self::Resumed(_) => [None, None],
            Self::Assume(..) | Self::Claim(_) | Self::Count(_) => [None, None],
            Self::Entered(_) | Self::Hint(..) | Self::Save(..) | Self::Check(..) => [None, None],
            Self::Unary(..) | Self::Binary(..) | Self::Select(..) | Self::Maths(..) => [None, None],
            Self::Guard(..) | Self::Charge(..) | Self::Poll(_) | Self::CheckJump(..) => {
                [None, None]
            }
            Self::Bulk(..) | Self::Observed(..) | Self::Call(..) | Self::Trap(..) => [None, None],
            // The checker has a rule of its own for these pointers.
            Self::Direct(..) => [None, None],
        };
        places.into_iter().flatten()
    }

    #[inline]
    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        let mut visit = |value: &mut Value| *value = map(*value);
        match self {
            Self::Const(_) | Self::Frame(_) | Self::Parameter(_) | Self::Phi | Self::Get(_) => {}
            Self::Resumed(_) | Self::Forget(_) | Self::Entered(_) | Self::Hint(..) => {}
            Self::Charge(..) | Self::Poll(_) | Self::Count(_) => {}
            Self::Claim(claim) => visit(&mut claim.value),
            Self::Trap(_, a, _) | Self::Save(_, a) | Self::Check(a, ..) => visit(a),
            Self::Set(_, a) | Self::Unary(_, a) | Self::CheckJump(a, _) => visit(a),
            Self::Binary(_, a, b) | Self::Maths(_, a, b) => [a, b].into_iter().for_each(visit),
            Self::Select(Test(_, a, b), yes, no) => [a, b, yes, no].into_iter().for_each(visit),
            Self::Load(place) | Self::Fill(place, _) => place.operands_mut().for_each(visit),
            Self::Store(place, a) | Self::Assume(place, a) | Self::Flush(place, a) => {
                place.operands_mut().chain([a]).for_each(visit)
            }
            Self::Move(to, from) => to.operands_mut().chain(from.operands_mut()).for_each(visit),
            Self::Bulk(_, all, _) | Self::Observed(_, all, _) => all.iter_mut().for_each(visit),
            Self::Direct(_, all, _) => all.iter_mut().for_each(visit),
            Self::Guard(Test(_, a, b), consequence, _) => {
                [a, b]
                    .into_iter()
                    .chain(consequence.operands_mut())
                    .for_each(visit);
            }
            Self::Call(callee, arguments, _) => {
                if let Callee::Indirect(target) = callee {
                    visit(target);
                }
                arguments.iter_mut().flatten().for_each(visit);
            }
        }
    }

    #[inline]
    pub fn for_operands(mut self, mut visit: impl FnMut(Value)) {
        self.map_operands(|value| {
            visit(value);
            value
        });
    }
}

impl Consequence {
    fn operands_mut(&mut self) -> &mut [Value] {
        match self {
            Self::DivisionByZero | Self::Wrong(_) => &mut [],
            Self::OutOfBounds(value) => std::slice::from_mut(value),
            Self::Bulk(_, arguments) => arguments,
        }
    }
}
