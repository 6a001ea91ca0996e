//! The built-in traps, and the numbers that no engine serves.

use super::*;
use crate::{Provider, Returns, marshal::Returned};
use qvm_core::{Address, Builtin};

enum Unhandled {}

impl Returned for Unhandled {
    const RETURNS: Returns = Returns::Unhandled;
}

serviceless! {
    [Qagame 100 TRAP_MEMSET, Cgame 100 CG_MEMSET, Ui 100 UI_MEMSET]
    Provider::Builtin(Builtin::Memset) => (to: &mut List<u8> [counted_by(2)], byte: i32) -> ();
    [Qagame 101 TRAP_MEMCPY, Cgame 101 CG_MEMCPY, Ui 101 UI_MEMCPY]
    Provider::Builtin(Builtin::Memcpy) => (
        to: &mut List<u8> [counted_by(2)], from: &[u8] [counted_by(2)]
    ) -> ();
    [Qagame 102 TRAP_STRNCPY, Cgame 102 CG_STRNCPY, Ui 102 UI_STRNCPY]
    Provider::Builtin(Builtin::Strncpy) => (
        to: &mut List<u8> [counted_by(2)], from: &[u8] [counted_by(2).holding("strn")]
    ) -> Address;
    [Qagame 103 TRAP_SIN, Cgame 103 CG_SIN, Ui 103 UI_SIN]
    Provider::Builtin(Builtin::Sin) => (x: f32) -> f32;
    [Qagame 104 TRAP_COS, Cgame 104 CG_COS, Ui 104 UI_COS]
    Provider::Builtin(Builtin::Cos) => (x: f32) -> f32;
    [Qagame 105 TRAP_ATAN2, Cgame 105 CG_ATAN2, Ui 105 UI_ATAN2]
    Provider::Builtin(Builtin::Atan2) => (y: f32, x: f32) -> f32;
    [Qagame 106 TRAP_SQRT, Cgame 106 CG_SQRT, Ui 106 UI_SQRT]
    Provider::Builtin(Builtin::Sqrt) => (x: f32) -> f32;
    [Qagame 110 TRAP_FLOOR, Cgame 107 CG_FLOOR, Ui 107 UI_FLOOR]
    Provider::Builtin(Builtin::Floor) => (x: f32) -> f32;
    [Qagame 111 TRAP_CEIL, Cgame 108 CG_CEIL, Ui 108 UI_CEIL]
    Provider::Builtin(Builtin::Ceil) => (x: f32) -> f32;
    [Cgame 111 CG_ACOS]
    Provider::Builtin(Builtin::Acos) => (x: f32) -> f32;
    [
        Qagame G_SYS_STARTPROCESS, Cgame 21 CG_CM_LOADMODEL, Ui 30 UI_CM_LOADMODEL,
        Ui UI_SYS_STARTPROCESS, Ui UI_NET_COMPAREBASEADR
    ]
    Provider::Nothing => () -> Unhandled;
}
