//! The files with which Smokin' Guns tells where a shot has hit a player.
//!
//! A `.hit` file has a header, a joint for each frame unless it is the head's, and then named
//! cylinders. A stand-in has one frame and one upright cylinder.

use super::padded;
use qvm_syscalls::abi::Vec3;
use zerocopy::{Immutable, IntoBytes};

/// More than the game has.
const ANIMATIONS: usize = 256;
const HIT_FILE_MARK: i16 = 21;
const STEPS_PER_UNIT: i16 = 64;

#[derive(IntoBytes, Immutable)]
#[repr(C)]
struct Joint {
    angles: Vec3,
    origin: Vec3,
}

/// Lengths are in steps.
#[derive(IntoBytes, Immutable)]
#[repr(C)]
struct Cylinder {
    name: [u8; 20],
    radii: [i16; 2],
    radius_directions: [[i16; 3]; 2],
    length: i16,
    direction: [i16; 3],
    base: [i16; 3],
}

/// A part of the body, measured from the joint that it hangs on.
struct Part {
    name: &'static str,
    radius: i16,
    bottom: i16,
    top: i16,
}

const LEGS: Part = Part {
    name: "hit_l_pelvis",
    radius: 9,
    bottom: -24,
    top: 6,
};
const TORSO: Part = Part {
    name: "hit_u_chest",
    radius: 12,
    bottom: 0,
    top: 16,
};
const HEAD: Part = Part {
    name: "hit_h_head",
    radius: 5,
    bottom: 0,
    top: 10,
};

pub fn file(name: &str) -> Option<Vec<u8>> {
    Some(match name.strip_prefix("models/wq3_players/")? {
        "lower.hit" => hit_file(&LEGS, true),
        "upper.hit" => hit_file(&TORSO, true),
        "head.hit" => hit_file(&HEAD, false),
        // The first frame, the length, the frames that loop, and the rate.
        file if file.ends_with("/animation.cfg") => "0 1 0 10\n".repeat(ANIMATIONS).into(),
        _ => return None,
    })
}

fn hit_file(part: &Part, has_joint: bool) -> Vec<u8> {
    let (frames, cylinders) = (1, 1);
    let mut file = [HIT_FILE_MARK, frames, cylinders].as_bytes().to_vec();
    if has_joint {
        let joint = Joint {
            angles: [0.0; 3],
            origin: [0.0, 0.0, part.top.into()],
        };
        file.extend(joint.as_bytes());
    }
    let cylinder = Cylinder {
        name: padded(part.name),
        radii: [part.radius * STEPS_PER_UNIT; 2],
        radius_directions: [[STEPS_PER_UNIT, 0, 0], [0, STEPS_PER_UNIT, 0]],
        length: (part.top - part.bottom) * STEPS_PER_UNIT,
        direction: [0, 0, STEPS_PER_UNIT],
        base: [0, 0, part.bottom * STEPS_PER_UNIT],
    };
    file.extend(cylinder.as_bytes());
    file
}
