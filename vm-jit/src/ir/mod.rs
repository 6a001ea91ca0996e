//! The JIT's own IR.
//!
//! It has two forms. As built, values stay within their block and everything else goes through
//! variables, so blocks can be copied freely. The optimiser turns that into SSA. Values are
//! untyped words: which ones live in float registers is decided last.

mod display;
mod graph;

pub(crate) use graph::Graph;
use qvm_core::{Builtin, FunctionIndex, InstructionIndex, Opcode, TrapNumber, rules};
use smallvec::SmallVec;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(pub u32);

        impl $name {
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// An operation, and the word that it makes.
    Value
    /// A private slot, or an operand that outlives its block.
    Variable
    BlockId
    SiteId
}

/// An instruction at which generated code can call out, and the inlined calls that led to it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Site {
    pub at: InstructionIndex,
    pub caller: Option<SiteId>,
    /// How many inlined calls are active.
    pub depth: u32,
    /// The stack pointer here, relative to the compiled function's own.
    pub stack: i32,
}

/// A comparison, named by the branch opcode that makes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Test(pub Opcode, pub Value, pub Value);

impl Test {
    pub fn is_float(self) -> bool {
        use Opcode::{EqF, GeF, GtF, LeF, LtF, NeF};
        matches!(self.0, EqF | NeF | LtF | LeF | GtF | GeF)
    }
}

/// What an address counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Anchor {
    Zero,
    /// The stack pointer.
    Frame,
    /// A register argument that entry has checked as a [`Pointer`].
    Parameter(u8),
}

/// What optimised code takes for granted about a register argument. Entry checks it, and hands
/// over to the frugal code if it is not so.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Pointer {
    /// This many bytes at that address lie within memory. 0 if it is not used as a pointer.
    pub extent: u32,
    /// Those bytes are outside the function's frame, parameters and inlined frames.
    pub outside_frame: bool,
}

/// A guest address: `anchor`, plus `index`, plus `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub anchor: Anchor,
    pub index: Option<Value>,
    pub offset: i32,
    pub bytes: u32,
    /// The largest that `index` can be, if the access is proved to lie within memory. Then `index`
    /// is not negative, and the sum needs no mask.
    pub proved: Option<u32>,
}

impl Place {
    /// The address in a value, of which nothing is known.
    pub fn at(address: Value, bytes: u32) -> Self {
        Self {
            anchor: Anchor::Zero,
            index: Some(address),
            offset: 0,
            bytes,
            proved: None,
        }
    }
}

/// What a failed guard does. None of these returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    DivisionByZero,
    OutOfBounds(Value),
    BadJump(Value),
    /// Runs a bulk operation whose buffer does not fit, for its exact fault.
    Bulk(Builtin, [Value; 3]),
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
    Guard(Test, Failure, SiteId),
    Charge(u32, SiteId),
    /// Answers requests from other threads.
    Poll(SiteId),
    /// Fails unless the open jump at the site may go to this target.
    CheckJump(Value, SiteId),
    Call(Callee, [Option<Value>; rules::VALUE_ARGUMENTS], SiteId),
    Trap(TrapNumber, SiteId),
}

