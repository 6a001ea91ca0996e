//! The built-in arena: a walled square with four pillars, and a platform with two ramps.

use crate::family::Family;
use qvm_collision::{Bounds, Contents, MapBuilder, Material, Plane, Vec3};

pub(crate) const NAME: &str = "arena";

/// From the centre to each wall.
const REACH: f32 = 768.0;
const HEIGHT: f32 = 512.0;
const WALL: f32 = 32.0;
const PLATFORM: Bounds = Bounds::new([-160.0, -160.0, 0.0], [160.0, 160.0, 70.0]);

/// A ramp climbs the platform's 70 units in 240, so this normal has unit length.
const RAMP_LENGTH: f32 = 240.0;
const RAMP_NORMAL: [f32; 2] = [0.28, 0.96];

/// Places in the quarter of the arena where x and y are positive, repeated in the other three.
const SPAWN_SPOTS: [[f32; 2]; 4] = [
    [672.0, 672.0],
    [672.0, 224.0],
    [224.0, 672.0],
    [256.0, 256.0],
];
const ITEM_SPOTS: [[f32; 2]; 3] = [[560.0, 560.0], [560.0, 192.0], [192.0, 560.0]];

/// The classes of the entities that a family's games find in the arena.
struct Furniture {
    /// By quarter, for all of the `SPAWN_SPOTS`.
    spawns: [&'static str; 4],
    /// For each of the `ITEM_SPOTS`, by quarter.
    items: &'static [[&'static str; 4]],
    on_platform: &'static str,
    /// At the west end and at the east end.
    bases: [&'static str; 2],
    viewpoints: &'static [&'static str],
}

const QUAKE_3: Furniture = Furniture {
    spawns: ["info_player_deathmatch"; 4],
    items: &[
        [
            "weapon_rocketlauncher",
            "weapon_shotgun",
            "weapon_plasmagun",
            "weapon_lightning",
        ],
        [
            "weapon_shotgun",
            "weapon_grenadelauncher",
            "weapon_rocketlauncher",
            "weapon_plasmagun",
        ],
        [
            "item_health_large",
            "item_armor_combat",
            "item_health",
            "ammo_bullets",
        ],
    ],
    on_platform: "weapon_railgun",
    bases: ["team_CTF_redflag", "team_CTF_blueflag"],
    viewpoints: &["info_player_intermission"],
};

const JEDI_OUTCAST: Furniture = Furniture {
    items: &[
        [
            "weapon_rocket_launcher",
            "weapon_flechette",
            "weapon_repeater",
            "weapon_bowcaster",
        ],
        [
            "weapon_blaster",
            "weapon_repeater",
            "weapon_blaster",
            "weapon_flechette",
        ],
        [
            "item_medpak_instant",
            "item_shield_sm_instant",
            "ammo_powercell",
            "ammo_blaster",
        ],
    ],
    on_platform: "weapon_disruptor",
    ..QUAKE_3
};

/// Players come out of their team's buildings. A spectator needs the deathmatch spawn.
const TREMULOUS: Furniture = Furniture {
    spawns: [
        "team_human_spawn",
        "team_alien_spawn",
        "team_alien_spawn",
        "team_human_spawn",
    ],
    items: &[],
    on_platform: "info_player_deathmatch",
    bases: ["team_alien_overmind", "team_human_reactor"],
    viewpoints: &[
        "info_player_intermission",
        "info_alien_intermission",
        "info_human_intermission",
    ],
};

/// The arena as a `.bsp` file.
pub(crate) fn bsp(family: Family) -> Vec<u8> {
    let mut map = MapBuilder::new();
    let room = Bounds::new([-REACH, -REACH, 0.0], [REACH, REACH, HEIGHT]);
    for axis in 0..3 {
        for start in [room.mins[axis] - WALL, room.maxs[axis]] {
            let mut wall = room;
            (wall.mins[axis], wall.maxs[axis]) = (start, start + WALL);
            map.add_box(wall, Material::SOLID);
        }
    }
    for quarter in 0..4 {
        let [x, y] = turned([416.0, 416.0], quarter);
        map.add_box(
            Bounds::new([x - 48.0, y - 48.0, 0.0], [x + 48.0, y + 48.0, 256.0]),
            Material::SOLID,
        );
    }
    map.add_box(PLATFORM, Material::SOLID);
    let [edge, _, top] = PLATFORM.maxs;
    let (foot, [out, up]) = (edge + RAMP_LENGTH, RAMP_NORMAL);
    for (side, [low, high]) in [(1.0, [edge, foot]), (-1.0, [-foot, -edge])] {
        let slope = Plane::new([side * out, 0.0, up], out * foot);
        map.add_brush(
            Bounds::new([low, -64.0, 0.0], [high, 64.0, top]),
            &[slope],
            Material::SOLID,
        );
    }
    // Models 1 and 2 are jump pads that throw players onto the platform.
    for y in [-448.0, 448.0] {
        let pad = Bounds::new([-32.0, y - 32.0, 0.0], [32.0, y + 32.0, 16.0]);
        map.start_model()
            .add_box(pad, Material::of(Contents::TRIGGER));
    }
    map.entity_string(entities(family)).to_bsp()
}

fn entities(family: Family) -> String {
    let furniture = match family {
        Family::Quake3 | Family::UrbanTerror => QUAKE_3,
        Family::Tremulous => TREMULOUS,
        Family::JediOutcast => JEDI_OUTCAST,
    };
    // Tremulous's buildings are tall, and one that starts in the floor is removed.
    let height = if family == Family::Tremulous {
        64.0
    } else {
        32.0
    };
    let mut text = entity("worldspawn", &[("message", "The built-in arena")]);
    for quarter in 0..4 {
        let towards_centre = (225 + 90 * quarter).to_string();
        let spawns = SPAWN_SPOTS.iter().zip([&furniture.spawns; 4]);
        let items = ITEM_SPOTS.iter().zip(furniture.items);
        for (&spot, classes) in spawns.chain(items) {
            let [x, y] = turned(spot, quarter);
            text += &placed(classes[quarter], [x, y, height], ("angle", &towards_centre));
        }
    }
    let [west, east] = furniture.bases;
    text += &placed(furniture.on_platform, [0.0, 0.0, 102.0], ("angle", "0"));
    text += &placed(west, [-672.0, 0.0, height], ("angle", "0"));
    text += &placed(east, [672.0, 0.0, height], ("angle", "180"));
    for class in furniture.viewpoints {
        text += &placed(class, [-704.0, 0.0, 320.0], ("angle", "0"));
    }
    for (model, y) in [("*1", -192.0), ("*2", 192.0)] {
        let apex = format!("apex{y}");
        text += &entity("trigger_push", &[("model", model), ("target", &apex)]);
        text += &placed("target_position", [0.0, y, 224.0], ("targetname", &apex));
    }
    text
}

/// A point after some quarter turns about the centre.
fn turned(point: [f32; 2], quarters: usize) -> [f32; 2] {
    (0..quarters).fold(point, |[x, y], _| [-y, x])
}

fn placed(class: &str, [x, y, z]: Vec3, other: (&str, &str)) -> String {
    entity(class, &[("origin", &format!("{x} {y} {z}")), other])
}

fn entity(class: &str, fields: &[(&str, &str)]) -> String {
    let fields: String = fields
        .iter()
        .map(|(key, value)| format!("\"{key}\" \"{value}\"\n"))
        .collect();
    format!("{{\n\"classname\" \"{class}\"\n{fields}}}\n")
}
