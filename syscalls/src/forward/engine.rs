//! What the forwarder needs of a stock engine.

use super::ledger::Ledger;
use crate::Caller;
use qvm_core::{CallError, TrapNumber};

/// The state of an instance whose traps go to a stock engine.
pub trait StockEngine: Sized + 'static {
    /// What the guards know of the engine.
    fn ledger(&mut self) -> &mut Ledger;

    /// Has the engine serve a trap.
    fn send<const N: usize>(
        caller: &mut Caller<'_, Self>,
        call: Checked<N>,
    ) -> Result<i32, CallError>;
}

/// A trap as a native module would make it. Its guards have passed it, and each pointer is null
/// where the engine allows that, or is to a string or the whole extent of a buffer. Those lie in
/// the caller's memory or in its ledger.
pub struct Checked<const N: usize> {
    pub(super) number: TrapNumber,
    pub(super) words: [isize; N],
}

impl<const N: usize> Checked<N> {
    /// Which trap.
    #[inline(always)]
    pub fn number(&self) -> TrapNumber {
        self.number
    }

    /// Its arguments.
    #[inline(always)]
    pub fn words(&self) -> &[isize; N] {
        &self.words
    }
}
