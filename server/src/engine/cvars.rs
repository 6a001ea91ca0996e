//! The console variables.

use super::{cut, refused, within};
use bstr::{BStr, ByteSlice};
use qvm_syscalls::services::{Cvars, Served};
use qvm_syscalls::{Text, abi::VmCvar};
use std::collections::HashMap;

const MAX_CVARS: usize = 4096;
const MAX_NAME_BYTES: usize = 255;
const MAX_VALUE_BYTES: usize = 8191;

/// These would break an info string or a command.
const SEPARATORS: &[u8] = b"\\\";";

/// A cvar's flags, with the engines' bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flags(i32);

impl Flags {
    /// No flag.
    pub const NONE: Self = Self(0);
    /// It is part of a client's userinfo.
    pub const USER_INFO: Self = Self(0x2);
    /// It is part of the server info.
    pub const SERVER_INFO: Self = Self(0x4);
    /// It is part of the system info.
    pub const SYSTEM_INFO: Self = Self(0x8);
    /// The console cannot change it, whether it is set at start-up or by code.
    pub const READ_ONLY: Self = Self::INIT.and(Self::ROM);
    /// A change from the console waits for the next level.
    pub const LATCHED: Self = Self(0x20);
    const ARCHIVE: Self = Self(0x1);
    const INIT: Self = Self(0x10);
    const ROM: Self = Self(0x40);
    /// The console can change it only while `sv_cheats` is on.
    const CHEAT: Self = Self(0x200);

    /// The flags of both.
    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Old games give cvars both `ARCHIVE` and `ROM`, and the engines then drop the second.
    pub fn from_module(bits: i32) -> Self {
        if Self(bits).intersects(Self::ARCHIVE) {
            Self(bits & !Self::ROM.0)
        } else {
            Self(bits)
        }
    }

    fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

#[derive(Debug)]
struct Cvar {
    name: Vec<u8>,
    value: Vec<u8>,
    /// None until some code declares the cvar.
    default: Option<Vec<u8>>,
    latched: Option<Vec<u8>>,
    flags: Flags,
    changes: i32,
}

impl Cvar {
    fn change(&mut self, value: &[u8]) {
        self.latched = None;
        if self.value != value {
            value.clone_into(&mut self.value);
            self.changes = self.changes.wrapping_add(1);
        }
    }

    fn copy_to(&self, copy: &mut VmCvar) {
        let text = cut(&self.value, copy.string.len() - 1);
        copy.string.fill(0);
        copy.string[..text.len()].copy_from_slice(text);
        copy.modification_count = self.changes;
        (copy.value, copy.integer) = (leading_float(&self.value), leading_integer(&self.value));
    }
}

/// Names ignore case. A cvar's handle is its position.
#[derive(Debug, Default)]
pub struct CvarTable {
    cvars: Vec<Cvar>,
    by_lowercase_name: HashMap<Vec<u8>, usize>,
}

impl CvarTable {
    /// A cvar's text, if there is such a cvar.
    pub fn value(&self, name: &[u8]) -> Option<&[u8]> {
        self.find(name).map(|handle| &self.cvars[handle].value[..])
    }

    /// The value that a cvar will have in the next level.
    pub fn next_value(&self, name: &[u8]) -> &[u8] {
        let cvar = self.find(name).map(|handle| &self.cvars[handle]);
        cvar.map_or(&[], |cvar| cvar.latched.as_ref().unwrap_or(&cvar.value))
    }

    /// The integer that a cvar's text starts with, or 0.
    pub fn number(&self, name: &[u8]) -> i32 {
        self.value(name).map_or(0, leading_integer)
    }

    /// The float that a cvar's text starts with, or 0.
    pub fn float(&self, name: &[u8]) -> f32 {
        self.value(name).map_or(0.0, leading_float)
    }

    /// Gives a cvar its default and flags. A value that was set earlier stays.
    pub fn declare(&mut self, name: &[u8], default: &[u8], flags: Flags) -> Served<usize> {
        let handle = self.find_or_add(name, default)?;
        let cvar = &mut self.cvars[handle];
        cvar.default.get_or_insert_with(|| default.into());
        cvar.flags.0 |= flags.0;
        Ok(handle)
    }

    /// Sets a cvar, whatever its flags.
    pub fn assign(&mut self, name: &[u8], value: &[u8]) -> Served {
        let handle = self.find_or_add(name, value)?;
        self.cvars[handle].change(value);
        Ok(())
    }

