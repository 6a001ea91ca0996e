//! A dialect as data.
//!
//! A file or a builder gives [`Changes`]. Applied to the [`Outline`] of the base, they make the
//! dialect's own outline, from which its layouts and each module's [`Interface`] are worked out.

mod builder;
mod changes;
mod error;
mod interface;
mod node;
mod outline;
mod pool;
mod read;
mod structs;
mod syntax;
mod traps;
mod write;

pub use builder::DescriptionBuilder;
pub use error::DescriptionError;
#[cfg(feature = "collision")]
pub(crate) use outline::CAPSULE_FLAG;
pub(crate) use outline::{Rule, Rules};
pub(crate) use {interface::Interface, traps::Described};

use crate::abi::AbiType;
use crate::layout::{Conversion, Layout};
use crate::{Dialect, ModuleKind};
use changes::Changes;
use error::Mistake;
use outline::{Outline, slot};
use qvm_core::EngineRules;
use read::{Expected, MOST_FILE_BYTES};
use std::io::Read;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{fmt, fs::File, path::Path, ptr, str::FromStr};
use structs::Structs;

/// All that tells one engine's interface from another's: each module's traps, built-ins and
/// commands, the layouts of the structs, and a few rules. `docs/dialects.md` has the file format.
///
/// It is a reference to data that stays for the life of the process. Equal descriptions share it.
///
/// ```
/// use qvm_core::TrapNumber;
/// use qvm_syscalls::{Description, ModuleKind};
///
/// let mine = Description::from_toml(r#"
///     format = 1
///     name = "mine"
///     qagame.traps.46 = "G_GET_USERCMD"
///     structs.trace_t.append = ["lateralFraction: f32"]
/// "#)?;
/// let trap = mine.catalog(ModuleKind::Qagame).get(TrapNumber(46)).unwrap();
/// assert_eq!(trap.name, "G_GET_USERCMD");
/// assert_eq!(mine.layout("trace_t").unwrap().size(), 60);
/// # Ok::<(), qvm_syscalls::DescriptionError>(())
/// ```
#[derive(Clone, Copy)]
pub struct Description(&'static Contents);

struct Contents {
    outline: Outline,
    structs: Structs,
    interfaces: [Interface; 3],
}

impl Description {
    /// Reads the text of a dialect's file.
    pub fn from_toml(text: impl AsRef<[u8]>) -> Result<Self, DescriptionError> {
        let text = text.as_ref();
        let described = read::read(text, Expected::File)
            .and_then(|document| Self::from(document.base).changed(&document.changes));
        described.map_err(|mistake| mistake.within(text))
    }

    /// Reads a dialect's file.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, DescriptionError> {
        let path = path.as_ref();
        let mut text = Vec::new();
        let past_limit = MOST_FILE_BYTES as u64 + 1;
        let read = File::open(path).and_then(|file| file.take(past_limit).read_to_end(&mut text));
        let read = read.map_err(DescriptionError::new);
        read.and_then(|_| Self::from_toml(text))
            .map_err(|error| error.in_file(path))
    }

    /// The built-in dialect with this name, or that of the file if it ends in `.toml`.
    pub fn find(name: &str) -> Result<Self, DescriptionError> {
        if Self::is_file_name(name) {
            return Self::from_file(name);
        }
        let dialect = name.parse::<Dialect>();
        let unknown = |error| DescriptionError::new(format!("{error}, or a .toml file"));
        dialect.map(Self::from).map_err(unknown)
    }

    /// Whether [`find`](Self::find) takes this for the name of a file.
    #[doc(hidden)]
    pub fn is_file_name(name: &str) -> bool {
        name.to_ascii_lowercase().ends_with(".toml")
    }

    /// This dialect with further differences. They are written like a file, but have no `base`
    /// and need no `format` or `name`.
    pub fn with_toml(self, text: &str) -> Result<Self, DescriptionError> {
        let text = text.as_bytes();
        let described = read::read(text, Expected::Differences)
            .and_then(|document| self.changed(&document.changes));
        described.map_err(|mistake| mistake.within(text))
    }

    /// A file that lists the whole dialect, and reads back equal to it.
    pub fn to_toml(self) -> String {
        let listing = write::Listing {
            outline: &self.0.outline,
            base: &Self::from(self.family()).0.outline,
            structs: &self.0.structs,
            interfaces: &self.0.interfaces,
        };
        listing.to_string()
    }

    /// Its name, which has only letters, digits, dots, dashes and underscores.
    pub fn name(self) -> &'static str {
        self.0.outline.name
    }

    /// The built-in dialect that it is, or that it starts from.
    pub fn family(self) -> Dialect {
        self.0.outline.family
    }

    /// What its engine's VM does where the engines disagree.
    pub fn engine_rules(self) -> EngineRules {
        self.rules().engine
    }

    /// One of its `[constants]`.
    pub fn constant(self, name: &str) -> Option<i32> {
        let constants = &self.0.outline.constants;
        constants.get(&*name.to_ascii_uppercase()).copied()
    }

    /// The struct with this C name.
    pub fn layout(self, name: &str) -> Option<&'static Layout> {
        self.0.structs.layout(name)
    }

    /// The dialect's form of a struct of [`abi`](crate::abi).
    ///
    /// # Panics
    /// If `T` is not one of those structs.
    pub fn layout_of<T: AbiType>(self) -> &'static Layout {
        self.layout(T::C_NAME)
            .expect("every dialect has each struct")
    }

    /// Reads a struct from the start of a module's bytes. Fields that the dialect lacks are 0.
    ///
    /// # Panics
    /// If there are fewer bytes than the dialect's struct has.
    pub fn decode<T: AbiType>(self, bytes: &[u8]) -> T {
        let mut value = T::new_zeroed();
        match self.conversion::<T>() {
            Some(conversion) => conversion.decode(bytes, value.as_mut_bytes()),
            None => value
                .as_mut_bytes()
                .copy_from_slice(&bytes[..size_of::<T>()]),
        }
        value
    }

    /// Writes a struct at the start of a module's bytes. Fields that `T` lacks are left alone.
    ///
    /// # Panics
    /// If there are fewer bytes than the dialect's struct has.
    pub fn encode<T: AbiType>(self, value: &T, bytes: &mut [u8]) {
        match self.conversion::<T>() {
            Some(conversion) => conversion.encode(value.as_bytes(), bytes),
            None => bytes[..size_of::<T>()].copy_from_slice(value.as_bytes()),
        }
    }

    /// The way to the dialect's form of `T`, if that is not `T`'s own.
    pub(crate) fn conversion<T: AbiType>(self) -> Option<&'static Conversion> {
        let conversion = self.0.structs.conversion(T::C_NAME, size_of::<T>());
        conversion.map(|conversion| &**conversion)
    }

    #[inline]
    pub(crate) fn rules(self) -> Rules {
        self.0.outline.rules
    }

    #[inline]
    pub(crate) fn interface(self, module: ModuleKind) -> &'static Interface {
        &self.0.interfaces[slot(module)]
    }

    fn changed(self, changes: &Changes) -> Result<Self, Mistake> {
        Self::new(changes.apply_to(&self.0.outline)?, changes)
    }

    /// `changes` say where a mistake was written.
    fn new(outline: Outline, changes: &Changes) -> Result<Self, Mistake> {
        static KEPT: Mutex<Vec<Description>> = Mutex::new(Vec::new());
        let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&equal) = kept.iter().find(|it| it.0.outline == outline) {
            return Ok(equal);
        }
        let structs = Structs::new(&outline, changes)?;
        let interface = |module| {
            let slot = slot(module);
            Interface::new(
                module,
                &outline.modules[slot],
                &structs,
                &changes.modules[slot],
            )
        };
        let interfaces = [
            interface(ModuleKind::Qagame)?,
            interface(ModuleKind::Cgame)?,
            interface(ModuleKind::Ui)?,
        ];
        let description = Self(Box::leak(Box::new(Contents {
            outline,
            structs,
            interfaces,
        })));
        kept.push(description);
        Ok(description)
    }

    fn built_in(dialect: Dialect) -> Result<Self, Mistake> {
        let Some(text) = built_in_text(dialect) else {
            return Self::new(Outline::quake3(), &Changes::default());
        };
        let document = read::read(text.as_bytes(), Expected::File)?;
        let base = Self::from(document.base);
        let mut outline = document.changes.apply_to(&base.0.outline)?;
        outline.family = dialect;
        Self::new(outline, &document.changes)
    }
}

