//! What solids are made of.

use std::ops::{BitOr, BitOrAssign};

/// What fills a volume, as a set of bits. A query's mask selects the contents that stop it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Contents(pub u32);

impl Contents {
    /// Empty space.
    pub const NONE: Self = Self(0);
    /// Walls and floors.
    pub const SOLID: Self = Self(1);
    /// Lava.
    pub const LAVA: Self = Self(8);
    /// Water.
    pub const WATER: Self = Self(0x20);
    /// Invisible walls that stop only players.
    pub const PLAYER_CLIP: Self = Self(0x1_0000);
    /// Players, and the inside of every box model.
    pub const BODY: Self = Self(0x200_0000);
    /// Volumes that react to a touch.
    pub const TRIGGER: Self = Self(0x4000_0000);
    /// The mask that selects everything.
    pub const ALL: Self = Self(u32::MAX);

    /// Whether the two sets share a bit.
    #[inline]
    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Contents {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Contents {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// Properties of a face, such as slick or sky. Only the game interprets them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SurfaceFlags(pub u32);

/// The part of a shader that collision uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Material {
    /// What the solid is filled with.
    pub contents: Contents,
    /// What a trace that hits it reports.
    pub surface: SurfaceFlags,
}

impl Material {
    /// A plain wall.
    pub const SOLID: Self = Self::of(Contents::SOLID);

    /// A material without surface flags.
    pub const fn of(contents: Contents) -> Self {
        Self {
            contents,
            surface: SurfaceFlags(0),
        }
    }
}
