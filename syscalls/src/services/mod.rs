//! The service traits that an engine implements, and the declaration of every standard trap.
//!
//! A method runs only after each of its buffers has been checked. Numbers, such as a client's,
//! are the service's to check: [`FaultKind::BadTrapCall`](qvm_core::FaultKind::BadTrapCall)
//! blames the module. If a method fails, nothing is written to guest memory.

use crate::{Guest, List, Text, Trap, abi::*};
use bstr::BStr;

mod absent;
mod bots;
mod client;
mod common;
mod game;
mod intrinsic;
mod media;
mod serviceless;

pub use absent::{NoBots, NoNetwork};
pub use bots::BotLibrary;
pub use client::{Display, Formatter, Keys, MapModels, MenuCvars, Menus, ServerBrowser, Session};
pub use common::{Clock, Commands, Console, Cvars, Files, Network, Quake3eExtensions, Scripts};
pub use game::{Clients, DebugPolygons, Usercmds, World};
pub use media::{Cinematics, Renderer, Sound};

/// What a service's method returns.
pub type Served<T = ()> = Result<T, qvm_core::CallError>;

pub(crate) const PRINT: &[Trap] = common::console::print::TRAPS;

/// The traps of each signature of each service.
pub(crate) const DECLARED: &[&[&[Trap]]] = &[
    serviceless::DECLARED,
    intrinsic::helpers::DECLARED,
    common::console::DECLARED,
    common::clock::DECLARED,
    common::cvars::DECLARED,
    common::commands::DECLARED,
    common::files::DECLARED,
    common::scripts::DECLARED,
    common::network::DECLARED,
    common::quake3e_extensions::DECLARED,
    game::clients::DECLARED,
    game::usercmds::DECLARED,
    game::world::DECLARED,
    game::debug_polygons::DECLARED,
    bots::bot_library::DECLARED,
    client::session::DECLARED,
    client::map_models::DECLARED,
    client::keys::DECLARED,
    client::display::DECLARED,
    client::menu_cvars::DECLARED,
    client::menus::DECLARED,
    client::formatter::DECLARED,
    client::server_browser::DECLARED,
    media::renderer::DECLARED,
    media::sound::DECLARED,
    media::cinematics::DECLARED,
];
