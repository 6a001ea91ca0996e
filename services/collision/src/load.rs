//! Checks a BSP file and turns it into a [`Map`], in which every index is valid.

use std::array::from_fn;
use std::collections::HashSet;

use md4::{Digest, Md4};
use zerocopy::little_endian::{F32, I32};

use crate::brush::{BOX_SIDES, Side, starts_as_box};
use crate::bsp::{self, File, PATCH_SURFACE, Run, Table};
use crate::budget::Budget;
use crate::patch::{MAX_GRID_SIDE, Patch};
use crate::reach::Reach;
use crate::shortcut::Shortcut;
use crate::solids::{Group, MAX_SOLIDS_OF_A_KIND, Solids, StoredBrush};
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
    /// If the file is not a map of Quake 3 or Jedi Outcast, is damaged or exceeds a limit.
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

        let used = Used::find(&tables);
        tables.check_leaf_lists(&used)?;
        let sides = tables.sides.convert_used(
            &used.sides,
            |_| Side::default(),
            |_, side| tables.side(side),
        )?;
        let brushes = tables
            .brushes
            .convert(|brush| tables.brush(brush, &sides, &mut references))?;
        let nodes = tables.nodes.convert_used(
            &used.nodes,
            |_| Node::blank(),
            |_, node| tables.node(node),
        )?;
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
        let (models, cells) = (grouper.models()?, grouper.cells(&used)?);
        let clusters = count(cells.iter().filter_map(|cell| Some(cell.leaf.cluster?.0)));
        let visibility = visibility(&file, clusters)?;
        let area_count = count(cells.iter().filter_map(|cell| Some(cell.leaf.area?.0)));
        let tree = Tree::new(nodes, cells, &mut grouper.references)?;
        Ok(Self {
            area_count,
            shortcut: Shortcut::new(&tree, &solids),
            tree,
            solids,
            models,
            visibility,
            entity_string: entity_string(&file)?.into(),
            checksum: checksum(bytes),
            body_contents: Contents::BODY,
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

fn entity_string<'a>(file: &File<'a>) -> Result<&'a [u8], MapError> {
    let before_nul = |text: &'a [u8]| Some(&text[..text.iter().position(|&byte| byte == 0)?]);
    match file.bytes(Lump::Entities) {
        Ok(lump) => Ok(before_nul(lump).unwrap_or(lump)),
        Err(outside) => before_nul(file.rest_from(Lump::Entities)).ok_or(outside),
    }
}

