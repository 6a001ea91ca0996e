//! Names this build, so that stored code is run only by the sources that made it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{env, fs, io};
use walkdir::WalkDir;

/// The crates that generated code must agree with. A published crate lacks its neighbours' sources,
/// and depends on exactly its own version of them.
const SOURCES: [&str; 3] = ["src", "../vm-core/src", "../vm-interp/src"];

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for variable in ["CARGO_PKG_VERSION", "TARGET"] {
        env::var_os(variable).hash(&mut hasher);
    }
    for folder in SOURCES.into_iter().filter(|it| Path::new(it).is_dir()) {
        println!("cargo::rerun-if-changed={folder}");
        for entry in WalkDir::new(folder).sort_by_file_name() {
            let entry = entry?;
            if entry.file_type().is_file() {
                fs::read(entry.path())?.hash(&mut hasher);
            }
        }
    }
    println!("cargo::rustc-env=QVM_JIT_BUILD={:016x}", hasher.finish());
    Ok(())
}
