//! The cvars that an engine hides from bytecode, but shows to a native module.

use super::info;
use qvm_core::direct::Span;

/// None is hidden by default.
#[derive(Clone, Debug, Default)]
pub struct PrivateCvars {
    names: Vec<&'static [u8]>,
    handles: Vec<i32>,
}

impl PrivateCvars {
    /// Hides the cvar with this name, which has this handle in a module's copy.
    pub fn hide(&mut self, name: &'static [u8], handle: i32) {
        self.names.push(name);
        self.handles.push(handle);
    }

    pub(super) fn has_name(&self, name: &[u8]) -> bool {
        self.names.iter().any(|it| it.eq_ignore_ascii_case(name))
    }

    #[inline(always)]
    pub(super) fn has_handle(&self, handle: i32) -> bool {
        self.handles.contains(&handle)
    }

    /// Handles that are surely not among them.
    pub(super) fn public_handles(&self) -> Span {
        let handles = self.handles.iter().map(|handle| handle.cast_unsigned());
        let lowest = handles.clone().min().unwrap_or(u32::MAX);
        let start = handles.max().unwrap_or(u32::MAX).wrapping_add(1);
        let length = lowest.wrapping_sub(start);
        Span { start, length }
    }

    /// Takes them out of the info string in a buffer.
    pub(super) fn remove_from(&self, buffer: &mut [u8]) {
        info::edit_values(buffer, |key, value| (!self.has_name(key)).then_some(value));
    }
}
