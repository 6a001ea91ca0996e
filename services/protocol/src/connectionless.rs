//! The datagrams that belong to no connection.

use crate::channel::CONNECTIONLESS;
use crate::error::{Error, require, within};
use crate::{adaptive, text};
use bstr::{BStr, BString, ByteSlice};
use qvm_console::{Command, info};
use qvm_usercmd::{MAX_PACKET_BYTES, MAX_TEXT_BYTES, printable};

const CONNECT: &[u8] = b"connect ";
const MAX_TAG_BYTES: usize = 128;

/// What anyone may ask of a server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    /// The first step of connecting.
    GetChallenge {
        /// A number that the reply must repeat. Quake 3 1.32 gives none.
        nonce: Option<i32>,
        /// The game's name, such as `Quake3Arena`, or nothing.
        game: BString,
    },
    /// The second step.
    Connect {
        /// The client's settings, with its [`Offer`](crate::Offer).
        userinfo: BString,
    },
    /// Asks for a line in a list of servers.
    GetInfo {
        /// To be repeated in the reply, under the key `challenge`.
        tag: BString,
    },
    /// Asks for the server info and the players.
    GetStatus {
        /// To be repeated in the reply, under the key `challenge`.
        tag: BString,
    },
    /// Runs a command on the server's console.
    Rcon {
        /// One word.
        password: BString,
        /// The rest of the line, with its quotes.
        command: BString,
    },
}

/// A server's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    /// Answers [`Request::GetChallenge`].
    Challenge {
        /// For the client's [`Offer`](crate::Offer).
        challenge: i32,
        /// The request's.
        nonce: Option<i32>,
        /// The newest protocol that is served. It is sent only with a nonce.
        protocol: Option<i32>,
    },
    /// The client has a slot.
    Connected {
        /// The client's, which protocol 71 needs.
        challenge: Option<i32>,
    },
    /// Why a client is refused, or what an rcon command printed.
    Print(BString),
    /// Answers [`Request::GetInfo`] with an info string.
    Info(BString),
    /// Answers [`Request::GetStatus`].
    Status {
        /// The server info.
        info: BString,
        /// The players.
        players: Vec<PlayerStatus>,
    },
    /// The server does not know the sender of a datagram.
    Disconnect,
}

/// A player in a [`Reply::Status`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlayerStatus {
    /// Its score.
    pub score: i32,
    /// Its ping, in milliseconds.
    pub ping: i32,
    /// Its name. Quotes and line ends in it are not sent.
    pub name: BString,
}

fn contents(datagram: &[u8]) -> Result<&[u8], Error> {
    within(datagram.len(), MAX_PACKET_BYTES, "bytes in a datagram")?;
    datagram
        .strip_prefix(&CONNECTIONLESS)
        .ok_or(Error::Invalid("it belongs to a connection"))
}

/// The first line, and what follows it.
fn split_line(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_once_str("\n").unwrap_or((text, &[]))
}

fn datagram(parts: &[&[u8]]) -> Vec<u8> {
    [&CONNECTIONLESS[..], &parts.concat()].concat()
}

/// Each number after a space, up to the first that is missing.
fn numbers<const COUNT: usize>(numbers: [Option<i32>; COUNT]) -> Vec<u8> {
    let given = numbers
        .into_iter()
        .map_while(|number| Some(format!(" {}", number?)));
    String::from_iter(given).into()
}

impl Request {
    /// Reads a datagram. Its text arrives with `.` for `%` and for what is not ASCII.
    pub fn decode(datagram: &[u8]) -> Result<Self, Error> {
        let mut line = contents(datagram)?.to_vec();
        if let Some(coded) = line.strip_prefix(CONNECT) {
            line = [CONNECT, &adaptive::expand(coded)?].concat();
        }
        let (line, _) = split_line(text::terminated(&line));
        let line = Vec::from_iter(
            line.iter()
                .take(MAX_TEXT_BYTES)
                .map(|&byte| printable(byte)),
        );
        let words = Command::parse(&line);
        let first = BString::from(words.word(1));
        let tag = |tag: BString| {
            within(tag.len(), MAX_TAG_BYTES, "bytes in a request's tag")?;
            require(info::can_hold(&tag), "its tag would break an info string").map(|()| tag)
        };
        Ok(match &words.name()[..] {
            b"getchallenge" => Self::GetChallenge {
                nonce: text::number(&first),
                game: words.word(2).into(),
            },
            b"connect" => Self::Connect { userinfo: first },
            b"getinfo" => Self::GetInfo { tag: tag(first)? },
            b"getstatus" => Self::GetStatus { tag: tag(first)? },
            b"rcon" => Self::Rcon {
                password: first,
                command: after_word(after_word(&line)).into(),
            },
            _ => return Err(Error::Invalid("it is no known request")),
        })
    }

