//! A dialect as data.
//!
//! A [`File`] is applied to the [`Outline`] of its base. That makes the dialect's own outline, from
//! which its layouts, traps and commands are worked out.

mod changes;
mod commands;
mod error;
mod file;
mod outline;
mod pool;
mod structs;
mod syntax;
mod traps;
mod write;

pub use error::DescriptionError;
#[cfg(feature = "collision")]
pub(crate) use outline::CAPSULE_FLAG;
pub(crate) use outline::{Rule, Rules};

use crate::abi::AbiType;
use crate::layout::{Conversion, Layout};
use crate::{Dialect, ModuleKind, Trap, exports::Export};
use error::Mistake;
use file::{File, MOST_FILE_BYTES, Run, Table};
use outline::{Item, Numbering, Outline, slot};
use qvm_core::{EngineRules, TrapNumber};
use std::io::Read;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{fmt, fs, path::Path, ptr, str::FromStr};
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
    /// For each module, by rising number.
    traps: Vec<Vec<Trap>>,
    exports: Vec<Vec<Export>>,
}

impl Description {
    /// Reads the text of a dialect's file.
    pub fn from_toml(text: impl AsRef<[u8]>) -> Result<Self, DescriptionError> {
        let text = text.as_ref();
        Self::read(text, None).map_err(|mistake| mistake.within(text))
    }

    /// Reads a dialect's file.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, DescriptionError> {
        let path = path.as_ref();
        let mut text = Vec::new();
        let past_limit = MOST_FILE_BYTES as u64 + 1;
        let read =
            fs::File::open(path).and_then(|file| file.take(past_limit).read_to_end(&mut text));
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
        let changed = File::read(text.as_bytes()).and_then(|file| match &file.base {
            Some(base) => Err(Mistake::at(base, "these differences already have a base")),
            None => Self::new(file.apply_to(&self.0.outline)?, &file),
        });
        changed.map_err(|mistake| mistake.within(text.as_bytes()))
    }

    /// A file that lists the whole dialect, and reads back equal to it.
    pub fn to_toml(self) -> String {
        let listing = write::Listing {
            outline: &self.0.outline,
            base: &Self::from(self.family()).0.outline,
            structs: &self.0.structs,
            traps: &self.0.traps,
            exports: &self.0.exports,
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

    /// Its `[cvars]`: those that its engine has before any module starts, with their defaults.
    pub fn cvars(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.0
            .outline
            .cvars
            .values()
            .map(|it| (it.name, it.default))
    }

    /// The default of one of its `[cvars]`, by its name in any case.
    pub fn cvar(self, name: &str) -> Option<&'static str> {
        let found = self.0.outline.cvars.get(&name.to_ascii_lowercase());
        found.map(|cvar| cvar.default)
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
        let conversion = self.0.structs.conversion(T::C_NAME);
        conversion.map(|conversion| &**conversion)
    }

    #[inline]
    pub(crate) fn rules(self) -> Rules {
        self.0.outline.rules
    }

    pub(crate) fn traps(self, module: ModuleKind) -> &'static [Trap] {
        &self.0.traps[slot(module)]
    }

    #[inline]
    pub(crate) fn exports(self, module: ModuleKind) -> &'static [Export] {
        &self.0.exports[slot(module)]
    }

    /// Reads a whole file. A built-in dialect's is the first of its `family`.
    fn read(text: &[u8], family: Option<Dialect>) -> Result<Self, Mistake> {
        let file = File::read(text)?;
        for (key, is_given) in [
            ("format", file.format.is_some()),
            ("name", file.name.is_some()),
        ] {
            if !is_given {
                return Err(Mistake::new(0, format!("missing field `{key}`")));
            }
        }
        let base = file.base.as_ref().map_or(Dialect::Q3, |it| it.get_ref().0);
        let mut outline = file.apply_to(&Self::from(base).0.outline)?;
        outline.family = family.unwrap_or(outline.family);
        Self::new(outline, &file)
    }

    /// `file` says where a mistake was written.
    fn new(outline: Outline, file: &File) -> Result<Self, Mistake> {
        static KEPT: Mutex<Vec<Description>> = Mutex::new(Vec::new());
        let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&equal) = kept.iter().find(|it| it.0.outline == outline) {
            return Ok(equal);
        }
        let structs = Structs::new(&outline, file)?;
        let (mut traps, mut exports) = (Vec::new(), Vec::new());
        for &module in ModuleKind::ALL {
            let (listed, changes) = (&outline.modules[slot(module)], file.modules()[slot(module)]);
            traps.push(work_out(&listed.traps, &changes.traps, |number, item| {
                let (number, structs) = (TrapNumber(number), &structs);
                traps::Written {
                    module,
                    number,
                    item,
                    structs,
                }
                .trap()
            })?);
            let export = |number, item: &Item| commands::export(module, number, item);
            exports.push(work_out(&listed.commands, &changes.commands, export)?);
        }
        let description = Self(Box::leak(Box::new(Contents {
            outline,
            structs,
            traps,
            exports,
        })));
        kept.push(description);
        Ok(description)
    }
}

/// Makes something of each item, and blames a failure on the run in which it was written.
fn work_out<T>(
    items: &Numbering,
    runs: &Table<Run>,
    make: impl Fn(u32, &Item) -> Result<T, String>,
) -> Result<Vec<T>, Mistake> {
    let entries = changes::numbered(runs)?;
    let blame = |number, cause| match entries.iter().find(|(found, _)| *found == number) {
        Some((_, entry)) => Mistake::at(entry, cause),
        None => Mistake::new(None, cause),
    };
    let made = |(&number, item)| make(number, item).map_err(|cause| blame(number, cause));
    items.iter().map(made).collect()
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
        Dialect::Wop => include_str!("../../dialects/wop.toml"),
        Dialect::Wop1_6 => include_str!("../../dialects/wop-1.6.toml"),
    })
}

/// Each is worked out when it is first asked for.
impl From<Dialect> for Description {
    fn from(dialect: Dialect) -> Self {
        const COUNT: usize = Dialect::ALL.len();
        static BUILT_IN: [OnceLock<Description>; COUNT] = [const { OnceLock::new() }; COUNT];
        *BUILT_IN[dialect as usize].get_or_init(|| {
            let described = match built_in_text(dialect) {
                Some(text) => Self::read(text.as_bytes(), Some(dialect)),
                None => Self::new(Outline::quake3(), &File::default()),
            };
            described.expect("a built-in dialect has no mistake")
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
