//! The structs that modules and engines share, laid out as a module of Quake 3 sees them.
//! A [`Description`](crate::Description) converts them to and from its own layouts.
//!
//! Fields have the engines' names, in snake case. Of the bot library's structs and the font,
//! only the size is known here.

#[cfg(target_endian = "big")]
compile_error!("the ABI structs are copied to and from little-endian guest memory as they are");

use crate::{TrapArgument, TrapResult};
use std::fmt;
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, KnownLayout};

pub use zerocopy::Unalign;

/// A point or direction.
pub type Vec3 = [f32; 3];
/// Three rows of three.
pub type Matrix = [Vec3; 3];
/// Red, green, blue and alpha, from 0 to 1.
pub type Color = [f32; 4];
/// What a bot carries, indexed by numbers from its weight files.
pub type Inventory = [i32; 256];

/// A type that a trap's buffer can hold.
pub trait AbiType: FromBytes + IntoBytes + Immutable + KnownLayout + Copy {
    /// The C name of the type, or of its elements.
    const C_NAME: &'static str;
}

macro_rules! c_names {
    ($($type:ty = $name:expr),*) => {$(
        impl AbiType for $type {
            const C_NAME: &'static str = $name;
        }
    )*};
}

c_names!(u8 = "bytes", i32 = "i32", f32 = "f32", Vec3 = "vec3");
c_names!(Matrix = "f32", Color = "f32", Inventory = "i32");

macro_rules! numbers {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
        #[repr(transparent)]
        pub struct $name(pub i32);

        c_names!($name = "i32");

        impl TrapArgument for $name {
            #[inline]
            fn from_word(word: i32) -> Self {
                Self(word)
            }
        }

        impl TrapResult for $name {
            #[inline]
            fn into_word(self) -> i32 {
                self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

numbers! {
    /// A client's slot, as the module gave it: it may be out of range.
    ClientNumber,
    /// An entity's slot, as the module gave it: it may be out of range.
    EntityNumber,
    /// An open file. 0 is none.
    FileHandle,
}

impl ClientNumber {
    /// No client or, as the target of a server command, all of them.
    pub const NONE: Self = Self(-1);
}

impl EntityNumber {
    /// How many slots there are.
    pub const COUNT: usize = 1024;
    /// The map itself.
    pub const WORLD: Self = Self(1022);
    /// No entity.
    pub const NONE: Self = Self(1023);
}

/// The fields of one of these structs, from which a dialect's layout of it is a difference.
pub(crate) struct Declaration {
    pub name: &'static str,
    pub fields: &'static [DeclaredField],
}

pub(crate) struct DeclaredField {
    pub name: &'static str,
    /// The type of the field or of its elements, as a dialect's file names it.
    pub element: &'static str,
    pub count: usize,
}

/// Every struct, each after those that it contains.
pub(crate) fn declarations() -> impl Iterator<Item = &'static Declaration> {
    [game::DECLARED, client::DECLARED, bots::DECLARED]
        .into_iter()
        .flatten()
}

/// A type that a field can have.
trait FieldType {
    const ELEMENT: &'static str;
    const COUNT: usize = 1;
}

impl<T: FieldType, const N: usize> FieldType for [T; N] {
    const ELEMENT: &'static str = T::ELEMENT;
    const COUNT: usize = N * T::COUNT;
}

macro_rules! field_types {
    ($($type:ty = $name:expr),*) => {$(
        impl FieldType for $type {
            const ELEMENT: &'static str = $name;
        }
    )*};
}

field_types!(i8 = "i8", u8 = "u8", u16 = "u16", i32 = "i32", f32 = "f32");
field_types!(EntityNumber = "i32");

macro_rules! structs {
    ($(
        $(#[$doc:meta])*
        $name:ident = $c_name:ident { $($field:ident: $type:ty,)* }
    )*) => {
        $(
            #[doc = concat!("`", stringify!($c_name), "`:")]
            $(#[$doc])*
            #[derive(Clone, Copy, Debug, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
            #[repr(C)]
            pub struct $name {$(
                #[doc = concat!("The `", stringify!($field), "` of `", stringify!($c_name), "`.")]
                pub $field: $type,
            )*}

            c_names!($name = stringify!($c_name));
            field_types!($name = stringify!($c_name));

            impl Default for $name {
                fn default() -> Self {
                    Self::new_zeroed()
                }
            }
        )*

        pub(super) const DECLARED: &[Declaration] = &[$(Declaration {
            name: stringify!($c_name),
            fields: &[$(DeclaredField {
                name: stringify!($field),
                element: <$type as FieldType>::ELEMENT,
                count: <$type as FieldType>::COUNT,
            }),*],
        }),*];
    };
}

mod bots;
mod client;
mod constants;
mod game;

pub use {bots::*, client::*, constants::*, game::*};
