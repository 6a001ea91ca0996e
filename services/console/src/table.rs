//! All the console variables.

use crate::{Cvar, CvarFlags, Error, info};
use bstr::{BStr, BString};
use std::collections::HashMap;
use std::sync::Arc;

const MAX_CVARS: usize = 4096;
const MAX_NAME_BYTES: usize = 255;
const MAX_VALUE_BYTES: usize = 8191;

/// The engines go on after a bad name, with this one cvar in the place of all such.
const MISNAMED: &[u8] = b"BADNAME";

/// A cvar's place in its table, which a module keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CvarHandle(pub usize);

/// What came of the console's wish to set a cvar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// The cvar has that value.
    Granted,
    /// It will have, once it is declared again.
    Latched,
    /// It has the flag `ROM`.
    ReadOnly,
    /// It has the flag `INIT`.
    WriteProtected,
    /// It has the flag `CHEAT`, and `sv_cheats` is off.
    CheatProtected,
}

impl Request {
    fn to_change(flags: CvarFlags, allows_cheats: bool) -> Self {
        if flags.contains(CvarFlags::ROM) {
            Self::ReadOnly
        } else if flags.contains(CvarFlags::INIT) {
            Self::WriteProtected
        } else if flags.contains(CvarFlags::CHEAT) && !allows_cheats {
            Self::CheatProtected
        } else if flags.contains(CvarFlags::LATCH) {
            Self::Latched
        } else {
            Self::Granted
        }
    }
}

/// The console variables. Names ignore case. Clones share all that neither has changed.
#[derive(Clone, Debug, Default)]
pub struct CvarTable {
    /// By handle. One that was unset leaves a gap.
    cvars: Arc<Vec<Option<Arc<Cvar>>>>,
    by_lowercase_name: Arc<HashMap<Vec<u8>, CvarHandle>>,
    touched: CvarFlags,
}

impl CvarTable {
    /// The cvar of this name.
    pub fn get(&self, name: impl AsRef<[u8]>) -> Option<&Cvar> {
        self.by_handle(self.find(name.as_ref())?)
    }

    /// The cvar that [`declare`](Self::declare) gave this handle for.
    #[inline]
    pub fn by_handle(&self, handle: CvarHandle) -> Option<&Cvar> {
        self.cvars.get(handle.0)?.as_deref()
    }

    /// Every cvar, in the order of their handles.
    pub fn iter(&self) -> impl Iterator<Item = &Cvar> {
        self.cvars.iter().filter_map(Option::as_deref)
    }

    /// A cvar's text, which is empty if there is no such cvar.
    pub fn text(&self, name: impl AsRef<[u8]>) -> &BStr {
        self.get(name).map(Cvar::value).unwrap_or_default()
    }

    /// The integer that a cvar's text starts with, or 0.
    pub fn integer(&self, name: impl AsRef<[u8]>) -> i32 {
        self.get(name).map_or(0, Cvar::integer)
    }

    /// The number that a cvar's text starts with, or 0.
    pub fn float(&self, name: impl AsRef<[u8]>) -> f32 {
        self.get(name).map_or(0.0, Cvar::float)
    }

    /// Gives a cvar its default and adds flags, as code does. A value that was set earlier stays,
    /// unless the user set it and the flags have `ROM`. A latched value takes effect.
    pub fn declare(
        &mut self,
        name: impl AsRef<[u8]>,
        default: impl AsRef<[u8]>,
        flags: CvarFlags,
    ) -> Result<CvarHandle, Error> {
        let default = default.as_ref();
        let handle = self.find_or_add(name.as_ref(), default, CvarFlags::empty())?;
        self.edit(handle, |cvar| {
            let is_users = cvar.flags.contains(CvarFlags::USER_CREATED);
            if is_users || cvar.default.is_empty() {
                cvar.default = default.into();
            }
            cvar.flags = (cvar.flags | flags) - CvarFlags::USER_CREATED;
            if is_users && flags.contains(CvarFlags::ROM) {
                cvar.change(default);
            } else if let Some(latched) = cvar.latched.take() {
                cvar.change(&latched);
            }
        });
        Ok(handle)
    }

