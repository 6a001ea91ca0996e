//! Decides whether a path may be written.

use super::format::{Contents, Format};
use super::inputs::Inputs;
use super::output_file::{OutputFile, Target};
use super::place::{Identity, Place};
use crate::output::{self, WriteError};
use anyhow::Result;
use same_file::Handle;
use std::io;
use std::path::Path;

/// The files that a command will write, which are all distinct from each other and its inputs.
pub struct Outputs {
    inputs: Inputs,
    /// Each with its option and its path.
    claimed: Vec<(String, Identity)>,
}

impl Outputs {
    /// Takes the whole list of a command's inputs, and refuses a standard output that is one.
    pub fn new(inputs: Inputs) -> Result<Self> {
        let standard_output = Identity::of_open(Handle::stdout());
        if let Some(input) = standard_output.and_then(|file| inputs.name_of(&file)) {
            output::withhold_json();
            let cause = format!("it is the input, {input}");
            return Err(WriteError::new("to standard output", cause).into());
        }
        Ok(Self {
            inputs,
            claimed: Vec::new(),
        })
    }

    /// Reserves the path that an option gives. This also checks that the file can be written, so
    /// that a long run does not end in that error.
    pub fn claim(&mut self, option: &str, path: &Path, format: Format) -> Result<OutputFile> {
        let name = format!("{option} {}", path.display());
        let refused = |cause| WriteError::new(&name, cause);
        let target = self.admit(&name, path, format).map_err(refused)?;
        target.try_writing().map_err(refused)?;
        Ok(OutputFile::new(name, target, format))
    }

    /// The same, for an option that need not be given.
    pub fn claim_if_given(
        &mut self,
        option: &str,
        path: Option<&Path>,
        format: Format,
    ) -> Result<Option<OutputFile>> {
        path.map(|path| self.claim(option, path, format))
            .transpose()
    }

    fn admit(&mut self, name: &str, path: &Path, format: Format) -> io::Result<Target> {
        let place = Place::of(path)?;
        let Some(identity) = place.identity(path)? else {
            return Ok(Target::Stream(path.into()));
        };
        self.refuse_shared(&identity)?;
        let target = match place {
            Place::File(real) => {
                refuse_standard_stream(&identity)?;
                if matches!(identity, Identity::Existing(_)) {
                    self.refuse_replacing(&real, format)?;
                }
                let is_in_game_folder = self.inputs.game_folder_of(&real).is_some();
                Target::File {
                    path: real,
                    is_in_game_folder,
                }
            }
            _ if is_open_as(Handle::stdout(), &identity) => Target::Standard(Handle::stdout),
            _ if is_open_as(Handle::stderr(), &identity) => Target::Standard(Handle::stderr),
            _ => {
                refuse_standard_stream(&identity)?;
                Target::Stream(path.into())
            }
        };
        self.claimed.push((name.into(), identity));
        Ok(target)
    }

    fn refuse_shared(&self, file: &Identity) -> io::Result<()> {
        if let Some(input) = self.inputs.name_of(file) {
            return refuse(format!("it is the input, {input}"));
        }
        match self.claimed.iter().find(|(_, other)| other == file) {
            Some((other, _)) => refuse(format!("it is also the output {other}")),
            None => Ok(()),
        }
    }

    fn refuse_replacing(&self, path: &Path, format: Format) -> io::Result<()> {
        match (format.judge(path)?, self.inputs.game_folder_of(path)) {
            (Contents::SameFormat, _) | (Contents::Empty, None) => Ok(()),
            (_, Some(folder)) => refuse(format!(
                "it is a file of the game folder {}, and is not {format}",
                folder.display()
            )),
            (Contents::Foreign, None) => refuse(format!("it exists, and is not {format}")),
        }
    }
}

fn refuse_standard_stream(file: &Identity) -> io::Result<()> {
    let streams = [
        ("input", Handle::stdin()),
        ("output", Handle::stdout()),
        ("error", Handle::stderr()),
    ];
    for (name, stream) in streams {
        if is_open_as(stream, file) {
            return refuse(format!("it is also standard {name}"));
        }
    }
    Ok(())
}

fn is_open_as(stream: io::Result<Handle>, file: &Identity) -> bool {
    Identity::of_open(stream).as_ref() == Some(file)
}

fn refuse(cause: String) -> io::Result<()> {
    Err(io::Error::other(cause))
}
