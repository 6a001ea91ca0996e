//! Sets up what watches a run or a replay, and writes what that has found.

use super::profile;
use super::watched::Watched;
use crate::accepted::Accepted;
use crate::editor;
use crate::failure::Usage;
use crate::files::{Format, Inputs, OutputFile, Outputs};
use crate::input;
use crate::instruments::Instruments;
use crate::options::Watching;
use crate::output::Piped;
use crate::stop::{self, Reason};
use anyhow::{Result, ensure};
use qvm_runtime::{Backend, Config, traps::Catalog};
use qvm_tools::{Profiler, Symbols, Tracer, TrapFilter};
use qvm_workbench::CoveredSanitizer;
use std::{io, path::Path, thread};

/// The timeout, trace, profile and instruments of a run or a replay.
pub struct Watch<'a> {
    options: &'a Watching,
    subject: &'a Path,
    pub symbols: Symbols,
    /// Its module is only stopped with the others, and is not traced or profiled.
    is_bystander: bool,
    is_on_reference: bool,
    flame_graph: Option<OutputFile>,
    profiler: Option<(Profiler, Catalog)>,
    instruments: Instruments,
}

impl<'a> Watch<'a> {
    pub fn new(options: &'a Watching, subject: &'a Path, symbols: Symbols) -> Self {
        Self {
            is_bystander: false,
            instruments: Instruments::new(options),
            ..Self::bystander(options, subject, symbols)
        }
    }

    pub(super) fn bystander(options: &'a Watching, subject: &'a Path, symbols: Symbols) -> Self {
        Self {
            options,
            subject,
            symbols,
            is_bystander: true,
            is_on_reference: false,
            flame_graph: None,
            profiler: None,
            instruments: Instruments::default(),
        }
    }

    /// Reads the file of `--accept`, and those of `--sources`, which must fit this module.
    pub fn read_files(&mut self, module: &[u8]) -> Result<()> {
        if let Some(path) = &self.options.accept {
            self.instruments.accept(Accepted::open(path)?);
        }
        let symbols = self.symbols.clone();
        self.symbols = input::with_sources(symbols, &self.options.sources, module)?;
        Ok(())
    }

    /// Adds the files that [`read_files`](Self::read_files) has found.
    pub fn list_files(&self, inputs: &mut Inputs) {
        if let Some(path) = &self.options.accept {
            inputs.add("the accepted findings", path);
        }
        inputs.add_sources(&self.options.sources, self.symbols.sources());
    }

    /// Reserves the files of the profile and the coverage.
    pub fn claim_outputs(&mut self, outputs: &mut Outputs) -> Result<()> {
        let Watching {
            profile, coverage, ..
        } = self.options;
        self.flame_graph = outputs.claim_if_given("--profile", profile.as_deref(), Format::Svg)?;
        let lcov = outputs.claim_if_given("--coverage", coverage.as_deref(), Format::Lcov)?;
        self.instruments.write_coverage_to(lcov);
        Ok(())
    }

    fn is_stepping(&self) -> bool {
        // The reference machine counts no blocks.
        let counts_steps = self.instruments.are_covering() && self.is_on_reference;
        counts_steps || self.instruments.are_sanitizing() || editor::debugger().is_some()
    }

    /// Refuses a backend whose instructions cannot be watched, if they are to be.
    pub fn admit(&mut self, backend: Option<Backend>) -> Result<()> {
        self.is_on_reference = backend == Some(Backend::Reference);
        let is_compiled = matches!(backend, Some(Backend::Jit | Backend::Lockstep));
        let complaint = match editor::debugger() {
            Some(_) => "the debugger interprets the module, and cannot watch the JIT",
            None => "--sanitize interprets the module, and cannot watch the JIT",
        };
        ensure!(!is_compiled || !self.is_stepping(), Usage(complaint.into()));
        let counts_twice = self.instruments.are_covering() && backend == Some(Backend::Lockstep);
        let complaint = "--coverage cannot watch the JIT in lockstep";
        ensure!(!counts_twice, Usage(complaint.into()));
        Ok(())
    }

    /// Turns on only what the options need, as each costs speed.
    pub fn configure(&self, config: Config) -> Config {
        let Watching {
            compilation,
            generation,
            timeout,
            trace_traps,
            profile,
            perf_map,
            ..
        } = self.options;
        let is_debugged = editor::debugger().is_some();
        let has_output = profile.is_some() || self.options.coverage.is_some();
        let config = generation
            .configure(config)
            .compilation(*compilation)
            .interruptible(timeout.is_some() || has_output || is_debugged);
        if self.is_bystander {
            return config;
        }
        let config = config.observable(trace_traps.is_some() || profile.is_some());
        if self.is_stepping() {
            return qvm_workbench::stepping(config);
        }
        let config = match self.instruments.are_covering() {
            true => qvm_workbench::counting(config),
            false => config,
        };
        if *perf_map {
            config.perf_map(self.symbols.functions().clone())
        } else {
            config
        }
    }

    pub fn start(&mut self, guest: &mut impl Watched, catalog: Catalog) -> Result<()> {
        input::warn_of_stale(&self.symbols, guest.module().program());
        if self.is_bystander {
            return Ok(());
        }
        if let Some(list) = &self.options.trace_traps {
            let filter = TrapFilter::parse(list, &catalog);
            let filter = filter.map_err(|error| Usage(format!("--trace-traps: {error}")))?;
            let symbols = self.symbols.clone();
            guest.observe(Tracer::new(Piped(io::stderr()), catalog, symbols, filter));
        }
        let module = guest.module().clone();
        let coverage = self.instruments.coverage(&module);
        let sanitizer = self.instruments.sanitizer(&module, &self.symbols, catalog);
        match (coverage, sanitizer) {
            (Some(coverage), Some(sanitizer)) => {
                guest.observe(CoveredSanitizer(coverage, sanitizer))
            }
            (Some(coverage), None) if self.is_stepping() => guest.observe(coverage),
            (Some(coverage), None) => coverage.follow(&module),
            (None, Some(sanitizer)) => guest.observe(sanitizer),
            (None, None) => {}
        }
        // It comes after the sanitizer, so as to stop at the instruction of a finding.
        if let Some(debugger) = editor::debugger() {
            debugger.set_catalog(&catalog);
            guest.observe(debugger.attach(guest.module(), self.symbols.clone()));
        }
        if self.flame_graph.is_some() {
            let (profiler, observer) = Profiler::start(guest.sampler())?;
            guest.observe(observer);
            self.profiler = Some((profiler, catalog));
        }
        if let Some(timeout) = self.options.timeout {
            thread::Builder::new().spawn(move || {
                thread::sleep(timeout);
                stop::request(Reason::Timeout(timeout));
            })?;
        }
        Ok(())
    }

    /// Writes the coverage and the profile. Those of a run that failed are as useful as any.
    pub fn finish(&mut self) -> Result<()> {
        let covered = self.instruments.finish(&self.symbols, self.subject);
        covered.and(self.write_profile())
    }

    fn write_profile(&mut self) -> Result<()> {
        let Some(((profiler, catalog), file)) = self.profiler.take().zip(self.flame_graph.take())
        else {
            return Ok(());
        };
        let profile = profiler.finish(&self.symbols, &catalog);
        profile::report(&profile, self.subject, &file)
    }
}
