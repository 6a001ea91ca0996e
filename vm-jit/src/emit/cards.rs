//! Marks the cards that stores write, in a module that is loaded for rollback.
//!
//! A mark covers its card and the next, and so at least a card's length from the marked address.
//! Offsets are rounded down to such *windows*, and a window that is marked is not marked again.
//!
//! ```text
//! store [v0+8; 4]      table[(v0 & mask) / 512] = 1
//! store [v0+40; 4]
//! store [v0+600; 4]    table[((v0 + 512) & mask) / 512] = 1
//! ```
//!
//! A mark's address is always masked, so it rests on no proof. Marks are cleared only between calls
//! of `vmMain`, so one holds across any call that the guest makes.

use super::{Emitter, HOST};
use crate::ir::Place;
use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::types::I64;
use qvm_core::{CARD_BYTES, CARD_TABLE_GAP};

/// How many windows are remembered, so that a huge block takes no quadratic time.
const MAX_REMEMBERED: usize = 64;

/// The windows that have surely been marked on every way to the present instruction.
#[derive(Default)]
pub(super) struct Marked {
    windows: Vec<Place>,
    /// How many of them the entry block marks.
    at_entry: usize,
}

impl Marked {
    /// The entry block is finished. It comes before every other block of the body.
    pub fn end_entry(&mut self) {
        self.at_entry = self.windows.len();
    }

    /// Another block of the body begins.
    pub fn begin_block(&mut self) {
        self.windows.truncate(self.at_entry);
    }

    /// Remembers a window, and says whether it needs a mark.
    fn insert(&mut self, window: Place) -> bool {
        if self.windows.contains(&window) {
            return false;
        }
        if self.windows.len() < MAX_REMEMBERED {
            self.windows.push(window);
        }
        true
    }
}

impl Emitter<'_> {
    pub(super) fn mark_cards(&mut self, place: Place) {
        if !self.unit.program.config().rollback {
            return;
        }
        let last_byte = place.bytes - 1;
        for byte in (0..last_byte).step_by(CARD_BYTES).chain([last_byte]) {
            let offset = place.offset.wrapping_add_unsigned(byte);
            let window = Place {
                offset: offset & -(CARD_BYTES as i32),
                bytes: 0,
                proved: None,
                ..place
            };
            if self.marked.insert(window) {
                self.mark_window(window);
            }
        }
    }

    fn mark_window(&mut self, window: Place) {
        let address = self.masked_guest_address(window);
        let shift = self.word(CARD_BYTES.ilog2() as i32);
        let card = self.builder.ins().ushr(address, shift);
        let card = self.builder.ins().uextend(I64, card);
        let base = self.base();
        let register = self.builder.ins().iadd(base, card);
        let table = self.unit.program.memory_size() as i32 + CARD_TABLE_GAP as i32;
        let mark = self.word(1);
        self.builder.ins().istore8(HOST, mark, register, table);
    }
}
