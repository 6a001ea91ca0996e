//! What a scenario says.

use super::comparison::Comparison;
use super::controls::Control;
use super::field::FieldPath;
use qvm_syscalls::abi::{EntityNumber, Vec3};

/// A whole scenario.
#[derive(Debug, Default)]
pub(super) struct Plan {
    pub module: Option<Named>,
    pub map: Option<Named>,
    pub seed: Option<u64>,
    /// What each step may use, or each frame of a wait.
    pub fuel: Option<u64>,
    /// Those that are set before the level starts.
    pub cvars: Vec<(String, String)>,
    /// The name of each [`PlayerId`].
    pub players: Vec<String>,
    pub steps: Vec<NumberedStatement>,
}

/// A file that a scenario names, with forward slashes.
#[derive(Debug)]
pub(super) struct Named {
    pub name: String,
    pub line: usize,
}

/// A player's place among those that a scenario names. It is not its slot.
#[derive(Clone, Copy, Debug)]
pub(super) struct PlayerId(pub usize);

#[derive(Debug)]
pub(super) struct NumberedStatement {
    pub line: usize,
    pub text: String,
    pub statement: Statement,
}

#[derive(Debug)]
pub(super) enum Statement {
    Act(Action),
    Expect(Expectation),
    /// Lets at most so many frames pass, until an expectation holds.
    Await {
        expectation: Expectation,
        frames: u32,
    },
}

#[derive(Debug)]
pub(super) enum Action {
    Set {
        cvar: String,
        value: String,
    },
    Console(String),
    Wait {
        frames: u32,
    },
    Connect {
        player: PlayerId,
        userinfo: Vec<(String, String)>,
        welcome: Welcome,
    },
    /// An action of a player that must be connected.
    Player(PlayerId, PlayerAction),
}

/// What the game is to say to a player that connects.
#[derive(Debug)]
pub(super) enum Welcome {
    Admitted,
    /// Holds a part of the reason, which may be empty.
    Refused(String),
}

#[derive(Debug)]
pub(super) enum PlayerAction {
    Userinfo(Vec<(String, String)>),
    Disconnect,
    Command(String),
    Hold(Vec<Control>),
    Release(Vec<Control>),
    ReleaseAll,
    Weapon(u8),
    /// Pitch, yaw and roll in degrees.
    Aim(Vec3),
    Place(Vec3),
}

#[derive(Debug)]
pub(super) struct Expectation {
    /// False after `expect no`.
    pub is_wanted: bool,
    pub claim: Claim,
}

/// With no text or comparison, a claim is that the thing is there at all.
#[derive(Debug)]
pub(super) enum Claim {
    Console(Option<String>),
    ServerCommand(PlayerId, Option<String>),
    ConfigString {
        index: usize,
        key: Option<String>,
        comparison: Option<Comparison>,
    },
    Cvar(String, Option<Comparison>),
    Connected(PlayerId),
    State(PlayerId, FieldPath, Comparison),
    Linked(EntityRef),
    Entity(EntityRef, FieldPath, Comparison),
    Global(Global, Comparison),
}

/// An entity, as a scenario names it.
#[derive(Clone, Copy, Debug)]
pub(super) enum EntityRef {
    Numbered(EntityNumber),
    Of(PlayerId),
}

/// A word or a string of the module's, by a symbol.
#[derive(Debug)]
pub(super) struct Global {
    pub name: String,
    /// In bytes.
    pub offset: u32,
    pub is_float: bool,
}
