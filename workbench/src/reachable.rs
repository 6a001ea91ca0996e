//! Finds the instructions that some path from their function's ENTER leads to.
//!
//! q3lcc follows each `return` with a jump to the function's end, and q3asm puts another return
//! there. Often neither can ever run.

use qvm_core::{Meaning, Opcode, Program};

/// By instruction.
pub(crate) fn instructions(program: &Program) -> Vec<bool> {
    let nodes = program.nodes();
    let mut is_reached = vec![false; nodes.len()];
    let mut waiting = Vec::new();
    for function in program.functions() {
        if function.has_open_jump {
            is_reached[function.range()].fill(true);
        } else {
            waiting.push(function.entry.index());
        }
    }
    while let Some(at) = waiting.pop() {
        if std::mem::replace(&mut is_reached[at], true) {
            continue;
        }
        let node = nodes[at];
        match (node.opcode, node.meaning) {
            (_, Meaning::Goto(target)) => waiting.push(target.index()),
            (_, Meaning::Table(table)) => {
                let targets = &program.jump_tables()[table as usize].targets;
                waiting.extend(targets.iter().map(|target| target.index()));
            }
            (Opcode::Leave | Opcode::Jump, _) => {}
            (opcode, _) if opcode.is_branch() => waiting.extend([node.operand as usize, at + 1]),
            _ => waiting.push(at + 1),
        }
    }
    is_reached
}
