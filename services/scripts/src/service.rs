//! A module's open scripts.

use crate::input::{Input, MAX_COST, NAME_BYTES, TOKEN_COST};
use crate::macros::Macros;
use crate::message::{Error, Message};
use crate::preprocessor::{Dialect, Preprocessor};
use crate::token::{Token, shown};
use std::sync::Arc;

const MAX_OPEN: usize = 63;
const MAX_GLOBAL_MACROS: usize = 256;
/// Of one global definition: some hundreds of tokens.
const MAX_DEFINITION_COST: usize = 64 << 10;
const MAX_WAITING_MESSAGES: usize = 64;

/// The number that a module knows an open script by, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle(pub i32);

/// A module's open scripts, and the macros that every script starts with.
///
/// A script is preprocessed whole when it is loaded. So a clone shares all the tokens, and has
/// only its own place in each script.
#[derive(Clone, Debug, Default)]
pub struct Scripts {
    dialect: Dialect,
    global: Arc<Macros>,
    open: Vec<Option<OpenScript>>,
    messages: Vec<Message>,
}

#[derive(Clone, Debug)]
struct OpenScript {
    script: Arc<Script>,
    reads_made: usize,
}

#[derive(Debug)]
struct Script {
    name: Box<[u8]>,
    reads: Vec<Read>,
    messages: Vec<Message>,
    cost: usize,
}

/// What a read gives, and the state after it.
#[derive(Debug)]
struct Read {
    token: Option<Token>,
    line: i32,
    /// How many of the script's messages have come by then.
    messages: usize,
}

impl Scripts {
    /// No open script, and no macro.
    pub fn new(dialect: Dialect) -> Self {
        Self {
            dialect,
            ..Self::default()
        }
    }

    /// Defines a macro for scripts that are loaded from now on, from what would follow
    /// `#define`. The first definition of a name holds. Returns false for a mistake, or if there
    /// are already 256.
    pub fn add_global_define(&mut self, definition: &[u8]) -> bool {
        if self.global.len() >= MAX_GLOBAL_MACROS || definition.len() > MAX_DEFINITION_COST {
            return false;
        }
        let no_files = &mut |_: &[u8]| None;
        let input = Input::new(b"*extern", definition.into(), MAX_DEFINITION_COST, no_files);
        let mut preprocessor = Preprocessor::new(input, Macros::new(), self.dialect);
        let is_valid = preprocessor.define().is_ok() && preprocessor.input.excess.is_none();
        post(&mut self.messages, &preprocessor.input.messages);
        if is_valid {
            let global = Arc::make_mut(&mut self.global);
            for (name, definition) in preprocessor.macros {
                global.entry(name).or_insert(definition);
            }
        }
        is_valid
    }

    /// Opens a script. `read` gives the contents of it and of the files that it includes.
    /// There is no handle if there is no such file, or if 63 are open.
    pub fn load(
        &mut self,
        name: &[u8],
        mut read: impl FnMut(&[u8]) -> Option<Vec<u8>>,
    ) -> Result<Option<Handle>, Error> {
        let name = &name[..name.len().min(NAME_BYTES)];
        let place = self.open.iter().take_while(|slot| slot.is_some()).count();
        if place == MAX_OPEN {
            return Ok(None);
        }
        let Some(text) = read(name) else {
            return Ok(None);
        };
        let used: usize = self
            .open
            .iter()
            .flatten()
            .map(|open| open.script.cost)
            .sum();
        let room = MAX_COST - used;
        let input = Input::new(name, text, room, &mut read);
        let preprocessor = Preprocessor::new(input, (*self.global).clone(), self.dialect);
        let script = Script::run(name, preprocessor, room)?.into();

        if place == self.open.len() {
            self.open.push(None);
        }
        let reads_made = 0;
        self.open[place] = Some(OpenScript { script, reads_made });
        Ok(Some(Handle(place as i32 + 1)))
    }

    /// The next token. There is none at the end, for a handle that is not open, and at a mistake
    /// in the script, after which reading may go on.
    pub fn read_token(&mut self, handle: Handle) -> Option<&Token> {
        let OpenScript { script, reads_made } = self.open.get_mut(handle.place()?)?.as_mut()?;
        let read = script.reads.get(*reads_made)?;
        let posted = script.reads[..*reads_made].last();
        let fresh = posted.map_or(0, |last| last.messages)..read.messages;
        post(&mut self.messages, &script.messages[fresh]);
        *reads_made += 1;
        read.token.as_ref()
    }

    /// The name that a script was loaded by, and the line that reading has reached. As in the
    /// engines, that may be a line of an included file.
    pub fn file_and_line(&self, handle: Handle) -> Option<(&[u8], i32)> {
        let OpenScript { script, reads_made } = self.open.get(handle.place()?)?.as_ref()?;
        let last = script.reads[..*reads_made].last();
        Some((&script.name, last.map_or(1, |read| read.line)))
    }

    /// Closes a script. Returns whether it was open.
    pub fn free(&mut self, handle: Handle) -> bool {
        let slot = handle.place().and_then(|place| self.open.get_mut(place));
        slot.and_then(Option::take).is_some()
    }

    /// Closes every script and forgets the global macros, as when a module is unloaded.
    pub fn close_all(&mut self) {
        self.open.clear();
        self.global = Arc::default();
    }

    /// The mistakes that reads have met since the last call, for the console. Only the first 64
    /// are kept.
    pub fn take_messages(&mut self) -> Vec<Message> {
        std::mem::take(&mut self.messages)
    }
}

fn post(waiting: &mut Vec<Message>, messages: &[Message]) {
    let room = MAX_WAITING_MESSAGES - waiting.len();
    waiting.extend(messages.iter().take(room).cloned());
}

impl Handle {
    fn place(self) -> Option<usize> {
        usize::try_from(self.0).ok()?.checked_sub(1)
    }
}

impl Script {
    fn run(name: &[u8], mut preprocessor: Preprocessor, room: usize) -> Result<Self, Error> {
        let mut reads = Vec::new();
        loop {
            let token = preprocessor.read().ok();
            let input = &mut preprocessor.input;
            let is_last =
                input.spend(TOKEN_COST).is_err() || (token.is_none() && input.is_finished());
            reads.push(Read {
                token,
                line: input.line(),
                messages: input.messages.len(),
            });
            if is_last {
                break;
            }
        }
        let input = preprocessor.input;
        if let Some((limit, what)) = input.excess {
            let name = shown(name);
            return Err(Error { name, limit, what });
        }
        Ok(Self {
            name: name.into(),
            reads,
            cost: room - input.room,
            messages: input.messages,
        })
    }
}
