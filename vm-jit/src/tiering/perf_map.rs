//! The file from which `perf` learns the names of generated functions.

use crate::{lock, sys};
use qvm_core::InstructionIndex;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::ops::Range;
use std::sync::{Arc, Mutex};

pub(crate) struct PerfMap {
    file: Arc<File>,
    names: Arc<BTreeMap<InstructionIndex, String>>,
}

impl PerfMap {
    /// A profile is a convenience: without the file, `perf` just shows addresses.
    pub fn open(names: Arc<BTreeMap<InstructionIndex, String>>) -> Option<Self> {
        /// All modules of a process share one file. The id tells a child that it has none yet.
        static OPENED: Mutex<Option<(u32, Arc<File>)>> = Mutex::new(None);
        let process = std::process::id();
        let mut opened = lock(&OPENED);
        if opened.as_ref().is_none_or(|(owner, _)| *owner != process) {
            // An earlier process with this id may have left one. No link is followed.
            let path = sys::perf_map_path(process)?;
            let _ = fs::remove_file(&path);
            let file = File::options().create_new(true).append(true).open(path);
            *opened = Some((process, Arc::new(file.ok()?)));
        }
        let (_, file) = opened.clone()?;
        Some(Self { file, names })
    }

    pub fn add(&self, code: Range<usize>, entry: InstructionIndex) {
        let name = match self.names.get(&entry) {
            Some(name) => name.escape_debug().to_string(),
            None => format!("fn_{entry}"),
        };
        let line = format!("{:x} {:x} qvm:{name}\n", code.start, code.len());
        let _ = (&*self.file).write_all(line.as_bytes());
    }
}
