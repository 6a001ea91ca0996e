//! The flight recorder of `qvm serve`.

use crate::files::{Format, OutputFile, Outputs};
use crate::output;
use anyhow::Result;
use qvm_runtime::{FLIGHT_BYTES, Instance};
use std::path::Path;

/// Keeps a game's last minutes, if that was asked for.
pub struct FlightRecorder<'a>(Option<(&'a Path, OutputFile)>);

impl<'a> FlightRecorder<'a> {
    pub fn claim(path: Option<&'a Path>, outputs: &mut Outputs) -> Result<Self> {
        let file = outputs.claim_if_given("--flight-recorder", path, Format::Recording)?;
        Ok(Self(path.zip(file)))
    }

    /// Whether a line of the console is `qvm save`.
    pub fn is_asked_to_save(line: &[u8]) -> bool {
        let line = String::from_utf8_lossy(line).to_ascii_lowercase();
        line.split_whitespace().eq(["qvm", "save"])
    }

    pub fn start<S>(&self, instance: &mut Instance<S>) -> Result<()> {
        if self.is_on() {
            instance.start_flight_recorder(FLIGHT_BYTES)?;
        }
        Ok(())
    }

    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    /// An error is only shown, as it is no reason to stop the server or to hide why that stopped.
    pub fn save<S>(&self, instance: &mut Instance<S>) {
        let Some((path, file)) = &self.0 else {
            return output::warn("there is nothing to save: give --flight-recorder");
        };
        let mut recording = Vec::new();
        let saved = instance.save_flight(&mut recording).map_err(Into::into);
        match saved.and_then(|()| file.write(&recording)) {
            Ok(()) => output::note(format_args!("The last minutes are in {}", path.display())),
            Err(error) => output::error(error),
        }
    }
}
