//! Generated files, for those without which a cgame or a ui gives up.

use qvm_server::Family;

/// More than any game has.
const Q3_ANIMATIONS: usize = 128;

/// The second is World of Padman's.
const PLAYER_FOLDERS: [&str; 2] = ["models/players/", "models/wop_players/"];

/// Modules only ask whether these exist.
const SKIN_FILES: [&str; 4] = ["lower_.skin", "upper_.skin", "head_.skin", "icon_.tga"];
const SKINS: [&str; 3] = ["default", "red", "blue"];

const NO_MENUS: &str = "{ }";

/// The stand-ins that a family's client modules need, which include its game's.
pub(crate) fn for_client(family: Family) -> fn(&str) -> Option<Vec<u8>> {
    match family {
        Family::Quake3 => |name| player_file(name).or_else(|| common(Family::Quake3, name)),
        Family::UrbanTerror => |name| common(Family::UrbanTerror, name),
        Family::Tremulous => tremulous,
        Family::JediOutcast => jedi_outcast,
    }
}

/// Its cgame gives up without a HUD.
fn tremulous(name: &str) -> Option<Vec<u8>> {
    match name {
        "ui/hud.txt" => Some(r#"{ loadMenu { "ui/stand_in.hud" } }"#.into()),
        "ui/stand_in.hud" => Some(r#"{ menuDef { name "default_hud" rect 0 0 640 480 } }"#.into()),
        "ui/tremulous.txt" => Some(NO_MENUS.into()),
        "ui/infopanes.def" => Some("\n".into()),
        _ => player_file(name).or_else(|| common(Family::Tremulous, name)),
    }
}

fn jedi_outcast(name: &str) -> Option<Vec<u8>> {
    match name {
        "ui/jk2mpmenus.txt" => menu_script("ui/menus.txt"),
        "ui/jk2mpingame.txt" | "ui/jk2hud.txt" => Some(NO_MENUS.into()),
        _ => player_file(name).or_else(|| common(Family::JediOutcast, name)),
    }
}

fn common(family: Family, name: &str) -> Option<Vec<u8>> {
    family.stand_ins()(name).or_else(|| menu_script(name))
}

fn player_file(name: &str) -> Option<Vec<u8>> {
    let within = PLAYER_FOLDERS.iter().find_map(|it| name.strip_prefix(it))?;
    let (_player, file) = within.split_once('/')?;
    if file == "animation.cfg" {
        // The first frame, the length, the frames that loop, and the rate.
        return Some("0 1 0 10\n".repeat(Q3_ANIMATIONS).into());
    }
    let is_skin = |skin: &&str| SKIN_FILES.contains(&&*file.replacen(skin, "", 1));
    SKINS.iter().any(is_skin).then(|| b"\n".into())
}

/// Team Arena and its heirs keep their menus in scripts.
fn menu_script(name: &str) -> Option<Vec<u8>> {
    let script = match name {
        "ui/menus.txt" => r#"{ loadMenu { "ui/stand_in.menu" } }"#,
        "ui/ingame.txt" | "ui/hud.txt" => NO_MENUS,
        "ui/stand_in.menu" => include_str!("stand_in.menu"),
        _ => return None,
    };
    Some(script.into())
}
