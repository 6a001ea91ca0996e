//! `qvm cache fill`.

use crate::files::Format;
use crate::input::Input;
use crate::options::{Generation, Semantics, Table};
use anyhow::{Result, anyhow, ensure};
use clap::{Args, ValueEnum};
use qvm_filesystem::host;
use qvm_runtime::traps::{Catalog, ModuleKind};
use qvm_runtime::{Backend, CodeCache, Config, Module, Replay, StockVm};
use qvm_server::Server;
use qvm_tools::{Symbols, inspect::Analysis};
use std::{io::BufReader, path::PathBuf};

#[derive(Args)]
pub struct Fill {
    /// A .qvm, a .pk3 that holds one, or a recording. From a recording, what it has used is compiled
    /// for the way that it was used, which gives faster code
    file: PathBuf,
    /// What is to run the module, as each needs other code [default: all of them]
    #[arg(
        long = "for",
        value_name = "LIST",
        value_delimiter = ',',
        ignore_case = true
    )]
    hosts: Vec<Host>,
    /// Compile for runs with a timeout
    #[arg(long)]
    interruptible: bool,
    #[command(flatten)]
    generation: Generation,
    #[command(flatten)]
    semantics: Semantics,
    #[command(flatten)]
    table: Table,
}

#[derive(Clone, Copy, ValueEnum)]
enum Host {
    /// qvm play, qvm menu and qvm test
    Play,
    /// qvm run
    Run,
    /// The drop-in in Quake3e
    Quake3e,
    /// The drop-in in ioquake3
    Ioquake3,
}

impl Host {
    /// Each way in which it loads such a module.
    fn configs(self, config: Config, catalog: Catalog) -> Vec<Config> {
        let (kind, dialect) = (catalog.module(), catalog.description());
        let config = config.builtins(catalog.builtins());
        match self {
            Self::Play => {
                let config = config.follow(dialect.engine_rules()).canonical_nans(true);
                // It is interruptible if it has a result to give after Ctrl-C.
                vec![config.clone(), config.interruptible(true)]
            }
            Self::Run if kind == ModuleKind::Qagame => vec![Server::configure(config, dialect)],
            Self::Run => Vec::new(),
            Self::Quake3e => vec![StockVm::quake3e(kind).configure(config, catalog)],
            Self::Ioquake3 => vec![StockVm::IOQUAKE3.configure(config, catalog)],
        }
    }
}

impl Fill {
    pub fn fill(&self, cache: &CodeCache) -> Result<()> {
        let config = Config::new().backend(Backend::Jit).cache(cache.clone());
        let config = self.generation.configure(config);
        if Format::Recording.is_of(&self.file) {
            self.fill_from_recording(config)
        } else {
            self.fill_from_module(config)
        }
    }

    fn fill_from_module(&self, config: Config) -> Result<()> {
        let input = Input::open(&self.file, self.table.kind)?;
        let analysis = input.analyse(Symbols::default(), &self.table)?;
        for config in self.configs(config, analysis.catalog()) {
            let module = Module::with_config(input.file.bytes(), &config)?;
            module.compile_all().map_err(|error| input.failed(error))?;
            self.save(&module)?;
        }
        Ok(())
    }

    fn fill_from_recording(&self, config: Config) -> Result<()> {
        let failed = |cause: &dyn std::fmt::Display| anyhow!("{}: {cause}", self.file.display());
        let file = host::open(&self.file).map_err(|error| failed(&error))?;
        let replay = Replay::open(BufReader::new(file), &config);
        let replay = replay.map_err(|error| failed(&error))?;
        let teacher = replay.module().clone();
        replay.run().map_err(|error| failed(&error))?;
        self.save(&teacher)?;

        let mut analysis = Analysis::new(teacher.file(), Symbols::default())?;
        analysis.choose_table(self.table.kind, self.table.dialect()?);
        for config in self.configs(config, analysis.catalog()) {
            self.save(&teacher.teach(&config)?)?;
        }
        Ok(())
    }

    fn configs(&self, config: Config, catalog: Catalog) -> Vec<Config> {
        let config = self.semantics.configure(config);
        let config = config.interruptible(self.interruptible);
        let hosts = match &self.hosts[..] {
            [] => Host::value_variants(),
            named => named,
        };
        let each = |host: &Host| host.configs(config.clone(), catalog);
        hosts.iter().flat_map(each).collect()
    }

    /// Each round of saving has only a second to compile in.
    fn save(&self, module: &Module) -> Result<()> {
        ensure!(
            module.backend() == Backend::Jit,
            "there is no JIT for this system, so there is no code to keep"
        );
        while !module.save_code()? {}
        Ok(())
    }
}