    /// Sets a cvar whatever its flags, as code does.
    pub fn assign(&mut self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<(), Error> {
        self.force(name.as_ref(), value.as_ref(), CvarFlags::empty())
    }

    /// Sets a cvar whatever its flags, as a user does on an engine's command line.
    pub fn preset(&mut self, name: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<(), Error> {
        self.force(name.as_ref(), value.as_ref(), CvarFlags::USER_CREATED)
    }

    /// Sets a cvar as far as its flags let the console.
    pub fn request(
        &mut self,
        name: impl AsRef<[u8]>,
        value: impl AsRef<[u8]>,
    ) -> Result<Request, Error> {
        let value = value.as_ref();
        let handle = self.find_or_add(name.as_ref(), value, CvarFlags::USER_CREATED)?;
        let allows_cheats = self.integer("sv_cheats") != 0;
        Ok(self.edit(handle, |cvar| {
            let outcome = if cvar.value == value {
                Request::Granted
            } else {
                Request::to_change(cvar.flags, allows_cheats)
            };
            if outcome == Request::Granted {
                cvar.change(value);
            } else if outcome == Request::Latched && cvar.next_value() != value {
                cvar.latched = Some(value.into());
                cvar.count_change();
            }
            outcome
        }))
    }

    /// Adds flags to a cvar, if there is one.
    pub fn add_flags(&mut self, name: impl AsRef<[u8]>, flags: CvarFlags) {
        if let Some(handle) = self.find(name.as_ref()) {
            self.edit(handle, |cvar| cvar.flags |= flags);
        }
    }

    /// Removes a cvar that the user has made, and says whether there was such a one.
    pub fn unset(&mut self, name: impl AsRef<[u8]>) -> bool {
        let flags = self.get(&name).map(Cvar::flags).unwrap_or_default();
        if !flags.contains(CvarFlags::USER_CREATED) {
            return false;
        }
        self.touched |= flags;
        let lowercase = name.as_ref().to_ascii_lowercase();
        if let Some(handle) = Arc::make_mut(&mut self.by_lowercase_name).remove(&lowercase) {
            Arc::make_mut(&mut self.cvars)[handle.0] = None;
        }
        true
    }

    /// An [info string](info::from_pairs) of the cvars that have any of these flags.
    pub fn info_string(&self, flags: CvarFlags, limit: usize) -> BString {
        let flagged = self.iter().filter(|cvar| cvar.flags.intersects(flags));
        info::from_pairs(flagged.map(|cvar| (&cvar.name, &cvar.value)), limit)
    }

    /// Whether a cvar with this flag may have changed since this was last asked of that flag.
    pub fn take_touched(&mut self, flag: CvarFlags) -> bool {
        let is_touched = self.touched.intersects(flag);
        self.touched -= flag;
        is_touched
    }

    fn force(&mut self, name: &[u8], value: &[u8], flags_if_new: CvarFlags) -> Result<(), Error> {
        let handle = self.find_or_add(name, value, flags_if_new)?;
        // Games set some cvars in every frame, which is not to undo the sharing with clones.
        let is_settled = |cvar: &Cvar| cvar.value == value && cvar.latched.is_none();
        if !self.by_handle(handle).is_some_and(is_settled) {
            self.edit(handle, |cvar| cvar.change(value));
        }
        Ok(())
    }

    fn edit<T>(&mut self, handle: CvarHandle, change: impl FnOnce(&mut Cvar) -> T) -> T {
        let place = &mut Arc::make_mut(&mut self.cvars)[handle.0];
        let cvar = Arc::make_mut(place.as_mut().expect("a name leads to a cvar"));
        let outcome = change(cvar);
        self.touched |= cvar.flags;
        outcome
    }

    fn find(&self, name: &[u8]) -> Option<CvarHandle> {
        let mut buffer = [0; MAX_NAME_BYTES];
        let lowercase = buffer.get_mut(..name.len())?;
        lowercase.copy_from_slice(name);
        lowercase.make_ascii_lowercase();
        self.by_lowercase_name.get(&*lowercase).copied()
    }

    fn find_or_add(
        &mut self,
        name: &[u8],
        value: &[u8],
        flags: CvarFlags,
    ) -> Result<CvarHandle, Error> {
        check_length("name", name, MAX_NAME_BYTES)?;
        check_length("value", value, MAX_VALUE_BYTES)?;
        let name = if info::can_hold(name) { name } else { MISNAMED };
        if let Some(handle) = self.find(name) {
            return Ok(handle);
        }
        if self.by_lowercase_name.len() == MAX_CVARS {
            return Err(Error::TooMany(MAX_CVARS));
        }
        let cvars = Arc::make_mut(&mut self.cvars);
        if cvars.len() == self.by_lowercase_name.len() {
            cvars.push(None);
        }
        let gap = cvars.iter().rposition(Option::is_none);
        let handle = CvarHandle(gap.expect("there are more places than cvars"));
        cvars[handle.0] = Some(Arc::new(Cvar {
            name: name.into(),
            value: value.into(),
            default: value.into(),
            latched: None,
            flags,
            changes: 1,
        }));
        Arc::make_mut(&mut self.by_lowercase_name).insert(name.to_ascii_lowercase(), handle);
        Ok(handle)
    }
}

fn check_length(part: &'static str, text: &[u8], limit: usize) -> Result<(), Error> {
    let length = text.len();
    if length > limit {
        return Err(Error::TooLong {
            part,
            length,
            limit,
        });
    }
    Ok(())
}
