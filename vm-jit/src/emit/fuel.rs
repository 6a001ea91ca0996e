//! Fuel, which lives in a register and goes back to the context around calls. If only built-in
//! traps use it, it stays in the context.

use super::{Cold, Emitter};
use crate::helper::Raise;
use crate::ir::SiteId;
use crate::layout::Context;
use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;

impl Emitter<'_> {
    pub(super) fn save_fuel(&mut self) {
        if let Some(fuel) = self.fuel {
            let left = self.builder.use_var(fuel);
            self.store_context(left, Context::FUEL);
        }
    }

    pub(super) fn load_fuel(&mut self) {
        if let Some(fuel) = self.fuel {
            let left = self.load_context(I64, Context::FUEL);
            self.builder.def_var(fuel, left);
        }
    }

    pub(super) fn charge(&mut self, units: u32, site: SiteId) {
        let before = match self.fuel {
            Some(fuel) => self.builder.use_var(fuel),
            None => self.load_context(I64, Context::FUEL),
        };
        let exhausted =
            self.builder
                .ins()
                .icmp_imm_s(IntCC::SignedLessThan, before, i64::from(units));
        self.divert_if(exhausted, Cold::Raise(Raise::OutOfFuel, site));
        let left = self.builder.ins().iadd_imm_s(before, -i64::from(units));
        let Some(fuel) = self.fuel else {
            return self.store_context(left, Context::FUEL);
        };
        let left = self.sealed(left);
        self.builder.def_var(fuel, left);
    }
}
