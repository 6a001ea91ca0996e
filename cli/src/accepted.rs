//! The file of `--accept`: the sanitizer's findings that are known, and are not to fail a run.

use anyhow::{Result, anyhow, bail};
use qvm_filesystem::host;
use qvm_workbench::FindingKind;
use std::collections::HashSet;
use std::path::Path;

const FORMAT: &str = "1";
const MAX_BYTES: u64 = 1 << 20;

/// Each is a kind and a function's name, which last from one build to the next.
#[derive(Clone, Default)]
pub struct Accepted(HashSet<(String, String)>);

impl Accepted {
    pub fn open(path: &Path) -> Result<Self> {
        let shown = path.display();
        let bytes = host::read(path, MAX_BYTES).map_err(|error| anyhow!("{shown}: {error}"))?;
        let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
        let mut accepted = Self::default();
        for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').split(['\r', '\n'])) {
            let read = accepted.read_line(line);
            read.map_err(|error| anyhow!("{shown}:{number}: {error}"))?;
        }
        Ok(accepted)
    }

    pub fn has(&self, kind: FindingKind, function: &str) -> bool {
        self.0.contains(&(kind.to_string(), function.into()))
    }

    fn read_line(&mut self, line: &str) -> Result<()> {
        let said = line.split('#').next().unwrap_or_default();
        match Vec::from_iter(said.split_whitespace())[..] {
            [] | ["format", FORMAT] => {}
            ["format", other] => bail!("this qvm reads format {FORMAT}, not {other}"),
            [kind, function] => {
                let kind: FindingKind = kind.to_ascii_lowercase().parse()?;
                self.0.insert((kind.to_string(), function.into()));
            }
            _ => bail!("expected a kind and a function, such as `uninitialised PM_SlideMove`"),
        }
        Ok(())
    }
}
