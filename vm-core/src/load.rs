//! From a file to a program.

use crate::{Blocks, Config, Image, LoadError, NanBranches, Program, Version, analysis, image};

impl Program {
    /// Decodes, verifies and analyses a file.
    pub fn load(file: &[u8], config: &Config) -> Result<Self, LoadError> {
        Self::new(&Image::decode(file, &config.limits)?, config)
    }

    /// Verifies and analyses a decoded file.
    pub fn new(image: &Image, config: &Config) -> Result<Self, LoadError> {
        let config = Config {
            limits: config.limits.capped(),
            ..config.clone()
        };
        let initialised = [&image.data[..], &image.literals[..]].concat();
        let (memory_size, stack_floor) = image::check_sizes(
            image.instructions.len(),
            initialised.len(),
            image.bss,
            &config.limits,
        )?;
        let (nodes, functions) = analysis::split_functions(&image.instructions, &config.limits)?;
        let jump_tables = Vec::new();
        let mut program = Self {
            config,
            nodes,
            functions,
            jump_tables,
            blocks: Blocks::default(),
            initialised,
            memory_size,
            stack_floor,
        };
        analysis::resolve_control(&mut program)?;
        analysis::place_frames(&mut program);
        if program.config.nan_branches == NanBranches::Ioquake3X86 && image.version == Version::V2 {
            analysis::mark_zero_tests(&mut program.nodes);
        }
        if program.config.count_blocks {
            program.blocks = Blocks::of(&program.nodes, &program.config);
        }
        Ok(program)
    }
}
