//! Finds where control can land, and so which jumps and calls are constant.
//!
//! ```text
//! CONST 7; JUMP            a goto, and instruction 7 is a landing
//! CONST -1; CALL           trap 0
//! CONST 40; here: CALL     indirect if anything branches to `here`
//! LOCAL 8; LOAD4; JUMP     open: every instruction at its depth is a landing
//! ```

use super::body::Body;
use super::tables;
use crate::{
    InstructionIndex, Limits, LoadError, Meaning, Node, Opcode, Program, Refusal, TrapNumber,
};

pub(crate) fn resolve_control(program: &mut Program) -> Result<(), LoadError> {
    let mut transfers = Transfers::default();
    for index in 0..program.functions.len() {
        let range = program.functions[index].range();
        let entry = range.start;
        let mut body = Body {
            entry,
            nodes: &mut program.nodes[range],
        };
        body.mark_branches(&mut transfers)?;

        let earlier_tables = program.jump_tables.len();
        let is_computed = |&jump: &usize| constant_before(body.nodes, jump).is_none();
        if transfers.jumps.iter().any(is_computed) {
            tables::recover(&mut body, &program.initialised, &mut program.jump_tables);
        }
        program.functions[index].has_open_jump = body.resolve_jumps(&transfers.jumps)?;
        body.check_end()?;

        let own_tables = &program.jump_tables[earlier_tables..];
        let entries: usize = own_tables.iter().map(|table| table.entries.len()).sum();
        let edges = transfers.branches + transfers.jumps.len() + entries;
        body.check_branches(edges, &program.config.limits)?;

        for &call in &transfers.calls {
            resolve_call(program, entry + call)?;
        }
    }
    Ok(())
}

/// The positions of one function's JUMPs and CALLs, and the number of its conditional branches.
#[derive(Default)]
struct Transfers {
    jumps: Vec<usize>,
    calls: Vec<usize>,
    branches: usize,
}

impl Body<'_> {
    fn mark_branches(&mut self, transfers: &mut Transfers) -> Result<(), LoadError> {
        transfers.jumps.clear();
        transfers.calls.clear();
        transfers.branches = 0;
        for at in 0..self.nodes.len() {
            let Node {
                opcode, operand, ..
            } = self.nodes[at];
            if opcode.is_branch() {
                transfers.branches += 1;
                self.land(at, operand)
                    .map_err(|cause| cause.at_instruction(self.entry + at))?;
            } else if opcode == Opcode::Call {
                transfers.calls.push(at);
            } else if opcode == Opcode::Jump {
                transfers.jumps.push(at);
                if self.nodes[at - 1].opcode == Opcode::Const {
                    // A bad target is an error only if the jump proves constant.
                    let _ = self.land(at, self.nodes[at - 1].operand);
                }
            }
        }
        Ok(())
    }

    /// Returns whether any jump is open: neither constant nor through a table.
    fn resolve_jumps(&mut self, jumps: &[usize]) -> Result<bool, LoadError> {
        // An open jump lands on everything at its depth. That makes the jumps that start at that
        // depth open too, and those leave one operand fewer: so work downwards.
        let mut open = [false; 256];
        let mut deepest_first = jumps.to_vec();
        deepest_first.sort_by_key(|&at| std::cmp::Reverse(self.nodes[at].depth));
        for at in deepest_first {
            let depth = usize::from(self.nodes[at].depth);
            if self.nodes[at].meaning != Meaning::Plain {
                continue;
            }
            match constant_before(self.nodes, at).filter(|_| !open[depth]) {
                Some(target) => {
                    self.land(at, target)
                        .map_err(|cause| cause.at_instruction(self.entry + at))?;
                    self.nodes[at].meaning = Meaning::Goto(InstructionIndex(target as u32));
                }
                None => open[depth - 1] = true,
            }
        }
        let any_open = open.contains(&true);
        if any_open {
            for node in &mut self.nodes[1..] {
                node.landing |= open[usize::from(node.depth)];
            }
        }
        Ok(any_open)
    }

    fn check_branches(&self, edges: usize, limits: &Limits) -> Result<(), LoadError> {
        if edges + self.nodes.len() <= limits.function_branches as usize {
            return Ok(());
        }
        let count = edges + self.nodes.iter().filter(|node| node.landing).count();
        Refusal::check_limit(
            "branches and their targets in one function",
            count as u64,
            limits.function_branches,
        )
        .map_err(|cause| cause.at_instruction(self.entry))
    }

    /// Code after the last LEAVE or JUMP is fine as long as nothing reaches it.
    fn check_end(&self) -> Result<(), LoadError> {
        let last = self
            .nodes
            .iter()
            .rposition(|node| node.opcode.is_terminator());
        if last.is_none_or(|last| self.nodes[last + 1..].iter().any(|node| node.landing)) {
            return Err(Refusal::FallsThrough.at_instruction(self.entry + self.nodes.len() - 1));
        }
        Ok(())
    }
}

/// The operand of the JUMP or CALL at `at`, if it can only come from the CONST before it.
fn constant_before(nodes: &[Node], at: usize) -> Option<i32> {
    (nodes[at - 1].opcode == Opcode::Const && !nodes[at].landing).then(|| nodes[at - 1].operand)
}

fn resolve_call(program: &mut Program, at: usize) -> Result<(), LoadError> {
    let Some(target) = constant_before(&program.nodes, at) else {
        return Ok(());
    };
    program.nodes[at].meaning = match TrapNumber::from_call_target(target) {
        Some(number) => match program.config.builtins.get(number) {
            Some(builtin) => Meaning::Builtin {
                builtin,
                by_value: false,
            },
            None => Meaning::Trap(number),
        },
        None => {
            let callee = program.function_at(InstructionIndex(target as u32));
            let callee = callee.ok_or_else(|| Refusal::BadCall(target).at_instruction(at))?;
            Meaning::Call {
                callee,
                by_value: false,
            }
        }
    };
    Ok(())
}