/// The file of a built-in dialect. Quake 3 has none, being what the declarations say.
fn built_in_text(dialect: Dialect) -> Option<&'static str> {
    Some(match dialect {
        Dialect::Q3 => return None,
        Dialect::Urt => include_str!("../../dialects/urt.toml"),
        Dialect::Q3_1_16 => include_str!("../../dialects/q3-1.16.toml"),
        Dialect::Tremulous1_1 => include_str!("../../dialects/tremulous-1.1.toml"),
        Dialect::TremulousSvn => include_str!("../../dialects/tremulous-svn.toml"),
        Dialect::TremulousGpp => include_str!("../../dialects/tremulous-gpp.toml"),
        Dialect::Jk2 => include_str!("../../dialects/jk2.toml"),
    })
}

/// Each is worked out when it is first asked for.
impl From<Dialect> for Description {
    fn from(dialect: Dialect) -> Self {
        const COUNT: usize = Dialect::ALL.len();
        static BUILT_IN: [OnceLock<Description>; COUNT] = [const { OnceLock::new() }; COUNT];
        *BUILT_IN[dialect as usize].get_or_init(|| {
            Self::built_in(dialect).unwrap_or_else(|mistake| {
                let text = built_in_text(dialect).unwrap_or_default();
                panic!("{dialect}.toml: {}", mistake.within(text.as_bytes()))
            })
        })
    }
}

/// Quake 3.
impl Default for Description {
    fn default() -> Self {
        Dialect::Q3.into()
    }
}

/// As [`Description::find`].
impl FromStr for Description {
    type Err = DescriptionError;

    fn from_str(name: &str) -> Result<Self, DescriptionError> {
        Self::find(name)
    }
}

impl PartialEq for Description {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl Eq for Description {}

/// Shows its name.
impl fmt::Display for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Description {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Description").field(&self.name()).finish()
    }
}
