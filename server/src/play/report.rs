//! What a match tells its caller.

use qvm_syscalls::abi::ClientNumber;

/// How far a match has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The simulated seconds played so far.
    pub second: u32,
    /// The length of the match.
    pub seconds: u32,
    /// As [`Report::thinks`], so far.
    pub thinks: u64,
    /// As [`Report::kills`], so far.
    pub kills: u64,
}

/// How a match ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// A hash of all guest memory after the game has shut down, or where it stopped.
    pub state: u64,
    /// The name of the last map. The module may have chosen it, so escape it to show it.
    pub map: String,
    /// The whole simulated seconds that were played.
    pub seconds: u32,
    /// The calls of `vmMain` 7 for the players' usercmds: 40 a second for each.
    pub thinks: u64,
    /// The kills that the game logged, with suicides and deaths by the map.
    pub kills: u64,
    /// The players, the highest score first.
    pub scoreboard: Vec<Score>,
}

/// One player's result.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Score {
    /// The player's slot.
    pub client: ClientNumber,
    /// The name that the server gave the player.
    pub name: String,
    /// The game's own score, which starts again with each level.
    pub score: i32,
    /// How often it killed another player.
    pub kills: u64,
    /// How often it died.
    pub deaths: u64,
    /// How far it moved while alive, in map units.
    pub distance: u64,
    /// Why it was dropped, if it was, with control characters escaped.
    pub dropped: Option<String>,
}
