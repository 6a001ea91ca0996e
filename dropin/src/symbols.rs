//! The names of the module's functions, from the `.map` file beside it.
//!
//! Opening a file marks its pak as used, and a server offers such paks to its clients. So the engine
//! is asked for this one only after a fault, which ends the level.

use crate::engine::{Ended, Engine};
use crate::folders::Folders;
use qvm_runtime::Module;
use qvm_tools::Symbols;
use std::fs;

fn path(engine: Engine) -> String {
    format!("vm/{}.map", engine.kind)
}

/// For a fault's backtrace. The game runs as well without them, so a bad file is only a warning.
pub(crate) fn for_fault(engine: Engine, module: &Module) -> Symbols {
    let path = path(engine);
    let complaint = match engine.read_file(&path) {
        Ok(None) => return Symbols::default(),
        Ok(Some(file)) => match Symbols::parse(&file) {
            Ok(symbols) if symbols.misplaced(module.program()) == 0 => return symbols,
            Ok(_) => format!("{path} is from another build, and is not used"),
            Err(error) => format!("{path}: {error}"),
        },
        Err(error) => error.to_string(),
    };
    let _ = engine.warn(&complaint);
    Symbols::default()
}

/// For a level that is starting, from a file in the mod's folder that is in no pak.
pub(crate) fn for_profiler(engine: Engine) -> Result<Symbols, Ended> {
    let Folders { homes, base } = Folders::read(engine)?;
    let mut games = Vec::new();
    for cvar in [c"fs_game", c"com_basegame", c"fs_basegame"] {
        games.push(engine.cvar(cvar)?);
    }
    let game = games.into_iter().find(|game| !game.is_empty());
    let game = game.unwrap_or_else(|| "baseq3".into());
    let roots = homes.iter().chain([&base]);
    let mut files = roots.flat_map(|root| fs::read(root.join(&game).join(path(engine))));
    let symbols = files.next().and_then(|file| Symbols::parse(&file).ok());
    Ok(symbols.unwrap_or_default())
}
