//! The options that several commands share.

use crate::files::Inputs;
use crate::output;
use clap::builder::{PathBufValueParser, PossibleValue, TypedValueParser};
use clap::{Args, value_parser};
use qvm_filesystem::find_paks;
use qvm_runtime::traps::{Description, Dialect, ModuleKind};
use qvm_runtime::{
    Backend, Bounds, CodeCache, Compilation, Config, FrameModel, NanBranches, Optimisation,
    RECORDING_MIB,
};
use std::ffi::{OsStr, OsString};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::{env, fs, time::Duration};

/// A parser for one of the runtime's named choices, which shows them in help and completions.
macro_rules! choice {
    ($type:ty) => {
        clap::builder::TypedValueParser::try_map(
            clap::builder::PossibleValuesParser::new(<$type>::NAMES),
            |name| name.parse::<$type>(),
        )
    };
}
pub(crate) use choice;

/// A dialect that was asked for. A mistake in its file is no wrong usage, so that is kept until
/// the command can fail with it.
#[derive(Clone)]
pub struct NamedDialect {
    loaded: Result<Description, String>,
    file: Option<PathBuf>,
}

impl NamedDialect {
    fn find(path: PathBuf) -> Result<Self, String> {
        if let Some(Ok(built_in)) = path.to_str().map(str::parse::<Dialect>) {
            return Ok(Self {
                loaded: Ok(built_in.into()),
                file: None,
            });
        }
        let is_toml = path
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("toml"));
        if !is_toml && !path.exists() {
            return Err(format!(
                "expected a .toml file, or one of {}",
                Dialect::NAMES.join(", ")
            ));
        }
        Ok(Self {
            loaded: Description::from_file(&path).map_err(|error| error.to_string()),
            file: Some(path),
        })
    }

    /// Adds the dialect's file, if it has one.
    pub fn list_input(option: Option<&Self>, inputs: &mut Inputs) {
        if let Some(file) = option.and_then(|named| named.file.as_ref()) {
            inputs.add("the dialect", file);
        }
    }

    pub fn load(option: Option<&Self>) -> anyhow::Result<Option<Description>> {
        let loaded = option.map(|named| named.loaded.clone());
        loaded.transpose().map_err(anyhow::Error::msg)
    }
}

/// Takes a dialect's name, which help and completions show, or the path of its file.
#[derive(Clone)]
pub struct DialectParser;

impl TypedValueParser for DialectParser {
    type Value = NamedDialect;

    fn parse_ref(
        &self,
        command: &clap::Command,
        argument: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<NamedDialect, clap::Error> {
        let parser = PathBufValueParser::new().try_map(NamedDialect::find);
        parser.parse_ref(command, argument, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(Dialect::NAMES.iter().map(PossibleValue::new)))
    }
}

#[derive(Args)]
pub struct BackendOption {
    /// What executes the module [default: jit, or interp where the system forbids it]
    #[arg(long, ignore_case = true, value_parser = choice!(Backend))]
    #[arg(help_heading = "Execution")]
    pub backend: Option<Backend>,
}

#[derive(Args)]
#[command(next_help_heading = "Semantics")]
pub struct Semantics {
    /// Where locals live: flat is as in the engines, and with private an unset local is 0
    #[arg(long, value_name = "MODEL", default_value_t, ignore_case = true)]
    #[arg(value_parser = choice!(FrameModel))]
    frame_model: FrameModel,
    /// Give every NaN the same bits on every CPU (always on for play, menu, diff and --record)
    #[arg(long)]
    canonical_nans: bool,
    /// Which float branches a NaN takes [default: the dialect's, or ieee for a single call]
    #[arg(long, value_name = "RULE", ignore_case = true, value_parser = choice!(NanBranches))]
    nan_branches: Option<NanBranches>,
    /// Whether an address outside guest memory is masked, or faults with a backtrace. That
    /// misses null writes and stack overruns, which --sanitize finds
    #[arg(long, default_value_t, ignore_case = true, value_parser = choice!(Bounds))]
    bounds: Bounds,
}

impl Semantics {
    pub fn config(&self) -> Config {
        self.configure(Config::new())
    }

