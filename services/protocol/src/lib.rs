//! Quake 3's network protocols 68 and 71, and its demo files.
//!
//! Nothing here opens a socket or reads a clock. Give each datagram to a connection's `receive`,
//! and send what its `poll` gives.
//!
//! ```
//! use qvm_protocol::*;
//!
//! let (level, frames) = (Level { server_id: 1, first_server_id: 1, ..Level::default() }, Frames::new(Fields::Q3, []));
//! let mut client = ClientConnection::new(ClientSettings::new(b"\\name\\Sarge", 7));
//!
//! // A real server would take the challenge from `Challenges`, and check it.
//! let Request::GetChallenge { nonce, .. } = Request::decode(client.poll(0).unwrap())? else { panic!() };
//! client.receive(&Reply::Challenge { challenge: 99, nonce, protocol: Some(71) }.encode())?;
//! let Request::Connect { userinfo } = Request::decode(client.poll(0).unwrap())? else { panic!() };
//! let mut server = ServerConnection::new(0, Offer::from_userinfo(&userinfo)?);
//! client.receive(&Reply::Connected { challenge: Some(99) }.encode())?;
//!
//! server.receive(0, &level, client.poll(0).unwrap())?;
//! assert_eq!(server.next_event(), Some(ServerEvent::NeedsGamestate));
//! server.send_gamestate(&level, &frames, 0, [(1, b"\\sv_serverid\\1")])?;
//! let events = client.receive(server.poll(0).unwrap())?;
//! assert!(matches!(events[..], [ClientEvent::Update(Update::Gamestate(_))]));
//! # Ok::<(), Error>(())
//! ```

#![forbid(unsafe_code)]

mod adaptive;
mod admission;
mod channel;
mod client;
mod commands;
mod connectionless;
mod delta;
mod demo;
mod error;
mod fields;
mod frames;
mod message;
mod receiver;
mod server;
mod state;
mod text;

pub use admission::{Allowance, Challenges, RateLimiter};
pub use channel::{Channel, Offer, Protocol, Side, is_connectionless, qport};
pub use client::{ClientConnection, ClientEvent, ClientSettings};
pub use connectionless::{PlayerStatus, Reply, Request};
pub use delta::{Delta, EntityDelta};
pub use demo::{DemoReader, DemoWriter};
pub use error::Error;
pub use fields::{Field, Fields, Format};
pub use frames::{Frames, View};
pub use message::{Block, GamestatePart, Message, Part, SnapshotPart};
pub use qvm_usercmd::{ClientState, DropReason, Level, Purity, Usercmd};
pub use receiver::Update;
pub use server::{Pace, ServerConnection, ServerEvent};
pub use state::{
    ENTITY_WORDS, EntitySet, EntityState, Gamestate, PLAYER_WORDS, PlayerState, Snapshot,
};

/// Milliseconds since any fixed moment. It must not go back.
pub type Time = u64;
