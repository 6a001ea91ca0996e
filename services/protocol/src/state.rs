//! The state of a game, as a client is told it.

/// The size of an `entityState_t`, in words.
pub const ENTITY_WORDS: usize = 52;
/// The size of a `playerState_t`, in words.
pub const PLAYER_WORDS: usize = 117;
/// Entities have lower numbers than this, which ends a list of them.
pub(crate) const NO_ENTITY: usize = 1023;

/// An `entityState_t`, as it lies in a module's memory. Word 0 is the entity's number.
pub type EntityState = [u32; ENTITY_WORDS];
/// A `playerState_t`, as it lies in a module's memory.
pub type PlayerState = [u32; PLAYER_WORDS];

/// What a client starts a level from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Gamestate {
    /// The client's slot.
    pub client: i32,
    /// The level's checksum feed.
    pub checksum_feed: i32,
    /// Each config string that is not empty, with its number.
    pub config_strings: Vec<(usize, Vec<u8>)>,
    /// The states from which entities that come into view are sent as deltas.
    pub baselines: Vec<EntityState>,
}

/// What a client sees at one moment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Snapshot {
    /// The server's time.
    pub server_time: i32,
    /// The `SNAPFLAG_*` bits.
    pub flags: u8,
    /// Up to 32 bytes, with a bit set for each area that is hidden.
    pub area_mask: Vec<u8>,
    /// The player.
    pub player: PlayerState,
    /// The entities in view, by rising number.
    pub entities: Vec<EntityState>,
}

impl Snapshot {
    /// The flag for a snapshot after one that the client's rate had no room for.
    pub const RATE_DELAYED: u8 = 1;
    /// The flag for one sent to a client that is not in the world. A cgame never gets it.
    pub const NOT_ACTIVE: u8 = 2;
    /// The flag that changes at each restart of the map.
    pub const SERVER_COUNT: u8 = 4;
}

/// A set of entity numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EntitySet(pub [u64; 16]);

impl EntitySet {
    /// Adds a number, unless it is over 1,022.
    #[inline]
    pub fn insert(&mut self, number: usize) {
        if number < NO_ENTITY {
            self.0[number / 64] |= 1 << (number % 64);
        }
    }

    /// Whether it has a number.
    #[inline]
    pub fn contains(&self, number: usize) -> bool {
        number < NO_ENTITY && self.0[number / 64] >> (number % 64) & 1 != 0
    }

    pub(crate) fn remove(&mut self, number: usize) {
        self.0[number / 64] &= !(1 << (number % 64));
    }

    pub(crate) fn combined(&self, other: &Self, rule: impl Fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|i| rule(self.0[i], other.0[i])))
    }

    pub(crate) fn numbers(self) -> impl Iterator<Item = usize> {
        (0..self.0.len()).flat_map(move |i| set_bits(self.0[i]).map(move |bit| i * 64 + bit))
    }
}

impl FromIterator<usize> for EntitySet {
    fn from_iter<I: IntoIterator<Item = usize>>(numbers: I) -> Self {
        let mut set = Self::default();
        numbers.into_iter().for_each(|number| set.insert(number));
        set
    }
}

/// The places of a word's set bits, the lowest first.
pub(crate) fn set_bits(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(lowest)
    })
}
