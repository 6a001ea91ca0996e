//! Follows one player of a game, and writes a demo.

use crate::{Error, Game, wire};
use qvm_protocol::{ClientState, DemoWriter, Fields, Gamestate, Snapshot};
use qvm_syscalls::abi::ClientNumber;
use qvm_syscalls::bindings::ConfigStrings;
use std::io::{BufWriter, Write};
use sync_wrapper::SyncWrapper;

type Output = BufWriter<Box<dyn Write + Send>>;

enum Subject {
    /// The name or number that is waited for, or none for the first player.
    Awaited(Option<String>),
    Followed(ClientNumber),
    Gone,
}

pub(crate) struct Recorder {
    writer: SyncWrapper<DemoWriter<Output>>,
    subject: Subject,
    /// The id of the map that the demo is at, and the config strings that it has.
    level: Option<(i32, ConfigStrings)>,
    snapshots: u64,
}

impl Game {
    /// Starts to write a `.dm_68` demo of what a player sees, from when it is in the world until
    /// it leaves. `player` is a name or a slot's number. Without one, it is the first to come.
    pub fn record_demo(
        &mut self,
        output: impl Write + Send + 'static,
        player: Option<&str>,
    ) -> Result<(), Error> {
        self.can_record_demo()?;
        let output: Output = BufWriter::new(Box::new(output));
        self.services_mut().slots.keep_sent_commands(true);
        self.recorder = Some(Box::new(Recorder {
            writer: SyncWrapper::new(DemoWriter::new(output, Fields::Q3)),
            subject: Subject::Awaited(player.map(String::from)),
            level: None,
            snapshots: 0,
        }));
        Ok(())
    }

    /// Fails unless the game's dialect has demos.
    pub fn can_record_demo(&self) -> Result<(), Error> {
        wire::require_quake_3(self.dialect(), "write a demo")
    }

    /// Ends the demo, if there is one, and returns how many snapshots it has.
    pub fn finish_demo(&mut self) -> Result<u64, Error> {
        self.services_mut().slots.keep_sent_commands(false);
        let Some(recorder) = self.recorder.take() else {
            return Ok(0);
        };
        recorder.writer.into_inner().finish().map_err(Error::Demo)?;
        Ok(recorder.snapshots)
    }

    /// Adds the frame that has just been run to the demo, if there is one.
    pub(crate) fn record_frame(&mut self) -> Result<(), Error> {
        let Some(mut recorder) = self.recorder.take() else {
            return Ok(());
        };
        let written = recorder.write_frame(self);
        self.recorder = Some(recorder);
        written.map_err(Error::Demo)
    }
}

impl Recorder {
    fn write_frame(&mut self, game: &mut Game) -> Result<(), qvm_protocol::Error> {
        let sent = game.services_mut().slots.take_sent_commands();
        let Some(client) = self.subject_in_world(game) else {
            return Ok(());
        };
        self.write_config_strings(game, client)?;
        let writer = self.writer.get_mut();
        for (recipient, text) in sent {
            if recipient == client || recipient == ClientNumber::NONE {
                writer.command(&text)?;
            }
        }
        let chooser = game.chooser();
        let view = chooser.view(client);
        let entities = view.entities().filter_map(|number| chooser.entity(number));
        self.snapshots += 1;
        writer.snapshot(&Snapshot {
            server_time: game.time(),
            flags: game.snapshot_flags() as u8,
            area_mask: view.area_mask[..wire::area_mask_bytes(game)].into(),
            player: wire::player_words(view.player),
            entities: entities.map(wire::entity_words).collect(),
        })
    }

    fn subject_in_world(&mut self, game: &Game) -> Option<ClientNumber> {
        let slots = game.engine().slots();
        let client = match &self.subject {
            Subject::Awaited(Some(who)) => slots.find(who.as_bytes())?,
            Subject::Awaited(None) => {
                slots
                    .occupied()
                    .find(|(_, it)| it.state == ClientState::Active)?
                    .0
            }
            Subject::Followed(client) => *client,
            Subject::Gone => return None,
        };
        let state = game.state_of(client);
        self.subject = match state {
            ClientState::Dropped => Subject::Gone,
            _ => Subject::Followed(client),
        };
        (state == ClientState::Active).then_some(client)
    }

    /// Writes a gamestate for a new map, and else the strings that have changed.
    fn write_config_strings(
        &mut self,
        game: &Game,
        client: ClientNumber,
    ) -> Result<(), qvm_protocol::Error> {
        let (level, strings) = (game.services().wire, game.engine().slots().config_strings());
        let writer = self.writer.get_mut();
        match self.level.replace((level.first_server_id, strings.clone())) {
            Some((id, written)) if id == level.first_server_id => {
                for index in strings.changes_since(&written) {
                    writer.config_string(index, strings.get(index))?;
                }
                Ok(())
            }
            _ => writer.gamestate(&Gamestate {
                client: client.0,
                checksum_feed: level.checksum_feed,
                config_strings: strings
                    .iter()
                    .map(|(index, value)| (index, value.to_vec()))
                    .collect(),
                baselines: Vec::new(),
            }),
        }
    }
}

impl std::fmt::Debug for Recorder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Recorder")
    }
}