fn visibility(file: &File<'_>, clusters: usize) -> Result<Visibility, MapError> {
    match file.bytes(Lump::Visibility) {
        Ok(lump) => Visibility::parse(lump, clusters).map_err(|it| it.in_lump(Lump::Visibility)),
        Err(outside) => Visibility::with_rows(file.rest_from(Lump::Visibility)).ok_or(outside),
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
        Ok(Self {
            shaders: file.table(Lump::Shaders)?.required()?,
            planes: file.table(Lump::Planes)?.required()?,
            nodes: file.table(Lump::Nodes)?.required()?,
            leaves: file.table(Lump::Leaves)?.required()?,
            leaf_surfaces: file.table(Lump::LeafSurfaces)?,
            leaf_brushes: file.table(Lump::LeafBrushes)?,
            models: file.table(Lump::Models)?.required()?.at_most(MAX_MODELS)?,
            brushes: file.table(Lump::Brushes)?.at_most(MAX_SOLIDS_OF_A_KIND)?,
            sides: file.brush_sides()?,
            vertices: file.vertices()?,
            surfaces: file.surfaces()?.at_most(MAX_SOLIDS_OF_A_KIND)?,
        })
    }

    /// Checked before the leaves, so that an error names the lump that holds the damage.
    fn check_leaf_lists(&self, used: &Used) -> Result<(), MapError> {
        let check_brush = |_, &brush: &I32| self.brushes.index(brush).map(drop);
        let check_surface = |_, &surface: &I32| match surface.get() {
            NO_SURFACE => Ok(()),
            _ => self.surfaces.index(surface).map(drop),
        };
        self.leaf_brushes
            .convert_used(&used.leaf_brushes, drop, check_brush)?;
        self.leaf_surfaces
            .convert_used(&used.leaf_surfaces, drop, check_surface)?;
        Ok(())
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
        let faces = &all_sides[self.sides.range(box_sides(brush))?];
        let bounds = Bounds::new(
            from_fn(|i| -faces[2 * i].plane.dist),
            from_fn(|i| faces[2 * i + 1].plane.dist),
        );
        Ok(StoredBrush {
            reach: Reach::new(bounds, self.material(brush.shader)?.contents),
            bounds,
            starts_as_box: starts_as_box(&all_sides[sides.clone()]),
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
        let position = |vertex: &bsp::Vertex| vertex.position.map(F32::get);
        let points: Vec<Vec3> = vertices.iter().map(position).collect();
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
                Bounds::new(model.mins.map(F32::get), model.maxs.map(F32::get)).grown(1.0),
                group?,
            ))
        })
    }

    fn cells(&mut self, used: &Used) -> Result<Vec<Cell>, MapError> {
        let (tables, solids) = (self.tables, self.solids);
        let blank = |index: usize| Cell {
            leaf: Leaf {
                index: index as u32,
                cluster: None,
                area: None,
            },
            solids: solids.group([].into(), [].into()),
        };
        tables
            .leaves
            .convert_used(&used.leaves, blank, |n, stored| {
                let area = optional(stored.area)?;
                Damage::check_limit(count(area.into_iter()), MAX_AREAS, "areas")?;
                let leaf = Leaf {
                    index: n as u32,
                    cluster: optional(stored.cluster)?.map(Cluster),
                    area: area.map(Area),
                };
                if !used.leaves[n] {
                    return Ok(Cell { leaf, ..blank(n) });
                }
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

/// The records that a query can reach. Damage in any other does no harm in ioquake3.
struct Used {
    nodes: Vec<bool>,
    leaves: Vec<bool>,
    leaf_brushes: Vec<bool>,
    leaf_surfaces: Vec<bool>,
    sides: Vec<bool>,
}

impl Used {
    fn find(tables: &Tables<'_>) -> Self {
        let mut nodes = vec![false; tables.nodes.records.len()];
        let mut leaves = vec![false; tables.leaves.records.len()];
        let mut waiting = vec![Child::Node(0)];
        while let Some(child) = waiting.pop() {
            match child {
                Child::Leaf(n) => leaves[n as usize] = true,
                Child::Node(n) if nodes[n as usize] => {}
                Child::Node(n) => {
                    nodes[n as usize] = true;
                    if let Ok(node) = tables.node(&tables.nodes.records[n as usize]) {
                        waiting.extend(node.children);
                    }
                }
            }
        }
        let used_leaves = || {
            let all = tables.leaves.records.iter().zip(&leaves);
            all.filter_map(|(leaf, &is_used)| is_used.then_some(leaf))
        };
        let brushes = tables.brushes.records.iter();
        Self {
            leaf_brushes: tables
                .leaf_brushes
                .covered_by(used_leaves().map(|leaf| leaf.brushes)),
            leaf_surfaces: tables
                .leaf_surfaces
                .covered_by(used_leaves().map(|leaf| leaf.surfaces)),
            sides: tables
                .sides
                .covered_by(brushes.flat_map(|brush| [brush.sides, box_sides(brush)])),
            nodes,
            leaves,
        }
    }
}

/// The engines take a brush's bounds from six sides, even if it owns fewer.
fn box_sides(brush: &bsp::Brush) -> Run {
    Run {
        count: (BOX_SIDES as i32).into(),
        ..brush.sides
    }
}

fn distinct(indices: impl Iterator<Item = u32>) -> Box<[u32]> {
    let mut seen = HashSet::new();
    indices.filter(|&index| seen.insert(index)).collect()
}