    /// The datagram.
    pub fn encode(&self) -> Vec<u8> {
        match self {
            Self::GetChallenge { nonce: None, .. } => datagram(&[b"getchallenge"]),
            Self::GetChallenge { nonce, game } => {
                datagram(&[b"getchallenge", &numbers([*nonce]), b" ", game])
            }
            Self::Connect { userinfo } => {
                let quoted = [b"\"", &userinfo[..], b"\""].concat();
                datagram(&[CONNECT, &adaptive::compress(&quoted)])
            }
            Self::GetInfo { tag } => datagram(&[b"getinfo ", tag]),
            Self::GetStatus { tag } if tag.is_empty() => datagram(&[b"getstatus"]),
            Self::GetStatus { tag } => datagram(&[b"getstatus ", tag]),
            Self::Rcon { password, command } => datagram(&[b"rcon ", password, b" ", command]),
        }
    }
}

/// What follows the first word, which may be in quotes.
fn after_word(line: &[u8]) -> &[u8] {
    let line = line.trim_ascii_start();
    let split = match line.strip_prefix(b"\"") {
        Some(quoted) => quoted.split_once_str("\""),
        None => line.split_once_str(" "),
    };
    split.unwrap_or_default().1.trim_ascii_start()
}

impl Reply {
    /// Reads a datagram.
    pub fn decode(datagram: &[u8]) -> Result<Self, Error> {
        let (line, rest) = split_line(text::terminated(contents(datagram)?));
        let words = Command::parse(line);
        let number = |index| text::number(words.word(index));
        Ok(match &words.name()[..] {
            b"challengeresponse" => Self::Challenge {
                challenge: number(1).ok_or(Error::Invalid("it has no challenge"))?,
                nonce: number(2),
                protocol: number(3),
            },
            b"connectresponse" => Self::Connected {
                challenge: number(1),
            },
            b"print" => Self::Print(rest.into()),
            b"inforesponse" => Self::Info(rest.into()),
            b"statusresponse" => {
                let (info, players) = split_line(rest);
                Self::Status {
                    info: info.into(),
                    players: players.lines().filter_map(PlayerStatus::parse).collect(),
                }
            }
            b"disconnect" => Self::Disconnect,
            _ => return Err(Error::Invalid("it is no known reply")),
        })
    }

    /// The datagram.
    pub fn encode(&self) -> Vec<u8> {
        match self {
            &Self::Challenge {
                challenge,
                nonce,
                protocol,
            } => datagram(&[
                b"challengeResponse",
                &numbers([Some(challenge), nonce, protocol]),
            ]),
            Self::Connected { challenge } => {
                datagram(&[b"connectResponse", &numbers([*challenge])])
            }
            Self::Print(text) => datagram(&[b"print\n", text]),
            Self::Info(info) => datagram(&[b"infoResponse\n", info]),
            Self::Status { info, players } => {
                let lines = Vec::from_iter(players.iter().flat_map(PlayerStatus::line));
                datagram(&[b"statusResponse\n", &info.replace("\n", " "), b"\n", &lines])
            }
            Self::Disconnect => datagram(&[b"disconnect"]),
        }
    }
}

impl PlayerStatus {
    fn parse(line: &[u8]) -> Option<Self> {
        let words = Command::parse(line);
        Some(Self {
            score: text::number(words.word(0))?,
            ping: text::number(words.word(1))?,
            name: BStr::new(words.words.get(2)?).into(),
        })
    }

    fn line(&self) -> Vec<u8> {
        let mut line = format!("{} {} \"", self.score, self.ping).into_bytes();
        line.extend(self.name.iter().filter(|byte| !b"\"\r\n\0".contains(byte)));
        line.extend(b"\"\n");
        line
    }
}
