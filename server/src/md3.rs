//! The records of an MD3 model file. Each offset counts from the record that holds it.

use qvm_syscalls::abi::{Orientation, Vec3};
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
