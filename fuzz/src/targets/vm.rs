//! The interpreter and the JIT against the reference machine.

use crate::{Case, Manners, Settings, generate};
use arbitrary::Unstructured;
use qvm_core::{Image, Instruction, Limits, Opcode, text};

/// Modules from a real compiler, to mutate.
const COMPILED: [&[u8]; 9] = [
    include_bytes!("../../../modules/conformance/frame_stale_args.v2.qvm"),
    include_bytes!("../../../modules/conformance/frame_escape.v2.qvm"),
    include_bytes!("../../../modules/conformance/frame_params.v2.qvm"),
    include_bytes!("../../../modules/conformance/frame_punning.v2.qvm"),
    include_bytes!("../../../modules/conformance/frame_traps.v2.qvm"),
    include_bytes!("../../../modules/conformance/operands.v2.qvm"),
    include_bytes!("../../../modules/conformance/switches.v1.qvm"),
    include_bytes!("../../../modules/conformance/structs.v1.qvm"),
    include_bytes!("../../../modules/conformance/flow.v1.qvm"),
];

/// The case that [`generated`] makes of an input.
pub fn generated_case(input: &[u8]) -> Case {
    let mut input = Unstructured::new(input);
    let tame = input.ratio(1, 4).unwrap_or(false);
    generate(&mut input, if tame { Manners::Tame } else { Manners::Wild })
}

/// All backends agree on a generated program, and both frame models do on a tame one.
pub fn generated(input: &[u8]) {
    let case = generated_case(input);
    if let Err(difference) = case.check() {
        panic!("{difference}\n{case}");
    }
}

fn mutate(input: &[u8]) -> Option<(Settings, Image)> {
    let mut input = Unstructured::new(input);
    let settings = Settings::choose(&mut input);
    let mut image = Image::decode(input.choose(&COMPILED).ok()?, &Limits::default()).ok()?;
    if input.int_in_range(0..=15).ok()? == 15 {
        image.bss += 4 << 20;
    }
    while !input.is_empty() {
        let at = input.choose_index(image.instructions.len()).ok()?;
        let Instruction { opcode, operand } = image.instructions[at];
        // Most changes keep the module valid, so that they reach the backends.
        let alike = |other: &&Opcode| {
            let shape = |opcode: Opcode| (opcode.pops(), opcode.pushes(), opcode.operand());
            shape(**other) == shape(opcode) && other.is_terminator() == opcode.is_terminator()
        };
        let names_code = matches!(image.instructions.get(at + 1), Some(next) if matches!(next.opcode, Opcode::Call | Opcode::Jump));
        let fragile = names_code
            || opcode.is_branch()
            || matches!(opcode, Opcode::Enter | Opcode::Leave | Opcode::Arg);
        match input.int_in_range(0..=15).ok()? {
            0..=6
                if !names_code
                    && !matches!(opcode, Opcode::Enter | Opcode::Leave | Opcode::BlockCopy) =>
            {
                image.instructions[at].opcode = **input
                    .choose(&Vec::from_iter(Opcode::ALL.iter().filter(alike)))
                    .ok()?;
            }
            7..=11 if !fragile => {
                image.instructions[at].operand =
                    operand.wrapping_add(input.int_in_range(-16..=16).ok()?)
            }
            12 if !fragile => image.instructions[at].operand = input.arbitrary().ok()?,
            13 if !image.data.is_empty() => {
                let at = input.choose_index(image.data.len()).ok()?;
                image.data[at] = input.arbitrary().ok()?;
            }
            14 if opcode == Opcode::Arg => {
                image.instructions[at].operand = 4 * input.int_in_range(0..=4).ok()?
            }
            15 if opcode.is_branch() => {
                let starts_statement = |to: &usize| {
                    image
                        .instructions
                        .get(*to)
                        .is_some_and(|to| to.opcode.pushes() == 0)
                };
                let near = at.saturating_add_signed(input.int_in_range(-30..=30).ok()?);
                image.instructions[at].operand = (near..near + 9)
                    .find(starts_statement)
                    .map_or(operand, |to| to as i32 + 1);
            }
            _ => {}
        }
    }
    Some((settings, image))
}

/// The case that [`mutated`] makes of an input.
pub fn mutated_case(input: &[u8]) -> Option<Case> {
    let (settings, image) = mutate(input)?;
    let image = Image::decode(&image.encode(), &Limits::default()).ok()?;
    Some(Case {
        settings,
        tame: false,
        assembly: text::disassemble(&image, &()).to_string(),
    })
}

/// All backends agree on a compiled module with some instructions changed.
pub fn mutated(input: &[u8]) {
    if let Some((settings, image)) = mutate(input)
        && let Err(difference) = settings.compare_backends(&image.encode())
    {
        panic!("{difference}");
    }
}
