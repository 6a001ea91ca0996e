//! The entity and client arrays, whose addresses the engine keeps.

use crate::bridge::word;
use crate::engine::{Ended, Engine, Request};
use qvm_runtime::traps::abi::{EntityNumber, PlayerState, SharedEntity};
use qvm_runtime::traps::forward::CLIENT_SLOTS;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

/// Gives the engine empty arrays to use until the game locates its own. It would otherwise use
/// null pointers or, after a restart, the last level's freed memory.
pub(crate) fn locate_empty_arrays(engine: Engine) -> Result<(), Ended> {
    let entity_bytes = engine.dialect.layout_of::<SharedEntity>().size();
    let client_bytes = engine.dialect.layout_of::<PlayerState>().size();
    let entities_bytes = EntityNumber::COUNT * entity_bytes;
    let entities = lasting_zeros(entities_bytes + CLIENT_SLOTS * client_bytes);
    let clients = entities + entities_bytes.cast_signed();
    let arguments = [
        entities,
        0,
        entity_bytes.cast_signed(),
        clients,
        client_bytes.cast_signed(),
    ];
    // SAFETY: Both arrays have every slot and last for ever, and only the engine touches them.
    unsafe { engine.ask(Request::LOCATE_GAME_DATA, &arguments) }.map(drop)
}

/// The address of a block that is never freed. Every level gets the same one for one size.
fn lasting_zeros(bytes: usize) -> isize {
    static BLOCKS: Mutex<BTreeMap<usize, isize>> = Mutex::new(BTreeMap::new());
    let allocate = || word(vec![0_u32; bytes.div_ceil(4)].leak().as_mut_ptr());
    let mut blocks = BLOCKS.lock().unwrap_or_else(PoisonError::into_inner);
    *blocks.entry(bytes).or_insert_with(allocate)
}
