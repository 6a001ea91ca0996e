//! The headless client's sound system.

use super::log::{Handles, Log};
use bstr::BStr;
use qvm_syscalls::abi::{EntityNumber, Matrix, Vec3};
use qvm_syscalls::services::{Served, Sound};
use zerocopy::IntoBytes;

/// A sound system that plays nothing. Every name gets a handle.
#[derive(Default)]
pub struct Speakers {
    pub(crate) log: Log,
    pub(crate) started: u64,
    handles: Handles,
}

impl Speakers {
    pub(crate) fn forget_handles(&mut self) {
        self.handles = Handles::default();
    }
}

impl Sound for Speakers {
    fn register_sound(&mut self, name: &BStr, _compressed: bool) -> Served<i32> {
        self.handles.register(name, &mut self.log)
    }

    fn start_sound(
        &mut self,
        origin: Option<Vec3>,
        entity: EntityNumber,
        channel: i32,
        sound: i32,
    ) -> Served {
        self.started += 1;
        let numbers = [entity.0, channel, sound];
        self.log
            .note("start", &[origin.as_slice().as_bytes(), numbers.as_bytes()])
    }

    fn start_local_sound(&mut self, sound: i32, channel: i32) -> Served {
        self.started += 1;
        self.log.note("start local", &[[sound, channel].as_bytes()])
    }

    fn clear_looping_sounds(&mut self, all: bool) -> Served {
        self.log.note("clear loops", &[all.as_bytes()])
    }

    fn add_looping_sound(
        &mut self,
        entity: EntityNumber,
        origin: Vec3,
        velocity: Vec3,
        sound: i32,
    ) -> Served {
        let (numbers, motion) = ([entity.0, sound], [origin, velocity]);
        self.log
            .note("loop", &[numbers.as_bytes(), motion.as_bytes()])
    }

    fn add_lasting_looping_sound(
        &mut self,
        entity: EntityNumber,
        origin: Vec3,
        velocity: Vec3,
        sound: i32,
    ) -> Served {
        let (numbers, motion) = ([entity.0, sound], [origin, velocity]);
        self.log
            .note("lasting loop", &[numbers.as_bytes(), motion.as_bytes()])
    }

    fn stop_looping_sound(&mut self, entity: EntityNumber) -> Served {
        self.log.note("stop loop", &[entity.as_bytes()])
    }

    fn update_entity_position(&mut self, entity: EntityNumber, origin: Vec3) -> Served {
        self.log
            .note("move", &[entity.as_bytes(), origin.as_bytes()])
    }

    fn place_listener(
        &mut self,
        entity: EntityNumber,
        origin: Vec3,
        axes: &Matrix,
        under_water: bool,
    ) -> Served {
        let numbers = [entity.0, under_water.into()];
        self.log.note(
            "listen",
            &[numbers.as_bytes(), origin.as_bytes(), axes.as_bytes()],
        )
    }

    fn start_music(&mut self, intro: Option<&BStr>, repeat: Option<&BStr>) -> Served {
        self.log.note(
            "music",
            &[intro.unwrap_or_default(), repeat.unwrap_or_default()],
        )
    }

    fn stop_music(&mut self) -> Served {
        self.log.note("stop music", &[])
    }
}
