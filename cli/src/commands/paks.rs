//! `qvm paks`.

use crate::output;
use anyhow::Result;
use clap::Args;
use qvm_filesystem::{Pak, find_paks};
use serde_json::json;
use std::{fmt, path::PathBuf};

#[derive(Args)]
pub struct Paks {
    /// Each a pak or a game folder, the one that is searched first coming first
    #[arg(required = true)]
    paths: Vec<PathBuf>,
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
}

pub fn paks(options: &Paks) -> Result<()> {
    let mut paks = Vec::new();
    for path in &options.paths {
        let found = find_paks(path)?;
        found
            .skipped
            .iter()
            .for_each(|error| output::warn(format!("{error}; skipping it")));
        if found.paks.is_empty() {
            output::warn(format!(
                "{} is not a game folder with paks in it",
                path.display()
            ));
        }
        paks.extend(found.paks);
    }
    if options.json {
        let row = |pak: &Pak| {
            json!({
                "name": pak.name(),
                "checksum": pak.checksum().0,
                "members": pak.members().len(),
                "path": pak.path().to_string_lossy(),
            })
        };
        return output::print_json(&Vec::from_iter(paks.iter().map(row)));
    }
    output::print(fmt::from_fn(|f| {
        writeln!(f, "{}", output::heading("   Checksum  Members  Pak"))?;
        paks.iter().try_for_each(|pak| {
            let path = output::safe(pak.path().display());
            writeln!(
                f,
                "{:>11} {:>8}  {path}",
                pak.checksum().0,
                pak.members().len()
            )
        })
    }))
}
