//! Names from a q3asm `.map` file, and lines from q3lcc's `.asm` files.

use crate::{FileError, SourceLine, Sources, SymbolError, Variable, read_file};
use qvm_core::{Address, Backtrace, Frame, InstructionIndex, Layout, Program, TrapNumber, rules};
use qvm_filesystem::Pak;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{borrow::Cow, fmt, sync::Arc};

const MAX_NAME_BYTES: usize = 1024;

/// The names of a module's functions, variables and traps. The default has none.
///
/// Every name is printable ASCII without spaces.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Symbols {
    functions: BTreeMap<InstructionIndex, String>,
    traps: BTreeMap<TrapNumber, String>,
    /// Offsets within the data, the literals and the bss.
    variables: [BTreeMap<u32, String>; 3],
    sources: Option<Arc<Sources>>,
}

impl Symbols {
    /// Reads a `.map` file.
    pub fn open(path: &Path) -> Result<Self, FileError> {
        let named = |error| FileError::Symbols(path.display().to_string(), error);
        Self::parse(&read_file(path)?).map_err(named)
    }

    /// Reads the `.map` file beside the module at `path`, if there is one. For `game.v2.qvm`,
    /// `game.map` serves as well as `game.v2.map`.
    pub fn beside(path: &Path) -> Result<Option<Self>, FileError> {
        let map = Self::path_beside(path);
        map.map(|map| Self::open(&map)).transpose()
    }

    /// The file that [`beside`](Self::beside) reads.
    pub fn path_beside(path: &Path) -> Option<PathBuf> {
        let stems = [path.to_owned(), path.with_extension("")];
        let mut maps = stems.iter().map(|stem| stem.with_extension("map"));
        maps.find_map(|map| qvm_filesystem::host::file_in_any_case(&map))
    }

    /// Reads the `.map` file that a pak has beside this module, if there is one.
    pub fn in_pak(path: &Path, module: &[u8]) -> Result<Option<Self>, FileError> {
        let pak = Pak::open(path)?;
        let alike = pak
            .members()
            .iter()
            .filter(|member| member.size() == module.len() as u64);
        let names = BTreeSet::from_iter(alike.map(|member| member.name().to_ascii_lowercase()));
        for name in names {
            let map = name
                .strip_suffix(b".qvm")
                .map(|stem| [stem, b".map"].concat());
            let Some(map) = map.filter(|map| pak.member(map).is_some()) else {
                continue;
            };
            if pak.read(&name)? == module {
                let label = format!("{}:{}", path.display(), map.escape_ascii());
                let symbols = Self::parse(&pak.read(&map)?);
                return symbols
                    .map(Some)
                    .map_err(|error| FileError::Symbols(label, error));
            }
        }
        Ok(None)
    }

    /// Parses lines of a segment number, a hexadecimal value and a name.
    pub fn parse(file: &[u8]) -> Result<Self, SymbolError> {
        let mut symbols = Self::default();
        for (line, text) in (1..).zip(qvm_core::text::lines(&String::from_utf8_lossy(file))) {
            symbols
                .add(text)
                .map_err(|cause| SymbolError { line, cause })?;
        }
        if symbols == Self::default() {
            return Err(SymbolError {
                line: 1,
                cause: "the file holds no symbols",
            });
        }
        Ok(symbols)
    }

