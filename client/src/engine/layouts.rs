//! The two traps whose structs, in some dialects, hold more than the service traits' do.

use super::Engine;
use super::named::{fill, other_arguments};
use qvm_server::internal::refused;
use qvm_syscalls::abi::{GameState, Snapshot};
use qvm_syscalls::services::Served;
use qvm_syscalls::{Caller, Description, StandardTraps, Value};

/// Serves them in the dialect's own layout, where that is not Quake 3's.
pub(super) fn bind(
    mut traps: StandardTraps<Engine>,
    dialect: Description,
) -> StandardTraps<Engine> {
    if dialect.layout_of::<Snapshot>().size() != size_of::<Snapshot>() {
        traps = traps.bind_named("CG_GETSNAPSHOT", snapshot);
    }
    if dialect.layout_of::<GameState>().size() != size_of::<GameState>() {
        traps = traps.bind_named("CG_GETGAMESTATE", game_state);
    }
    traps
}

fn snapshot(caller: &mut Caller<'_, Engine>, arguments: &[Value]) -> Served<i32> {
    let [Value::Int(number), Value::Buffer(to)] = arguments else {
        return Err(other_arguments("CG_GETSNAPSHOT"));
    };
    let engine = caller.state();
    let Some(found) = engine.connection.snapshot(*number)? else {
        return Ok(0);
    };
    let dialect = engine.catalog.description();
    // A server of another dialect has only Quake 3's fields in common with this module.
    let size = dialect.layout_of::<Snapshot>().size();
    let raw = found.raw.clone().filter(|raw| raw.len() == size);
    let mut bytes = raw.unwrap_or_else(|| vec![0; size]);
    dialect.encode(&*found.snapshot, &mut bytes);
    fill(caller, to, &bytes);
    Ok(1)
}

fn game_state(caller: &mut Caller<'_, Engine>, arguments: &[Value]) -> Served<i32> {
    let [Value::Buffer(to)] = arguments else {
        return Err(other_arguments("CG_GETGAMESTATE"));
    };
    let layout = caller
        .state()
        .catalog
        .description()
        .layout_of::<GameState>();
    let field = |name| {
        let missing = || refused(format!("the dialect's gameState_t has no {name}"));
        layout.field(name).ok_or_else(missing)
    };
    let (offsets_field, data_field) = (field("stringOffsets")?, field("stringData")?);
    let mut bytes = vec![0; layout.size()];
    let mut offsets = vec![0; offsets_field.count()];
    let data = &mut bytes[data_field.range()];
    let used = caller
        .state()
        .connection
        .pack_config_strings(&mut offsets, data)?;
    for (index, offset) in offsets.into_iter().enumerate() {
        offsets_field.set_int(&mut bytes, index, offset);
    }
    field("dataCount")?.set_int(&mut bytes, 0, used);
    fill(caller, to, &bytes);
    Ok(0)
}
