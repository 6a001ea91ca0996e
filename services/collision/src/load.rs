//! Checks a BSP file and turns it into a [`Map`], in which every index is valid.

use std::array::from_fn;
use std::collections::HashSet;

use md4::{Digest, Md4};
use zerocopy::little_endian::{F32, I32};

use crate::brush::{BOX_SIDES, Side};
use crate::bsp::{self, File, PATCH_SURFACE, Run, Table};
use crate::budget::Budget;
use crate::patch::{MAX_GRID_SIDE, Patch};
use crate::solids::{Group, MAX_SOLIDS_OF_A_KIND, Reach, Solids, StoredBrush};
use crate::tree::{Cell, Child, Node, Tree};
use crate::visibility::Visibility;
use crate::{
    Area, Bounds, Cluster, Contents, Damage, Leaf, Lump, Map, MapError, Material, Plane,
    SurfaceFlags, Vec3,
};

const MAX_MODELS: usize = 256;
const MAX_AREAS: usize = 256;
const MAX_CONTROL_POINTS: usize = 1024;

// Work that shared records can multiply is allowed in proportion to the size of the file.
const BASE_REFERENCES: usize = 1 << 20;
const BASE_PATCH_STEPS: usize = 1 << 27;
const PATCH_STEPS_PER_BYTE: usize = 128;

/// Some map compilers leave this in the leaf surfaces lump, and the engines load their maps.
const NO_SURFACE: i32 = -1;

impl Map {
    /// Loads the bytes of a `.bsp` file.
    ///
    /// # Errors
    /// If the file is not a Quake 3 map, is damaged or exceeds a limit.
    pub fn load(bytes: &[u8]) -> Result<Self, MapError> {
        let file = File::parse(bytes)?;
        let tables = Tables::new(&file)?;
        let mut references = Budget::new(
            BASE_REFERENCES + bytes.len(),
            "references to solids and sides for a file of this size",
        );
        let mut patch_steps = Budget::new(
            bytes
                .len()
                .saturating_mul(PATCH_STEPS_PER_BYTE)
                .saturating_add(BASE_PATCH_STEPS),
            "steps of building patches for a file of this size",
        );

        let sides = tables.sides.convert(|side| tables.side(side))?;
        let brushes = tables
            .brushes
            .convert(|brush| tables.brush(brush, &sides, &mut references))?;
        let nodes = tables.nodes.convert(|node| tables.node(node))?;
        let mut patches = Vec::new();
        let patch_of_surface = tables.surfaces.convert(|surface| {
            Ok(tables.patch(surface, &mut patch_steps)?.map(|patch| {
                patches.push(patch);
                patches.len() as u32 - 1
            }))
        })?;
        let solids = Solids {
            sides,
            brushes,
            patches,
        };

        let mut grouper = Grouper {
            tables: &tables,
            solids: &solids,
            patch_of_surface,
            references,
        };
        let (models, cells) = (grouper.models()?, grouper.cells()?);
        let clusters = count(cells.iter().filter_map(|cell| Some(cell.leaf.cluster?.0)));
        let visibility = Visibility::parse(file.bytes(Lump::Visibility), clusters)
            .map_err(|cause| cause.in_lump(Lump::Visibility))?;
        Ok(Self {
            area_count: count(cells.iter().filter_map(|cell| Some(cell.leaf.area?.0))),
            tree: Tree::new(nodes, cells, &mut grouper.references)?,
            solids,
            models,
            visibility,
            entity_string: file
                .bytes(Lump::Entities)
                .iter()
                .copied()
                .take_while(|&byte| byte != 0)
                .collect(),
            checksum: checksum(bytes),
        })
    }
}

fn count(numbers: impl Iterator<Item = u32>) -> usize {
    numbers.max().map_or(0, |highest| highest as usize + 1)
}

fn checksum(bytes: &[u8]) -> u32 {
    Md4::digest(bytes)
        .as_chunks()
        .0
        .iter()
        .fold(0, |sum, &word| sum ^ u32::from_le_bytes(word))
}

