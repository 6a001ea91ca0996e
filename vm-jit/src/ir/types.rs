//! Decides which words live in float registers.
//!
//! A load, phi or select can be either kind. Those that flow into each other share one kind,
//! chosen by a vote of what makes and what uses them.
//!
//! ```text
//! v0 = load [64; 4]      a float: its one use votes so
//! v1 = MULF v0, v0
//! v2 = load [68; 4]      an integer: nothing votes
//! store [72; 4], v2
//! ```

use super::{Body, Exit, Graph, Op, Test, Value};
use qvm_core::Opcode;

const FLOAT: i32 = 1;
const INTEGER: i32 = -1;
const NEITHER: i32 = 0;

fn is_float_arithmetic(opcode: Opcode) -> bool {
    matches!(
        opcode,
        Opcode::AddF | Opcode::SubF | Opcode::MulF | Opcode::DivF
    )
}

#[derive(Clone, Copy, Default)]
struct Usage {
    /// Positive for float. It counts only in the root of a group.
    votes: i32,
    uses: u32,
    /// Uses that treat all NaNs alike.
    numeric_uses: u32,
    /// Uses that sign-extend it from the width at which it was loaded.
    extending_uses: u32,
    /// Uses that only hand it to the interpreter.
    saving_uses: u32,
    /// Whether it is added, with no mask, to a host address. In a root, whether any of its group
    /// is.
    is_offset: bool,
}

pub(crate) struct Types {
    /// A union-find forest: each value's parent in its group.
    groups: Vec<u32>,
    usage: Vec<Usage>,
}

/// The vote of the operation that makes a value, or `None` if it can make either kind.
fn fixed_vote(op: Op) -> Option<i32> {
    match op {
        Op::Phi | Op::Select(..) => None,
        Op::Load(place) if place.bytes == 4 => None,
        Op::Unary(Opcode::NegF | Opcode::CvIF, _) | Op::Maths(..) => Some(FLOAT),
        Op::Binary(opcode, ..) if is_float_arithmetic(opcode) => Some(FLOAT),
        Op::Load(_) | Op::Unary(..) | Op::Binary(..) | Op::Frame(_) => Some(INTEGER),
        _ => Some(NEITHER),
    }
}

impl Types {
    pub fn of(body: &Body, graph: &Graph) -> Self {
        let count = body.ops.len();
        let mut types = Self {
            groups: (0..count as u32).collect(),
            usage: vec![Usage::default(); count],
        };
        for block in graph.order.iter().map(|&block| &body[block]) {
            for &value in &block.ops {
                types.visit(body, value);
            }
            block
                .exit
                .for_operands(|operand| types.usage[operand.index()].uses += 1);
            if let Exit::Branch(test) = block.exit {
                types.test(test);
            }
            for edge in &block.edges {
                for (&argument, &phi) in edge.arguments.iter().zip(&body[edge.to].phis) {
                    types.usage[argument.index()].uses += 1;
                    types.flow(body, argument, phi);
                }
            }
        }
        for value in 0..count {
            let root = types.root(Value(value as u32));
            types.groups[value] = root as u32;
            types.usage[root].is_offset |= types.usage[value].is_offset;
        }
        types
    }

