//! Makes small maps without a map compiler.

use std::ops::Range;

use zerocopy::FromZeros;
use zerocopy::little_endian::{F32, I32};

use crate::bsp::{self, PATCH_SURFACE, Run, Writer};
use crate::vector::along;
use crate::{Bounds, Lump, Map, MapError, Material, Plane, Vec3};

/// Writes a BSP file that holds collision data and entities, but nothing to draw.
///
/// Solids go to the world until [`start_model`](Self::start_model) is called. Space is divided
/// only at [area boundaries](Self::add_area_boundary), so a query looks at every solid of an area:
/// this suits maps of up to a few hundred solids. Everything is visible from everywhere.
#[derive(Clone, Debug)]
pub struct MapBuilder {
    file: Writer,
    entity_string: Vec<u8>,
    /// The world, then the inline models.
    models: Vec<Part>,
    boundaries: Vec<f32>,
}

/// The records that make up one model.
#[derive(Clone, Debug, Default)]
struct Part {
    bounds: Option<Bounds>,
    brushes: Range<usize>,
    surfaces: Range<usize>,
}

impl Default for MapBuilder {
    fn default() -> Self {
        Self::new()
    }
}

impl MapBuilder {
    /// An empty world with no entities.
    pub fn new() -> Self {
        let mut builder = Self {
            file: Writer::default(),
            entity_string: Vec::new(),
            models: vec![Part::default()],
            boundaries: Vec::new(),
        };
        // Even an empty map must have a shader.
        builder.shader(Material::SOLID);
        builder
    }

    /// Sets the text from which the game spawns its entities.
    pub fn entity_string(&mut self, text: impl Into<Vec<u8>>) -> &mut Self {
        self.entity_string = text.into();
        self
    }

    /// Adds an axis-aligned box.
    pub fn add_box(&mut self, bounds: Bounds, material: Material) -> &mut Self {
        self.add_brush(bounds, &[], material)
    }

    /// Adds the part of a box that is behind all of `cuts`, whose normals have unit length.
    pub fn add_brush(&mut self, bounds: Bounds, cuts: &[Plane], material: Material) -> &mut Self {
        let shader = self.shader(material);
        let faces = (0..3).flat_map(|axis| {
            [
                Plane::new(along(axis, -1.0), -bounds.mins[axis]),
                Plane::new(along(axis, 1.0), bounds.maxs[axis]),
            ]
        });
        let sides: Vec<_> = faces
            .chain(cuts.iter().copied())
            .map(|plane| bsp::BrushSide {
                plane: write_plane(&mut self.file, plane),
                shader,
            })
            .collect();
        let sides = self.file.extend(Lump::BrushSides, &sides);
        self.file.push(Lump::Brushes, bsp::Brush { sides, shader });
        self.grow_model(bounds).brushes.end += 1;
        self
    }

    /// Adds a curved patch from rows of quadratic control points. The number of rows and their
    /// length must be odd and at least 3. If a row runs along +x and the rows follow each other
    /// along +y, the solid side faces +z.
    pub fn add_patch<const WIDTH: usize>(
        &mut self,
        rows: &[[Vec3; WIDTH]],
        material: Material,
    ) -> &mut Self {
        let points = rows.as_flattened();
        let vertices: Vec<_> = points
            .iter()
            .map(|point| bsp::Vertex {
                position: point.map(F32::new),
                ..FromZeros::new_zeroed()
            })
            .collect();
        let surface = bsp::Surface {
            shader: self.shader(material),
            fog: (-1).into(),
            kind: PATCH_SURFACE.into(),
            vertices: self.file.extend(Lump::Vertices, &vertices),
            width: (WIDTH as i32).into(),
            height: (rows.len() as i32).into(),
            ..FromZeros::new_zeroed()
        };
        self.file.push(Lump::Surfaces, surface);
        self.grow_model(Bounds::around(points.iter().copied()))
            .surfaces
            .end += 1;
        self
    }

