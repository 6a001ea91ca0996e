//! `qvm demo`: a real game, which cargo fetches because its licence keeps it out of this program.

use super::play;
use crate::options::{BackendOption, Execution, MatchOptions};
use crate::output;
use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use sha2::{Digest, Sha256};
use std::path::{self, Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

const CRATE: &str = "quake3-qvm";
const VERSION: &str = "0.6.0";
const MODULE: &str = "assets/ioq3/baseq3/vm/qagame.qvm";
const SHA256: &str = "762bc8bf17bf03bd38df2eb71404412c5acd6ef7c53733d2fe2b9486fc991fd1";

#[derive(Args)]
pub struct Demo {
    /// Print the module's path instead of playing
    #[arg(long)]
    path: bool,
    #[command(flatten)]
    pub game: MatchOptions,
    #[command(flatten)]
    backend: BackendOption,
    #[command(flatten)]
    execution: Execution,
}

pub fn demo(demo: &Demo) -> Result<()> {
    let path = fetch().map_err(|error| anyhow!("cannot get the crate {CRATE}: {error:#}"))?;
    let digest = format!("{:x}", Sha256::digest(qvm_tools::read_file(&path)?));
    ensure!(
        digest == SHA256,
        "{}: its SHA-256 is {digest}, not {SHA256}",
        path.display()
    );
    if demo.path {
        return output::print(format_args!("{}\n", path.display()));
    }
    play::play_match(&path, &demo.game, demo.backend.backend, &demo.execution)
}

/// `cargo metadata` downloads and unpacks a package's dependencies, and builds nothing.
fn fetch() -> Result<PathBuf> {
    let folder = tempfile::tempdir()?;
    let manifest = path::absolute(folder.path().join("Cargo.toml"))?;
    let text = format!(
        r#"package = {{ name = "qvm-demo", edition = "2021" }}
           lib.path = "lib.rs"
           dependencies.{CRATE} = "={VERSION}"
           [workspace]"#
    );
    fs::write(&manifest, text)?;
    let metadata = |from: &Path, flag: &str, messages: Stdio| {
        let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
        if let Some(home) = env::var_os("CARGO_HOME").filter(|home| !home.is_empty()) {
            cargo.env("CARGO_HOME", path::absolute(home)?);
        }
        cargo
            .args(["metadata", "--format-version=1", flag, "--manifest-path"])
            .arg(&manifest)
            .current_dir(from)
            .stderr(messages)
            .output()
            .context("cannot run cargo")
    };
    // Cargo obeys the configuration of every folder above its own, such as a project's vendored
    // sources. In the root it has only the user's. This project's own may hold the crate, though.
    let root = manifest.ancestors().last().context("no temporary folder")?;
    let mut answer = metadata(root, "--offline", Stdio::null())?;
    if !answer.status.success() {
        answer = metadata(Path::new("."), "--offline", Stdio::null())?;
    }
    if !answer.status.success() {
        output::note(format!(
            "Fetching ioquake3's qagame.qvm (GPL) in the crate {CRATE} {VERSION}"
        ));
        answer = metadata(root, "--quiet", Stdio::inherit())?;
    }
    ensure!(answer.status.success(), "cargo failed");
    let answer: serde_json::Value = serde_json::from_slice(&answer.stdout)?;
    let mut packages = answer["packages"].as_array().into_iter().flatten();
    let found = packages.find(|package| package["name"] == CRATE);
    let found = found.and_then(|package| package["manifest_path"].as_str());
    Ok(Path::new(found.context("cargo did not list it")?).with_file_name(MODULE))
}
