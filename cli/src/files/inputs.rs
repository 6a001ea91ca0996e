//! The files that a command reads.

use super::place::Identity;
use qvm_filesystem::host::has_extension;
use qvm_filesystem::{Filesystem, Source, host};
use qvm_tools::Sources;
use std::fs;
use std::path::{Path, PathBuf};

/// The files that a command reads, each with its role, such as "the map".
#[derive(Default)]
pub struct Inputs {
    files: Vec<(String, PathBuf)>,
    /// The real paths of the folders in which a module may open any file.
    game_folders: Vec<PathBuf>,
}

impl Inputs {
    /// Adds a file, which need not exist.
    pub fn add(&mut self, role: impl Into<String>, path: impl Into<PathBuf>) {
        self.files.push((role.into(), path.into()));
    }

    /// Adds the file that `--map` or a scenario names, unless that is a map of the search path.
    pub fn add_map(&mut self, map: &str) {
        let file = match has_extension(Path::new(map), "bsp") {
            true => PathBuf::from(map),
            false => PathBuf::from(format!("{map}.bsp")),
        };
        if let Some(file) = host::file_in_any_case(&file) {
            self.add("the map", file);
        }
    }

    /// Adds the `.asm` files at the paths of `--sources`, and the C files that they name.
    pub fn add_sources(&mut self, paths: &[PathBuf], sources: Option<&Sources>) {
        let entries = paths.iter().flat_map(fs::read_dir).flatten().flatten();
        let found = entries.map(|entry| entry.path());
        let found = found.filter(|path| has_extension(path, "asm"));
        for path in found.chain(paths.iter().cloned()) {
            self.add("the --sources file", path);
        }
        for file in sources.iter().flat_map(|sources| sources.files()) {
            self.add("the C file", &file.path);
        }
    }

    /// Adds the paks and the folders that a module's files come from.
    pub fn add_search_path(&mut self, files: &Filesystem) {
        for source in files.sources() {
            match source {
                Source::Pak(pak) => self.add("the pak", pak.path()),
                Source::Folder(path) => self.game_folders.extend(fs::canonicalize(path)),
            }
        }
    }

    /// The role and the path of the input that is this file.
    pub(super) fn name_of(&self, file: &Identity) -> Option<String> {
        let is_it = |path| Identity::of_file(path).as_ref() == Some(file);
        let (role, path) = self.files.iter().find(|(_, path)| is_it(path))?;
        Some(format!("{role} {}", path.display()))
    }

    /// The game folder that a real path lies in.
    pub(super) fn game_folder_of(&self, path: &Path) -> Option<&Path> {
        let mut folders = self.game_folders.iter().map(PathBuf::as_path);
        folders.find(|folder| path.starts_with(folder))
    }
}
