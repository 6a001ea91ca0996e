//! Answers what the editor asks about a stopped guest's stack, memory and code.

use super::conventions::Conventions;
use super::stop::Stop;
use super::subject::{self, Subject};
use super::values::Region;
use super::variables::{Distance, Variables, amount};
use super::wire::{Answer, Request, body};
use base64::prelude::{BASE64_STANDARD, Engine};
use emmy_dap_types::requests::{DisassembleArguments, ReadMemoryArguments, StackTraceArguments};
use emmy_dap_types::responses::{
    DisassembleResponse, ExceptionInfoResponse, ReadMemoryResponse, StackTraceResponse,
};
use emmy_dap_types::types::{
    DisassembledInstruction, ExceptionBreakMode, ExceptionDetails, StackFrame,
};
use qvm_core::{Address, InstructionIndex, Meaning, Opcode, OperandKind};
use qvm_runtime::{Activation, Step};

const MAX_INSTRUCTIONS: i64 = 10_000;

/// A guest that has stopped.
pub(super) struct Stopped<'a> {
    subject: &'a Subject,
    pub step: Step<'a>,
    stop: Stop,
    conventions: Conventions,
    variables: Variables<'a>,
}

impl<'a> Stopped<'a> {
    /// The requests that [`answer`](Self::answer) knows.
    pub const COMMANDS: &'static [&'static str] = &[
        "stackTrace",
        "scopes",
        "variables",
        "evaluate",
        "dataBreakpointInfo",
        "readMemory",
        "disassemble",
        "exceptionInfo",
    ];

    pub fn new(subject: &'a Subject, step: Step<'a>, stop: Stop, conventions: Conventions) -> Self {
        Self {
            subject,
            step,
            stop,
            conventions,
            variables: Variables::new(subject, step),
        }
    }

    pub fn answer(&mut self, request: &Request) -> Answer {
        match request.command.as_str() {
            "stackTrace" => self.stack_trace(&request.arguments()?),
            "scopes" => self.variables.scopes(&request.arguments()?),
            "variables" => self.variables.variables(&request.arguments()?),
            "evaluate" => self.variables.evaluate(&request.arguments()?),
            "dataBreakpointInfo" => self.variables.data_breakpoint_info(&request.arguments()?),
            "readMemory" => self.read_memory(&request.arguments()?),
            "disassemble" => self.disassemble(&request.arguments()?),
            _ => self.exception_info(),
        }
    }

    fn stack_trace(&self, asked: &StackTraceArguments) -> Answer {
        let distances = amount(asked.start_frame).unwrap_or(0)..self.step.depth();
        let distances = distances.take(amount(asked.levels).unwrap_or(usize::MAX));
        let frame = |distance| Some(self.frame(Distance(distance), self.step.caller(distance)?));
        body(StackTraceResponse {
            stack_frames: distances.filter_map(frame).collect(),
            total_frames: Some(self.step.depth() as i64),
        })
    }

    fn frame(&self, distance: Distance, activation: Activation<'_>) -> StackFrame {
        let entry = self.step.program().function(activation.function).entry;
        let line = self.subject.symbols.line(activation.at);
        StackFrame {
            id: distance.id(),
            name: match line {
                Some(_) => self.subject.symbols.function_name(entry).into(),
                None => self.subject.place(activation.at),
            },
            source: line.map(|line| self.conventions.source(line.file)),
            line: line.map_or(0, |line| self.conventions.line_for_editor(line.number)),
            column: line.map_or(0, |_| self.conventions.first_column),
            instruction_pointer_reference: Some(subject::reference(activation.at)),
            ..StackFrame::default()
        }
    }

    fn exception_info(&self) -> Answer {
        let Stop::Exception(exception) = &self.stop else {
            return Err("the module has not stopped at a fault".into());
        };
        let backtrace = self.step.backtrace();
        body(ExceptionInfoResponse {
            exception_id: exception.kind.clone(),
            description: Some(exception.message.clone()),
            break_mode: ExceptionBreakMode::Always,
            details: Some(ExceptionDetails {
                stack_trace: Some(self.subject.symbols.backtrace(&backtrace).to_string()),
                ..ExceptionDetails::default()
            }),
        })
    }

    fn read_memory(&self, asked: &ReadMemoryArguments) -> Answer {
        let base = i64::from(subject::number(&asked.memory_reference)?);
        let address = u32::try_from(base.saturating_add(asked.offset.unwrap_or(0)));
        let region = Region {
            address: Address(address.map_err(|_| "that is not a 32-bit address")?),
            size: u32::try_from(asked.count).map_err(|_| "that is not a 32-bit count")?,
        };
        let bytes = region.bytes(self.step.memory());
        body(ReadMemoryResponse {
            address: region.address.to_string(),
            unreadable_bytes: Some(asked.count - bytes.len() as i64),
            data: Some(BASE64_STANDARD.encode(bytes)),
        })
    }

    /// Code has its own addresses, which count instructions.
    fn disassemble(&self, asked: &DisassembleArguments) -> Answer {
        if !(0..=MAX_INSTRUCTIONS).contains(&asked.instruction_count) {
            return Err(format!("ask for up to {MAX_INSTRUCTIONS} instructions"));
        }
        let base = i64::from(subject::number(&asked.memory_reference)?);
        let offsets = [asked.offset, asked.instruction_offset]
            .into_iter()
            .flatten();
        let first = offsets.fold(base, i64::saturating_add);
        let indices = (0..asked.instruction_count).map(|offset| first.saturating_add(offset));
        body(DisassembleResponse {
            instructions: indices.map(|index| self.instruction(index)).collect(),
        })
    }

    fn instruction(&self, index: i64) -> DisassembledInstruction {
        let nodes = self.step.program().nodes();
        // The protocol wants as many as were asked for.
        if !(0..nodes.len() as i64).contains(&index) {
            return DisassembledInstruction {
                address: index.to_string(),
                instruction: "(no code)".into(),
                ..DisassembledInstruction::default()
            };
        }
        let at = InstructionIndex(index as u32);
        let (node, symbols) = (nodes[at.index()], &self.subject.symbols);
        let mnemonic = node.opcode.mnemonic();
        let instruction = match (node.opcode.operand(), node.meaning) {
            (_, Meaning::Call { callee, .. }) => {
                let entry = self.step.program().function(callee).entry;
                format!("{mnemonic} ; {}", symbols.function_name(entry))
            }
            (_, Meaning::Trap(number)) => format!("{mnemonic} ; trap {number}"),
            (OperandKind::None, _) => mnemonic.into(),
            (OperandKind::Target, _) => format!("{mnemonic} {:#x}", node.operand),
            _ => format!("{mnemonic} {}", node.operand),
        };
        let line = symbols.line(at);
        DisassembledInstruction {
            address: subject::reference(at),
            instruction,
            symbol: (node.opcode == Opcode::Enter).then(|| symbols.function_name(at).into()),
            location: line.map(|line| self.conventions.source(line.file)),
            line: line.map(|line| self.conventions.line_for_editor(line.number)),
            ..DisassembledInstruction::default()
        }
    }
}
