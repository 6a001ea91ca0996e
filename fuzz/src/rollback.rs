//! Checks checkpoints against whole copies of memory.

use crate::contents::Contents;
use crate::host::Seen;
use qvm_runtime::{Checkpoint, Instance};

/// A checkpoint, and what going back to it must give.
struct Moment {
    checkpoint: Checkpoint,
    memory: Contents,
    fuel: Option<u64>,
}

impl Moment {
    fn of(instance: &mut Instance<Seen>) -> Self {
        Self {
            checkpoint: instance.checkpoint(),
            memory: Contents::of(instance.memory()),
            fuel: instance.fuel(),
        }
    }

    fn visit(&self, instance: &mut Instance<Seen>) -> Result<(), String> {
        let rolled_back = instance.roll_back(&self.checkpoint);
        rolled_back.map_err(|error| error.to_string())?;
        let memory = Contents::of(instance.memory());
        if let Some(address) = self.memory.first_difference(&memory) {
            return Err(format!("after a rollback, memory differs at {address:#x}"));
        }
        if self.fuel != instance.fuel() {
            return Err("after a rollback, the fuel differs".into());
        }
        Ok(())
    }
}

/// The moments of one instance, from the first.
pub(crate) struct History(Vec<Moment>);

impl History {
    pub fn new(instance: &mut Instance<Seen>) -> Self {
        Self(vec![Moment::of(instance)])
    }

    /// Adds the present moment, and goes back to the one before and forth again. A write that left
    /// no mark would survive the first of those steps.
    pub fn add(&mut self, instance: &mut Instance<Seen>) -> Result<(), String> {
        let now = Moment::of(instance);
        self.0[self.0.len() - 1].visit(instance)?;
        now.visit(instance)?;
        self.0.push(now);
        Ok(())
    }

    /// Goes to the first moment.
    pub fn rewind(&self, instance: &mut Instance<Seen>) -> Result<(), String> {
        self.0[0].visit(instance)
    }
}
