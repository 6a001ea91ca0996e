//! The keyboard.

use bstr::{BStr, BString};
use qvm_syscalls::Text;
use qvm_syscalls::services::{Keys, Served};
use std::collections::BTreeMap;

pub const TAB: i32 = 9;
pub const ENTER: i32 = 13;
pub const ESCAPE: i32 = 27;
pub const BACKSPACE: i32 = 127;
pub const UP: i32 = 132;
pub const DOWN: i32 = 133;
pub const LEFT: i32 = 134;
pub const RIGHT: i32 = 135;
pub const CLICK: i32 = 178;

const NO_KEY: i32 = -1;
const KEY_COUNT: i32 = 512;
const MAX_BINDING_BYTES: usize = 1023;

/// Marks a key event as a typed character.
const CHARACTER: i32 = 1024;
/// The bit of the catcher that gives the menus the keys.
const MENUS_CATCH: i32 = 2;

/// The event that follows a key's, if the key types something.
pub fn character_event(key: i32) -> Option<i32> {
    match key {
        BACKSPACE => Some(CHARACTER | i32::from(b'\x08')),
        _ => printable(key).map(|_| CHARACTER | key),
    }
}

fn printable(key: i32) -> Option<u8> {
    u8::try_from(key).ok().filter(u8::is_ascii_graphic)
}

#[derive(Default)]
pub struct Keyboard {
    pub held: Option<i32>,
    catcher: i32,
    overstrike: bool,
    bindings: BTreeMap<i32, BString>,
}

impl Keyboard {
    pub fn is_in_menu(&self) -> bool {
        self.catcher & MENUS_CATCH != 0
    }

    pub fn leave_menu(&mut self) {
        self.catcher &= !MENUS_CATCH;
    }
}

impl Keys for Keyboard {
    fn is_down(&mut self, key: i32) -> Served<bool> {
        Ok(self.held == Some(key))
    }

    fn catcher(&mut self) -> Served<i32> {
        Ok(self.catcher)
    }

    fn set_catcher(&mut self, catcher: i32) -> Served {
        self.catcher = catcher;
        Ok(())
    }

    fn key_for(&mut self, binding: Option<&BStr>) -> Served<i32> {
        let is_wanted = |bound: &BString| binding.is_some_and(|it| it.eq_ignore_ascii_case(bound));
        let found = self.bindings.iter().find(|(_, bound)| is_wanted(bound));
        Ok(found.map_or(NO_KEY, |(&key, _)| key))
    }

    fn key_name(&mut self, key: i32, name: &mut Text) -> Served {
        match printable(key) {
            Some(character) => name.set([character]),
            None => name.set(format!("{key:#04x}")),
        }
        Ok(())
    }

    fn binding(&mut self, key: i32, binding: &mut Text) -> Served {
        binding.set(self.bindings.get(&key).map_or(&[][..], |bound| bound));
        Ok(())
    }

    fn set_binding(&mut self, key: i32, binding: &BStr) -> Served {
        if (0..KEY_COUNT).contains(&key) {
            let kept = &binding[..binding.len().min(MAX_BINDING_BYTES)];
            self.bindings.insert(key, kept.into());
        }
        Ok(())
    }

    fn overstrike(&mut self) -> Served<bool> {
        Ok(self.overstrike)
    }

    fn set_overstrike(&mut self, on: bool) -> Served {
        self.overstrike = on;
        Ok(())
    }

    fn release_all(&mut self) -> Served {
        self.held = None;
        Ok(())
    }

    fn clipboard(&mut self, text: &mut Text) -> Served {
        text.set("");
        Ok(())
    }
}