impl Op {
    /// Whether it can be dropped when its value is unused.
    pub fn is_removable(&self) -> bool {
        use Op::{Binary, Const, Frame, Get, Load, Maths, Parameter, Phi, Select, Unary};
        matches!(
            self,
            Const(_)
                | Frame(_)
                | Parameter(_)
                | Self::Resumed(_)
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
                Self::Call(..) | Self::Trap(..) | Self::Bulk(..) | Self::Observed(..)
            ),
        }
    }

    #[inline]
    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        let mut visit = |value: &mut Value| *value = map(*value);
        match self {
            Self::Const(_) | Self::Frame(_) | Self::Parameter(_) | Self::Phi | Self::Get(_) => {}
            Self::Resumed(_)
            | Self::Forget(_)
            | Self::Charge(..)
            | Self::Poll(_)
            | Self::Trap(..) => {}
            Self::Set(_, a) | Self::Unary(_, a) | Self::CheckJump(a, _) => visit(a),
            Self::Binary(_, a, b) | Self::Maths(_, a, b) => [a, b].into_iter().for_each(visit),
            Self::Select(Test(_, a, b), yes, no) => [a, b, yes, no].into_iter().for_each(visit),
            Self::Load(place) | Self::Fill(place, _) => place.index.iter_mut().for_each(visit),
            Self::Store(place, a) | Self::Assume(place, a) => {
                place.index.iter_mut().chain([a]).for_each(visit)
            }
            Self::Move(to, from) => to.index.iter_mut().chain(&mut from.index).for_each(visit),
            Self::Bulk(_, all, _) | Self::Observed(_, all, _) => all.iter_mut().for_each(visit),
            Self::Guard(Test(_, a, b), failure, _) => {
                [a, b]
                    .into_iter()
                    .chain(failure.operands_mut())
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

impl Failure {
    fn operands_mut(&mut self) -> &mut [Value] {
        match self {
            Self::DivisionByZero => &mut [],
            Self::OutOfBounds(value) | Self::BadJump(value) => std::slice::from_mut(value),
            Self::Bulk(_, arguments) => arguments,
        }
    }
}

/// How a block ends. Its edges are in [`Block::edges`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Jump,
    /// To the first edge if the test holds, else to the second.
    Branch(Test),
    /// To the edge for `target`: there is one for each of the table's allowed targets, in order,
    /// and none has arguments. `entry` is a guess at which of the table's entries holds `target`.
    Switch {
        table: u32,
        target: Value,
        entry: Value,
        site: SiteId,
    },
    /// To the edge whose block has this value as its [`Block::label`]. No edge has arguments.
    Dispatch(Value),
    Return(Value),
}

impl Exit {
    #[inline]
    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        let mut visit = |value: &mut Value| *value = map(*value);
        match self {
            Self::Jump => {}
            Self::Branch(Test(_, a, b))
            | Self::Switch {
                target: a,
                entry: b,
                ..
            } => {
                [a, b].into_iter().for_each(visit);
            }
            Self::Dispatch(a) | Self::Return(a) => visit(a),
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

#[derive(Clone, Debug)]
pub(crate) struct Edge {
    pub to: BlockId,
    /// A value for each of the target's phis.
    pub arguments: Vec<Value>,
}

impl From<BlockId> for Edge {
    fn from(to: BlockId) -> Self {
        Self {
            to,
            arguments: Vec::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Block {
    pub phis: Vec<Value>,
    pub ops: Vec<Value>,
    pub exit: Exit,
    pub edges: SmallVec<[Edge; 2]>,
    /// Where it leads, if it is a case of a switch or dispatch. Such a block is never skipped.
    pub label: Option<InstructionIndex>,
}

impl Default for Block {
    fn default() -> Self {
        Self {
            phis: Vec::new(),
            ops: Vec::new(),
            exit: Exit::Jump,
            edges: SmallVec::new(),
            label: None,
        }
    }
}

/// One guest function, with whatever was inlined into it.
#[derive(Default)]
pub(crate) struct Body {
    pub ops: Vec<Op>,
    pub blocks: Vec<Block>,
    pub sites: Vec<Site>,
    pub variables: u32,
    /// The most stack that its inlined calls use at once.
    pub inlined_stack: u32,
    pub pointers: [Pointer; rules::VALUE_ARGUMENTS],
}

impl Body {
    pub const ENTRY: BlockId = BlockId(0);

    /// A new operation, in no block.
    #[inline]
    pub fn make(&mut self, op: Op) -> Value {
        self.ops.push(op);
        Value(self.ops.len() as u32 - 1)
    }

    #[inline]
    pub fn append(&mut self, block: BlockId, op: Op) -> Value {
        let value = self.make(op);
        self[block].ops.push(value);
        value
    }

    pub fn new_block(&mut self) -> BlockId {
        self.blocks.push(Block::default());
        BlockId(self.blocks.len() as u32 - 1)
    }

    #[inline]
    pub fn constant(&self, value: Value) -> Option<i32> {
        match self[value] {
            Op::Const(constant) => Some(constant),
            _ => None,
        }
    }
}

macro_rules! indexed {
    ($($id:ident => $field:ident: $item:ty;)*) => {$(
        impl std::ops::Index<$id> for Body {
            type Output = $item;

            #[inline]
            fn index(&self, id: $id) -> &$item {
                &self.$field[id.index()]
            }
        }

        impl std::ops::IndexMut<$id> for Body {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id.index()]
            }
        }
    )*};
}

indexed! {
    Value => ops: Op;
    BlockId => blocks: Block;
    SiteId => sites: Site;
}
