//! Checks on the numbers and lengths that a stock engine uses without checking.

use crate::game_data::GameData;
use qvm_runtime::traps::abi::EntityNumber;
use qvm_runtime::traps::{ArgumentKind, Trap};
use qvm_runtime::{Address, Fault, FaultKind, Memory};

/// The size of the buffer in which the bot library joins a chat's variables.
const CHAT_BYTES: usize = 256;
const POLYGON_CORNERS: i32 = 128;
/// Where `bot_initmove_t` has its client.
const MOVE_CLIENT_OFFSET: u32 = 40;
/// Where `bot_match_t` has its variables, each a signed byte of offset and a word of length.
const MATCH_VARIABLES_OFFSET: u32 = 264;
const MATCH_VARIABLES: i32 = 8;

/// What a trap needs beyond the checks on its buffers. Positions count from 0.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Guard {
    None,
    /// The argument here must be a client.
    Client(usize),
    /// The first argument should be a client. Engines that check it give this result if not.
    ClientOr(i32),
    /// The first argument should be an entity.
    BotEntity,
    /// The argument here is the entity that a trace ignores.
    PassEntity(usize),
    /// The argument here should be a file that the game has open.
    File(usize),
    OpenFile,
    CloseFile,
    CreatePolygon,
    DeletePolygon,
    Locate,
    ConsoleCommand,
    BotLimit,
    MoveStart,
    MatchVariable,
    /// The strings from here on are joined in one buffer.
    Chat(usize),
}

impl Guard {
    pub fn of(trap: &Trap) -> Self {
        match trap.name {
            "G_TRACE" | "G_TRACECAPSULE" => Self::PassEntity(5),
            "G_FS_FOPEN_FILE" => Self::OpenFile,
            "G_FS_READ" | "G_FS_WRITE" => Self::File(2),
            "G_FS_SEEK" => Self::File(0),
            "G_FS_FCLOSE_FILE" => Self::CloseFile,
            "G_DEBUG_POLYGON_CREATE" => Self::CreatePolygon,
            "G_DEBUG_POLYGON_DELETE" => Self::DeletePolygon,
            "G_LOCATE_GAME_DATA" => Self::Locate,
            "G_SEND_CONSOLE_COMMAND" => Self::ConsoleCommand,
            "BOTLIB_LIBVAR_SET" => Self::BotLimit,
            "BOTLIB_UPDATENTITY" => Self::BotEntity,
            "BOTLIB_GET_SNAPSHOT_ENTITY" => Self::ClientOr(-1),
            "BOTLIB_GET_CONSOLE_MESSAGE" | "BOTLIB_USER_COMMAND" => Self::ClientOr(0),
            "BOTLIB_AI_SET_CHAT_NAME" => Self::Client(2),
            "BOTLIB_AI_ALLOC_GOAL_STATE" => Self::Client(0),
            "BOTLIB_AI_INIT_MOVE_STATE" => Self::MoveStart,
            "BOTLIB_AI_MATCH_VARIABLE" => Self::MatchVariable,
            "BOTLIB_AI_INITIAL_CHAT" => Self::Chat(2),
            "BOTLIB_AI_REPLY_CHAT" => Self::Chat(1),
            name if name.starts_with("BOTLIB_EA_") => Self::Client(0),
            _ => Self::None,
        }
    }
}

/// What the guards know of the engine's state.
pub(crate) struct Ledger {
    pub max_clients: u16,
    pub game_data: GameData,
    files: Vec<i32>,
    polygons: Vec<i32>,
}

/// What becomes of a call that is no fault.
pub(crate) enum Verdict {
    Forward,
    /// The engine does not hear of it, and the guest gets this result.
    Answer(i32),
}

impl Ledger {
    pub fn new(max_clients: u16) -> Self {
        let (game_data, files, polygons) = Default::default();
        Self {
            max_clients,
            game_data,
            files,
            polygons,
        }
    }

    #[inline]
    fn is_client(&self, client: i32) -> bool {
        (0..self.max_clients.into()).contains(&client)
    }

    /// Judges a call, and may replace an argument by a harmless one.
    #[inline]
    pub fn check(
        &mut self,
        guard: Guard,
        trap: &Trap,
        memory: Memory<'_>,
        words: &mut [i32],
    ) -> Result<Verdict, Fault> {
        match guard {
            Guard::None => Ok(Verdict::Forward),
            Guard::PassEntity(at) if is_entity(words[at]) => Ok(Verdict::Forward),
            Guard::BotEntity if is_entity(words[0]) => Ok(Verdict::Forward),
            Guard::Client(0) | Guard::ClientOr(_) if self.is_client(words[0]) => {
                Ok(Verdict::Forward)
            }
            _ => self.check_closely(guard, trap, memory, words),
        }
    }

