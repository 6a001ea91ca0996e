//! The built-in arena: a walled square with four pillars, and a platform with two ramps.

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

/// Something in the quarter of the arena where x and y are positive, repeated in the other three.
struct Spot {
    position: [f32; 2],
    classes: [&'static str; 4],
}

const SPAWN: [&str; 4] = ["info_player_deathmatch"; 4];
const SPOTS: &[Spot] = &[
    Spot {
        position: [672.0, 672.0],
        classes: SPAWN,
    },
    Spot {
        position: [672.0, 224.0],
        classes: SPAWN,
    },
    Spot {
        position: [224.0, 672.0],
        classes: SPAWN,
    },
    Spot {
        position: [256.0, 256.0],
        classes: SPAWN,
    },
    Spot {
        position: [560.0, 560.0],
        classes: [
            "weapon_rocketlauncher",
            "weapon_shotgun",
            "weapon_plasmagun",
            "weapon_lightning",
        ],
    },
    Spot {
        position: [560.0, 192.0],
        classes: [
            "weapon_shotgun",
            "weapon_grenadelauncher",
            "weapon_rocketlauncher",
            "weapon_plasmagun",
        ],
    },
    Spot {
        position: [192.0, 560.0],
        classes: [
            "item_health_large",
            "item_armor_combat",
            "item_health",
            "ammo_bullets",
        ],
    },
];

/// The arena as a `.bsp` file.
pub(crate) fn bsp() -> Vec<u8> {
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
    map.entity_string(entities()).to_bsp()
}

fn entities() -> String {
    let mut text = entity("worldspawn", &[("message", "The built-in arena")]);
    for quarter in 0..4 {
        let towards_centre = (225 + 90 * quarter).to_string();
        for spot in SPOTS {
            let [x, y] = turned(spot.position, quarter);
            text += &placed(
                spot.classes[quarter],
                [x, y, 32.0],
                ("angle", &towards_centre),
            );
        }
    }
    text += &placed("weapon_railgun", [0.0, 0.0, 102.0], ("angle", "0"));
    text += &placed("team_CTF_redflag", [-672.0, 0.0, 32.0], ("angle", "0"));
    text += &placed("team_CTF_blueflag", [672.0, 0.0, 32.0], ("angle", "180"));
    text += &placed(
        "info_player_intermission",
        [-704.0, 0.0, 320.0],
        ("angle", "0"),
    );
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
