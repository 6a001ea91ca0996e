//! Call sites, the call graph, and the stack that it needs.

use super::AddressTaken;
use crate::Symbols;
use qvm_core::{
    Address, FunctionIndex, Image, InstructionIndex, Node, Opcode, Program, TrapNumber, rules,
};
use std::collections::BTreeMap;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Target {
    Function(FunctionIndex),
    Trap(TrapNumber),
    Computed,
}

pub(super) struct CallSite {
    pub at: InstructionIndex,
    pub caller: FunctionIndex,
    pub target: Target,
    /// The previous call, or else the caller's ENTER.
    after: usize,
}

impl CallSite {
    /// The position of each argument that is set for it, and the instruction that pushes the value.
    pub fn arguments<'p>(&self, program: &'p Program) -> impl Iterator<Item = (usize, &'p Node)> {
        let pairs = program.nodes()[self.after..self.at.index()].array_windows();
        let settings = pairs.filter(|[_, node]| node.opcode == Opcode::Arg);
        settings.map(|[pushed, setting]| {
            let offset = (setting.operand as usize).saturating_sub(rules::FIRST_ARGUMENT as usize);
            (offset / 4, pushed)
        })
    }
}

pub(super) fn find(program: &Program) -> Vec<CallSite> {
    let nodes = program.nodes();
    let mut calls = Vec::new();
    for (caller, function) in (0..).map(FunctionIndex).zip(program.functions()) {
        let mut previous = function.entry.index();
        for at in function.range() {
            if nodes[at].opcode == Opcode::Call {
                let constant =
                    (nodes[at - 1].opcode == Opcode::Const).then_some(nodes[at - 1].operand);
                let target = constant.and_then(|to| match TrapNumber::from_call_target(to) {
                    Some(number) => Some(Target::Trap(number)),
                    None => program
                        .function_at(InstructionIndex(to as u32))
                        .map(Target::Function),
                });
                let (at, target) = (
                    InstructionIndex(at as u32),
                    target.unwrap_or(Target::Computed),
                );
                calls.push(CallSite {
                    at,
                    caller,
                    target,
                    after: std::mem::replace(&mut previous, at.index()),
                });
            }
        }
    }
    calls
}

/// Each CONST that is not a call's or a jump's target: its place, its value and the next opcode.
pub(super) fn constants(image: &Image) -> impl Iterator<Item = (InstructionIndex, u32, Opcode)> {
    let pairs = (0..)
        .map(InstructionIndex)
        .zip(image.instructions.windows(2));
    pairs
        .filter(|(_, pair)| pair[0].opcode == Opcode::Const)
        .filter(|(_, pair)| !matches!(pair[1].opcode, Opcode::Call | Opcode::Jump))
        .map(|(at, pair)| (at, pair[0].operand.cast_unsigned(), pair[1].opcode))
}

/// Each word of initialised data, with its address.
pub(super) fn data_words(image: &Image) -> impl Iterator<Item = (Address, u32)> {
    let words = image
        .data
        .as_chunks()
        .0
        .iter()
        .map(|word| u32::from_le_bytes(*word));
    (0..).step_by(4).map(Address).zip(words)
}

pub(super) fn address_taken(
    image: &Image,
    program: &Program,
    symbols: &Symbols,
) -> Vec<AddressTaken> {
    // 0 is `vmMain`, but far more often it is the null pointer.
    let is_function = |value| value != 0 && program.function_at(InstructionIndex(value)).is_some();
    let mut found = BTreeMap::<u32, (Vec<_>, Vec<_>)>::new();
    for (at, value, next) in constants(image) {
        if matches!(next, Opcode::Store4 | Opcode::Arg | Opcode::Leave) && is_function(value) {
            found.entry(value).or_default().0.push(at);
        }
    }
    for (address, value) in data_words(image).filter(|&(_, value)| is_function(value)) {
        found.entry(value).or_default().1.push(address);
    }
    let describe = |(entry, (instructions, data))| {
        let entry = InstructionIndex(entry);
        AddressTaken {
            name: symbols.function_name(entry).into_owned(),
            entry,
            instructions,
            data,
        }
    };
    found.into_iter().map(describe).collect()
}

/// The deepest chain of direct calls from a function, without going round any cycle.
#[derive(Clone, Copy, Default)]
pub(super) struct Depth {
    pub bytes: u64,
    pub has_recursion: bool,
    pub has_indirect_calls: bool,
    next: Option<FunctionIndex>,
}

pub(super) struct Graph(Vec<Depth>);

impl Graph {
    pub fn new(program: &Program, calls: &[CallSite]) -> Self {
        #[derive(Clone, Copy, PartialEq)]
        enum Visit {
            Pending,
            Open,
            Done,
        }
        let count = program.functions().len();
        let mut callees = vec![Vec::new(); count];
        let mut depths = vec![Depth::default(); count];
        for call in calls {
            match call.target {
                Target::Function(callee) => callees[call.caller.index()].push(callee),
                Target::Computed => depths[call.caller.index()].has_indirect_calls = true,
                Target::Trap(_) => {}
            }
        }
        // Call chains can be longer than the host's stack allows, so the search keeps its own.
        let mut visits = vec![Visit::Pending; count];
        let mut path: Vec<usize> = (0..count).rev().collect();
        while let Some(&caller) = path.last() {
            if visits[caller] == Visit::Done {
                path.pop();
                continue;
            }
            visits[caller] = Visit::Open;
            let Some(&callee) = callees[caller].last() else {
                depths[caller].bytes += u64::from(program.functions()[caller].frame);
                visits[caller] = Visit::Done;
                continue;
            };
            let (below, depth) = (depths[callee.index()], &mut depths[caller]);
            match visits[callee.index()] {
                Visit::Pending => {
                    path.push(callee.index());
                    continue;
                }
                Visit::Open => depth.has_recursion = true,
                Visit::Done => {
                    depth.has_recursion |= below.has_recursion;
                    depth.has_indirect_calls |= below.has_indirect_calls;
                    if below.bytes >= depth.bytes {
                        (depth.bytes, depth.next) = (below.bytes, Some(callee));
                    }
                }
            }
            callees[caller].pop();
        }
        Self(depths)
    }

    pub fn deepest(&self, from: FunctionIndex) -> Depth {
        self.0[from.index()]
    }

    pub fn deepest_path(&self, from: FunctionIndex) -> impl Iterator<Item = FunctionIndex> {
        std::iter::successors(Some(from), |&function| self.deepest(function).next)
    }
}
