//! Finds out which of its three modules the engine has loaded the library as.
//!
//! The library's file name cannot say: the system loads a file once, however many links it has.
//! But the three kinds number their traps differently, and two calls that harm none tell them apart.

use crate::bridge::word;
use qvm_runtime::TrapNumber;
use qvm_runtime::traps::{ModuleKind, abi::VmCvar};

/// Reads a cvar for qagame, counts a command's words for cgame, and resets a cvar for ui.
const READ_IF_QAGAME: TrapNumber = TrapNumber(7);
/// Refreshes the copy of a cvar for cgame, and reads a cvar by its name for ui.
const REFRESH_IF_CGAME: TrapNumber = TrapNumber(4);

/// Asks the engine through `send`, whose arguments are valid for that trap of any module.
pub(crate) fn probe(mut send: impl FnMut(TrapNumber, [isize; 3])) -> ModuleKind {
    const UNTOUCHED: u8 = b'?';
    let mut value = [UNTOUCHED; 4];
    let name = word(c"qvm_noSuchCvar".as_ptr());
    send(READ_IF_QAGAME, [name, word(&raw mut value), 2]);
    if value[0] != UNTOUCHED {
        return ModuleKind::Qagame;
    }

    // Its handle is that of the engine's first cvar. As a name, it is empty.
    const STALE: i32 = -1;
    let mut copy = VmCvar {
        modification_count: STALE,
        ..VmCvar::default()
    };
    send(REFRESH_IF_CGAME, [word(&raw mut copy), 0, 0]);
    if copy.modification_count != STALE {
        return ModuleKind::Cgame;
    }
    ModuleKind::Ui
}
