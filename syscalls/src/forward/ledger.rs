//! Applies a trap's precautions, and keeps what they need to know of the engine's state.

use super::spare::SPARE_BYTES;
use super::{PrivateCvars, Restarts, players};
use crate::abi::EntityNumber;
use crate::precaution::Precaution;
use crate::{Argument, ArgumentKind, Description, GameData, Trap};
use qvm_core::{Address, Fault, FaultKind, Memory, MemoryMut};

/// The most clients that a stock engine has room for, unless its dialect has `MAX_CLIENTS`.
pub const CLIENT_SLOTS: usize = 64;

/// The size of the buffer in which the bot library joins a chat's variables.
const CHAT_BYTES: usize = 256;
const POLYGON_CORNERS: i32 = 128;
/// Where `bot_match_t` has its variables, each a signed byte of offset and a word of length.
const MATCH_VARIABLES_OFFSET: u32 = 264;
const MATCH_VARIABLES: i32 = 8;

/// Room for handles, so that a list of them stays where it is.
const USUAL_HANDLES: usize = 256;

/// What the precautions know of a stock engine's state.
pub struct Ledger {
    /// Whether players' names and commands are tamed before the game sees them.
    pub tames_players: bool,
    /// Whether the command that the game is handling is a player's.
    pub is_player_command: bool,
    /// What the module may not read.
    pub private_cvars: PrivateCvars,
    /// If there is one, it puts off the commands that would unload the module.
    pub restarts: Option<Restarts>,
    /// How many more calls may be answered here, where the engine cannot count them.
    pub answers_left: u64,
    /// Whether a file of some name could be loaded as code, and so may not be written.
    may_name_code: fn(&[u8]) -> bool,
    pub(super) max_clients: u16,
    /// Handed to the engine in place of a guest buffer that it may overrun.
    pub(super) spare: Box<[u8]>,
    game_data: Option<GameData>,
    files: Vec<i32>,
    polygons: Vec<i32>,
    /// Whether the module has had the renderer load a map.
    has_world: bool,
}

/// What becomes of a call that is no fault.
pub(super) enum Verdict {
    Forward,
    /// The engine does not hear of it, and the guest gets this result.
    Answer(i32),
}

/// Why a call is a fault.
pub(super) enum Objection {
    Fault(Fault),
    /// This value is not what it should be.
    IsNot(i32, &'static str),
    Other(Box<str>),
}

impl From<Fault> for Objection {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl Objection {
    #[cold]
    pub fn against(self, trap: &str) -> Fault {
        let cause = match self {
            Self::Fault(fault) => return fault,
            Self::IsNot(value, what) => format!("{trap}: {value} is not {what}"),
            Self::Other(cause) => format!("{trap}: {cause}"),
        };
        FaultKind::BadTrapCall(cause).into()
    }
}

type Judgement = Result<Verdict, Objection>;

#[inline(always)]
fn forward_if(is_valid: bool, otherwise: i32) -> Judgement {
    if is_valid {
        return Ok(Verdict::Forward);
    }
    Ok(Verdict::Answer(otherwise))
}

#[inline(always)]
fn demand(is_valid: bool, value: i32, what: &'static str) -> Judgement {
    if is_valid {
        return Ok(Verdict::Forward);
    }
    Err(Objection::IsNot(value, what))
}

impl Ledger {
    /// For a server with this many client slots, or with 0 for a client.
    pub fn new(max_clients: u16, may_name_code: fn(&[u8]) -> bool) -> Self {
        Self {
            tames_players: false,
            is_player_command: false,
            private_cvars: PrivateCvars::default(),
            restarts: None,
            answers_left: u64::MAX,
            may_name_code,
            max_clients,
            spare: vec![0; SPARE_BYTES].into(),
            game_data: None,
            files: Vec::with_capacity(USUAL_HANDLES),
            polygons: Vec::with_capacity(USUAL_HANDLES),
            has_world: false,
        }
    }

    /// One for a second instance that takes over between calls. It has what lasts from call to call.
    pub fn duplicate(&self) -> Self {
        Self {
            tames_players: self.tames_players,
            private_cvars: self.private_cvars.clone(),
            game_data: self.game_data,
            files: self.files.clone(),
            polygons: self.polygons.clone(),
            has_world: self.has_world,
            ..Self::new(self.max_clients, self.may_name_code)
        }
    }

    /// Tells lockstep and recording that the engine may write the game's arrays before the guest
    /// next runs. `MemoryMut::keep` would have them compared around every trap, which few need.
    #[inline]
    pub fn open_game_data(&self, memory: &mut MemoryMut<'_>) {
        if let Some(game_data) = &self.game_data {
            for range in game_data.in_use() {
                memory.all_for_writing(&range);
            }
        }
    }

    /// The same after a call of the game, when the engine writes far less of them.
    #[inline]
    pub fn open_game_data_between_calls(&self, memory: &mut MemoryMut<'_>) {
        if let Some(game_data) = self.game_data.as_ref().filter(|_| memory.is_watched()) {
            game_data.open_between_calls(memory);
        }
    }