    fn add(&mut self, line: &str) -> Result<(), &'static str> {
        if line.contains('\0') {
            return Err("it holds a NUL byte: a symbol file is ASCII or UTF-8 text");
        }
        let (segment, value, name) = match Vec::from_iter(line.split_whitespace().take(4))[..] {
            [] => return Ok(()),
            [segment, value, name] => (segment, value, name),
            _ => return Err("expected a segment, a hexadecimal value and a name, as q3asm writes"),
        };
        let value =
            u32::from_str_radix(value, 16).map_err(|_| "the value is not 32-bit hexadecimal")?;
        if name.len() > MAX_NAME_BYTES {
            return Err("the name is over the limit of 1,024 bytes");
        }
        // q3asm files these addresses under the code segment.
        if matches!(name, "_stackStart" | "_stackEnd") {
            return Ok(());
        }
        let name = name.as_bytes().escape_ascii().to_string();
        match (
            segment.parse::<usize>(),
            TrapNumber::from_call_target(value.cast_signed()),
        ) {
            (Ok(0), Some(trap)) => self.traps.entry(trap).or_insert(name),
            (Ok(0), None) => self
                .functions
                .entry(InstructionIndex(value))
                .or_insert(name),
            (Ok(segment @ 1..=3), _) => self.variables[segment - 1].entry(value).or_insert(name),
            _ => return Err("the segment is not 0, 1, 2 or 3"),
        };
        Ok(())
    }

    /// Adds source lines. If they cover the module, their names replace those of the `.map` file.
    #[must_use]
    pub fn with_sources(mut self, sources: Sources) -> Self {
        if sources.is_complete() {
            self.functions.clear();
        }
        self.functions.extend(sources.functions.clone());
        self.sources = Some(Arc::new(sources));
        self
    }

    /// What was added by [`with_sources`](Self::with_sources).
    pub fn sources(&self) -> Option<&Sources> {
        self.sources.as_deref()
    }

    /// The line of C that an instruction was compiled from.
    pub fn line(&self, at: InstructionIndex) -> Option<SourceLine<'_>> {
        self.sources()?.line(at)
    }

    /// Where an instruction is, as in `G_Damage+12 at g_combat.c:810`.
    pub fn place(&self, frame: Frame) -> String {
        let (entry, at) = (frame.function, frame.instruction);
        let place = format!("{}+{}", self.function_name(entry), at.0 - entry.0);
        match self.line(at) {
            Some(line) => format!("{place} at {line}"),
            None => place,
        }
    }

    /// Shows a backtrace with names and lines.
    pub fn backtrace<'a>(&'a self, backtrace: &'a Backtrace) -> impl fmt::Display + 'a {
        backtrace.display_with_lines(|entry| self.functions.get(&entry), |at| self.line(at))
    }

    /// The variables, by rising address. Without sources, each reaches as far as the next.
    pub fn variables(&self, layout: &Layout) -> Vec<Variable> {
        if let Some(sources) = self.sources() {
            return sources.variables().to_vec();
        }
        let [data, literals] = [&layout.data, &layout.literals].map(|bytes| bytes.len() as u32);
        let zeroed = layout.bss.saturating_sub(rules::STACK_BYTES);
        let mut variables = Vec::new();
        let mut segment_start = 0u32;
        for (names, segment_size) in self.variables.iter().zip([data, literals, zeroed]) {
            let within = || names.range(..segment_size);
            let ends = within().skip(1).map(|(&offset, _)| offset);
            for ((&offset, name), end) in within().zip(ends.chain([segment_size])) {
                variables.push(Variable {
                    name: Some(name.clone()),
                    address: Address(segment_start).offset(offset),
                    size: end - offset,
                    is_read_only: false,
                });
            }
            segment_start = segment_start.saturating_add(segment_size);
        }
        variables
    }

    /// The name of each function, by its ENTER.
    pub fn functions(&self) -> &BTreeMap<InstructionIndex, String> {
        &self.functions
    }

    /// The name of the function with this ENTER. One without a symbol is `vmMain` or `fn_N`.
    pub fn function_name(&self, entry: InstructionIndex) -> Cow<'_, str> {
        match self.functions.get(&entry) {
            Some(name) => name.into(),
            None if entry.0 == 0 => "vmMain".into(),
            None => format!("fn_{entry}").into(),
        }
    }

    /// How many code symbols are not at a function's start. A map from another build has many.
    pub fn misplaced(&self, program: &Program) -> usize {
        self.functions
            .keys()
            .filter(|&&entry| program.function_at(entry).is_none())
            .count()
    }

    pub(crate) fn trap(&self, number: TrapNumber) -> Option<&str> {
        self.traps.get(&number).map(String::as_str)
    }

    pub(crate) fn variable(&self, layout: &Layout, address: Address) -> Option<&str> {
        if let Some(variables) = self.sources().map(Sources::variables)
            && let Ok(found) = variables.binary_search_by_key(&address, |it| it.address)
        {
            return variables[found].name.as_deref();
        }
        let starts = [
            0,
            layout.data.len(),
            layout.data.len() + layout.literals.len(),
        ];
        let mut segments = self.variables.iter().zip(starts);
        let name =
            segments.find_map(|(names, start)| names.get(&address.0.checked_sub(start as u32)?));
        name.map(String::as_str)
    }
}
