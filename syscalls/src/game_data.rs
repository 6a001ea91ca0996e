//! The arrays that a game shares with its server.

use crate::abi::{AbiType, ClientNumber, EntityNumber, PlayerState, SharedEntity};
use qvm_core::{Address, Fault, FaultKind, Memory};

/// Where a game keeps its entities and its players' states, checked against guest memory.
/// The game changes them at any time, so each read is of the present contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GameData {
    entities: Array,
    clients: Array,
}

/// An array as the game described it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Array {
    start: usize,
    count: usize,
    stride: usize,
}

impl Array {
    pub fn checked<T: AbiType>(
        memory: Memory<'_>,
        address: Address,
        count: i32,
        stride: i32,
    ) -> Result<Self, Fault> {
        let (name, size, most) = (T::C_NAME, size_of::<T>(), EntityNumber::COUNT);
        let refuse = |cause| Err(FaultKind::BadTrapCall(cause).into());
        if !(0..=most as i32).contains(&count) {
            return refuse(format!("a game has at most {most} of {name}, not {count}"));
        }
        if stride < size as i32 {
            return refuse(format!(
                "a stride of {stride} is less than the {size} bytes of {name}"
            ));
        }
        let start = memory
            .range(address, i64::from(count) * i64::from(stride))?
            .start;
        Ok(Self {
            start,
            count: count as usize,
            stride: stride as usize,
        })
    }

    #[inline]
    fn element<'m, T>(&self, memory: Memory<'m>, index: usize) -> Option<&'m [u8]> {
        let start = index.checked_mul(self.stride)?.checked_add(self.start)?;
        memory.all()[..memory.size()]
            .get(start..)?
            .get(..size_of::<T>())
    }
}

impl GameData {
    pub(crate) fn new(entities: Array, clients: Array) -> Self {
        Self { entities, clients }
    }

    /// How many entities are in use.
    pub fn entity_count(&self) -> usize {
        self.entities.count
    }

    /// The bytes of an entity's [`SharedEntity`], if the number is from 0 to 1023 and they lie
    /// within memory. Games refer to entities past their count, such as the world.
    #[inline]
    pub fn entity_bytes<'m>(&self, memory: Memory<'m>, entity: EntityNumber) -> Option<&'m [u8]> {
        let index = usize::try_from(entity.0)
            .ok()
            .filter(|&n| n < EntityNumber::COUNT)?;
        self.entities.element::<SharedEntity>(memory, index)
    }

    /// A copy of the entity at [`entity_bytes`](Self::entity_bytes).
    pub fn entity(&self, memory: Memory<'_>, entity: EntityNumber) -> Option<SharedEntity> {
        zerocopy::FromBytes::read_from_bytes(self.entity_bytes(memory, entity)?).ok()
    }

    /// A copy of a client's state, if the server has such a slot.
    pub fn player(&self, memory: Memory<'_>, client: ClientNumber) -> Option<PlayerState> {
        let index = usize::try_from(client.0)
            .ok()
            .filter(|&n| n < self.clients.count)?;
        zerocopy::FromBytes::read_from_bytes(self.clients.element::<PlayerState>(memory, index)?)
            .ok()
    }
}
