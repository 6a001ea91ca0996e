//! The records of an MD3 model file. Each offset counts from the record that holds it.

use crate::abi::{Orientation, Vec3};
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// The start of the file.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Md3Header {
    /// Always [`Self::SIGNATURE`].
    pub signature: [u8; 8],
    /// The model's path, padded with zeros.
    pub name: [u8; 64],
    /// Unused.
    pub flags: u32,
    /// How many frames it has.
    pub frame_count: u32,
    /// How many tags each frame has.
    pub tag_count: u32,
    /// How many surfaces it has.
    pub surface_count: u32,
    /// Unused.
    pub skin_count: u32,
    /// Where the frames start.
    pub frames_offset: u32,
    /// Where the tags start.
    pub tags_offset: u32,
    /// Where the surfaces start.
    pub surfaces_offset: u32,
    /// Where the file ends.
    pub end_offset: u32,
}

impl Md3Header {
    /// The format's name, and version 15.
    pub const SIGNATURE: [u8; 8] = *b"IDP3\x0f\0\0\0";
}

/// The model's extent in one frame of its animation.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Md3Frame {
    /// The low corner of its box.
    pub mins: Vec3,
    /// The high corner.
    pub maxs: Vec3,
    /// The centre of its sphere.
    pub origin: Vec3,
    /// That sphere's radius.
    pub radius: f32,
    /// The frame's name, padded with zeros.
    pub name: [u8; 16],
}

/// A place to attach another model. A file lists all tags for each frame in turn.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Md3Tag {
    /// The tag's name, padded with zeros.
    pub name: [u8; 64],
    /// Where it is, and how it is turned.
    pub place: Orientation,
}

/// The start of a mesh.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Md3Surface {
    /// The first four bytes of [`Md3Header::SIGNATURE`].
    pub signature: [u8; 4],
    /// The surface's name, padded with zeros.
    pub name: [u8; 64],
    /// Unused.
    pub flags: u32,
    /// As many as the model has.
    pub frame_count: u32,
    /// How many shaders it has.
    pub shader_count: u32,
    /// How many vertices each frame has.
    pub vertex_count: u32,
    /// How many triangles it has.
    pub triangle_count: u32,
    /// Where the triangles start.
    pub triangles_offset: u32,
    /// Where the shaders start.
    pub shaders_offset: u32,
    /// Where the texture coordinates start.
    pub texture_coordinates_offset: u32,
    /// Where the vertices start.
    pub vertices_offset: u32,
    /// Where the next surface starts.
    pub end_offset: u32,
}

/// A corner of a mesh, in one frame.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Md3Vertex {
    /// In 64ths of a unit.
    pub position: [i16; 3],
    /// Its latitude and longitude, in a byte each.
    pub normal: u16,
}
