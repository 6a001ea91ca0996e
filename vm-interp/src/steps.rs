//! A function as steps, which name their operands.

use crate::operation::{Action, form};
use crate::registers::{Operand, Register};
use crate::tally::{Counter, Tally};
use crate::translate::{self, Draft};
use qvm_core::{Function, FunctionIndex, InstructionIndex, Meaning, PrivateSlot, Program, rules};
use std::sync::OnceLock;

/// An [`Operand`] in a step, whose form says what kind of home it has.
#[derive(Clone, Copy)]
#[repr(C, packed(2))]
pub(crate) struct Source {
    pub index: u16,
    pub constant: i32,
}

impl From<Operand> for Source {
    fn from(operand: Operand) -> Self {
        Self {
            index: operand.home.index(),
            constant: operand.constant,
        }
    }
}

/// `to = a operation b`. A step with one operand uses `b`.
#[repr(align(32))]
pub(crate) struct RegisterStep {
    pub action: Action,
    pub to: u16,
    pub a: Source,
    pub b: Source,
    /// The step that a branch goes to, a known callee, an element's size or a block's length.
    pub operand: u32,
    /// Of the instructions whose work it does, the one that can fault or is profiled.
    pub at: InstructionIndex,
    pub tally: Tally,
}

// Two share a cache line.
const _: () = assert!(size_of::<RegisterStep>() == 32);

impl From<Draft> for RegisterStep {
    fn from(draft: Draft) -> Self {
        let homes = [
            (draft.a.home, form::A_IN_FRAME),
            (draft.b.home, form::B_IN_FRAME),
            (draft.to, form::TO_IN_FRAME),
        ];
        let in_frame = homes.iter().filter(|(home, _)| home.is_in_frame());
        let form = in_frame.map(|(_, bit)| bit).sum();
        Self {
            action: Action::new(draft.operation as u8, form),
            to: draft.to.index(),
            a: draft.a.into(),
            b: draft.b.into(),
            operand: draft.operand,
            at: draft.at,
            tally: Tally::blank(),
        }
    }
}

/// One function's steps, and what its ENTER needs.
pub(crate) struct Steps {
    pub steps: Box<[RegisterStep]>,
    /// The first step of each instruction.
    starts: Box<[u32]>,
    /// For each instruction, one of the jumps whose tables allow it. Empty if there is no table.
    switches: Box<[InstructionIndex]>,
    pub entry: InstructionIndex,
    /// The block of its ENTER, if blocks are counted.
    pub entry_block: Option<usize>,
    pub frame: u32,
    /// The frame offset at which its parameters end.
    pub parameters_end: u32,
    /// The step to start at when the leading arguments are already in their registers.
    pub by_value_start: u32,
    /// Its private locals are the registers from here up to `operands`.
    pub locals: Register,
    pub operands: Register,
    pub end: Register,
    /// How many calls of it have been profiled.
    pub entries: Counter,
    /// For each instruction, how often it was come to by neither a branch nor the one before.
    pub arrivals: OnceLock<Box<[Counter]>>,
}

impl Steps {
    #[cold]
    pub fn of(program: &Program, index: FunctionIndex) -> Self {
        let function = program.function(index);
        let translation = translate::function(program, function);
        Self {
            steps: translation.steps.into_iter().map(Into::into).collect(),
            starts: translation.starts.into(),
            switches: switches(program, function),
            entry: function.entry,
            entry_block: program.blocks().starting_at(function.entry),
            frame: function.frame,
            parameters_end: function.frame
                + rules::FIRST_ARGUMENT
                + 4 * u32::from(function.argument_words),
            by_value_start: translation.by_value_start,
            locals: Register::private(PrivateSlot(function.parameters.len() as u8)),
            operands: Register::operand(function, 0),
            end: Register::end(function),
            entries: Counter::default(),
            arrivals: OnceLock::new(),
        }
    }

    #[inline]
    pub fn offset_of(&self, instruction: InstructionIndex) -> usize {
        instruction.index() - self.entry.index()
    }

    /// The step from which to run an instruction.
    #[inline]
    pub fn step_of(&self, instruction: InstructionIndex) -> usize {
        self.starts[self.offset_of(instruction)] as usize
    }

    /// The step of a branch, a call or an access. An access to a word of the frame has none.
    pub fn tallied_step(&self, at: InstructionIndex) -> Option<usize> {
        let later = self.step_of(at)..self.steps.len();
        let mut own = later.take_while(|&step| self.steps[step].at <= at);
        own.find(|&step| {
            let step = &self.steps[step];
            step.at == at && step.action.operation().is_tallied()
        })
    }

    /// The step that a computed jump goes to, if one look shows that it may.
    #[inline(always)]
    pub fn case(&self, jump: InstructionIndex, target: InstructionIndex) -> Option<usize> {
        let offset = target.index().wrapping_sub(self.entry.index());
        (*self.switches.get(offset)? == jump).then(|| self.starts[offset] as usize)
    }

    #[inline]
    pub fn note_arrival(&self, at: InstructionIndex) {
        self.all_arrivals()[self.offset_of(at)].increment();
    }

    #[inline]
    pub fn all_arrivals(&self) -> &[Counter] {
        let zeros = || self.starts.iter().map(|_| Counter::default()).collect();
        self.arrivals.get_or_init(zeros)
    }
}

fn switches(program: &Program, function: &Function) -> Box<[InstructionIndex]> {
    let nodes = &program.nodes()[function.range()];
    let mut switches = Vec::new();
    for node in nodes {
        if let Meaning::Table(table) = node.meaning {
            // The ENTER is no jump.
            switches.resize(nodes.len(), function.entry);
            let table = &program.jump_tables()[table as usize];
            for target in &table.targets {
                switches[target.index() - function.entry.index()] = table.jump;
            }
        }
    }
    switches.into()
}