    fn check_closely(
        &mut self,
        guard: Guard,
        trap: &Trap,
        memory: Memory<'_>,
        words: &mut [i32],
    ) -> Result<Verdict, Fault> {
        let address = |at: usize| Address(words[at].cast_unsigned());
        let forward_if = |valid, or| {
            Ok(if valid {
                Verdict::Forward
            } else {
                Verdict::Answer(or)
            })
        };
        let demand = |valid, what: &str, value: i32| match valid {
            true => Ok(Verdict::Forward),
            false => Err(refusal(trap, &format!("{value} is not {what}"))),
        };
        let client = |client| demand(self.is_client(client), "a client", client);
        match guard {
            Guard::None => Ok(Verdict::Forward),
            Guard::Client(at) => client(words[at]),
            Guard::ClientOr(result) => forward_if(self.is_client(words[0]), result),
            Guard::MoveStart => client(memory.word(address(1).offset(MOVE_CLIENT_OFFSET))),
            Guard::BotEntity => forward_if(is_entity(words[0]), 0),
            Guard::PassEntity(at) => {
                // Real games pass -1, and the engine reads whatever lies before the array.
                if !self.game_data.reaches(memory, EntityNumber(words[at])) {
                    words[at] = EntityNumber::NONE.0;
                }
                Ok(Verdict::Forward)
            }
            Guard::File(at) => forward_if(self.files.contains(&words[at]), 0),
            Guard::OpenFile if words[1] == 0 => {
                demand(words[2] == 0, "a mode that needs no handle", words[2])
            }
            Guard::OpenFile => demand((0..=3).contains(&words[2]), "a mode", words[2]),
            Guard::CloseFile => forward_if(release(&mut self.files, words[0]), 0),
            Guard::CreatePolygon => forward_if(words[1] <= POLYGON_CORNERS, 0),
            Guard::DeletePolygon => forward_if(release(&mut self.polygons, words[0]), 0),
            Guard::Locate => {
                let words = std::array::from_fn(|at| words[at]);
                self.game_data = GameData::locate(memory, words, self.max_clients)?;
                Ok(Verdict::Forward)
            }
            Guard::ConsoleCommand => demand(
                (0..=2).contains(&words[0]),
                "a time to run a command",
                words[0],
            ),
            Guard::BotLimit => {
                self.check_bot_limit(trap, memory.string(address(0))?, memory.string(address(1))?)
            }
            Guard::MatchVariable if (0..MATCH_VARIABLES).contains(&words[1]) => {
                let variable = address(0).offset(MATCH_VARIABLES_OFFSET + 8 * words[1] as u32);
                let (offset, length) = (memory.word(variable), memory.word(variable.offset(4)));
                demand(
                    (offset as i8) < 0 || length >= 0,
                    "the length of a variable",
                    length,
                )
            }
            Guard::MatchVariable => Ok(Verdict::Forward),
            // Players choose these strings, so too long a chat is dropped and is no fault.
            Guard::Chat(first) => {
                let mut length = 0;
                for (at, argument) in trap.arguments.iter().enumerate().skip(first) {
                    if argument.kind == ArgumentKind::String && words[at] != 0 {
                        length += memory.string(address(at))?.len();
                    }
                }
                forward_if(length < CHAT_BYTES, 0)
            }
        }
    }

    /// The bot library sizes its arrays by two of its variables.
    fn check_bot_limit(&self, trap: &Trap, name: &[u8], value: &[u8]) -> Result<Verdict, Fault> {
        let least = match &*name.to_ascii_lowercase() {
            b"maxclients" => usize::from(self.max_clients),
            b"maxentities" => EntityNumber::COUNT,
            _ => return Ok(Verdict::Forward),
        };
        let digits = value.split(|&byte| byte == b'.').next().unwrap_or_default();
        let number = String::from_utf8_lossy(digits)
            .parse::<u16>()
            .map(usize::from);
        if number.is_ok_and(|number| number >= least) && !digits.starts_with(b"+") {
            return Ok(Verdict::Forward);
        }
        let (name, value) = (name.escape_ascii(), value.escape_ascii());
        Err(refusal(
            trap,
            &format!("{name} must be at least {least}, not \"{value}\""),
        ))
    }

    /// Notes the handle that a forwarded call has given the game.
    #[inline]
    pub fn note(&mut self, guard: Guard, memory: Memory<'_>, words: &[i32], result: i32) {
        let (handles, handle) = match guard {
            Guard::OpenFile if words[1] != 0 && result >= 0 => (
                &mut self.files,
                memory.word(Address(words[1].cast_unsigned())),
            ),
            Guard::CreatePolygon => (&mut self.polygons, result),
            _ => return,
        };
        if handle > 0 && !handles.contains(&handle) {
            handles.push(handle);
        }
    }
}

#[inline]
fn is_entity(entity: i32) -> bool {
    (0..EntityNumber::COUNT as i32).contains(&entity)
}

/// Says whether the handle was held.
fn release(handles: &mut Vec<i32>, handle: i32) -> bool {
    handles
        .iter()
        .position(|&held| held == handle)
        .map(|at| handles.swap_remove(at))
        .is_some()
}

#[cold]
fn refusal(trap: &Trap, cause: &str) -> Fault {
    FaultKind::BadTrapCall(format!("{}: {cause}", trap.name)).into()
}
