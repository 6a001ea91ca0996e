//! The three machines that take turns at a recording's tapes.

use crate::engine::Engine;
use crate::runner::Runner;
use crate::{Backend, Checkpoint, Config, InstanceError, InterruptHandle, Module, ReplayError};
use qvm_core::InstructionIndex;
use qvm_interp::Interpreter;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// The reference machine, which shows every instruction.
    Watched,
    /// The interpreter, which notices changes to some bytes, and counts blocks.
    Wary,
    /// The JIT, which counts blocks.
    Fast,
}

pub(super) struct Machines {
    /// By role.
    runners: [Runner; 3],
    /// The one that has the present memory.
    holder: Role,
}

impl Machines {
    /// What `config` must have for the fast one.
    pub fn configure(config: &Config) -> Config {
        let config = config.clone().interruptible(true).observable(false);
        config.rollback(true).count_blocks(true)
    }

    /// `fast` was loaded with `config`.
    pub fn new(fast: &Module, config: &Config) -> Result<Self, ReplayError> {
        let stepping = config.clone().backend(Backend::Reference).observable(true);
        let watched = Module::with_config(fast.file(), &stepping)?;
        let wary = Module::with_config(fast.file(), &config.clone().backend(Backend::Interp))?;
        Ok(Self {
            runners: [
                Runner::new(&watched)?,
                Runner::new(&wary)?,
                Runner::new(fast)?,
            ],
            holder: Role::Fast,
        })
    }

    pub fn get(&self, role: Role) -> &Runner {
        &self.runners[role as usize]
    }

    pub fn get_mut(&mut self, role: Role) -> &mut Runner {
        &mut self.runners[role as usize]
    }

    pub fn holder(&self) -> &Runner {
        self.get(self.holder)
    }

    pub fn holder_mut(&mut self) -> &mut Runner {
        self.get_mut(self.holder)
    }

    /// Gives one of them the present memory, which costs in proportion to what has changed.
    pub fn turn_to(&mut self, role: Role) -> &mut Runner {
        if role != self.holder {
            let present = self.holder_mut().checkpoint();
            self.holder = role;
            self.go_to(&present);
        }
        self.holder_mut()
    }

    pub fn go_to(&mut self, checkpoint: &Checkpoint) {
        self.holder_mut().go_to(checkpoint);
    }

    pub fn wary(&mut self) -> &mut Interpreter {
        let interpreter = self.get_mut(Role::Wary).as_interpreter();
        interpreter.expect("it was loaded for that backend")
    }

    /// How often a machine has run these instructions, in all.
    pub fn runs(&self, role: Role, instructions: &[InstructionIndex]) -> u64 {
        let blocks = self.get(role).module.program().blocks();
        let count = |&at: &InstructionIndex| blocks.counts()[blocks.containing(at)].load(Relaxed);
        instructions.iter().map(count).sum()
    }

    /// Stops those that nobody watches.
    pub fn interrupt_handle(&self) -> Result<InterruptHandle, InstanceError> {
        let wary = self.get(Role::Wary).interrupt_handle()?;
        let fast = self.get(Role::Fast).interrupt_handle()?;
        Ok(InterruptHandle(
            wary.0.iter().chain(&*fast.0).cloned().collect(),
        ))
    }
}
