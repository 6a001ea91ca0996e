//! Which paks count as referenced.

use bstr::ByteSlice;

use crate::{Dialect, name};

/// What has been read from a pak.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Usage {
    pub content: bool,
    pub cgame: bool,
    pub ui: bool,
    /// Puts the pak in the referenced list, but not in the pure reply.
    pub qagame: bool,
}

impl Usage {
    pub(crate) fn record(&mut self, dialect: Dialect, name: &[u8]) {
        let scripts = [
            ".shader", ".txt", ".cfg", ".config", ".bot", ".arena", ".menu",
        ];
        let unreferenced = name::ends_with_any(name, &scripts)
            || name.contains_str("levelshots")
            || (dialect == Dialect::Q3 && name.eq_ignore_ascii_case(b"vm/qagame.qvm"));
        self.content |= !unreferenced;
        self.cgame |= name.contains_str("cgame.qvm");
        self.ui |= name.contains_str("ui.qvm");
        self.qagame |= dialect == Dialect::Urt && name.contains_str("qagame.qvm");
    }
}
