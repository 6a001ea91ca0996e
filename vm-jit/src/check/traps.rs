//! Verifies that a direct trap is given no pointer to bytes outside memory.

use super::range::Range;
use super::regions::Regions;
use super::rejection::Rejection;
use crate::ir::{Anchor, Body, Op, Passing, Place, Value};
use qvm_core::Program;
use qvm_core::direct::{Length, Pointee};

/// Accepts any other operation.
pub(super) fn check_trap(
    program: &Program,
    body: &Body,
    regions: &Regions<'_>,
    call: Value,
) -> Result<(), Rejection> {
    let Op::Direct(number, arguments, _) = body[call] else {
        return Ok(());
    };
    let trap = program.config().direct_traps.traps.get(&number);
    let (Some(trap), Some(passings)) = (trap, body.passings.get(&call)) else {
        return Err(Rejection::Malformed);
    };
    for (position, pointee) in trap.pointers.iter().enumerate() {
        let &Some(pointee) = pointee else { continue };
        let bytes = known_bytes(body, pointee, &arguments);
        let is_sound = match (passings[position], bytes) {
            (Passing::Never, _) => true,
            (Passing::Counted, _) => matches!(pointee.length, Length::Counted { .. }),
            (Passing::UpTo(last), Some(bytes)) => {
                u64::from(last) + u64::from(bytes) <= program.memory_size().into()
            }
            (Passing::Proved, Some(bytes)) => is_inside(body, regions, arguments[position], bytes),
            (Passing::Number, _) | (_, None) => false,
        };
        if !is_sound {
            return Err(Rejection::TrapPointer(number, position));
        }
    }
    Ok(())
}

/// How many bytes must lie within memory, if that is a constant and not 0.
fn known_bytes(body: &Body, pointee: Pointee, arguments: &[Value]) -> Option<u32> {
    let bytes = match pointee.length {
        Length::Fixed(bytes) => bytes,
        // Its code always tests that memory ends with a NUL.
        Length::String => 1,
        Length::Counted {
            count,
            element_bytes,
        } => {
            let count = u32::try_from(body.constant(arguments[count])?).ok()?;
            count.checked_mul(element_bytes)?
        }
    };
    (bytes > 0).then_some(bytes)
}

fn is_inside(body: &Body, regions: &Regions<'_>, pointer: Value, bytes: u32) -> bool {
    let (anchor, offset) = match body[pointer] {
        Op::Const(address) => (Anchor::Zero, address),
        // The lowest byte of the stack may have address 0, which the code would not make null.
        Op::Frame(offset) if i64::from(offset) > -i64::from(body.inlined_stack) => {
            (Anchor::Frame, offset)
        }
        _ => return false,
    };
    let place = Place {
        anchor,
        index: None,
        offset,
        bytes,
        proved: Some(0),
    };
    regions.admit(place, Range::only(0)).is_ok()
}
