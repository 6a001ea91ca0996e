//! What the `.asm` files that a module was linked from say about it.
//!
//! `q3lcc -g` writes the file and line of each statement there, and q3asm drops them. They also
//! have the exact size of every variable, and say which constants are addresses.

mod assembly;
mod files;
mod placement;

use crate::{FileError, printable};
use assembly::{Operand, Unit};
use files::Origin;
use placement::{Differs, Located, Name, Placement};
use qvm_core::{Address, Image, InstructionIndex, Limits};
use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::{Path, PathBuf};

/// Why `.asm` files cannot be used. The message names the file.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SourceError(String);

impl SourceError {
    fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    fn stale(file: &Path, cause: impl fmt::Display) -> Self {
        let file = file.display();
        Self(format!(
            "{file} is stale, or belongs to another module: {cause}"
        ))
    }
}

impl From<FileError> for SourceError {
    fn from(error: FileError) -> Self {
        Self(error.to_string())
    }
}

/// A C file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct SourceFile {
    /// Its name as it was given to the compiler, made printable.
    pub name: String,
    /// Where it is, if it was found, and else its name.
    pub path: PathBuf,
}

/// A line of C. It shows as `file.c:12`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct SourceLine<'a> {
    /// Its file.
    pub file: &'a SourceFile,
    /// Its number, counting from 1.
    pub number: u32,
}

impl fmt::Display for SourceLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.name, self.number)
    }
}

/// A variable outside any frame, or a string literal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Variable {
    /// Literals have none, and nor do the static variables of functions.
    pub name: Option<String>,
    /// Where it starts.
    pub address: Address,
    /// Its size in bytes.
    pub size: u32,
    /// Whether it is a literal, or else a table that the compiler made.
    pub is_read_only: bool,
}

/// What a constant stands for in the source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Referent {
    /// Itself.
    Number,
    /// An address that is reckoned from this one of [`Sources::variables`].
    Variable(usize),
    /// A function, a label, or something that the files do not have.
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Described {
    line: Option<assembly::Line>,
    referent: Referent,
}

/// A module's source lines and variables.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sources {
    files: Vec<SourceFile>,
    /// By instruction. Their lines' files index `files`.
    instructions: Vec<Described>,
    variables: Vec<Variable>,
    pointers: Vec<(Address, usize)>,
    pub(crate) functions: BTreeMap<InstructionIndex, String>,
    is_complete: bool,
}

impl Sources {
    /// Matches `.asm` files, or folders of them, to a `.qvm` file's bytes. They may be in any order,
    /// and need not cover all of it. A folder may also hold other modules' files.
    ///
    /// # Errors
    /// If a file cannot be read, or differs from the module in an instruction or a byte of data.
    pub fn open(paths: &[PathBuf], module: &[u8]) -> Result<Self, SourceError> {
        let image = Image::decode(module, &Limits::default());
        let image = image.map_err(|error| SourceError::new(error.to_string()))?;
        let (origins, units) = files::read_units(paths)?;
        let mut placement = Placement::of_code(&units, &image);
        refuse_unplaced(&origins, &units, &placement)?;
        let located = placement.locate_objects();
        let located = located.map_err(|Differs { unit, object }| {
            let what = own_name(&object.name).unwrap_or("a string or static variable".into());
            SourceError::stale(&origins[unit].path, format!("{what} differs"))
        })?;

        let mut sources = Self {
            instructions: vec![Described::default(); image.instructions.len()],
            is_complete: placement.first_gap.is_none(),
            ..Self::default()
        };
        let variables = sources.add_variables(&located);
        let mut files = HashMap::new();
        for (index, unit) in units.iter().enumerate() {
            if let Some(start) = placement.starts[index] {
                let files = sources.add_files(unit, &origins[index], &mut files);
                let variable = |name: &str| variables.get(&Name::new(index, name)).copied();
                sources.add_code(unit, start, &files, variable);
            }
        }
        Ok(sources)
    }

