//! Options by name, so that a new one changes no struct.

use crate::status::{ApiError, QvmStatus, array, boundary, create, destroy, string};
use qvm_runtime::traps::forward::Translator;
use qvm_runtime::traps::{Catalog, Description, ModuleKind};
use qvm_runtime::{CodeCache, Config, Limits, named_choices};
use std::{env, ffi::c_char, fmt::Display, str::FromStr};

named_choices! {
    /// What a trap's callback gets for a pointer.
    Pointers {
        /// The guest's word, unchecked.
        Guest = "guest",
        /// The same, once it has been checked.
        Checked = "checked",
        /// A host address.
        Host = "host",
    }
}

/// The choices that are fixed when a module is loaded.
pub struct QvmConfig {
    config: Config,
    limits: Limits,
    /// `None` for a game with its own numbering.
    module: Option<ModuleKind>,
    /// `None` is Quake 3's interface, with no engine's rules.
    dialect: Option<Description>,
    perf_map: bool,
    pub(crate) pointers: Pointers,
}

impl Default for QvmConfig {
    fn default() -> Self {
        let (config, limits, dialect, perf_map) = Default::default();
        Self {
            config,
            limits,
            module: Some(ModuleKind::Qagame),
            dialect,
            perf_map,
            pointers: Pointers::default(),
        }
    }
}

fn parse<T: FromStr<Err: Display>>(value: &str) -> Result<T, String> {
    value
        .trim()
        .parse()
        .map_err(|error: T::Err| error.to_string())
}

impl QvmConfig {
    fn set(&mut self, name: &str, value: &str) -> Result<(), String> {
        let (config, limits) = (self.config.clone(), &mut self.limits);
        match name {
            "module" if value.trim().eq_ignore_ascii_case("custom") => self.module = None,
            "module" => self.module = Some(parse(value).map_err(|error| error + ", custom")?),
            "dialect" => self.dialect = Some(parse(value)?),
            "pointers" => self.pointers = parse(value)?,
            "backend" => self.config = config.backend(parse(value)?),
            "compilation" => self.config = config.compilation(parse(value)?),
            "cache" => {
                let cache = CodeCache::named(value.as_ref(), |name| env::var_os(name));
                self.config = config.cache(cache);
            }
            "optimise" => self.config = config.optimise(parse(value)?),
            "relayout" => self.config = config.relayout(parse(value)?),
            "frame-model" => self.config = config.frame_model(parse(value)?),
            "nan-branches" => self.config = config.nan_branches(parse(value)?),
            "float-to-int" => self.config = config.float_to_int(parse(value)?),
            "memset-result" => self.config = config.memset_result(parse(value)?),
            "bounds" => self.config = config.bounds(parse(value)?),
            "canonical-nans" => self.config = config.canonical_nans(parse(value)?),
            "fuel" => self.config = config.fuel(parse(value)?),
            "interruptible" => self.config = config.interruptible(parse(value)?),
            "perf-map" => self.perf_map = parse(value)?,
            "max-instructions" => limits.instructions = parse(value)?,
            "max-functions" => limits.functions = parse(value)?,
            "max-function-instructions" => limits.function_instructions = parse(value)?,
            "max-function-branches" => limits.function_branches = parse(value)?,
            "max-frame-bytes" => limits.frame_bytes = parse(value)?,
            "max-operand-depth" => limits.operand_depth = parse(value)?,
            "max-memory-bytes" => limits.memory_bytes = parse(value)?,
            "max-call-depth" => limits.call_depth = parse(value)?,
            "max-reentries" => limits.reentries = parse(value)?,
            _ => return Err("there is no such option".into()),
        }
        Ok(())
    }

    pub(crate) fn translator(&self) -> Option<Translator> {
        let dialect = self.dialect.unwrap_or_default();
        Some(Translator::new(dialect.catalog(self.module?)))
    }

    pub(crate) fn resolve(&self) -> (Config, Option<Catalog>) {
        let dialect = self.dialect.unwrap_or_default();
        let catalog = self.module.map(|module| dialect.catalog(module));
        let builtins = catalog.as_ref().map(Catalog::builtins).unwrap_or_default();
        let mut config = self.config.clone().limits(self.limits).builtins(builtins);
        if let Some(dialect) = self.dialect {
            config = config.follow(dialect.engine_rules());
        }
        if self.perf_map {
            config = config.perf_map(Default::default());
        }
        (config, catalog)
    }
}

/// Makes the default configuration: a Quake 3 qagame module on the JIT.
///
/// # Safety
/// `config` must be writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qvm_config_new(config: *mut *mut QvmConfig) -> QvmStatus {
    // SAFETY: The caller promises the same.
    unsafe { create(config, || Ok(QvmConfig::default())) }
}

/// Sets an option or a limit, such as `"backend"` to `"interp"` or `"max-memory-bytes"` to
/// `"16777216"`. `docs/options.md` lists them.
///
/// # Safety
/// `config` must be live, and `name` and `value` must be strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qvm_config_set(
    config: *mut QvmConfig,
    name: *const c_char,
    value: *const c_char,
) -> QvmStatus {
    boundary(|| {
        // SAFETY: The caller promises all three.
        let (config, name, value) = unsafe {
            (
                config.as_mut(),
                string(name, "name")?,
                string(value, "value")?,
            )
        };
        let config = config.ok_or_else(|| ApiError::null("config"))?;
        config
            .set(name, value)
            .map_err(|cause| ApiError::misuse(format!("{name}: {cause}")))
    })
}

/// Sets the dialect from the text of its TOML file, for an engine that has read or embedded that.
/// The option `"dialect"` takes a built-in name or the path of such a file. A mistake in the text
/// is named with its line.
///
/// # Safety
/// `config` must be live, and `text` must have `length` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qvm_config_describe_dialect(
    config: *mut QvmConfig,
    text: *const c_char,
    length: usize,
) -> QvmStatus {
    boundary(|| {
        // SAFETY: The caller promises both.
        let (config, text) =
            unsafe { (config.as_mut(), array(text.cast::<u8>(), length, "text")?) };
        let config = config.ok_or_else(|| ApiError::null("config"))?;
        let dialect = Description::from_toml(text)
            .map_err(|error| ApiError::misuse(format!("dialect: {error}")))?;
        config.dialect = Some(dialect);
        Ok(())
    })
}

/// Frees a configuration. Modules that were loaded with it are unaffected.
///
/// # Safety
/// `config` must be null or live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qvm_config_free(config: *mut QvmConfig) {
    // SAFETY: The caller promises the same.
    unsafe { destroy(config) };
}
