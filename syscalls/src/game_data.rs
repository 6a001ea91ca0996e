//! The arrays that a game shares with its server.

use crate::abi::{ClientNumber, EntityNumber, PlayerState, SharedEntity, Unalign};
use crate::{Description, Layout, TrapArgument};
use qvm_core::{Address, Fault, FaultKind, Memory, MemoryMut};
use std::ops::Range;
use zerocopy::FromBytes;

/// Where a game keeps its entities and its players' states, checked against guest memory.
/// The game changes them at any time, so each read is of the present contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GameData {
    entities: Array,
    clients: Array,
    description: Description,
    /// Whether the dialect's entities differ from [`SharedEntity`].
    converts_entities: bool,
}

/// An array as the game described it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Array {
    start: usize,
    count: usize,
    stride: usize,
    /// How much of each element the engine knows.
    size: usize,
}

impl Array {
    fn checked(
        memory: Memory<'_>,
        elements: &str,
        address: i32,
        count: i32,
        stride: i32,
        layout: &Layout,
    ) -> Result<Self, Fault> {
        let (name, size, most) = (layout.name(), layout.size(), EntityNumber::COUNT);
        let refuse = |cause| Err(FaultKind::BadTrapCall(cause).into());
        if !(0..=most as i32).contains(&count) {
            return refuse(format!("a game has at most {most} {elements}, not {count}"));
        }
        if stride < size as i32 {
            return refuse(format!(
                "a stride of {stride} is less than the {size} bytes of {name}"
            ));
        }
        let bytes = i64::from(count) * i64::from(stride);
        let start = memory.range(Address::from_word(address), bytes)?.start;
        Ok(Self {
            start,
            count: count as usize,
            stride: stride as usize,
            size,
        })
    }

    /// Where its first `count` elements lie.
    #[inline]
    fn first(&self, count: usize) -> Range<usize> {
        self.start..self.start + count * self.stride
    }

    #[inline]
    fn element<'m>(&self, memory: Memory<'m>, index: usize, size: usize) -> Option<&'m [u8]> {
        let start = index.checked_mul(self.stride)?.checked_add(self.start)?;
        memory.all()[..memory.size()].get(start..)?.get(..size)
    }
}

impl GameData {
    /// Checks the words of `G_LOCATE_GAME_DATA`. Every engine's go through here.
    pub(crate) fn locate(
        memory: Memory<'_>,
        words: &[i32],
        max_clients: u16,
        description: Description,
    ) -> Result<Self, Fault> {
        let array = |elements, address, count, stride, layout| {
            Array::checked(memory, elements, address, count, stride, layout)
        };
        let [
            entities,
            entity_count,
            entity_stride,
            clients,
            client_stride,
        ] = *words.first_chunk().expect("five words");
        let entity = description.layout_of::<SharedEntity>();
        let player = description.layout_of::<PlayerState>();
        Ok(Self {
            entities: array("entities", entities, entity_count, entity_stride, entity)?,
            clients: array(
                "clients",
                clients,
                max_clients.into(),
                client_stride,
                player,
            )?,
            description,
            converts_entities: description.conversion::<SharedEntity>().is_some(),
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

    /// Notes a write to the parts of those that it writes outside any trap: the clients' entities and
    /// states, and an entity's number where that is wrong.
    #[inline]
    pub(crate) fn open_between_calls(&self, memory: &mut MemoryMut<'_>) {
        memory.all_for_writing(&self.clients.first(self.clients.count));
        memory.all_for_writing(&self.entities.first(self.clients.count));
        for entity in self.clients.count..self.entities.count {
            let start = self.entities.first(entity).end;
            if memory.as_ref().word(Address(start as u32)) != entity as i32 {
                memory.all_for_writing(&(start..start + size_of::<i32>()));
            }
        }
    }

    /// Whether an engine stays within guest memory if it looks up an entity that is no slot.
    pub(crate) fn reaches(&self, memory: Memory<'_>, entity: EntityNumber) -> bool {
        let offset = i64::from(entity.0) * self.entities.stride as i64;
        let last = memory.size() as i64 - self.entities.size as i64;
        (0..=last).contains(&(self.entities.start as i64 + offset))
    }

    /// How many entities are in use.
    pub fn entity_count(&self) -> usize {
        self.entities.count
    }

    /// The dialect in which the entities and the players' states are laid out.
    pub fn description(&self) -> Description {
        self.description
    }

    /// The bytes of an entity's `sharedEntity_t`, in the dialect's layout, if the number is from 0
    /// to 1023 and they lie within memory. Games refer to entities past their count, such as the
    /// world.
    #[inline]
    pub fn entity_bytes<'m>(&self, memory: Memory<'m>, entity: EntityNumber) -> Option<&'m [u8]> {
        self.entities
            .element(memory, slot(entity)?, self.entities.size)
    }

    /// Where [`entity_bytes`](Self::entity_bytes) lie, for writing them.
    pub fn entity_address(&self, memory: Memory<'_>, entity: EntityNumber) -> Option<Address> {
        self.entity_bytes(memory, entity)?;
        Some(Address(self.entities.first(entity.0 as usize).end as u32))
    }

    /// A copy of the entity at [`entity_bytes`](Self::entity_bytes), in Quake 3's layout.
    pub fn entity(&self, memory: Memory<'_>, entity: EntityNumber) -> Option<SharedEntity> {
        if self.converts_entities() {
            return Some(self.description.decode(self.entity_bytes(memory, entity)?));
        }
        self.unconverted_entity(memory, entity)
    }

    #[inline(always)]
    pub(crate) fn converts_entities(&self) -> bool {
        self.converts_entities
    }

    /// [`entity`](Self::entity), for a dialect that has Quake 3's layout. Once this is inlined,
    /// only the fields that are used are loaded.
    #[inline(always)]
    pub(crate) fn unconverted_entity(
        &self,
        memory: Memory<'_>,
        entity: EntityNumber,
    ) -> Option<SharedEntity> {
        let bytes = self
            .entities
            .element(memory, slot(entity)?, size_of::<SharedEntity>())?;
        Unalign::<SharedEntity>::ref_from_bytes(bytes)
            .ok()
            .map(Unalign::get)
    }

    /// The bytes of a client's `playerState_t`, in the dialect's layout, if the server has such a
    /// slot.
    pub fn player_bytes<'m>(&self, memory: Memory<'m>, client: ClientNumber) -> Option<&'m [u8]> {
        let index = usize::try_from(client.0)
            .ok()
            .filter(|&n| n < self.clients.count)?;
        self.clients.element(memory, index, self.clients.size)
    }

    /// Where [`player_bytes`](Self::player_bytes) lie, for writing them.
    pub fn player_address(&self, memory: Memory<'_>, client: ClientNumber) -> Option<Address> {
        self.player_bytes(memory, client)?;
        Some(Address(self.clients.first(client.0 as usize).end as u32))
    }

    /// A copy of the state at [`player_bytes`](Self::player_bytes), in Quake 3's layout.
    pub fn player(&self, memory: Memory<'_>, client: ClientNumber) -> Option<PlayerState> {
        Some(self.description.decode(self.player_bytes(memory, client)?))
    }
}

#[inline(always)]
fn slot(entity: EntityNumber) -> Option<usize> {
    usize::try_from(entity.0)
        .ok()
        .filter(|&n| n < EntityNumber::COUNT)
}
