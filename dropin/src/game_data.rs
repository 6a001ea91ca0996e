//! The entity and client arrays, whose addresses the engine keeps.

use crate::bridge::word;
use crate::engine::{Ended, Engine, Request};
use qvm_runtime::traps::abi::{EntityNumber, PlayerState, SharedEntity};
use qvm_runtime::traps::forward::CLIENT_SLOTS;
use std::mem::MaybeUninit;

/// Gives the engine empty arrays to use until the game locates its own. It would otherwise use
/// null pointers or, after a restart, the last level's freed memory.
pub(crate) fn locate_stand_in(engine: Engine) -> Result<(), Ended> {
    static mut ENTITIES: MaybeUninit<[SharedEntity; EntityNumber::COUNT]> = MaybeUninit::zeroed();
    static mut CLIENTS: MaybeUninit<[PlayerState; CLIENT_SLOTS]> = MaybeUninit::zeroed();
    let strides = [size_of::<SharedEntity>(), size_of::<PlayerState>()].map(usize::cast_signed);
    let arguments = [
        word(&raw mut ENTITIES),
        0,
        strides[0],
        word(&raw mut CLIENTS),
        strides[1],
    ];
    // SAFETY: Both arrays have every slot and last for ever, and only the engine touches them.
    unsafe { engine.ask(Request::LOCATE_GAME_DATA, &arguments) }.map(drop)
}
