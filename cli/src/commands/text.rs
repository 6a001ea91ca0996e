//! `qvm disasm` and `qvm asm`.

use crate::files::{Format, Inputs, OutputFile, Outputs};
use crate::input::{Input, with_sources};
use crate::options::{Generation, Semantics, Table, choice};
use crate::output;
use anyhow::{Result, anyhow, ensure};
use clap::Args;
use qvm_core::{Image, Limits, Program, text};
use qvm_runtime::{Compilation, Listing, Module};
use qvm_tools::Symbols;
use std::{fmt::Display, path::PathBuf};

#[derive(Args)]
pub struct Disasm {
    /// A .qvm, or a .pk3 that holds one
    file: PathBuf,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show one function: its name, or the number of any of its instructions
    #[arg(short, long, value_name = "NAME")]
    function: Option<String>,
    /// Show what the JIT makes of the code: its own IR, Cranelift's, or machine instructions
    #[arg(long, ignore_case = true, value_parser = choice!(Listing))]
    listing: Option<Listing>,
    /// Show a module that decodes but fails verification, without names or comments
    #[arg(long, conflicts_with_all = ["function", "listing", "symbols", "sources"])]
    unverified: bool,
    /// A q3asm .map file [default: the one beside the module or in its pak]
    #[arg(long, value_name = "FILE.map")]
    symbols: Option<PathBuf>,
    /// Show lines of C, from the .asm files that `q3lcc -g` wrote for the module, or their folders
    #[arg(long, value_name = "PATH", num_args = 1..)]
    sources: Vec<PathBuf>,
    #[command(flatten)]
    table: Table,
    #[command(flatten)]
    semantics: Semantics,
    #[command(flatten)]
    generation: Generation,
}

impl Disasm {
    fn claim_output(&self, input: &Input<'_>, symbols: &Symbols) -> Result<Option<OutputFile>> {
        let mut inputs = Inputs::default();
        input.list("the module", self.symbols.as_deref(), &mut inputs);
        inputs.add_sources(&self.sources, symbols.sources());
        self.table.list_inputs(&mut inputs);
        let format = match self.listing {
            Some(_) => Format::Listing,
            None => Format::Assembly,
        };
        Outputs::new(inputs)?.claim_if_given("--output", self.output.as_deref(), format)
    }
}

pub fn disasm(options: &Disasm) -> Result<()> {
    let input = Input::open(&options.file, options.table.kind)?;
    let bytes = input.file.bytes();
    let image = Image::decode(bytes, &Limits::default()).map_err(|error| input.failed(error))?;
    let symbols = match options.unverified {
        true => Symbols::default(),
        false => input.symbols(options.symbols.as_deref())?,
    };
    let symbols = with_sources(symbols, &options.sources, bytes)?;
    let file = options.claim_output(&input, &symbols)?;
    let emit = |text: &dyn Display| match &file {
        Some(file) => file.write(text.to_string().as_bytes()),
        None => output::print(text),
    };
    if options.function.is_none() && options.listing.is_none() && image.encode() != bytes {
        output::warn("the sections are not laid end to end, as they will be once assembled");
    }
    if options.unverified {
        return emit(&text::disassemble(&image, &()));
    }
    let analysis = input.analyse(symbols.clone(), &options.table)?;
    let find = |name: &String| {
        let missing = || input.failed(format!("there is no function or instruction {name:?}"));
        analysis.find_function(name).ok_or_else(missing)
    };
    let only = options.function.as_ref().map(find).transpose()?;
    let Some(listing) = options.listing else {
        return match only {
            Some(entry) => emit(&analysis.function_disassembly(entry)),
            None => emit(&analysis.disassembly()),
        };
    };
    let config = options
        .generation
        .configure(options.semantics.config())
        .builtins(analysis.catalog().builtins());
    let module = Module::with_config(bytes, &config.compilation(Compilation::Lazy))?;
    let entries = module
        .program()
        .functions()
        .iter()
        .map(|function| function.entry);
    let list = |entry| {
        Ok(format!(
            "{}:\n{}",
            symbols.function_name(entry),
            module.listing(entry, listing)?
        ))
    };
    let wanted = entries.filter(|&entry| only.is_none_or(|only| only == entry));
    emit(&wanted.map(list).collect::<Result<Vec<_>>>()?.join("\n"))
}

#[derive(Args)]
pub struct Asm {
    /// Assembly text, as `qvm disasm` writes it
    source: PathBuf,
    /// The module to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn asm(Asm { source, output }: &Asm) -> Result<()> {
    let mut inputs = Inputs::default();
    inputs.add("the assembly text", source);
    let file = Outputs::new(inputs)?.claim("--output", output, Format::Module)?;
    let image = text::assemble(&String::from_utf8_lossy(&qvm_tools::read_file(source)?));
    let image = image.map_err(|error| anyhow!("{}: {error}", source.display()))?;
    ensure!(
        !image.instructions.is_empty(),
        "{}: it holds no instructions",
        source.display()
    );
    file.write(&image.encode())?;
    if let Err(refusal) = Program::new(&image, &qvm_core::Config::default()) {
        output::warn(format!("the loader will refuse this module: {refusal}"));
    }
    Ok(())
}
