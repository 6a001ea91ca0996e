//! A renderer and a sound system that count and hash what they are given.

mod log;
mod picture;
mod speakers;

pub use picture::Picture;
pub use speakers::Speakers;

use crate::engine::{self, ClientEngine, Setup};
use qvm_runtime::{Config, Instance};
use qvm_server::{Error, GameFile, Options};
use qvm_syscalls::services::Served;
use qvm_syscalls::{Caller, ModuleKind, Value, bindings::ConsoleSink};
use zerocopy::IntoBytes;

/// Everything that a headless client keeps outside a module's memory.
pub type Engine = ClientEngine<Picture, Speakers>;

/// Jedi Outcast's traps that draw, without their `CG_` or `UI_`.
const JEDI_DRAWS: [&str; 3] = ["R_FONT_DRAWSTRING", "R_DRAWROTATEPIC", "R_DRAWROTATEPIC2"];

pub(crate) fn load(
    kind: ModuleKind,
    file: &GameFile,
    options: &Options,
    config: Config,
    console: ConsoleSink,
) -> Result<Instance<Engine>, Error> {
    let mut traps = engine::traps(kind, options.dialect);
    for name in JEDI_DRAWS {
        traps = engine::bind_for_both(traps, name, draw);
    }
    let setup = Setup::new(kind, file, options)?;
    let picture = Picture::new(setup.files.clone());
    setup.load(traps, config, picture, Speakers::default(), console)
}

/// Counts a draw, and hashes its arguments, whatever they are.
fn draw(caller: &mut Caller<'_, Engine>, arguments: &[Value]) -> Served<i32> {
    let memory = caller.memory();
    let bytes_of = |argument: &Value| match argument {
        Value::Int(number) => number.as_bytes().to_vec(),
        Value::Float(number) => number.as_bytes().to_vec(),
        Value::String(at) | Value::Buffer(at) => memory.all()[at.clone()].to_vec(),
        _ => Vec::new(),
    };
    let parts = Vec::from_iter(arguments.iter().map(bytes_of));
    let picture = &mut caller.state_mut().renderer;
    picture.draws += 1;
    let parts = Vec::from_iter(parts.iter().map(Vec::as_slice));
    picture.log.note("draw", &parts)?;
    Ok(0)
}
