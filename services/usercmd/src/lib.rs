//! The Quake 3 usercmd wire codec and its server-side path.
//!
//! [`Client::receive`] checks a whole packet without changing anything. The [`Delivery`] it
//! returns borrows nothing, so between two steps the game may drop the client or re-enter the
//! server.
//!
//! ```
//! use qvm_usercmd::{Client, ClientState, Dialect, Event, Level, Usercmd};
//!
//! let level = Level { server_id: 1, checksum_feed: 0x1234, ..Level::default() };
//! let mut client = Client::new(Dialect::Q3);
//! client.state = ClientState::Primed;
//!
//! let run = |server_time| Usercmd { server_time, forward: 127, ..Usercmd::default() };
//! let packet = client.compose(&level, &[run(1000), run(1008)])?;
//!
//! let mut delivery = client.receive(&level, &packet)?;
//! assert_eq!(delivery.step(&mut client), Some(Event::Begin)); // call vmMain 3
//! assert_eq!(delivery.step(&mut client), Some(Event::Think)); // call vmMain 7
//! assert_eq!(client.last_command, run(1008)); // what trap 36 gives
//! assert_eq!(delivery.step(&mut client), None);
//! # Ok::<(), qvm_usercmd::Error>(())
//! ```

#![forbid(unsafe_code)]

mod bits;
mod client;
mod command;
mod delivery;
mod error;
mod huffman;
mod key;
mod limits;
mod packet;

pub use bits::{BitReader, BitWriter};
pub use client::{Client, ClientState, Level, Purity};
pub use command::Usercmd;
pub use delivery::{Delivery, DropReason, Event};
pub use error::Error;
pub use key::{Key, printable};
pub use limits::{MAX_COMMANDS, MAX_PACKET_BYTES, MAX_TEXT_BYTES};
pub use packet::{Header, IgnoreReason, Packet, ReliableCommand};

/// The engine whose behaviour is reproduced where the two differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// ioquake3.
    #[default]
    Q3,
    /// The Urban Terror 4 engine.
    Urt,
}
