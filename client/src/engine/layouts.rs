//! The two traps whose structs, in some dialects, hold more than the service traits' do.

use super::ClientEngine;
use super::named::{fill, other_arguments};
use qvm_syscalls::abi::{GameState, Snapshot};
use qvm_syscalls::services::Served;
use qvm_syscalls::{Caller, Description, StandardTraps, Value};

/// Serves them in the dialect's own layout, where that is not Quake 3's.
pub(super) fn bind<R: 'static, S: 'static>(
    mut traps: StandardTraps<ClientEngine<R, S>>,
    dialect: Description,
) -> StandardTraps<ClientEngine<R, S>> {
    if dialect.layout_of::<Snapshot>().size() != size_of::<Snapshot>() {
        traps = traps.bind_named("CG_GETSNAPSHOT", snapshot);
    }
    if dialect.layout_of::<GameState>().size() != size_of::<GameState>() {
        traps = traps.bind_named("CG_GETGAMESTATE", game_state);
    }
    traps
}

fn snapshot<R, S>(caller: &mut Caller<'_, ClientEngine<R, S>>, arguments: &[Value]) -> Served<i32> {
    let [Value::Int(number), Value::Buffer(to)] = arguments else {
        return Err(other_arguments("CG_GETSNAPSHOT"));
    };
    let engine = caller.state();
    let Some(bytes) = engine
        .feed
        .snapshot_bytes(*number, engine.catalog.description())?
    else {
        return Ok(0);
    };
    fill(caller, to, &bytes);
    Ok(1)
}

fn game_state<R, S>(
    caller: &mut Caller<'_, ClientEngine<R, S>>,
    arguments: &[Value],
) -> Served<i32> {
    let [Value::Buffer(to)] = arguments else {
        return Err(other_arguments("CG_GETGAMESTATE"));
    };
    let engine = caller.state();
    let bytes = engine.feed.gamestate_bytes(engine.catalog.description())?;
    fill(caller, to, &bytes);
    Ok(0)
}
