//! Times each frame of a cgame in a stock client, on any VM.
//!
//! The module is made to ask for the date before it draws, and for the time afterwards.
//! `stopwatch.c`, which is preloaded into the client, reads the clock at both.

use crate::Outcome;
use qvm_core::{Image, Instruction, Limits, Opcode};
use qvm_runtime::traps::exports::cgame;
use qvm_tools::{Symbols, inspect::Analysis};
use std::{fs, ops::Range, path::Path, time::Duration};

/// It passes its three arguments on to the function at instruction `DRAW`.
const TIMED_DRAW: &str = "
    ENTER 64
    LOCAL 24; ARG 8; CONST trap(70); CALL; POP
    LOCAL 72; LOAD4; ARG 8
    LOCAL 76; LOAD4; ARG 12
    LOCAL 80; LOAD4; ARG 16
    CONST DRAW; CALL; POP
    CONST 0; ARG 8; CONST trap(70); CALL; POP
    PUSH; LEAVE 64";

/// A cgame whose every frame is a lap.
pub fn timed(cgame: &[u8]) -> Outcome<Vec<u8>> {
    let draw_frame = cgame::draw_active_frame(0, 0, false).command();
    let commands = Analysis::new(cgame, Symbols::default())?.report().commands;
    let case = commands.iter().find(|case| case.number == draw_frame);
    let start = case.ok_or("the cgame draws no frames")?.target.index();

    let mut image = Image::decode(cgame, &Limits::default())?;
    let is_call = |instruction: &Instruction| instruction.opcode == Opcode::Call;
    let call = image.instructions[start..].iter().position(is_call);
    let callee = start + call.ok_or("the cgame calls nothing to draw")? - 1;
    let draw = image.instructions[callee].operand.to_string();
    let source = TIMED_DRAW.replace("DRAW", &draw).replace(';', "\n");
    image.instructions[callee].operand = image.instructions.len().try_into()?;
    let timed_draw = qvm_runtime::text::assemble(&source)?.instructions;
    image.instructions.extend(timed_draw);
    Ok(image.encode())
}

/// The stretches of the monotonic clock that a client has left in a file.
pub fn laps(file: &Path) -> Outcome<Vec<Range<Duration>>> {
    let lap = |line: &str| {
        let (start, end) = line.split_once(' ').ok_or("a lap has no end")?;
        Ok(Duration::from_nanos(start.parse()?)..Duration::from_nanos(end.parse()?))
    };
    fs::read_to_string(file)?.lines().map(lap).collect()
}
