//! The pure-server protocol: the lists that a server publishes, the client's filter and reply,
//! and the server's check.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use crate::error::check_limit;
use crate::pure_list::PureList;
use crate::scan::{Layer, MountedPak};
use crate::usage::Usage;
use crate::{Checksum, Config, Dialect, Error, Filesystem, name};

/// The longest string that a gamestate can carry.
const MAX_LIST_BYTES: u64 = 8191;
/// What is left of a reliable command after `cp`, the longest server id and two spaces.
const MAX_REPLY_BYTES: u64 = 1008;
/// Urban Terror lists Quake 3's retail `pak0` whenever it has no pak of that name.
const PHANTOM_PAK: (&str, Checksum) = ("pak0", Checksum(1_566_731_103));

/// A list of paks as a server publishes it, exact to the space.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PakList {
    /// `sv_pakNames` or `sv_referencedPakNames`.
    pub names: String,
    /// `sv_paks` or `sv_referencedPaks`.
    pub checksums: String,
}

impl PakList {
    fn add(&mut self, name: &str, checksum: Checksum) {
        self.add_gap();
        self.names += name;
        self.checksums += &format!("{checksum} ");
    }

    fn add_gap(&mut self) {
        if !self.names.is_empty() {
            self.names.push(' ');
        }
    }

    fn checked(self) -> Result<Self, Error> {
        let longest = self.names.len().max(self.checksums.len());
        check_limit(
            longest as u64,
            MAX_LIST_BYTES,
            "bytes in a pak list, which is one protocol string",
        )?;
        Ok(self)
    }
}

/// Whether a server checks its clients' paks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PureCheck {
    /// It does not (`sv_pure 0`).
    Off,
    /// It does, and the present checksum feed dates from this server id.
    SinceServerId(i32),
}

/// What a server makes of a client's `cp` command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The client is pure.
    Accepted,
    /// The server is not pure, or the command is about an earlier feed.
    Ignored,
    /// The client must be dropped.
    Rejected(Rejection),
}

/// Why a client failed the pure check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rejection {
    /// The server has no `vm/cgame.qvm` or no `vm/ui.qvm` in a pak.
    ServerLacksModule,
    /// The command is too short, or lacks its `@`.
    Malformed,
    /// The client took a module from another pak than the server would.
    WrongModule,
    /// The client listed a pak twice.
    RepeatedPak,
    /// The client used a pak that the server does not have.
    UnknownPak,
    /// The last word does not follow from the feed and the list.
    WrongSeal,
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ServerLacksModule => "the server has no cgame or no ui module in a pak",
            Self::Malformed => "the pure reply is malformed",
            Self::WrongModule => "the client's cgame or ui module comes from another pak",
            Self::RepeatedPak => "the pure reply lists a pak twice",
            Self::UnknownPak => "the client uses a pak that the server lacks",
            Self::WrongSeal => "the pure reply does not match the checksum feed",
        })
    }
}

impl Filesystem {
    /// Every mounted pak, for `sv_paks`. A list too long for the protocol is an error.
    pub fn loaded_paks(&self) -> Result<PakList, Error> {
        let mut list = PakList::default();
        for MountedPak { pak, .. } in self.paks() {
            list.add(pak.name(), pak.checksum());
        }
        let (name, checksum) = PHANTOM_PAK;
        if self.config.dialect == Dialect::Urt && self.paks().all(|m| m.pak.name() != name) {
            list.add(name, checksum);
        }
        list.checked()
    }

    /// The paks that a client needs, for `sv_referencedPaks`. A list too long for the protocol
    /// is an error.
    pub fn referenced_paks(&self) -> Result<PakList, Error> {
        let Config {
            dialect, base_game, ..
        } = &*self.config;
        let mut list = PakList::default();
        for MountedPak { pak, game, usage } in self.paks() {
            let is_mod = !name::starts_with(game.as_bytes(), base_game);
            if *usage != Usage::default() || (*dialect == Dialect::Q3 && is_mod) {
                list.add(&format!("{game}/{}", pak.name()), pak.checksum());
            } else if *dialect == Dialect::Urt {
                list.add_gap();
            }
        }
        list.checked()
    }

    /// Forgets which paks have been used.
    pub fn clear_references(&mut self) {
        for layer in Arc::make_mut(&mut self.layers) {
            if let Layer::Pak(mounted) = layer {
                mounted.usage = Usage::default();
            }
        }
    }