    pub fn configure(&self, config: Config) -> Config {
        let config = config
            .frame_model(self.frame_model)
            .canonical_nans(self.canonical_nans)
            .bounds(self.bounds);
        match self.nan_branches {
            Some(rule) => config.nan_branches(rule),
            None => config,
        }
    }
}

/// How the JIT makes code.
#[derive(Args)]
#[command(next_help_heading = "Execution")]
pub struct Generation {
    /// With none, the JIT trusts no range analysis: it masks every address but constants and a
    /// function's own frame slots
    #[arg(long, value_name = "LEVEL", default_value_t, ignore_case = true)]
    #[arg(value_parser = choice!(Optimisation))]
    optimise: Optimisation,
    /// Run x86-64 code just as Cranelift made it
    #[arg(long)]
    no_relayout: bool,
}

impl Generation {
    pub fn configure(&self, config: Config) -> Config {
        config.optimise(self.optimise).relayout(!self.no_relayout)
    }
}

#[derive(Args)]
pub struct CacheOption {
    /// Where compiled code is kept for later starts: user, off or a folder
    #[arg(long, value_name = "WHERE", env = "QVM_CACHE", hide_env_values = true)]
    #[arg(default_value = "user", global = true, help_heading = "Execution")]
    cache: OsString,
}

impl CacheOption {
    pub fn find(&self) -> Option<CodeCache> {
        CodeCache::named(self.cache.as_ref(), |name| env::var_os(name))
    }
}

/// What applies to a replay as much as to a live run.
#[derive(Args)]
#[command(next_help_heading = "Execution")]
pub struct Watching {
    /// When the JIT compiles each function
    #[arg(long, value_name = "WHEN", default_value_t, ignore_case = true)]
    #[arg(value_parser = choice!(Compilation))]
    pub compilation: Compilation,
    #[command(flatten)]
    pub generation: Generation,
    #[command(flatten)]
    pub cache: CacheOption,
    /// Stop with an error once the whole run has taken this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// Print each trap to standard error, or only those listed: names, patterns with *, numbers
    /// and vmMain, separated by commas; a leading ! leaves one out
    #[arg(long, value_name = "LIST", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "", help_heading = "Diagnosis")]
    pub trace_traps: Option<String>,
    /// Write a flame graph, and print the busiest functions and traps to standard error
    #[arg(long, value_name = "OUT.svg", help_heading = "Diagnosis")]
    pub profile: Option<PathBuf>,
    /// Name compiled functions for Linux perf, in /tmp/perf-PID.map
    #[arg(long, help_heading = "Diagnosis")]
    pub perf_map: bool,
    /// A q3asm .map file [default: the one beside the module or in its pak]
    #[arg(long, value_name = "FILE.map", help_heading = "Diagnosis")]
    pub symbols: Option<PathBuf>,
    /// Show lines of C, from the .asm files that `q3lcc -g` wrote for the module, or their folders
    #[arg(long, value_name = "PATH", num_args = 1.., help_heading = "Diagnosis")]
    pub sources: Vec<PathBuf>,
    /// Check every access, branch and trap for the memory errors that the engines let pass
    #[arg(long, value_name = "MODE", num_args = 0..=1, require_equals = true)]
    #[arg(
        default_missing_value = "stop",
        ignore_case = true,
        help_heading = "Diagnosis"
    )]
    pub sanitize: Option<Sanitize>,
    /// Let the sanitizer pass over the findings in this file: a kind and a function on each line
    #[arg(
        long,
        value_name = "FILE",
        requires = "sanitize",
        help_heading = "Diagnosis"
    )]
    pub accept: Option<PathBuf>,
    /// Write what ran, for lcov: by line with --sources, and else by function
    #[arg(long, value_name = "FILE", help_heading = "Diagnosis")]
    pub coverage: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Sanitize {
    /// Stop at the first
    Stop,
    /// Report each site once, and go on
    Warn,
}

