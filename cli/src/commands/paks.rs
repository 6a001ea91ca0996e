//! `qvm paks`.

use crate::files::{Inputs, Outputs};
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
    pub json: bool,
}

/// A place on the search path. A `.pk3dir` folder has no `pak`, and so no checksum.
struct Row {
    path: PathBuf,
    pak: Option<Pak>,
}

pub fn paks(options: &Paks) -> Result<()> {
    let mut rows = Vec::new();
    for path in &options.paths {
        let found = find_paks(path)?;
        for error in &found.skipped {
            output::warn(format!("{error}; skipping it"));
        }
        if found.order.is_empty() {
            output::warn(format!(
                "{} is not a game folder with paks in it",
                path.display()
            ));
        }
        let mut paks = found.paks.into_iter().peekable();
        rows.extend(found.order.into_iter().map(|path| Row {
            pak: paks.next_if(|pak| pak.path() == path),
            path,
        }));
    }
    let mut inputs = Inputs::default();
    for row in &rows {
        inputs.add("the pak", &row.path);
    }
    Outputs::new(inputs)?;
    if options.json {
        let row = |Row { path, pak }: &Row| {
            json!({
                "name": path.file_stem().unwrap_or_default().to_string_lossy(),
                "checksum": pak.as_ref().map(|pak| pak.checksum().0),
                "members": pak.as_ref().map(|pak| pak.members().len()),
                "path": path.to_string_lossy(),
            })
        };
        return output::print_json(&Vec::from_iter(rows.iter().map(row)));
    }
    output::print(fmt::from_fn(|f| {
        writeln!(f, "{}", output::heading("   Checksum  Members  Pak"))?;
        for Row { path, pak } in &rows {
            match pak {
                Some(pak) => write!(f, "{:>11} {:>8}", pak.checksum().0, pak.members().len())?,
                None => write!(f, "{:>11} {:>8}", "-", "-")?,
            }
            writeln!(f, "  {}", output::safe(path.display()))?;
        }
        Ok(())
    }))
}