    #[inline(always)]
    fn is_client(&self, client: i32) -> bool {
        client.cast_unsigned() < self.max_clients.into()
    }

    #[inline(always)]
    fn demand_client(&self, client: i32) -> Judgement {
        demand(self.is_client(client), client, "a client")
    }

    /// Judges a call by its first precaution, which may replace a word by a harmless one.
    #[inline(always)]
    pub(super) fn check(
        &mut self,
        trap: &Trap,
        dialect: Description,
        memory: &mut MemoryMut<'_>,
        given: &mut [i32],
    ) -> Judgement {
        let Some(&precaution) = trap.precautions.first() else {
            return Ok(Verdict::Forward);
        };
        let adapter = trap.adapter.as_deref();
        let arguments = adapter.map_or(trap.arguments, |adapter| adapter.declared);
        let before = trap.declared_words(given);
        let mut words = before;
        let verdict = self.judge(precaution, arguments, dialect, memory, &mut words)?;
        match adapter {
            Some(adapter) => adapter.pass_on_changes(&before, &words, given),
            None => given.copy_from_slice(&words[..given.len()]),
        }
        if let Verdict::Answer(_) = verdict {
            let left = self.answers_left.checked_sub(1);
            self.answers_left = left.ok_or(Fault::from(FaultKind::OutOfFuel))?;
        }
        Ok(verdict)
    }

    #[inline(always)]
    fn judge(
        &mut self,
        precaution: Precaution,
        arguments: &[Argument],
        dialect: Description,
        writable: &mut MemoryMut<'_>,
        words: &mut [i32],
    ) -> Judgement {
        let memory = writable.as_ref();
        let address = |position: usize| Address(words[position].cast_unsigned());
        match precaution {
            Precaution::WritesGameData
            | Precaution::WiderInEngine { .. }
            | Precaution::CommandWord
            | Precaution::ListsCvars
            | Precaution::Userinfo => Ok(Verdict::Forward),
            Precaution::Client(position) => self.demand_client(words[position]),
            Precaution::ClientOr(result) => forward_if(self.is_client(words[0]), result),
            Precaution::ClientField { argument, offset } => {
                self.demand_client(memory.word(address(argument).offset(offset)))
            }
            Precaution::Entity(position) => forward_if(is_entity(words[position]), 0),
            Precaution::PassEntity(position) => {
                let entity = words[position];
                if !is_entity(entity) && !self.reaches(memory, entity) {
                    words[position] = EntityNumber::NONE.0;
                }
                Ok(Verdict::Forward)
            }
            Precaution::File(position) => forward_if(self.files.contains(&words[position]), 0),
            Precaution::FileOr(result) => forward_if(self.files.contains(&words[0]), result),
            Precaution::OpensFile => self.check_opening(writable, address(0), address(1), words[2]),
            Precaution::ClosesFile => forward_if(release(&mut self.files, words[0]), 0),
            Precaution::CreatesPolygon => forward_if(words[1] <= POLYGON_CORNERS, 0),
            Precaution::DeletesPolygon => forward_if(release(&mut self.polygons, words[0]), 0),
            Precaution::LocatesGameData => self.locate(memory, words, dialect),
            Precaution::RegistersCvar => {
                let name = memory.string(address(1))?;
                forward_if(!self.private_cvars.has_name(name), 0)
            }
            Precaution::UpdatesCvar => {
                let handle = memory.word(address(0));
                forward_if(!self.private_cvars.has_handle(handle), 0)
            }
            Precaution::ReadsCvar => {
                let is_private = self.private_cvars.has_name(memory.string(address(0))?);
                if is_private && words[2] > 0 {
                    writable.write(address(1), &[0])?;
                }
                forward_if(!is_private, 0)
            }
            Precaution::CommandTime => self.check_command(words[0], memory.string(address(1))?),
            Precaution::BotLimit => {
                self.check_bot_limit(memory.string(address(0))?, memory.string(address(1))?)
            }
            Precaution::MatchVariable => check_match_variable(memory, address(0), words[1]),
            Precaution::Chat(first) => check_chat(memory, &arguments[first..], &words[first..]),
            Precaution::Frames(positions) => {
                for position in positions {
                    words[position] = words[position].max(0);
                }
                Ok(Verdict::Forward)
            }
            Precaution::LoadsWorld => {
                // A renderer that cannot load the map does not return.
                self.has_world = true;
                Ok(Verdict::Forward)
            }
            Precaution::NeedsWorld => forward_if(self.has_world, 0),
            Precaution::MarksFragments => {
                let room_for_fragments = words[5];
                forward_if(self.has_world && room_for_fragments != 0, 0)
            }
            Precaution::HoldsHostPointers => Err(Objection::Other(
                "the engine would take its arguments for host pointers".into(),
            )),
        }
    }

