//! Makes the real game play the same match in every run.

use qvm_core::{Image, Instruction, Limits, Opcode};

/// The game, with a constant in place of the seed that `vmMain` passes to `G_InitGame`.
pub fn seeded(game: &[u8]) -> Vec<u8> {
    let mut image = Image::decode(game, &Limits::default()).expect("a valid module");
    let instructions = &mut image.instructions;
    // The seed is the command's second argument.
    let seed = instructions[0].operand + 16;
    let reads_seed = |pair: &[Instruction]| {
        (pair[0].opcode, pair[0].operand, pair[1].opcode) == (Opcode::Local, seed, Opcode::Load4)
    };
    let at = instructions.windows(2).position(reads_seed);
    let at = at.expect("vmMain reads the seed");
    (instructions[at].opcode, instructions[at].operand) = (Opcode::Const, -2);
    instructions[at + 1].opcode = Opcode::BCom;
    image.encode()
}
