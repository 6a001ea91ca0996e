//! The sections of a BSP file.

use std::fmt;

macro_rules! lumps {
    ($($variant:ident $name:literal,)*) => {
        /// A section of a BSP file. The variants are in the order of the file's header.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Lump {
            $(#[doc = concat!("The ", $name, " lump.")] $variant,)*
        }

        const NAMES: [&str; 17] = [$($name,)*];
    };
}

lumps! {
    Entities "entities",
    Shaders "shaders",
    Planes "planes",
    Nodes "nodes",
    Leaves "leaves",
    LeafSurfaces "leaf surfaces",
    LeafBrushes "leaf brushes",
    Models "models",
    Brushes "brushes",
    BrushSides "brush sides",
    Vertices "vertices",
    Indices "indices",
    Fogs "fogs",
    Surfaces "surfaces",
    Lightmaps "lightmaps",
    LightGrid "light grid",
    Visibility "visibility",
}

impl fmt::Display for Lump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAMES[*self as usize])
    }
}
