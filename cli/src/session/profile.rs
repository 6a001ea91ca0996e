//! Shows a profile.

use crate::files::OutputFile;
use crate::output;
use anyhow::Result;
use qvm_tools::Profile;
use std::{fmt, path::Path};

const ROWS: usize = 15;

/// Prints the busiest functions and traps, and writes the flame graph.
pub fn report(profile: &Profile, subject: &Path, flame_graph: &OutputFile) -> Result<()> {
    let title = subject.file_name().unwrap_or_default().to_string_lossy();
    let mut svg = Vec::new();
    profile.write_flame_graph(&title, &mut svg)?;
    output::note(table(profile));
    flame_graph.write(&svg)
}

fn table(profile: &Profile) -> impl fmt::Display {
    let all = profile.samples();
    let percent = move |samples| 100.0 * samples as f64 / all as f64;
    fmt::from_fn(move |f| {
        write!(f, "   self   total  function or trap ({all} samples)")?;
        profile.rows().iter().take(ROWS).try_for_each(|row| {
            let (own, total) = (percent(row.own), percent(row.total));
            let mark = if row.is_trap { " (trap)" } else { "" };
            write!(f, "\n{own:6.1}% {total:6.1}%  {}{mark}", row.name)
        })
    })
}