    /// Sets a cvar as far as its flags let a console command.
    pub fn request(&mut self, name: &[u8], value: &[u8], flags: Flags) -> Served {
        let handle = self.find_or_add(name, value)?;
        let protected = match self.number(b"sv_cheats") {
            0 => Flags::READ_ONLY.and(Flags::CHEAT),
            _ => Flags::READ_ONLY,
        };
        let cvar = &mut self.cvars[handle];
        cvar.flags.0 |= flags.0;
        if cvar.flags.intersects(protected) {
            return Ok(());
        }
        if cvar.flags.intersects(Flags::LATCHED) {
            cvar.latched = Some(value.into());
        } else {
            cvar.change(value);
        }
        Ok(())
    }

    /// Makes the changes that were waiting for the next level.
    pub fn apply_latched(&mut self) {
        for cvar in &mut self.cvars {
            if let Some(value) = cvar.latched.take() {
                cvar.change(&value);
            }
        }
    }

    /// `\name\value` for each cvar with these flags, leaving out whole pairs that do not fit.
    pub fn info_string(&self, flags: Flags, limit: usize) -> Vec<u8> {
        let mut info = Vec::new();
        for Cvar { name, value, .. } in self.cvars.iter().filter(|c| c.flags.intersects(flags)) {
            let fits = info.len() + name.len() + value.len() + 2 <= limit;
            if fits && !value.is_empty() && value.find_byteset(SEPARATORS).is_none() {
                info.extend([&b"\\"[..], name, b"\\", value].into_iter().flatten());
            }
        }
        info
    }

    fn find(&self, name: &[u8]) -> Option<usize> {
        let mut buffer = [0; MAX_NAME_BYTES];
        let lowercase = buffer.get_mut(..name.len())?;
        lowercase.copy_from_slice(name);
        lowercase.make_ascii_lowercase();
        self.by_lowercase_name.get(&*lowercase).copied()
    }

    fn find_or_add(&mut self, name: &[u8], value: &[u8]) -> Served<usize> {
        within(name, MAX_NAME_BYTES, "the name of a cvar")?;
        within(value, MAX_VALUE_BYTES, "the value of a cvar")?;
        // The engines go on, with one cvar standing in for all that are misnamed.
        let name = if name.find_byteset(SEPARATORS).is_some() {
            b"BADNAME"
        } else {
            name
        };
        if let Some(handle) = self.find(name) {
            return Ok(handle);
        }
        let handle = self.cvars.len();
        if handle == MAX_CVARS {
            return Err(refused(format!("over the limit of {MAX_CVARS} cvars")));
        }
        self.by_lowercase_name
            .insert(name.to_ascii_lowercase(), handle);
        let (name, value) = (name.into(), value.into());
        self.cvars.push(Cvar {
            name,
            value,
            default: None,
            latched: None,
            flags: Flags::NONE,
            changes: 1,
        });
        Ok(handle)
    }
}

impl Cvars for CvarTable {
    fn register(
        &mut self,
        copy: Option<&mut VmCvar>,
        name: &BStr,
        default: &BStr,
        flags: i32,
    ) -> Served {
        let handle = self.declare(name, default, Flags::from_module(flags))?;
        if let Some(copy) = copy {
            copy.handle = handle as i32;
            self.cvars[handle].copy_to(copy);
        }
        Ok(())
    }

    #[inline]
    fn update(&mut self, copy: &mut VmCvar) -> Served {
        let cvar = usize::try_from(copy.handle)
            .ok()
            .and_then(|handle| self.cvars.get(handle));
        let cvar =
            cvar.ok_or_else(|| refused(format!("no cvar has the handle {}", copy.handle)))?;
        if cvar.changes != copy.modification_count {
            cvar.copy_to(copy);
        }
        Ok(())
    }

    fn set(&mut self, name: &BStr, value: Option<&BStr>) -> Served {
        let default = || self.cvars[self.find(name)?].default.clone();
        match value {
            Some(value) => self.assign(name, value),
            None => default().map_or(Ok(()), |default| self.assign(name, &default)),
        }
    }

    fn integer(&mut self, name: &BStr) -> Served<i32> {
        Ok(self.number(name))
    }

    fn string(&mut self, name: &BStr, value: &mut Text) -> Served {
        value.set(self.value(name).unwrap_or_default());
        Ok(())
    }
}

/// C's `atof`.
fn leading_float(text: &[u8]) -> f32 {
    fast_float2::parse_partial::<f64, _>(text.trim_ascii_start())
        .map_or(0.0, |(value, _)| value as f32)
}

/// C's `atoi`.
pub(super) fn leading_integer(text: &[u8]) -> i32 {
    let (sign, digits) = match text.trim_ascii_start() {
        [b'-', digits @ ..] => (-1, digits),
        [b'+', digits @ ..] | digits => (1, digits),
    };
    let digits = digits
        .iter()
        .map_while(|&byte| char::from(byte).to_digit(10));
    digits.fold(0i64, |sum, digit| {
        sum.saturating_mul(10)
            .saturating_add(sign * i64::from(digit))
    }) as i32
}
