//! Splits code into functions, and checks operands and operand depths.
//!
//! ```text
//! ENTER 8       depth 0, and a new function
//! CONST 1       depth 0
//! CONST 2       depth 1
//! ADD           depth 2
//! LEAVE 8       depth 1, as it must be
//! ```

use crate::{
    Function, Instruction, InstructionIndex, Limits, LoadError, Meaning, Node, Opcode, Refusal,
    rules,
};

pub(crate) fn split_functions(
    code: &[Instruction],
    limits: &Limits,
) -> Result<(Vec<Node>, Vec<Function>), LoadError> {
    if code
        .first()
        .is_none_or(|first| first.opcode != Opcode::Enter)
    {
        return Err(Refusal::NoEntry.at_instruction(0));
    }
    let mut nodes = Vec::with_capacity(code.len());
    let mut functions = Vec::new();
    for body in code.chunk_by(|_, next| next.opcode != Opcode::Enter) {
        let entry = nodes.len();
        Refusal::check_limit("functions", functions.len() as u64 + 1, limits.functions)
            .map_err(|cause| cause.at_instruction(entry))?;
        let function = check_function(body, limits, &mut nodes);
        functions.push(function.map_err(|cause| cause.at_instruction(nodes.len()))?);
    }
    Ok((nodes, functions))
}

/// Appends the body's nodes. On an error, the next node would have been the culprit.
fn check_function(
    body: &[Instruction],
    limits: &Limits,
    nodes: &mut Vec<Node>,
) -> Result<Function, Refusal> {
    let length = body.len() as u64;
    Refusal::check_limit(
        "instructions in one function",
        length,
        limits.function_instructions,
    )?;
    let frame = u32::try_from(body[0].operand)
        .ok()
        .filter(|frame| frame % 4 == 0 && *frame >= rules::FIRST_ARGUMENT)
        .ok_or(Refusal::BadFrame(body[0].operand))?;
    Refusal::check_limit("bytes in one frame", frame.into(), limits.frame_bytes)?;

    let entry = InstructionIndex(nodes.len() as u32);
    let (mut depth, mut max_depth) = (0, 0);
    for &Instruction { opcode, operand } in body {
        match opcode {
            Opcode::Leave if operand != frame as i32 => {
                return Err(Refusal::LeaveMismatch(operand, frame));
            }
            Opcode::Leave if depth != 1 => return Err(Refusal::LeaveDepth(depth)),
            Opcode::Arg if operand % 4 != 0 || operand as u32 >= frame.min(256) => {
                return Err(Refusal::BadArgument(operand));
            }
            Opcode::BlockCopy if operand < 0 => return Err(Refusal::NegativeCopy(operand)),
            _ => {}
        }
        let Some(below) = depth.checked_sub(opcode.pops()) else {
            return Err(Refusal::Underflow(opcode));
        };
        let after = u64::from(below) + u64::from(opcode.pushes());
        Refusal::check_limit("operands on the stack", after, limits.operand_depth)?;
        nodes.push(Node {
            opcode,
            operand,
            depth,
            landing: false,
            meaning: Meaning::Plain,
        });
        depth = after as u8;
        max_depth = max_depth.max(depth);
    }
    let end = InstructionIndex(nodes.len() as u32);
    Ok(Function {
        entry,
        end,
        frame,
        max_depth,
        ..Function::default()
    })
}