#[derive(Args)]
#[command(next_help_heading = "Game")]
pub struct Game {
    /// The engine that the module expects, built in or from a file [default: what it looks like]
    #[arg(long, value_name = "NAME|FILE.toml", value_parser = DialectParser)]
    dialect: Option<NamedDialect>,
    /// The folder that holds the game folders; it is only read
    #[arg(long, value_name = "DIR")]
    basepath: Option<PathBuf>,
    /// The folder under which the module may write [default: none, and it writes nothing]
    #[arg(long, value_name = "DIR")]
    homepath: Option<PathBuf>,
    /// The game folder: its name in --basepath, or its path
    #[arg(long, value_name = "NAME")]
    game: Option<String>,
    /// A map's name or a .bsp file's path [default: the built-in arena]
    #[arg(long)]
    map: Option<String>,
    /// Set a cvar before the module starts; may be repeated
    #[arg(long, value_name = "CVAR=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
}

impl Game {
    pub fn dialect(&self) -> anyhow::Result<Option<Description>> {
        NamedDialect::load(self.dialect.as_ref())
    }

    /// Adds the files that these options name.
    pub fn list_inputs(&self, inputs: &mut Inputs) {
        NamedDialect::list_input(self.dialect.as_ref(), inputs);
        if let Some(map) = &self.map {
            inputs.add_map(map);
        }
    }

    /// Whether a module has a folder to write in.
    pub fn has_home(&self) -> bool {
        self.homes().next().is_some()
    }

    /// Whether a module could write in a cache.
    pub fn exposes(&self, cache: &CodeCache) -> bool {
        self.homes().any(|home| cache.is_within(home))
    }

    /// Each folder that has been named for a module to write in.
    fn homes(&self) -> impl Iterator<Item = &Path> {
        let is_home = |(name, _): &&(String, _)| name.eq_ignore_ascii_case("fs_homepath");
        let cvars = self.set.iter().filter(is_home);
        let by_cvar = cvars.map(|(_, value)| Path::new(value));
        self.homepath.as_deref().into_iter().chain(by_cvar)
    }

    /// The engines run without the folder too, but its name is probably mistyped.
    pub fn warn_of_missing_folder(&self) {
        let Some(game) = &self.game else { return };
        let name = game.trim_matches(['/', '\\']);
        let is_named = |folder: &String| folder.eq_ignore_ascii_case(name.trim_start_matches("./"));
        let is_path = name.contains('/') && Path::new(game).is_dir();
        let exists = is_path || self.game_folders().iter().any(is_named);
        // With a home, the module makes the folder when it first writes.
        if !exists && self.homepath.is_none() {
            let hint = self.hint_at_folder().map(|hint| format!("; {hint}"));
            let hint = hint.unwrap_or_default();
            output::warn(format!(
                "--game: no --basepath holds a folder {game:?}{hint}"
            ));
        }
    }

    /// What might make a map be found.
    pub fn hint_at_map(&self) -> Option<String> {
        let map = self.map.as_deref()?.to_ascii_lowercase();
        if map.ends_with(".pk3") || map.ends_with(".zip") {
            return Some("put the pak in a game folder, and give --map the name of its map".into());
        }
        self.game.is_none().then(|| self.hint_at_folder())?
    }

    fn hint_at_folder(&self) -> Option<String> {
        let Some(basepath) = &self.basepath else {
            let is_here = Path::new(self.game.as_ref()?).is_dir();
            return is_here.then(|| "add --basepath . to use the one here".into());
        };
        if find_paks(basepath).is_ok_and(|found| !found.order.is_empty()) {
            return Some("--basepath holds paks: give its parent, and its name as --game".into());
        }
        let folders = self.game_folders();
        let shown = &folders[..folders.len().min(16)];
        (!shown.is_empty()).then(|| format!("--game can name one of {shown:?}"))
    }

    /// The names of the folders in `--basepath`, sorted.
    fn game_folders(&self) -> Vec<String> {
        let entries = self.basepath.iter().flat_map(fs::read_dir).flatten();
        let folders = entries.flatten().filter(|entry| entry.path().is_dir());
        let mut names = Vec::from_iter(folders.flat_map(|it| it.file_name().into_string()));
        names.sort();
        names
    }

    pub fn options(&self, dialect: Description) -> qvm_server::Options {
        let mut options = qvm_server::Options::default();
        options.dialect = dialect;
        options.basepath.clone_from(&self.basepath);
        options.homepath.clone_from(&self.homepath);
        options.game.clone_from(&self.game);
        options.map.clone_from(&self.map);
        options.cvars.clone_from(&self.set);
        options
    }
}

