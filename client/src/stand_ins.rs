//! Generated files, for those without which a cgame or a ui gives up.

use qvm_server::internal::urban_terror_stand_in;

/// More than any game has.
const Q3_ANIMATIONS: usize = 128;

/// Modules only ask whether these exist.
const SKIN_FILES: [&str; 4] = ["lower_.skin", "upper_.skin", "head_.skin", "icon_.tga"];
const SKINS: [&str; 3] = ["default", "red", "blue"];

/// The stand-in for a file of Quake 3, by its name in lower case.
pub(crate) fn quake_3(name: &str) -> Option<Vec<u8>> {
    let Some(in_players) = name.strip_prefix("models/players/") else {
        return menu_script(name);
    };
    let (_player, file) = in_players.split_once('/')?;
    if file == "animation.cfg" {
        // The first frame, the length, the frames that loop, and the rate.
        return Some("0 1 0 10\n".repeat(Q3_ANIMATIONS).into());
    }
    let is_skin = |skin: &&str| SKIN_FILES.contains(&&*file.replacen(skin, "", 1));
    SKINS.iter().any(is_skin).then(|| b"\n".into())
}

/// The same for Urban Terror.
pub(crate) fn urban_terror(name: &str) -> Option<Vec<u8>> {
    urban_terror_stand_in(name).or_else(|| menu_script(name))
}

/// Team Arena and its heirs keep their menus in scripts.
fn menu_script(name: &str) -> Option<Vec<u8>> {
    let script = match name {
        "ui/menus.txt" => r#"{ loadMenu { "ui/stand_in.menu" } }"#,
        "ui/ingame.txt" | "ui/hud.txt" => "{ }",
        "ui/stand_in.menu" => include_str!("stand_in.menu"),
        _ => return None,
    };
    Some(script.into())
}
