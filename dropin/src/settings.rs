//! The settings, which come from the process's [launch](crate::launch).

use crate::engine::{Ended, Engine};
use crate::launch::Launch;
use crate::{cache, dialect};
use qvm_runtime::traps::{Description, ModuleKind};
use qvm_runtime::{
    Backend, CodeCache, Compilation, Config, FrameModel, NanBranches, Optimisation, RECORDING_MIB,
    StockVm,
};
use std::{ffi::CStr, fmt, str::FromStr, time::Duration};

const FLIGHT_SETTING: &str = "qvm_flightRecorder";

/// With a flight recorder, a call that takes this long is a hang, unless `qvm_timeout` says otherwise.
const HANG: Duration = Duration::from_secs(30);

/// The choices that compiled code depends on.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct CodeSettings {
    kind: ModuleKind,
    dialect: Description,
    backend: Backend,
    compilation: Compilation,
    optimisation: Optimisation,
    frame_model: FrameModel,
    nan_branches: NanBranches,
    make: StockVm,
    cache: Option<CodeCache>,
    interruptible: bool,
    canonical_nans: bool,
    pub perf_map: bool,
}

impl CodeSettings {
    pub fn config(&self) -> Config {
        let config = Config::new()
            .compilation(self.compilation)
            .cache(self.cache.clone())
            .optimise(self.optimisation)
            .frame_model(self.frame_model)
            .nan_branches(self.nan_branches)
            .interruptible(self.interruptible)
            .canonical_nans(self.canonical_nans);
        let config = self.make.configure(config, self.dialect.catalog(self.kind));
        // Unless it is named, a JIT that the system forbids gives way to the interpreter.
        match self.backend {
            Backend::Jit => config,
            backend => config.backend(backend),
        }
    }

    /// The same without any JIT.
    pub fn interpreted(&self) -> Self {
        Self {
            backend: Backend::Interp,
            ..self.clone()
        }
    }
}

/// A series of recordings that is wanted.
pub(crate) struct Recordings {
    /// The setting that asks for them.
    pub setting: &'static str,
    /// What their names start with.
    pub stem: String,
    /// What they may take in all.
    pub max_bytes: u64,
}

pub(crate) struct Settings {
    pub code: CodeSettings,
    pub timeout: Option<Duration>,
    /// At most one of these two is wanted.
    pub record: Option<Recordings>,
    pub flight: Option<Recordings>,
    /// Whether players' names and commands are tamed. `None` leaves it to the game's name.
    pub tames_players: Option<bool>,
    /// Each setting with the value in force.
    pub summary: String,
}

impl Settings {
    /// A wrong value is a warning, and counts as the default.
    pub fn read(engine: Engine, launch: &Launch, make: StockVm) -> Result<Self, Ended> {
        // This one has been read already, as the engine cannot be spoken to without it.
        let dialect = engine.dialect;
        let mut reader = Reader {
            engine,
            launch,
            in_force: vec![format!("qvm_dialect {dialect}")],
        };
        reader.warn_if_only_a_cvar(dialect::SETTING)?;
        let backend = reader.read(c"qvm_backend")?;
        let compilation = reader.read(c"qvm_compilation")?;
        let optimisation = reader.read(c"qvm_optimise")?;
        let own_rule = make.rules(dialect).nan_branches;
        let nan_branches = reader.read_or(c"qvm_nanBranches", own_rule)?;
        let frame_model = reader.read(c"qvm_frameModel")?;
        let is_in_flight = (launch.setting(FLIGHT_SETTING)).is_some_and(|stem| !stem.is_empty());
        let usual_timeout = if is_in_flight { HANG } else { Duration::ZERO };
        let Seconds(timeout) = reader.read_or(c"qvm_timeout", Seconds(usual_timeout))?;
        let record: String = reader.read(c"qvm_record")?;
        let flight: String = reader.read(c"qvm_flightRecorder")?;
        let limit = reader.read_or(c"qvm_recordLimit", RECORDING_MIB)?;
        let Switch(perf_map) = reader.read(c"qvm_perfMap")?;
        let Automatic(tames_players) = reader.read(c"qvm_tamePlayers")?;
        let cache = reader.read_or(c"qvm_cache", String::from("user"))?;
        let cache = cache::find(engine, launch, &cache)?;

        let timeout = Some(timeout).filter(|timeout| !timeout.is_zero());
        let series = |setting, stem: String| {
            (!stem.is_empty()).then_some(Recordings {
                setting,
                stem,
                max_bytes: u64::from(limit.get()) << 20,
            })
        };
        let record = series("qvm_record", record);
        let flight = series(FLIGHT_SETTING, flight).filter(|_| record.is_none());
        if is_in_flight && flight.is_none() {
            engine.warn(&format!(
                "{FLIGHT_SETTING}: qvm_record keeps everything already"
            ))?;
        }
        let code = CodeSettings {
            kind: engine.kind,
            dialect,
            backend,
            compilation,
            optimisation,
            frame_model,
            nan_branches,
            make,
            cache,
            interruptible: timeout.is_some(),
            canonical_nans: record.is_some() || flight.is_some(),
            perf_map,
        };
        Ok(Self {
            code,
            timeout,
            record,
            flight,
            tames_players,
            summary: reader.in_force.join(", "),
        })
    }
}

