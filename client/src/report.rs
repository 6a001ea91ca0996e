//! What a client tells its caller.

use crate::Engine;
use qvm_runtime::Instance;

/// What a cgame or a ui has done so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// A hash of all guest memory.
    pub state: u64,
    /// The frames that it was asked to draw: 40 a second.
    pub frames: u64,
    /// A hash of all that the renderer was given.
    pub scene: u64,
    /// The entities that it added to scenes.
    pub entities: u64,
    /// The pictures and scenes that it drew. Each character of text is a picture.
    pub draws: u64,
    /// A hash of all that the sound system was given.
    pub audio: u64,
    /// The sounds that it started, other than loops and music.
    pub sounds: u64,
}

impl Report {
    pub(crate) fn of(instance: &Instance<Engine>) -> Self {
        let engine = instance.state();
        Self {
            state: instance.memory_hash(),
            frames: engine.frames,
            scene: engine.renderer.log.hash(),
            entities: engine.renderer.entities,
            draws: engine.renderer.draws,
            audio: engine.sound.log.hash(),
            sounds: engine.sound.started,
        }
    }
}