fn finite<const N: usize>(stored: [F32; N]) -> Result<[f32; N], Damage> {
    let values = stored.map(F32::get);
    if values.iter().all(|value| value.is_finite()) {
        Ok(values)
    } else {
        Err(Damage::NotFinite)
    }
}

/// A cluster or area number, where −1 stands for none.
fn optional(stored: I32) -> Result<Option<u32>, Damage> {
    match stored.get() {
        -1 => Ok(None),
        number => u32::try_from(number)
            .map(Some)
            .map_err(|_| Damage::NegativeNumber(number)),
    }
}

struct Tables<'a> {
    shaders: Table<'a, bsp::Shader>,
    planes: Table<'a, bsp::Plane>,
    nodes: Table<'a, bsp::Node>,
    leaves: Table<'a, bsp::Leaf>,
    leaf_surfaces: Table<'a, I32>,
    leaf_brushes: Table<'a, I32>,
    models: Table<'a, bsp::Model>,
    brushes: Table<'a, bsp::Brush>,
    sides: Table<'a, bsp::BrushSide>,
    vertices: Table<'a, bsp::Vertex>,
    surfaces: Table<'a, bsp::Surface>,
}

impl<'a> Tables<'a> {
    fn new(file: &File<'a>) -> Result<Self, MapError> {
        let tables = Self {
            shaders: file.table(Lump::Shaders)?.required()?,
            planes: file.table(Lump::Planes)?.required()?,
            nodes: file.table(Lump::Nodes)?.required()?,
            leaves: file.table(Lump::Leaves)?.required()?,
            leaf_surfaces: file.table(Lump::LeafSurfaces)?,
            leaf_brushes: file.table(Lump::LeafBrushes)?,
            models: file.table(Lump::Models)?.required()?.at_most(MAX_MODELS)?,
            brushes: file.table(Lump::Brushes)?.at_most(MAX_SOLIDS_OF_A_KIND)?,
            sides: file.table(Lump::BrushSides)?,
            vertices: file.table(Lump::Vertices)?,
            surfaces: file.table(Lump::Surfaces)?.at_most(MAX_SOLIDS_OF_A_KIND)?,
        };
        // Checked here so that the error names the lump that holds the damage.
        tables
            .planes
            .convert(|plane| finite(plane.normal).and(finite([plane.dist])).map(drop))?;
        tables
            .leaf_brushes
            .convert(|&brush| tables.brushes.index(brush).map(drop))?;
        tables
            .leaf_surfaces
            .convert(|&surface| match surface.get() {
                NO_SURFACE => Ok(()),
                _ => tables.surfaces.index(surface).map(drop),
            })?;
        Ok(tables)
    }

    fn material(&self, shader: I32) -> Result<Material, Damage> {
        let shader = self.shaders.get(shader)?;
        Ok(Material {
            contents: Contents(shader.contents.get()),
            surface: SurfaceFlags(shader.surface.get()),
        })
    }

    fn plane(&self, index: I32) -> Result<Plane, Damage> {
        let plane = self.planes.get(index)?;
        Ok(Plane::new(plane.normal.map(F32::get), plane.dist.get()))
    }

    fn side(&self, side: &bsp::BrushSide) -> Result<Side, Damage> {
        Ok(Side {
            plane: self.plane(side.plane)?,
            surface: self.material(side.shader)?.surface,
        })
    }

    fn brush(
        &self,
        brush: &bsp::Brush,
        all_sides: &[Side],
        references: &mut Budget,
    ) -> Result<StoredBrush, Damage> {
        let sides = self.sides.range(brush.sides)?;
        references.spend(sides.len())?;
        // The engines take the bounds from six sides, even if the brush owns fewer.
        let faces = &all_sides[self.sides.range(Run {
            count: (BOX_SIDES as i32).into(),
            ..brush.sides
        })?];
        let bounds = Bounds::new(
            from_fn(|i| -faces[2 * i].plane.dist),
            from_fn(|i| faces[2 * i + 1].plane.dist),
        );
        Ok(StoredBrush {
            reach: Reach::new(bounds, self.material(brush.shader)?.contents),
            bounds,
            sides,
        })
    }

