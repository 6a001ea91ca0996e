//! The entity and client arrays, whose addresses the engine keeps.

use crate::engine::{Ended, Engine, word};
use qvm_runtime::traps::abi::{AbiType, EntityNumber, PlayerState, SharedEntity};
use qvm_runtime::{Address, Fault, FaultKind, Memory, MemoryMut};
use std::{mem::MaybeUninit, ops::Range};

/// The most clients that an engine has room for.
const CLIENT_SLOTS: usize = 64;

#[derive(Default)]
pub(crate) struct GameData {
    entity_stride: usize,
    /// The parts of the two arrays that are in use.
    entities: Range<usize>,
    clients: Range<usize>,
}

impl GameData {
    /// Checks the arguments of `G_LOCATE_GAME_DATA`. The engine indexes both arrays up to its own
    /// limits, whatever the count, so every slot must lie in guest memory.
    pub fn locate(
        memory: Memory<'_>,
        [entities, count, entity_stride, clients, client_stride]: [i32; 5],
        max_clients: u16,
    ) -> Result<Self, Fault> {
        let (most, max_clients) = (EntityNumber::COUNT, usize::from(max_clients));
        let Some(count) = usize::try_from(count).ok().filter(|&count| count <= most) else {
            let cause = format!("a game has at most {most} entities, not {count}");
            return Err(FaultKind::BadTrapCall(cause).into());
        };
        let in_use = count.max(max_clients).min(most);
        let slots = CLIENT_SLOTS.max(max_clients);
        Ok(Self {
            entities: array::<SharedEntity>(memory, entities, entity_stride, most, in_use)?,
            clients: array::<PlayerState>(memory, clients, client_stride, slots, max_clients)?,
            entity_stride: entity_stride as usize,
        })
    }

    /// Whether the engine stays within guest memory if it looks up an entity that is no slot.
    pub fn reaches(&self, memory: Memory<'_>, entity: EntityNumber) -> bool {
        let start = self.entities.start as i64 + i64::from(entity.0) * self.entity_stride as i64;
        let last = (memory.size() - size_of::<SharedEntity>()) as i64;
        self.entity_stride != 0 && (0..=last).contains(&start)
    }

    /// Tells lockstep and recording that the engine may write the arrays before the guest next
    /// runs. `MemoryMut::keep` would have them compared around every trap, which few need.
    #[inline]
    pub fn open(&self, memory: &mut MemoryMut<'_>) {
        memory.all_for_writing(&self.entities);
        memory.all_for_writing(&self.clients);
    }
}

fn array<T: AbiType>(
    memory: Memory<'_>,
    address: i32,
    stride: i32,
    slots: usize,
    in_use: usize,
) -> Result<Range<usize>, Fault> {
    let (name, size) = (T::C_NAME, size_of::<T>());
    if stride < size as i32 {
        let cause = format!("a stride of {stride} is less than the {size} bytes of {name}");
        return Err(FaultKind::BadTrapCall(cause).into());
    }
    let all = memory.range(
        Address(address.cast_unsigned()),
        i64::from(stride) * slots as i64,
    )?;
    Ok(all.start..all.start + in_use * stride as usize)
}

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
    unsafe { engine.ask("G_LOCATE_GAME_DATA", &arguments) }.map(drop)
}
