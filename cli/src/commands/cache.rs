//! `qvm cache`.

use super::fill::Fill;
use crate::options::CacheOption;
use crate::output;
use anyhow::{Result, anyhow};
use clap::{Args, Subcommand};
use indicatif::{HumanBytes, HumanDuration};
use qvm_runtime::{CacheEntry, CodeCache};
use serde_json::json;
use std::time::UNIX_EPOCH;
use std::{fmt, io};

/// How many digits of a module's hash the table shows.
const SHOWN_DIGITS: usize = 16;

#[derive(Args)]
pub struct Cache {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    #[command(flatten)]
    place: CacheOption,
}

#[derive(Subcommand)]
enum Action {
    /// Show what is in it, which is the default
    List,
    /// Remove all the code from it
    Clear,
    /// Compile a module ahead of its first start, and show what is then in the cache
    Fill(Box<Fill>),
}

pub fn cache(command: &Cache) -> Result<()> {
    let absent = || anyhow!("there is no cache: give --cache a folder");
    let cache = command.place.find().ok_or_else(absent)?;
    let failed = |error: io::Error| anyhow!("{}: {error}", cache.folder().display());
    match &command.action {
        None | Some(Action::List) => {}
        Some(Action::Clear) => {
            let removed = cache.clear().map_err(failed)?;
            return match command.json {
                true => output::print_json(&json!({ "removed": removed })),
                false => output::print(format_args!("entries removed: {removed}\n")),
            };
        }
        Some(Action::Fill(fill)) => {
            cache.prepare().map_err(failed)?;
            fill.fill(&cache)?;
        }
    }
    let entries = cache.entries().map_err(failed)?;
    if cache.folder().exists()
        && let Err(error) = cache.prepare()
    {
        output::warn(format_args!("{}, so it is not used", failed(error)));
    }
    match command.json {
        true => print_json(&cache, &entries),
        false => output::print(fmt::from_fn(|f| write_table(f, &cache, &entries))),
    }
}

fn module_hash(entry: &CacheEntry) -> Option<String> {
    let digits = |hash: [u8; 32]| hash.map(|byte| format!("{byte:02x}")).concat();
    entry.module.map(digits)
}

fn print_json(cache: &CodeCache, entries: &[CacheEntry]) -> Result<()> {
    let row = |entry: &CacheEntry| {
        let last_used = entry.last_used.duration_since(UNIX_EPOCH);
        json!({
            "module_sha256": module_hash(entry),
            "functions": entry.functions,
            "bytes": entry.bytes,
            "last_used": last_used.unwrap_or_default().as_secs(),
            "path": entry.path.to_string_lossy(),
        })
    };
    output::print_json(&json!({
        "folder": cache.folder().to_string_lossy(),
        "entries": Vec::from_iter(entries.iter().map(row)),
    }))
}

fn write_table(
    f: &mut fmt::Formatter<'_>,
    cache: &CodeCache,
    entries: &[CacheEntry],
) -> fmt::Result {
    let folder = output::safe(cache.folder().display());
    if entries.is_empty() {
        return writeln!(f, "{folder} has no code");
    }
    let heading = "Module's SHA-256  Functions        Size  Last used";
    writeln!(f, "{}", output::heading(heading))?;
    for entry in entries {
        let module = module_hash(entry).unwrap_or("damaged".into());
        let size = HumanBytes(entry.bytes).to_string();
        let age = HumanDuration(entry.last_used.elapsed().unwrap_or_default());
        write!(f, "{module:SHOWN_DIGITS$.SHOWN_DIGITS$}")?;
        writeln!(f, " {:>10} {size:>11}  {age} ago", entry.functions)?;
    }
    let total = HumanBytes(entries.iter().map(|entry| entry.bytes).sum());
    writeln!(f, "{total} in {folder}")
}