    /// Restricts reading to the paks that a server lists, as a client does. They move to the
    /// front at the next restart. An empty list lifts the restriction and restores the order.
    pub fn set_pure_list(&mut self, checksums: &[Checksum]) -> Result<(), Error> {
        let mut list = PureList::default();
        for (place, &checksum) in checksums.iter().enumerate() {
            list.places.entry(checksum).or_default().push_back(place);
        }
        self.pure_list = list.into();
        if checksums.is_empty() && self.reordered {
            self.restart(self.feed)?;
        }
        Ok(())
    }

    /// What a client does on a gamestate: restarts if the feed has changed.
    /// Otherwise `q3` applies the pure list's order, if it has not done so since the last scan.
    pub fn conditional_restart(&mut self, feed: i32) -> Result<(), Error> {
        if feed != self.feed {
            return self.restart(feed);
        }
        if self.config.dialect == Dialect::Q3 && !self.reordered {
            self.reordered = self.pure_list.reorder(Arc::make_mut(&mut self.layers));
        }
        Ok(())
    }

    /// What a client sends after `cp SERVERID `. A reply too long for a command is an error.
    pub fn pure_reply(&self) -> Result<String, Error> {
        let used_for = |purpose: fn(Usage) -> bool| {
            let paks = self.paks().filter(move |mounted| purpose(mounted.usage));
            paks.map(|mounted| mounted.pak.pure_checksum(self.feed))
        };
        let modules = used_for(|usage| usage.cgame)
            .take(1)
            .chain(used_for(|usage| usage.ui).take(1));
        let content: Vec<_> = used_for(|usage| usage.content).collect();
        let reply = format!(
            "{}@ {}{} ",
            spaced(modules),
            spaced(&content),
            self.seal(&content)
        );
        check_limit(reply.len() as u64, MAX_REPLY_BYTES, "bytes in a pure reply")?;
        Ok(reply)
    }

    /// Judges a client's whole command, `cp SERVERID ...`, against this server's paks and feed.
    pub fn check_pure_reply(&self, command: &str, check: PureCheck) -> Verdict {
        let mut words = command.split_ascii_whitespace().skip(1);
        let server_id = words.next().map_or(0, leading_number);
        match check {
            PureCheck::SinceServerId(first) if server_id >= first => {
                let judged = self.judge(&words.collect::<Vec<_>>());
                judged.map_or_else(Verdict::Rejected, |()| Verdict::Accepted)
            }
            _ => Verdict::Ignored,
        }
    }

    fn judge(&self, words: &[&str]) -> Result<(), Rejection> {
        let pak_with = |module| {
            let mut paks = self.paks().map(|mounted| &mounted.pak);
            let pak = paks.find(|pak| self.pure_list.allows(pak) && pak.member(module).is_some());
            pak.map(|pak| pak.pure_checksum(self.feed))
                .ok_or(Rejection::ServerLacksModule)
        };
        let modules = [pak_with("vm/cgame.qvm")?, pak_with("vm/ui.qvm")?];

        let [cgame, ui, separator, content @ .., seal] = words else {
            return Err(Rejection::Malformed);
        };
        if !separator.starts_with('@') {
            return Err(Rejection::Malformed);
        }
        let checksum = |word: &&str| Checksum(leading_number(word));
        if [cgame, ui].map(checksum) != modules {
            return Err(Rejection::WrongModule);
        }
        let content: Vec<_> = content.iter().map(checksum).collect();
        let mut unmatched: HashSet<_> = content.iter().copied().collect();
        if unmatched.len() < content.len() {
            return Err(Rejection::RepeatedPak);
        }
        for mounted in self.paks() {
            unmatched.remove(&mounted.pak.pure_checksum(self.feed));
        }
        if !unmatched.is_empty() {
            return Err(Rejection::UnknownPak);
        }
        if checksum(seal) != self.seal(&content) {
            return Err(Rejection::WrongSeal);
        }
        Ok(())
    }

    /// The last word of a pure reply.
    fn seal(&self, content: &[Checksum]) -> Checksum {
        let start = self.feed ^ content.len() as i32;
        Checksum(
            content
                .iter()
                .fold(start, |seal, checksum| seal ^ checksum.0),
        )
    }
}

fn spaced(words: impl IntoIterator<Item: fmt::Display>) -> String {
    words.into_iter().map(|word| format!("{word} ")).collect()
}

/// The number that a word starts with, or 0, as the engines read it.
fn leading_number(word: &str) -> i32 {
    let unsigned = word.strip_prefix(['-', '+']).unwrap_or(word);
    let junk = unsigned.trim_start_matches(|c: char| c.is_ascii_digit());
    word[..word.len() - junk.len()].parse::<i64>().unwrap_or(0) as i32
}
