//! `qvm dialect`.

use crate::files::{Inputs, Outputs};
use crate::options::{DialectParser, NamedDialect};
use crate::output;
use anyhow::Result;
use clap::Args;
use qvm_runtime::traps::Dialect;

#[derive(Args)]
pub struct DialectCommand {
    /// A built-in dialect, or a .toml file to check [default: list the built-in ones]
    #[arg(value_name = "NAME|FILE.toml", value_parser = DialectParser)]
    dialect: Option<NamedDialect>,
}

pub fn dialect(command: &DialectCommand) -> Result<()> {
    let mut inputs = Inputs::default();
    NamedDialect::list_input(command.dialect.as_ref(), &mut inputs);
    Outputs::new(inputs)?;
    match NamedDialect::load(command.dialect.as_ref())? {
        Some(dialect) => output::print(dialect.to_toml()),
        None => output::print(Dialect::NAMES.join("\n") + "\n"),
    }
}