/// The options of every command that runs a module on the server or the client.
#[derive(Args)]
pub struct Execution {
    /// Also print the modules' console in a match or a menu, or vmMain's result, to standard error
    #[arg(short, long, help_heading = "Diagnosis")]
    pub verbose: bool,
    /// Record the run, for `qvm replay`
    #[arg(long, value_name = "FILE", help_heading = "Diagnosis")]
    pub record: Option<PathBuf>,
    /// End the recording at this size, and go on without it
    #[arg(long, value_name = "MIB", default_value_t = RECORDING_MIB, help_heading = "Diagnosis")]
    #[arg(requires = "record")]
    pub record_limit: NonZeroU32,
    /// Stop with an error once the whole run has used this much fuel: one unit for each call,
    /// backward branch and computed jump, and for 64 bytes of a bulk operation
    #[arg(long, value_name = "N", help_heading = "Execution")]
    pub fuel: Option<u64>,
    #[command(flatten)]
    pub watching: Watching,
    #[command(flatten)]
    pub semantics: Semantics,
    #[command(flatten)]
    pub game: Game,
}

/// The options of every command that plays a match.
#[derive(Args)]
#[command(next_help_heading = "Match")]
// clap leaves the group of a struct with a flattened field empty.
#[group(args = ["players", "seconds", "seed", "cgame", "ui", "json", "plot", "write_demo"])]
pub struct MatchOptions {
    /// How many scripted players join [default: 8]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=64))]
    pub players: Option<u32>,
    /// The match's length in simulated seconds [default: 60]
    #[arg(long, value_name = "S")]
    pub seconds: Option<u32>,
    /// Decides every random choice: the same seed gives the same match [default: 1]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Add a client with this cgame, which sees the match through player 0. It is then the
    /// module that is recorded, traced and profiled
    #[arg(long, value_name = "FILE")]
    pub cgame: Option<PathBuf>,
    /// Give that client a ui, whose in-game menu gets seeded input
    #[arg(long, value_name = "FILE", requires = "cgame")]
    pub ui: Option<PathBuf>,
    /// Print the result as JSON
    #[arg(long)]
    pub json: bool,
    /// Draw the map from above, with the players' paths and kills
    #[arg(long, value_name = "OUT.svg")]
    pub plot: Option<PathBuf>,
    #[command(flatten)]
    pub demo: DemoOptions,
}

#[derive(Args)]
pub struct DemoOptions {
    /// Write what one player saw, for a stock client or `qvm watch`
    #[arg(long, value_name = "FILE.dm_68")]
    pub write_demo: Option<PathBuf>,
    /// That player's name or slot [default: the first to enter]
    #[arg(long, value_name = "PLAYER", requires = "write_demo")]
    pub demo_player: Option<String>,
}

/// Which standard table names a module's traps.
#[derive(Args)]
#[command(next_help_heading = "Trap table")]
pub struct Table {
    /// The kind of module, and the one to take from a .pk3 [default: what it looks like]
    #[arg(long, ignore_case = true, value_parser = choice!(ModuleKind))]
    pub kind: Option<ModuleKind>,
    /// The engine that it was written for, built in or from a file [default: what it looks like]
    #[arg(long, value_name = "NAME|FILE.toml", value_parser = DialectParser)]
    dialect: Option<NamedDialect>,
}

impl Table {
    /// Adds the files that these options name.
    pub fn list_inputs(&self, inputs: &mut Inputs) {
        NamedDialect::list_input(self.dialect.as_ref(), inputs);
    }

    pub fn dialect(&self) -> anyhow::Result<Option<Description>> {
        NamedDialect::load(self.dialect.as_ref())
    }
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .filter(|duration| !duration.is_zero())
        .ok_or("expected seconds above 0, such as 2.5")
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let parts = text
        .split_once('=')
        .filter(|(name, _)| !name.trim().is_empty());
    parts
        .map(|(name, value)| (name.trim().into(), value.into()))
        .ok_or("expected CVAR=VALUE")
}
