//! One console variable.

use crate::numbers::{leading_float, leading_integer};
use bstr::{BStr, BString};

bitflags::bitflags! {
    /// A cvar's flags, with the engines' bits.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct CvarFlags: i32 {
        /// An engine would save it in its config.
        const ARCHIVE = 0x1;
        /// It is part of a client's userinfo.
        const USER_INFO = 0x2;
        /// It is part of the server info.
        const SERVER_INFO = 0x4;
        /// It is part of the system info, which a server imposes on its clients.
        const SYSTEM_INFO = 0x8;
        /// It can be set before the engine starts, but not from the console.
        const INIT = 0x10;
        /// A change from the console waits until the cvar is declared again.
        const LATCH = 0x20;
        /// Only code can set it.
        const ROM = 0x40;
        /// The console made it, and no code has declared it.
        const USER_CREATED = 0x80;
        /// The console can change it only while `sv_cheats` is on.
        const CHEAT = 0x200;
        /// A module may give any other bits, which mean nothing here.
        const _ = !0;
    }
}

impl CvarFlags {
    /// The flags that the engines make of a module's. Old games give cvars both `ARCHIVE` and
    /// `ROM`, and lose the second.
    pub fn from_module(bits: i32) -> Self {
        let mut flags = Self::from_bits_retain(bits) - Self::USER_CREATED;
        if flags.contains(Self::ARCHIVE) {
            flags -= Self::ROM;
        }
        flags
    }
}

/// A console variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cvar {
    pub(crate) name: BString,
    pub(crate) value: BString,
    pub(crate) default: BString,
    pub(crate) latched: Option<BString>,
    pub(crate) flags: CvarFlags,
    pub(crate) changes: i32,
}

impl Cvar {
    /// Its name, as it was first spelt.
    pub fn name(&self) -> &BStr {
        self.name.as_ref()
    }

    /// Its text.
    pub fn value(&self) -> &BStr {
        self.value.as_ref()
    }

    /// The integer that its text starts with, or 0.
    pub fn integer(&self) -> i32 {
        leading_integer(&self.value)
    }

    /// The number that its text starts with, or 0.
    pub fn float(&self) -> f32 {
        leading_float(&self.value)
    }

    /// What a reset gives it.
    pub fn default_value(&self) -> &BStr {
        self.default.as_ref()
    }

    /// The text that it will have once it is declared again.
    pub fn next_value(&self) -> &BStr {
        self.latched.as_ref().unwrap_or(&self.value).as_ref()
    }

    /// Its flags.
    pub fn flags(&self) -> CvarFlags {
        self.flags
    }

    /// A count, from 1, that rises with each change.
    #[inline]
    pub fn changes(&self) -> i32 {
        self.changes
    }

    pub(crate) fn count_change(&mut self) {
        self.changes = self.changes.wrapping_add(1);
    }

    /// Gives it a value, in place of any latched one too.
    pub(crate) fn change(&mut self, value: &[u8]) {
        self.latched = None;
        if self.value != value {
            self.value = value.into();
            self.count_change();
        }
    }
}
