//! The ten integer comparisons, each named by the branch that makes it.
//!
//! ```text
//! LTI a, b        negated: GEI a, b        swapped: GTI b, a
//! ```

use qvm_core::Opcode::{self, Eq, GeI, GeU, GtI, GtU, LeI, LeU, LtI, LtU, Ne};

/// The comparison that holds when `opcode` does not.
pub(super) fn negated(opcode: Opcode) -> Opcode {
    match opcode {
        Eq => Ne,
        Ne => Eq,
        LtI => GeI,
        LeI => GtI,
        GtI => LeI,
        GeI => LtI,
        LtU => GeU,
        LeU => GtU,
        GtU => LeU,
        GeU => LtU,
        _ => unreachable!("a comparison of floats has no opposite"),
    }
}

/// The same comparison, for operands in the other order.
pub(super) fn swapped(opcode: Opcode) -> Opcode {
    match opcode {
        Eq | Ne => opcode,
        LtI => GtI,
        LeI => GeI,
        GtI => LtI,
        GeI => LeI,
        LtU => GtU,
        LeU => GeU,
        GtU => LtU,
        GeU => LeU,
        _ => unreachable!("only integer comparisons are swapped"),
    }
}

/// Whether `a opcode b` holds. `None` if it compares floats.
pub(super) fn holds(opcode: Opcode, a: i32, b: i32) -> Option<bool> {
    let signed = a.cmp(&b);
    let unsigned = a.cast_unsigned().cmp(&b.cast_unsigned());
    Some(match opcode {
        Eq => signed.is_eq(),
        Ne => signed.is_ne(),
        LtI => signed.is_lt(),
        LeI => signed.is_le(),
        GtI => signed.is_gt(),
        GeI => signed.is_ge(),
        LtU => unsigned.is_lt(),
        LeU => unsigned.is_le(),
        GtU => unsigned.is_gt(),
        GeU => unsigned.is_ge(),
        _ => return None,
    })
}
