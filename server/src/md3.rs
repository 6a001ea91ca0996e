//! The records of an MD3 model file. Each offset counts from the record that holds it.

use qvm_syscalls::abi::{Orientation, Vec3};
use zerocopy::{FromBytes, Immutable, IntoBytes};

#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Md3Header {
    pub signature: [u8; 8],
    pub name: [u8; 64],
    pub flags: u32,
    pub frame_count: u32,
    pub tag_count: u32,
    pub surface_count: u32,
    pub skin_count: u32,
    pub frames_offset: u32,
    pub tags_offset: u32,
    pub surfaces_offset: u32,
    pub end_offset: u32,
}

impl Md3Header {
    /// The format's name, and version 15.
    pub const SIGNATURE: [u8; 8] = *b"IDP3\x0f\0\0\0";
}

#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Md3Frame {
    pub mins: Vec3,
    pub maxs: Vec3,
    pub origin: Vec3,
    pub radius: f32,
    pub name: [u8; 16],
}

/// A place to attach another model. A file lists all tags for each frame in turn.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Md3Tag {
    pub name: [u8; 64],
    pub place: Orientation,
}

#[derive(Clone, Copy, Debug, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct Md3Surface {
    pub signature: [u8; 4],
    pub name: [u8; 64],
    pub flags: u32,
    pub frame_count: u32,
    pub shader_count: u32,
    pub vertex_count: u32,
    pub triangle_count: u32,
    pub triangles_offset: u32,
    pub shaders_offset: u32,
    pub texture_coordinates_offset: u32,
    pub vertices_offset: u32,
    pub end_offset: u32,
}

#[derive(Clone, Copy, Debug, IntoBytes, Immutable)]
#[repr(C)]
pub(crate) struct Md3Vertex {
    /// In 64ths of a unit.
    pub position: [i16; 3],
    pub normal: u16,
}
