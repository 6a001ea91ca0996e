//! The arrays that a game shares with its server.

use crate::TrapArgument;
use crate::abi::{AbiType, ClientNumber, EntityNumber, PlayerState, SharedEntity};
use qvm_core::{Address, Fault, FaultKind, Memory};
use std::ops::Range;

/// Where a game keeps its entities and its players' states, checked against guest memory.
/// The game changes them at any time, so each read is of the present contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GameData {
    entities: Array,
    clients: Array,
}

/// An array as the game described it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Array {
    start: usize,
    count: usize,
    stride: usize,
}

impl Array {
    fn checked<T: AbiType>(
        memory: Memory<'_>,
        elements: &str,
        address: Address,
        count: i32,
        stride: i32,
    ) -> Result<Self, Fault> {
        let (name, size, most) = (T::C_NAME, size_of::<T>(), EntityNumber::COUNT);
        let refuse = |cause| Err(FaultKind::BadTrapCall(cause).into());
        if !(0..=most as i32).contains(&count) {
            return refuse(format!("a game has at most {most} {elements}, not {count}"));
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

    /// Where its first `count` elements lie.
    #[inline]
    fn first(&self, count: usize) -> Range<usize> {
        self.start..self.start + count * self.stride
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
    /// Checks the words of `G_LOCATE_GAME_DATA`. Every engine's go through here.
    pub(crate) fn locate(
        memory: Memory<'_>,
        words: &[i32],
        max_clients: u16,
    ) -> Result<Self, Fault> {
        let &[
            entities,
            entity_count,
            entity_stride,
            clients,
            client_stride,
        ] = words
        else {
            unreachable!("the trap has five arguments");
        };
        let (entities, clients) = (Address::from_word(entities), Address::from_word(clients));
        let client_count = max_clients.into();
        Ok(Self {
            entities: Array::checked::<SharedEntity>(
                memory,
                "entities",
                entities,
                entity_count,
                entity_stride,
            )?,
            clients: Array::checked::<PlayerState>(
                memory,
                "clients",
                clients,
                client_count,
                client_stride,
            )?,
        })
    }

    /// Checks that every slot lies within memory, for an engine that looks past the counts.
    pub(crate) fn check_every_slot(
        &self,
        memory: Memory<'_>,
        client_slots: usize,
    ) -> Result<(), Fault> {
        for (array, slots) in [
            (self.entities, EntityNumber::COUNT),
            (self.clients, client_slots),
        ] {
            let bytes = slots as i64 * array.stride as i64;
            memory.range(Address(array.start as u32), bytes)?;
        }
        Ok(())
    }

    /// The two arrays, as far as their counts go.
    pub(crate) fn buffers(&self) -> [(Address, usize); 2] {
        let buffer = |array: Array| (Address(array.start as u32), array.count * array.stride);
        [self.entities, self.clients].map(buffer)
    }

    /// The parts of the two arrays that a stock engine writes, once every slot has been checked.
    /// Each client has an entity, however few are in use.
    #[inline]
    pub(crate) fn in_use(&self) -> [Range<usize>; 2] {
        let entities = self.entities.count.max(self.clients.count);
        [
            self.entities.first(entities),
            self.clients.first(self.clients.count),
        ]
    }

    /// Whether an engine stays within guest memory if it looks up an entity that is no slot.
    pub(crate) fn reaches(&self, memory: Memory<'_>, entity: EntityNumber) -> bool {
        let offset = i64::from(entity.0) * self.entities.stride as i64;
        let last = (memory.size() - size_of::<SharedEntity>()) as i64;
        (0..=last).contains(&(self.entities.start as i64 + offset))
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

    /// Where [`entity_bytes`](Self::entity_bytes) lie, for writing them.
    pub fn entity_address(&self, memory: Memory<'_>, entity: EntityNumber) -> Option<Address> {
        self.entity_bytes(memory, entity)?;
        Some(Address(self.entities.first(entity.0 as usize).end as u32))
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
