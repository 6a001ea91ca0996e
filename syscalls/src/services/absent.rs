//! Services for an engine that lacks the real thing.

use super::{BotLibrary, DebugPolygons, Network, Scripts, Served};
use crate::abi::NetAddress;
use bstr::{BStr, ByteSlice};
use std::net::SocketAddrV4;

/// The port of an address that names none.
const SERVER_PORT: u16 = 27960;

/// Urban Terror's number for an IPv4 address.
const IPV4: i32 = 4;

/// No bot library, and so no script preprocessor or debug polygons.
#[derive(Clone, Copy, Debug, Default)]
pub struct NoBots;

impl BotLibrary for NoBots {}
impl Scripts for NoBots {}
impl DebugPolygons for NoBots {}

/// A network that resolves only numeric addresses and sends nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct NoNetwork;

impl Network for NoNetwork {
    fn resolve(&mut self, name: &BStr, address: &mut NetAddress) -> Served<bool> {
        let Ok(name) = name.to_str() else {
            return Ok(false);
        };
        let with_default_port = |_| name.parse().map(|ip| SocketAddrV4::new(ip, SERVER_PORT));
        let Ok(found) = name.parse().or_else(with_default_port) else {
            return Ok(false);
        };
        *address = found.into();
        Ok(true)
    }

    fn send(&mut self, _socket: i32, _datagram: &[u8], _to: &BStr) -> Served {
        Ok(())
    }
}

impl From<SocketAddrV4> for NetAddress {
    fn from(address: SocketAddrV4) -> Self {
        let (ip, port) = (address.ip().octets(), address.port().to_be());
        Self {
            r#type: IPV4,
            ip,
            port,
            padding: [0; 2],
        }
    }
}