    fn node(&self, node: &bsp::Node) -> Result<Node, Damage> {
        let [front, back] = node.children.map(|child| match child.get() {
            0.. => self.nodes.index(child).map(|n| Child::Node(n as u32)),
            _ => self.leaves.index(!child).map(|n| Child::Leaf(n as u32)),
        });
        Ok(Node {
            plane: self.plane(node.plane)?,
            children: [front?, back?],
            reach: Reach::NOTHING,
        })
    }

    /// `None` for a surface that nothing can collide with.
    fn patch(&self, surface: &bsp::Surface, steps: &mut Budget) -> Result<Option<Patch>, Damage> {
        if surface.kind.get() != PATCH_SURFACE {
            return Ok(None);
        }
        let (width, height) = (surface.width.get(), surface.height.get());
        let valid = |side: i32| (3..=MAX_GRID_SIDE as i32).contains(&side) && side % 2 == 1;
        if !valid(width) || !valid(height) || width * height > MAX_CONTROL_POINTS as i32 {
            return Err(Damage::PatchSize { width, height });
        }
        let vertices = self.vertices.slice(Run {
            count: (width * height).into(),
            ..surface.vertices
        })?;
        let material = self.material(surface.shader)?;
        if material.contents == Contents::NONE {
            return Ok(None);
        }
        let points: Vec<Vec3> = vertices
            .iter()
            .map(|vertex| finite(vertex.position))
            .collect::<Result<_, _>>()?;
        Patch::build(&points, width as usize, material, steps).map(Some)
    }
}

/// Gathers the solids of each leaf and inline model.
struct Grouper<'a> {
    tables: &'a Tables<'a>,
    solids: &'a Solids,
    patch_of_surface: Vec<Option<u32>>,
    references: Budget,
}

impl Grouper<'_> {
    fn group(
        &mut self,
        brushes: impl ExactSizeIterator<Item = usize>,
        surfaces: impl ExactSizeIterator<Item = usize>,
    ) -> Result<Group, Damage> {
        self.references.spend(brushes.len() + surfaces.len())?;
        let patches = surfaces.filter_map(|n| *self.patch_of_surface.get(n)?);
        Ok(self
            .solids
            .group(distinct(brushes.map(|n| n as u32)), distinct(patches)))
    }

    fn models(&mut self) -> Result<Vec<(Bounds, Group)>, MapError> {
        let tables = self.tables;
        let mut is_world = true;
        tables.models.convert(|model| {
            let group = if std::mem::take(&mut is_world) {
                self.group(0..0, 0..0)
            } else {
                self.group(
                    tables.brushes.range(model.brushes)?,
                    tables.surfaces.range(model.surfaces)?,
                )
            };
            Ok((
                Bounds::new(finite(model.mins)?, finite(model.maxs)?).grown(1.0),
                group?,
            ))
        })
    }

    fn cells(&mut self) -> Result<Vec<Cell>, MapError> {
        let tables = self.tables;
        let mut next_index = 0;
        tables.leaves.convert(|stored| {
            let area = optional(stored.area)?;
            Damage::check_limit(count(area.into_iter()), MAX_AREAS, "areas")?;
            let leaf = Leaf {
                index: next_index,
                cluster: optional(stored.cluster)?.map(Cluster),
                area: area.map(Area),
            };
            next_index += 1;
            let index = |stored: &I32| stored.get() as usize;
            let brushes = tables.leaf_brushes.slice(stored.brushes)?.iter().map(index);
            let surfaces = tables
                .leaf_surfaces
                .slice(stored.surfaces)?
                .iter()
                .map(index);
            Ok(Cell {
                leaf,
                solids: self.group(brushes, surfaces)?,
            })
        })
    }
}

fn distinct(indices: impl Iterator<Item = u32>) -> Box<[u32]> {
    let mut seen = HashSet::new();
    indices.filter(|&index| seen.insert(index)).collect()
}