    fn check_opening(
        &self,
        memory: &mut MemoryMut<'_>,
        name: Address,
        handle: Address,
        mode: i32,
    ) -> Judgement {
        let is_read = mode == 0;
        if handle.is_null() {
            return demand(is_read, mode, "a mode that needs no handle");
        }
        demand((0..=3).contains(&mode), mode, "a mode")?;
        if is_read || !(self.may_name_code)(memory.as_ref().string(name)?) {
            return Ok(Verdict::Forward);
        }
        memory.write(handle, &0_i32.to_le_bytes())?;
        Ok(Verdict::Answer(-1))
    }

    fn check_command(&mut self, when: i32, text: &[u8]) -> Judgement {
        demand((0..=2).contains(&when), when, "a time to run a command")?;
        let restarts = self.restarts.as_mut();
        forward_if(restarts.is_none_or(|it| it.admit(when, text)), 0)
    }

    /// Real games have a trace ignore entity -1, and the engine reads what lies before the array.
    fn reaches(&self, memory: Memory<'_>, entity: i32) -> bool {
        let game_data = self.game_data.as_ref();
        game_data.is_some_and(|game_data| game_data.reaches(memory, EntityNumber(entity)))
    }

    fn locate(&mut self, memory: Memory<'_>, words: &[i32], dialect: Description) -> Judgement {
        let game_data = GameData::locate(memory, words, self.max_clients, dialect)?;
        let slots = dialect
            .constant("MAX_CLIENTS")
            .and_then(|it| usize::try_from(it).ok());
        game_data.check_every_slot(memory, slots.unwrap_or(CLIENT_SLOTS))?;
        self.game_data = Some(game_data);
        Ok(Verdict::Forward)
    }

    fn check_bot_limit(&self, name: &[u8], value: &[u8]) -> Judgement {
        let least = match &*name.to_ascii_lowercase() {
            b"maxclients" => usize::from(self.max_clients),
            b"maxentities" => EntityNumber::COUNT,
            _ => return Ok(Verdict::Forward),
        };
        let digits = value.split(|&byte| byte == b'.').next().unwrap_or_default();
        let number = String::from_utf8_lossy(digits).parse::<u16>();
        let is_enough = number.is_ok_and(|number| usize::from(number) >= least);
        if is_enough && !digits.starts_with(b"+") {
            return Ok(Verdict::Forward);
        }
        let (name, value) = (name.escape_ascii(), value.escape_ascii());
        let cause = format!("{name} must be at least {least}, not \"{value}\"");
        Err(Objection::Other(cause.into()))
    }

    /// Notes the handle, or edits the text, that a forwarded call has given the module.
    pub(super) fn finish(
        &mut self,
        trap: &Trap,
        memory: &mut MemoryMut<'_>,
        given: &[i32],
        result: i32,
    ) -> Result<(), Fault> {
        let words = trap.declared_words(given);
        let second = Address(words[1].cast_unsigned());
        match trap.precautions[0] {
            Precaution::OpensFile if !second.is_null() && result >= 0 => {
                hold(&mut self.files, memory.as_ref().word(second));
            }
            Precaution::CreatesPolygon => hold(&mut self.polygons, result),
            Precaution::CommandWord if self.tames_players && self.is_player_command => {
                players::tame_command_word(memory.bytes_mut(second, words[2] as usize)?);
            }
            Precaution::Userinfo if self.tames_players => {
                players::tame_userinfo(memory.bytes_mut(second, words[2] as usize)?);
            }
            Precaution::ListsCvars => {
                let list = memory.bytes_mut(second, words[2] as usize)?;
                self.private_cvars.remove_from(list);
            }
            _ => {}
        }
        Ok(())
    }
}

fn hold(handles: &mut Vec<i32>, handle: i32) {
    if handle > 0 && !handles.contains(&handle) {
        handles.push(handle);
    }
}

#[inline(always)]
fn is_entity(entity: i32) -> bool {
    (0..EntityNumber::COUNT as i32).contains(&entity)
}

/// Says whether the handle was held.
fn release(handles: &mut Vec<i32>, handle: i32) -> bool {
    let position = handles.iter().position(|&held| held == handle);
    position.map(|at| handles.swap_remove(at)).is_some()
}

fn check_match_variable(memory: Memory<'_>, found: Address, variable: i32) -> Judgement {
    if !(0..MATCH_VARIABLES).contains(&variable) {
        return Ok(Verdict::Forward);
    }
    let variable = found.offset(MATCH_VARIABLES_OFFSET + 8 * variable as u32);
    let is_unset = (memory.word(variable) as i8) < 0;
    let length = memory.word(variable.offset(4));
    demand(is_unset || length >= 0, length, "the length of a variable")
}

/// Players choose these strings, so too long a chat is dropped and is no fault.
fn check_chat(memory: Memory<'_>, arguments: &[Argument], words: &[i32]) -> Judgement {
    let mut length = 0;
    for (argument, &word) in arguments.iter().zip(words) {
        if argument.kind == ArgumentKind::String && word != 0 {
            length += memory.string(Address(word.cast_unsigned()))?.len();
        }
    }
    forward_if(length < CHAT_BYTES, 0)
}