    /// Starts an inline model, to which the following solids belong. The first is `*1`.
    pub fn start_model(&mut self) -> &mut Self {
        let Part {
            brushes, surfaces, ..
        } = &self.models[self.models.len() - 1];
        self.models.push(Part {
            bounds: None,
            brushes: brushes.end..brushes.end,
            surfaces: surfaces.end..surfaces.end,
        });
        self
    }

    /// Divides the map at a value of x. Each slice is one area and one cluster, numbered from 0
    /// towards +x. An entity that spans a boundary can open the portal there.
    pub fn add_area_boundary(&mut self, x: f32) -> &mut Self {
        self.boundaries
            .insert(self.boundaries.partition_point(|&other| other < x), x);
        self
    }

    /// The bytes of the `.bsp` file. Nothing is checked until they are loaded.
    pub fn to_bsp(&self) -> Vec<u8> {
        let mut file = self.file.clone();
        file.extend(Lump::Entities, &self.entity_string);
        file.push(Lump::Entities, 0u8);
        for part in &self.models {
            let Bounds { mins, maxs } = part.bounds.unwrap_or_default();
            let (surfaces, brushes) = (
                Run::of(part.surfaces.clone()),
                Run::of(part.brushes.clone()),
            );
            file.push(
                Lump::Models,
                bsp::Model {
                    mins: mins.map(F32::new),
                    maxs: maxs.map(F32::new),
                    surfaces,
                    brushes,
                },
            );
        }
        self.write_tree(&mut file);
        file.finish()
    }

    /// Loads [`to_bsp`](Self::to_bsp).
    ///
    /// # Errors
    /// As [`Map::load`]: for example if a patch has an even size.
    pub fn build(&self) -> Result<Map, MapError> {
        Map::load(&self.to_bsp())
    }

    /// A chain of nodes, each with one slice behind it. Every leaf lists all of the world.
    fn write_tree(&self, file: &mut Writer) {
        let list = |range: &Range<usize>| {
            range
                .clone()
                .map(|n| I32::new(n as i32))
                .collect::<Vec<_>>()
        };
        let brushes = file.extend(Lump::LeafBrushes, &list(&self.models[0].brushes));
        let surfaces = file.extend(Lump::LeafSurfaces, &list(&self.models[0].surfaces));
        // A map needs a node even if it has only one area.
        let cuts = if self.boundaries.is_empty() {
            &[0.0][..]
        } else {
            &self.boundaries
        };
        for slice in 0..=cuts.len() {
            let area = I32::new(slice.min(self.boundaries.len()) as i32);
            file.push(
                Lump::Leaves,
                bsp::Leaf {
                    cluster: area,
                    area,
                    surfaces,
                    brushes,
                    ..FromZeros::new_zeroed()
                },
            );
        }
        for (n, &x) in (0..).zip(cuts) {
            let front = if n + 1 == cuts.len() as i32 {
                !(n + 1)
            } else {
                n + 1
            };
            let plane = write_plane(file, Plane::new(along(0, 1.0), x));
            file.push(
                Lump::Nodes,
                bsp::Node {
                    plane,
                    children: [front, !n].map(I32::new),
                    ..FromZeros::new_zeroed()
                },
            );
        }
    }

    fn shader(&mut self, material: Material) -> I32 {
        let shader = bsp::Shader {
            surface: material.surface.0.into(),
            contents: material.contents.0.into(),
            ..FromZeros::new_zeroed()
        };
        self.file.push(Lump::Shaders, shader)
    }

    fn grow_model(&mut self, bounds: Bounds) -> &mut Part {
        let last = self.models.len() - 1;
        let part = &mut self.models[last];
        part.bounds = Some(part.bounds.unwrap_or(bounds).union(bounds));
        part
    }
}

fn write_plane(file: &mut Writer, plane: Plane) -> I32 {
    file.push(
        Lump::Planes,
        bsp::Plane {
            normal: plane.normal.map(F32::new),
            dist: plane.dist.into(),
        },
    )
}