struct Reader<'a> {
    engine: Engine,
    launch: &'a Launch,
    in_force: Vec<String>,
}

impl Reader<'_> {
    /// The value is not shown, as a module may have chosen it.
    fn warn_if_only_a_cvar(&self, cvar: &CStr) -> Result<(), Ended> {
        let name = cvar.to_string_lossy();
        let value = self.engine.cvar(cvar)?;
        let given = self.launch.setting(&name).unwrap_or_default();
        if value.trim().is_empty() || value.trim() == given {
            return Ok(());
        }
        self.engine.warn(&format!(
            "{name}: a value from a config or the console is ignored, as a module can write those; \
             put +set {name} VALUE on the engine's command line"
        ))
    }

    fn read<T>(&mut self, name: &CStr) -> Result<T, Ended>
    where
        T: FromStr<Err: fmt::Display> + Default + fmt::Display,
    {
        self.read_or(name, T::default())
    }

    fn read_or<T>(&mut self, name: &CStr, default: T) -> Result<T, Ended>
    where
        T: FromStr<Err: fmt::Display> + fmt::Display,
    {
        self.warn_if_only_a_cvar(name)?;
        let name = name.to_string_lossy();
        let text = self.launch.setting(&name).unwrap_or_default();
        let value = match text.parse() {
            _ if text.is_empty() => default,
            Ok(value) => value,
            Err(error) => {
                self.engine
                    .warn(&format!("{name}: {error}; using {default}"))?;
                default
            }
        };
        let shown = match value.to_string() {
            text if text.is_empty() => "\"\"".into(),
            text => text.escape_debug().to_string(),
        };
        self.in_force.push(format!("{name} {shown}"));
        Ok(value)
    }
}

#[derive(Default)]
struct Seconds(Duration);

impl FromStr for Seconds {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let seconds = text.parse().ok();
        let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let complaint =
            || format!("{text:?} is not a number of seconds, such as 5 or 0.5, or 0 for no limit");
        duration.map(Self).ok_or_else(complaint)
    }
}

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.as_secs_f64().fmt(f)
    }
}

/// As in the engines, any whole number but 0 is on.
#[derive(Default)]
struct Switch(bool);

impl FromStr for Switch {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number: i32 = text
            .parse()
            .map_err(|_| format!("{text:?} is not 0 or 1"))?;
        Ok(Self(number != 0))
    }
}

impl fmt::Display for Switch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        u8::from(self.0).fmt(f)
    }
}

/// A switch, or `auto`.
#[derive(Default)]
struct Automatic(Option<bool>);

impl FromStr for Automatic {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("auto") {
            return Ok(Self(None));
        }
        let Switch(is_on) = text
            .parse()
            .map_err(|_| format!("{text:?} is not auto, 0 or 1"))?;
        Ok(Self(Some(is_on)))
    }
}

impl fmt::Display for Automatic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            None => f.write_str("auto"),
            Some(is_on) => Switch(is_on).fmt(f),
        }
    }
}