    /// Gives the index of each.
    fn add_variables<'a>(&mut self, located: &[Located<'a>]) -> HashMap<Name<'a>, usize> {
        let name_of = |found: &Located<'a>| Name::new(found.unit, &found.object.name);
        let indices = HashMap::from_iter(located.iter().map(name_of).zip(0..));
        for found in located {
            self.variables.push(Variable {
                name: own_name(&found.object.name),
                address: found.address,
                size: found.object.size,
                is_read_only: found.object.is_read_only,
            });
            for (offset, target) in &found.object.addresses {
                if let Some(&target) = indices.get(&Name::new(found.unit, &target.name)) {
                    self.pointers.push((found.address.offset(*offset), target));
                }
            }
        }
        indices
    }

    /// Gives the index of each of the unit's files. Units share their headers.
    fn add_files(
        &mut self,
        unit: &Unit,
        origin: &Origin,
        known: &mut HashMap<PathBuf, usize>,
    ) -> Vec<usize> {
        let add = |name: &String| {
            let path = files::find_c_file(name, &origin.path);
            *known.entry(path.clone()).or_insert_with(|| {
                let name = printable(name.as_bytes()).to_string();
                self.files.push(SourceFile { name, path });
                self.files.len() - 1
            })
        };
        unit.files.iter().map(add).collect()
    }

    fn add_code(
        &mut self,
        unit: &Unit,
        start: usize,
        files: &[usize],
        variable: impl Fn(&str) -> Option<usize>,
    ) {
        for (expected, described) in unit.code.iter().zip(&mut self.instructions[start..]) {
            described.line = expected.line.map(|line| assembly::Line {
                file: files[line.file],
                ..line
            });
            described.referent = match &expected.operand {
                Operand::Number(_) => Referent::Number,
                Operand::Address(to) => {
                    variable(&to.name).map_or(Referent::Unknown, Referent::Variable)
                }
            };
        }
        for name in &unit.functions {
            let entry = InstructionIndex((start + unit.labels[name]) as u32);
            self.functions
                .extend(own_name(name).map(|name| (entry, name)));
        }
    }

    /// The line that an instruction was compiled from.
    pub fn line(&self, at: InstructionIndex) -> Option<SourceLine<'_>> {
        let line = self.instructions.get(at.index())?.line?;
        Some(SourceLine {
            file: &self.files[line.file],
            number: line.number,
        })
    }

    /// Every C file that has a line. There is none if q3lcc was not asked for lines.
    pub fn files(&self) -> &[SourceFile] {
        &self.files
    }

    /// What the operand of a CONST stands for.
    pub fn referent(&self, at: InstructionIndex) -> Referent {
        let described = self.instructions.get(at.index());
        described.map_or(Referent::Unknown, |it| it.referent)
    }

    /// Every variable and literal that the code can reach, by rising address.
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// Each word that starts as a pointer, with the one of [`variables`](Self::variables) that it
    /// is reckoned from.
    pub fn pointers(&self) -> &[(Address, usize)] {
        &self.pointers
    }

    /// Whether the files have all of the module's code.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }
}

/// A name that the programmer gave, made printable. The compiler's own start with `$`.
fn own_name(name: &str) -> Option<String> {
    (!name.starts_with('$')).then(|| name.as_bytes().escape_ascii().to_string())
}

/// A file that matches nowhere is stale, unless it was only in a folder and nothing is missing.
fn refuse_unplaced(
    origins: &[Origin],
    units: &[Unit],
    placement: &Placement<'_>,
) -> Result<(), SourceError> {
    let is_missed = |&unit: &usize| {
        let is_wanted = origins[unit].is_named || placement.first_gap.is_some();
        is_wanted && !units[unit].code.is_empty() && placement.starts[unit].is_none()
    };
    let gap = placement.first_gap;
    let agreement = |unit| gap.map_or(0, |gap| placement.agreement(unit, gap));
    let missed = (0..units.len()).filter(is_missed);
    let Some(closest) = missed.max_by_key(|&unit| agreement(unit)) else {
        if placement.starts.iter().all(Option::is_none) {
            return Err(SourceError::new("none of the .asm files holds any code"));
        }
        return Ok(());
    };
    let unit = &units[closest];
    let differing = unit
        .code
        .get(agreement(closest))
        .filter(|_| agreement(closest) > 0);
    let cause = match differing.and_then(|expected| expected.line) {
        Some(line) => {
            let file = printable(unit.files[line.file].as_bytes());
            format!("its code differs from {file}:{} on", line.number)
        }
        None => "its code is not in the module".into(),
    };
    // Asking for lines changes the code.
    let cause = format!("{cause}; link the module from these very files");
    Err(SourceError::stale(&origins[closest].path, cause))
}
