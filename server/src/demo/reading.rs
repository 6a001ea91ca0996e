//! Turns a demo into the updates that a cgame lives on.

use crate::level::Level;
use crate::{Error, Options, wire};
use qvm_collision::Map;
use qvm_console::info;
use qvm_filesystem::Filesystem;
use qvm_protocol::{DemoReader, Fields};
use qvm_syscalls::abi::{CS_SERVERINFO, ClientNumber, Snapshot};
use qvm_syscalls::bindings::{ConfigStrings, Gamestate, ServerCommand, Update};
use std::io::Read;
use std::sync::Arc;
use zerocopy::transmute;

/// A real client could not keep more between two snapshots.
const MAX_COMMANDS: usize = 4096;

/// A `.dm_66`, `.dm_67`, `.dm_68` or `.dm_71` demo, as an iterator with an update for each snapshot.
#[derive(Debug)]
pub struct Demo<R> {
    reader: DemoReader<R>,
    options: Options,
    files: Filesystem,
    has_level: bool,
    has_failed: bool,
    map_name: String,
    missing_maps: Vec<String>,
}

impl<R: Read> Demo<R> {
    /// Starts at a demo's first byte. Its maps come from `files`, unless the options name one.
    pub fn new(input: R, options: &Options, files: Filesystem) -> Result<Self, Error> {
        wire::require_quake_3(options.dialect, "play a demo")?;
        Ok(Self {
            reader: DemoReader::new(input, Fields::Q3),
            options: options.clone(),
            files,
            has_level: false,
            has_failed: false,
            map_name: String::new(),
            missing_maps: Vec::new(),
        })
    }

    /// The latest map's name. The demo has chosen it, so escape it to show it.
    pub fn map_name(&self) -> &str {
        &self.map_name
    }

    /// The first few maps that were not found. An empty one has taken their place.
    pub fn missing_maps(&self) -> &[String] {
        &self.missing_maps
    }

    /// Whether the file has ended without the mark for its end.
    pub fn is_cut_short(&self) -> bool {
        self.reader.is_cut_short()
    }

    fn next_update(&mut self) -> Result<Option<Update>, Error> {
        let mut gamestate = None;
        let mut commands = Vec::new();
        while let Some(part) = self.reader.next() {
            match part.map_err(Error::Demo)? {
                qvm_protocol::Update::Gamestate(start) => {
                    gamestate = Some(start);
                    commands.clear();
                }
                _ if commands.len() == MAX_COMMANDS => {
                    let cause = qvm_protocol::Error::Invalid("it has too many commands in a row");
                    return Err(Error::Demo(cause));
                }
                qvm_protocol::Update::Command(text) => {
                    commands.push(ServerCommand::Text(text.into()));
                }
                qvm_protocol::Update::ConfigString { index, value } => {
                    let value = value.into();
                    commands.push(ServerCommand::ConfigString { index, value });
                }
                qvm_protocol::Update::Snapshot(sent) if is_inactive(&sent) => {}
                qvm_protocol::Update::Snapshot(sent) => {
                    return Ok(Some(Update {
                        gamestate: gamestate.map(|start| self.begin_level(start)).transpose()?,
                        commands,
                        snapshot: unpacked(&sent),
                        raw_snapshot: None,
                    }));
                }
            }
        }
        if !self.has_level {
            let cause = qvm_protocol::Error::Invalid("it has no level with a snapshot");
            return Err(Error::Demo(cause));
        }
        Ok(None)
    }

    fn begin_level(&mut self, start: qvm_protocol::Gamestate) -> Result<Gamestate, Error> {
        let mut config_strings = ConfigStrings::new(self.options.dialect);
        for (index, value) in start.config_strings {
            config_strings.set(index, value.into())?;
        }
        self.has_level = true;
        let name = info::value(config_strings.get(CS_SERVERINFO), "mapname");
        self.map_name = name.unwrap_or_default().to_string();
        Ok(Gamestate {
            client: ClientNumber(start.client),
            map: self.load_map()?,
            config_strings,
        })
    }

    fn load_map(&mut self) -> Result<Arc<Map>, Error> {
        let (name, dialect) = (&self.map_name, self.options.dialect);
        let level = match &self.options.map {
            Some(chosen) => Level::chosen(Some(chosen), &mut self.files, dialect)?,
            None if Level::exists(name, &self.files) => {
                Level::named(name, &mut self.files, dialect)?
            }
            None if name == crate::arena::NAME => Level::chosen(None, &mut self.files, dialect)?,
            None => {
                self.missing_maps.push(name.clone());
                self.missing_maps.truncate(16);
                Level::empty(name)
            }
        };
        Ok(level.map)
    }
}

impl<R: Read> Iterator for Demo<R> {
    type Item = Result<Update, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_failed {
            return None;
        }
        let next = self.next_update();
        self.has_failed = next.is_err();
        next.transpose()
    }
}

/// Whether a file that starts with these bytes is a demo, even an empty one.
pub fn is_demo(start: &[u8]) -> bool {
    let mut reader = DemoReader::new(start, Fields::Q3);
    match reader.next() {
        Some(first) => first.is_ok(),
        None => !reader.is_cut_short(),
    }
}

fn is_inactive(sent: &qvm_protocol::Snapshot) -> bool {
    sent.flags & qvm_protocol::Snapshot::NOT_ACTIVE != 0
}

fn unpacked(sent: &qvm_protocol::Snapshot) -> Box<Snapshot> {
    let mut snapshot = Box::<Snapshot>::default();
    snapshot.snap_flags = sent.flags.into();
    snapshot.server_time = sent.server_time;
    snapshot.ps = transmute!(sent.player);
    for (place, bits) in snapshot.areamask.iter_mut().zip(&sent.area_mask) {
        *place = *bits;
    }
    for (place, state) in snapshot.entities.iter_mut().zip(&sent.entities) {
        *place = transmute!(*state);
        snapshot.num_entities += 1;
    }
    snapshot
}
