//! Generated files, with which Urban Terror's game plays without its data.
//!
//! The game traces shots against the triangles of its player models, and tells where a player was
//! hit by the surface's name. So a stand-in is a figure of named boxes, in one frame.

use super::padded;
use qvm_syscalls::abi::Orientation;
use qvm_syscalls::md3::{Md3Frame, Md3Header, Md3Surface, Md3Tag, Md3Vertex};
use zerocopy::IntoBytes;

const ANIMATIONS: usize = 80;
const VERTEX_STEPS_PER_UNIT: i16 = 64;

/// Bit N of a corner's number says whether it is at the high end of axis N.
const BOX_CORNERS: usize = 8;
const BOX_TRIANGLES: [[u32; 3]; 12] = [
    [0, 1, 2],
    [1, 3, 2],
    [4, 6, 5],
    [5, 6, 7],
    [0, 4, 1],
    [1, 4, 5],
    [2, 3, 6],
    [3, 7, 6],
    [0, 2, 4],
    [2, 6, 4],
    [1, 5, 3],
    [3, 5, 7],
];

/// A surface's name, and its box's lowest and highest corners.
struct HitBox(&'static str, [i16; 3], [i16; 3]);

/// A tag's name and its height.
struct Joint(&'static str, f32);

const LEGS: &[HitBox] = &[
    HitBox("l_groin", [-6, -9, -3], [6, 9, 6]),
    HitBox("l_lthigh", [-5, 0, -12], [5, 9, -3]),
    HitBox("l_rthigh", [-5, -9, -12], [5, 0, -3]),
    HitBox("l_lleg", [-4, 1, -21], [4, 8, -12]),
    HitBox("l_rleg", [-4, -8, -21], [4, -1, -12]),
    HitBox("l_lfoot", [-4, 1, -24], [8, 8, -21]),
    HitBox("l_rfoot", [-4, -8, -24], [8, -1, -21]),
];
const TORSO: &[HitBox] = &[
    HitBox("u_torso", [-6, -9, 0], [6, 9, 18]),
    HitBox("u_arml", [-4, 9, 0], [4, 14, 18]),
    HitBox("u_armr", [-4, -14, 0], [4, -9, 18]),
];
const HEAD: &[HitBox] = &[HitBox("h_head", [-5, -5, 0], [5, 5, 10])];

/// The stand-in for a player's model or animations, by its name in lower case.
pub fn file(name: &str) -> Option<Vec<u8>> {
    let (_player, file) = name.strip_prefix("models/players/")?.split_once('/')?;
    Some(match file {
        "lower_3.md3" => model(LEGS, Joint("tag_torso", 6.0)),
        "upper_3.md3" => model(TORSO, Joint("tag_head", 18.0)),
        "head_3.md3" => model(HEAD, Joint("tag_head", 0.0)),
        "helmet_3.md3" => model(&[], Joint("tag_head", 0.0)),
        "animation.cfg" => animations().into(),
        _ => return None,
    })
}

/// A line has an animation's number, first frame, length and rate, and five more numbers.
fn animations() -> String {
    String::from_iter((0..ANIMATIONS).map(|number| format!("{number} 0 1 10 0 0 0 0 0\n")))
}

fn model(boxes: &[HitBox], Joint(tag_name, height): Joint) -> Vec<u8> {
    let frame = Md3Frame {
        mins: [-24.0; 3],
        maxs: [24.0; 3],
        origin: [0.0; 3],
        radius: 42.0,
        name: padded(""),
    };
    let tag = Md3Tag {
        name: padded(tag_name),
        place: Orientation {
            origin: [0.0, 0.0, height],
            axis: [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]],
        },
    };
    let surfaces = Vec::from_iter(boxes.iter().flat_map(surface));
    let frames_offset = size_of::<Md3Header>() as u32;
    let tags_offset = frames_offset + size_of_val(&frame) as u32;
    let surfaces_offset = tags_offset + size_of_val(&tag) as u32;
    let header = Md3Header {
        signature: Md3Header::SIGNATURE,
        name: padded(""),
        flags: 0,
        frame_count: 1,
        tag_count: 1,
        surface_count: boxes.len() as u32,
        skin_count: 0,
        frames_offset,
        tags_offset,
        surfaces_offset,
        end_offset: surfaces_offset + surfaces.len() as u32,
    };
    [
        header.as_bytes(),
        frame.as_bytes(),
        tag.as_bytes(),
        &surfaces,
    ]
    .concat()
}

fn surface(HitBox(name, low, high): &HitBox) -> Vec<u8> {
    let vertices: [Md3Vertex; BOX_CORNERS] = std::array::from_fn(|corner| {
        let end = |axis: usize| if corner & (1 << axis) == 0 { low } else { high };
        Md3Vertex {
            position: std::array::from_fn(|axis| end(axis)[axis] * VERTEX_STEPS_PER_UNIT),
            normal: 0,
        }
    });
    let texture_coordinates = [[0f32; 2]; BOX_CORNERS];
    let triangles_offset = size_of::<Md3Surface>() as u32;
    let texture_coordinates_offset = triangles_offset + size_of_val(&BOX_TRIANGLES) as u32;
    let vertices_offset = texture_coordinates_offset + size_of_val(&texture_coordinates) as u32;
    let header = Md3Surface {
        signature: *b"IDP3",
        name: padded(name),
        flags: 0,
        frame_count: 1,
        shader_count: 0,
        vertex_count: BOX_CORNERS as u32,
        triangle_count: BOX_TRIANGLES.len() as u32,
        triangles_offset,
        shaders_offset: triangles_offset,
        texture_coordinates_offset,
        vertices_offset,
        end_offset: vertices_offset + size_of_val(&vertices) as u32,
    };
    [
        header.as_bytes(),
        BOX_TRIANGLES.as_bytes(),
        texture_coordinates.as_bytes(),
        vertices.as_bytes(),
    ]
    .concat()
}
