//! The service traits that an engine implements, and the declaration of every standard trap.
//!
//! A method runs only after each of its buffers has been checked. Numbers, such as a client's,
//! are the service's to check: [`FaultKind::BadTrapCall`](qvm_core::FaultKind::BadTrapCall)
//! blames the module. If a method fails, nothing is written to guest memory.

use crate::declare::Visitor;
use crate::{Guest, List, Text, Trap, abi::*, guest::Reentry, precaution::Precaution};
use bstr::BStr;
use qvm_core::Memory;

mod absent;
mod bots;
mod client;
mod common;
mod game;
mod intrinsic;
mod media;
mod serviceless;
pub(crate) mod standard;

pub use absent::{NoBots, NoNetwork};
pub use bots::BotLibrary;
pub use client::{Display, Formatter, Keys, MapModels, MenuCvars, Menus, ServerBrowser, Session};
pub use common::{Clock, Commands, Console, Cvars, Files, Network, Quake3eExtensions, Scripts};
pub use game::{Clients, DebugPolygons, Usercmds, World};
pub use media::{Cinematics, Renderer, Sound};

/// What a service's method returns.
pub type Served<T = ()> = Result<T, qvm_core::CallError>;

/// The error that blames the module for a request that cannot be met.
#[cold]
pub fn refused(cause: impl ToString) -> qvm_core::CallError {
    qvm_core::FaultKind::BadTrapCall(cause.to_string()).into()
}

pub(crate) const PRINT: &[Trap] = common::console::print::TRAPS;

impl Trap {
    /// Every declaration of every module, in no particular order.
    pub(crate) fn all() -> impl Iterator<Item = &'static Self> {
        DECLARED.iter().copied().flatten().copied().flatten()
    }
}

/// Lists the services once, for both ways of going through their traps.
macro_rules! all_services {
    ($($file:ident::$service:ident,)*) => {
        /// The traps of each signature of each service.
        pub(crate) const DECLARED: &[&[&[Trap]]] =
            &[serviceless::DECLARED, $($file::$service::DECLARED),*];

        /// Shows a visitor each signature of each service.
        pub(crate) fn visit(visitor: &mut impl Visitor) {
            $($file::$service::visit(visitor);)*
        }
    };
}

all_services! {
    intrinsic::helpers,
    common::console,
    common::clock,
    common::cvars,
    common::commands,
    common::files,
    common::scripts,
    common::network,
    common::quake3e_extensions,
    game::clients,
    game::usercmds,
    game::world,
    game::debug_polygons,
    bots::bot_library,
    client::session,
    client::map_models,
    client::keys,
    client::display,
    client::menu_cvars,
    client::menus,
    client::formatter,
    client::server_browser,
    media::renderer,
    media::sound,
    media::cinematics,
}
