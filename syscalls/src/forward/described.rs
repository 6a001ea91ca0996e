//! Forwards a trap whose arguments are known only from a dialect's description.
//!
//! The engine speaks the dialect, so it gets the module's own words and structs. The guards are
//! written for the declaration, so they see the words as the adapter orders them.

use super::engine::{Checked, StockEngine};
use super::ledger::{Ledger, Verdict};
use super::stand_in::{SPARE_BYTES, StandIn};
use super::translate::translate_argument;
use crate::adapter::{Origin, Words};
use crate::description::Described;
use crate::guard::Guard;
use crate::{Argument, ArgumentKind, Caller, Description};
use qvm_core::{CallError, Fault, MemoryMut};

/// The most words that a stock engine takes after a trap's number.
const ENGINE_WORDS: usize = 13;

pub(super) struct Forwarding {
    described: &'static Described,
    guards: &'static [Guard],
    dialect: Description,
    /// The arguments as they are declared, and where the module passes each.
    declared: &'static [Argument],
    origins: Vec<Origin>,
}

/// A call's words as the engine is to get them.
struct Outgoing {
    words: [isize; ENGINE_WORDS],
    stand_ins: Vec<StandIn>,
}

impl Forwarding {
    /// Fails, with the cause, if no call of the trap could be made safe.
    pub fn new(
        described: &'static Described,
        guards: &'static [Guard],
        dialect: Description,
    ) -> Result<Self, &'static str> {
        let arguments = described.trap.arguments;
        if arguments.len() > ENGINE_WORDS {
            return Err("it has more arguments than an engine takes");
        }
        if arguments.iter().any(outgrows_spare) {
            return Err("the elements of its result are too large");
        }
        let words = described.adapter.as_ref().map_or(&[][..], |it| &it.words);
        let mut inspected = guards.iter().filter_map(|guard| guard.inspected_struct());
        if inspected.any(|position| words[position].conversion.is_some()) {
            return Err("its guard does not know the dialect's struct");
        }
        let origins = Vec::from_iter(words.iter().map(|word| word.origin));
        Ok(Self {
            described,
            guards,
            dialect,
            declared: described.standard.map_or(&[], |trap| trap.arguments),
            origins,
        })
    }

    pub fn forward<E: StockEngine>(&self, caller: &mut Caller<'_, E>) -> Result<i32, CallError> {
        let number = caller.trap();
        let mut given: Words = caller.arguments();
        let (mut memory, engine) = caller.parts();
        let ledger = engine.ledger();
        if let Verdict::Answer(result) = self.judge(ledger, &mut memory, &mut given)? {
            return Ok(result);
        }
        let Outgoing { words, stand_ins } = self.translate(ledger, &mut memory, &given)?;
        if self.guards.contains(&Guard::WritesGameData) {
            ledger.open_game_data(&mut memory);
        }

        let result = E::send(caller, Checked { number, words })?;

        let (mut memory, engine) = caller.parts();
        let ledger = engine.ledger();
        if let Some(&guard) = self.guards.first() {
            let standard = self.described.standard_words(&given);
            ledger.finish(guard, &mut memory, &standard, result)?;
        }
        for stand_in in stand_ins {
            stand_in.copy_back(&mut memory, &mut ledger.spare);
        }
        Ok(result)
    }

    /// Applies the first guard, and puts any word that it replaces among the module's.
    fn judge(
        &self,
        ledger: &mut Ledger,
        memory: &mut MemoryMut<'_>,
        given: &mut Words,
    ) -> Result<Verdict, Fault> {
        let Some(&guard) = self.guards.first() else {
            return Ok(Verdict::Forward);
        };
        let before = self.described.standard_words(given);
        let mut after = before;
        let judged = &mut after[..self.declared.len()];
        let verdict = ledger.check(guard, self.declared, self.dialect, memory, judged);
        for (position, origin) in self.origins.iter().enumerate() {
            if after[position] != before[position] {
                origin.store(after[position], given);
            }
        }
        verdict.map_err(|objection| objection.against(self.described.trap.name))
    }

    fn translate(
        &self,
        ledger: &mut Ledger,
        memory: &mut MemoryMut<'_>,
        given: &Words,
    ) -> Result<Outgoing, Fault> {
        let mut words = [0; ENGINE_WORDS];
        let mut stand_ins = Vec::new();
        let mut kept = Vec::new();
        for (position, argument) in self.described.trap.arguments.iter().enumerate() {
            let checked =
                translate_argument(argument, position, given, memory, ledger.max_clients)?;
            words[position] = checked.word;
            kept.extend(checked.kept(argument));
            if let Some(buffer) = checked.buffer
                && let Some(needed) = StandIn::needed(argument, self.shared_bytes(position), buffer)
            {
                words[position] = needed.prepare(memory, &mut ledger.spare);
                stand_ins.push(needed);
            }
        }
        // The ledger has a cheaper way with the game's arrays.
        if !kept.is_empty() && !self.guards.contains(&Guard::LocatesGameData) {
            memory.keep(&kept)?;
        }
        for stand_in in &stand_ins {
            if let StandIn::Empty { count: Some(count) } = *stand_in {
                words[count] = 1;
            }
        }
        Ok(Outgoing { words, stand_ins })
    }

    fn shared_bytes(&self, position: usize) -> Option<usize> {
        let declared_at = self
            .origins
            .iter()
            .position(|&it| it == Origin::At(position))?;
        Guard::shared_bytes(self.guards, declared_at)
    }
}

/// Whether the one element that an engine writes to an empty list would overrun the spare buffer.
fn outgrows_spare(argument: &Argument) -> bool {
    let ArgumentKind::Buffer(buffer) = argument.kind else {
        return false;
    };
    let is_list = buffer.sizing_words().next().is_some();
    is_list && argument.is_written() && buffer.extent.element_bytes() > Some(SPARE_BYTES)
}