    fn visit(&mut self, body: &Body, value: Value) {
        let op = body[value];
        if matches!(op, Op::Claim(_)) {
            return;
        }
        op.for_operands(|operand| self.usage[operand.index()].uses += 1);
        let unmasked = op.places().filter(|place| place.proved.is_some());
        for index in unmasked.filter_map(|place| place.index) {
            self.usage[index.index()].is_offset = true;
        }
        match op {
            Op::Save(_, a) => self.usage[a.index()].saving_uses += 1,
            Op::Check(a, ..) => {
                self.vote(a, INTEGER);
                self.usage[a.index()].is_offset = true;
            }
            Op::Binary(opcode, a, b) if is_float_arithmetic(opcode) => self.numeric([a, b]),
            Op::Unary(Opcode::CvFI, a) => self.numeric([a]),
            Op::Maths(_, a, b) => self.numeric([a, b]),
            Op::Unary(Opcode::NegF, a) => self.vote(a, FLOAT),
            Op::Unary(opcode, a) => {
                self.vote(a, INTEGER);
                if let Op::Load(place) = body[a]
                    && matches!(
                        (opcode, place.bytes),
                        (Opcode::Sex8, 1) | (Opcode::Sex16, 2)
                    )
                {
                    self.usage[a.index()].extending_uses += 1;
                }
            }
            Op::Select(test, yes, no) => {
                self.test(test);
                self.flow(body, yes, value);
                self.flow(body, no, value);
            }
            Op::Store(place, stored) => {
                if let Some(index) = place.index {
                    self.vote(index, INTEGER);
                }
                if place.bytes < 4 {
                    self.vote(stored, INTEGER);
                }
            }
            Op::Call(..) | Op::Direct(..) | Op::Set(..) | Op::Flush(..) => {}
            _ => op.for_operands(|operand| self.vote(operand, INTEGER)),
        }
    }

    fn test(&mut self, test @ Test(_, a, b): Test) {
        if test.is_float() {
            self.numeric([a, b]);
        } else {
            self.vote(a, INTEGER);
            self.vote(b, INTEGER);
        }
    }

    /// Notes uses as floats that cannot tell one NaN from another.
    fn numeric<const N: usize>(&mut self, operands: [Value; N]) {
        for operand in operands {
            self.usage[operand.index()].numeric_uses += 1;
            self.vote(operand, FLOAT);
        }
    }

    /// Notes that `from` becomes the phi or select `to`.
    fn flow(&mut self, body: &Body, from: Value, to: Value) {
        if let Some(vote) = fixed_vote(body[from]) {
            return self.vote(to, vote);
        }
        let (from, to) = (self.root(from), self.root(to));
        if from != to {
            self.groups[from] = to as u32;
            self.usage[to].votes += self.usage[from].votes;
        }
    }

    fn vote(&mut self, value: Value, vote: i32) {
        let root = self.root(value);
        self.usage[root].votes += vote;
    }

    fn root(&mut self, value: Value) -> usize {
        let mut at = value.index();
        while self.groups[at] as usize != at {
            self.groups[at] = self.groups[self.groups[at] as usize];
            at = self.groups[at] as usize;
        }
        at
    }

    /// Whether a word load, phi or select is best made as a float.
    pub fn is_float(&self, value: Value) -> bool {
        self.usage[self.groups[value.index()] as usize].votes > 0
    }

    /// Whether any value is likely to be in a float register, even one made since the vote.
    pub fn seems_float(&self, body: &Body, value: Value) -> bool {
        match fixed_vote(body[value]) {
            Some(vote) => vote == FLOAT,
            None => value.index() < self.groups.len() && self.is_float(value),
        }
    }

    /// Whether it is best kept zero-extended, as it is added to a host address.
    pub fn is_offset(&self, value: Value) -> bool {
        let group = self.usage[self.groups[value.index()] as usize];
        group.is_offset && !self.is_float(value)
    }

    /// Whether nothing but the interpreter needs it.
    pub fn is_only_saved(&self, value: Value) -> bool {
        let usage = self.usage[value.index()];
        usage.uses == usage.saving_uses
    }

    /// Whether anything could tell one NaN in this value from another.
    pub fn shows_nan_bits(&self, value: Value) -> bool {
        self.usage[value.index()].uses > self.usage[value.index()].numeric_uses
    }

    /// Whether this is a narrow load that is only ever sign-extended.
    pub fn is_signed_load(&self, value: Value) -> bool {
        let usage = self.usage[value.index()];
        usage.extending_uses > 0 && usage.uses == usage.extending_uses
    }
}
