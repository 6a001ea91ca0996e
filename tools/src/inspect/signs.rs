//! The cvars and files by which a game is known whose interface is nearly Quake 3's.

use qvm_runtime::traps::Dialect;
use std::collections::BTreeSet;

/// Mods borrow from each other, so one or two such names show nothing.
const ENOUGH: usize = 3;

/// Each list has names of the game, then of the cgame, then of the ui.
const URBAN_TERROR: &[&str] = &[
    "g_bluewave",
    "g_bombdefusetime",
    "g_bombexplodetime",
    "g_cahtime",
    "g_followstrict",
    "g_gear",
    "g_hotpotato",
    "g_maintainteam",
    "g_redwave",
    "g_survivorrule",
    "cg_hudweaponinfo",
    "cg_scopering",
    "cg_scopesr8",
    "cg_sfxbreathing",
    "cg_sfxshowdamage",
    "models/players/gear/backpack.md3",
    "sound/bandage.wav",
    "ut_timenudge",
    "weapmodes_save",
    "ui_geargrenade",
    "ui_gearitem1",
    "ui_gearitemcount",
    "ui_gearprimary",
    "ui_gearsidearm",
];

const WORLD_OF_PADMAN: &[&str] = &[
    "g_killerduckhealth",
    "g_lps_flags",
    "g_lps_startlives",
    "g_skylensflare",
    "g_transmitsvboastermissiles",
    "nextmapbackup",
    "cg_glowmodel",
    "cg_glowmodelteam",
    "cg_wopffahud",
    "icons/hint_lpsarrowlead",
    "medal_spraykiller",
    "s_wop_restarted",
    "spraycolor",
    "syc_logo",
    "wop_autobindunusedkeys",
    "wop_autoswitchsongbynextmap",
];

/// Whether a module that uses these names, in lower case, is of this dialect's own game.
pub(super) fn show(dialect: Dialect, names: &BTreeSet<Vec<u8>>) -> bool {
    let signs = match dialect {
        Dialect::Urt => URBAN_TERROR,
        Dialect::Wop | Dialect::Wop1_6 => WORLD_OF_PADMAN,
        _ => return false,
    };
    let used = signs.iter().filter(|sign| names.contains(sign.as_bytes()));
    used.count() >= ENOUGH
}
