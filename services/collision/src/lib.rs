//! Quake 3 BSP collision and entity linking, bit-exact to the engines.
//!
//! A [`Map`] is the immutable geometry of one level, and a [`Model`] is a part of it to query.
//! A [`World`] adds what changes during a match: linked entities and area portals.
//! Queries take `&self` and do not allocate.
//!
//! ```
//! use qvm_collision::{Bounds, Contents, MapBuilder, Material, Sweep};
//!
//! let floor = Bounds::new([-512.0, -512.0, -16.0], [512.0, 512.0, 0.0]);
//! let map = MapBuilder::new().add_box(floor, Material::SOLID).build()?;
//!
//! let fall = Sweep::ray([0.0, 0.0, 64.0], [0.0, 0.0, -64.0], Contents::SOLID);
//! let trace = map.world_model().trace(&fall);
//! assert_eq!(trace.end, [0.0, 0.0, 0.125]);
//! assert_eq!(trace.plane.normal, [0.0, 0.0, 1.0]);
//! # Ok::<(), qvm_collision::MapError>(())
//! ```

#![forbid(unsafe_code)]

mod brush;
mod bsp;
mod budget;
mod builder;
mod error;
mod floors;
mod geometry;
mod load;
mod lump;
mod map;
mod material;
mod model;
mod numbers;
mod patch;
mod placement;
mod polygon;
mod probe;
mod reach;
mod shortcut;
mod solids;
mod sweep;
mod tokens;
mod tree;
mod vector;
mod visibility;
mod world;

pub use builder::MapBuilder;
pub use error::{Damage, MapError, WorldError};
pub use geometry::{Bounds, Plane};
pub use lump::Lump;
pub use map::{BoxLeaves, Map};
pub use material::{Contents, Material, SurfaceFlags};
pub use model::Model;
pub use numbers::{Area, Cluster, EntityId, ModelIndex};
pub use placement::Placement;
pub use sweep::{Shape, Sweep, Trace};
pub use tokens::TokenCursor;
pub use tree::Leaf;
pub use vector::Vec3;
pub use world::{Entities, Entity, EntityShape, EntityTrace, Link, Portals, World};
