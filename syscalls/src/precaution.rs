//! What a trap needs, beyond the checks on its buffers, before a stock C engine can be given it.

/// A stock engine uses these numbers and lengths without checking them. Positions count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Precaution {
    /// The argument here must be a client.
    Client(usize),
    /// The first argument should be a client. Engines that check it give this result if not.
    ClientOr(i32),
    /// The struct that the argument here points to has a client at this offset.
    ClientField {
        argument: usize,
        offset: u32,
    },
    /// The argument here should be an entity.
    Entity(usize),
    /// The argument here is the entity that a trace ignores.
    PassEntity(usize),
    /// The argument here should be a file that the module has open.
    File(usize),
    /// The first argument should be one. Engines that check it give this result if not.
    FileOr(i32),
    OpensFile,
    ClosesFile,
    CreatesPolygon,
    DeletesPolygon,
    /// The engine indexes both arrays up to its own limits, whatever the count.
    LocatesGameData,
    /// The engine may write game data that it was not handed.
    WritesGameData,
    /// A copy and a name, of a cvar that the engine may keep from bytecode.
    RegistersCvar,
    /// A copy of such a cvar, which starts with its handle.
    UpdatesCvar,
    /// The name of such a cvar, and a buffer with its size.
    ReadsCvar,
    /// The second argument is filled with an info string, which may have such cvars.
    ListsCvars,
    /// The first argument says when the command in the second is to run.
    CommandTime,
    /// The bot library sizes its arrays by two of its variables.
    BotLimit,
    MatchVariable,
    /// The strings from here on are joined in one buffer.
    Chat(usize),
    /// The second argument is filled with a word of a command, which may be a player's.
    CommandWord,
    /// The second argument is filled with a player's userinfo.
    Userinfo,
    /// The arguments here are frames of a model, which the engines check only from above.
    Frames([usize; 2]),
    LoadsWorld,
    /// The renderer follows its pointer to the map without looking whether there is one.
    NeedsWorld,
    /// The same. Given room for no fragment, the renderer also writes every one that it finds.
    MarksFragments,
    /// The engine takes the bytes of a buffer for host pointers, so no call is safe.
    HoldsHostPointers,
    /// The engine's struct for this argument is longer, and only these bytes are the module's.
    WiderInEngine {
        argument: usize,
        shared: usize,
    },
}

impl Precaution {
    /// Whether it has work to do once the engine has served the call.
    pub const fn acts_afterwards(self) -> bool {
        use Precaution::{CommandWord, CreatesPolygon, ListsCvars, OpensFile, Userinfo};
        matches!(
            self,
            OpensFile | CreatesPolygon | CommandWord | Userinfo | ListsCvars
        )
    }

    /// The argument of whose struct it knows Quake 3's offsets.
    pub fn inspected_struct(self) -> Option<usize> {
        match self {
            Self::ClientField { argument, .. } | Self::WiderInEngine { argument, .. } => {
                Some(argument)
            }
            Self::MatchVariable => Some(0),
            _ => None,
        }
    }
}
