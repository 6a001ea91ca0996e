//! The raw tokens of a script and of the files that it includes, within a budget.

use crate::lexer::Lexer;
use crate::message::{Failed, Message, Outcome, Severity};
use crate::token::{Gap, Token, shown};

/// For all open scripts together, in bytes: see [`Input::spend`].
pub(crate) const MAX_COST: usize = 64 << 20;
/// What a token costs beside its text.
pub(crate) const TOKEN_COST: usize = 64;
const MESSAGE_COST: usize = 256;
/// Looking for a file is slow, even if there is none.
const SEARCH_COST: usize = 64 << 10;
/// The engines cut the name of a script to this length.
pub(crate) const NAME_BYTES: usize = 63;

/// Gives the contents of a file, if there is one of that name.
pub(crate) type Reader<'r> = &'r mut dyn FnMut(&[u8]) -> Option<Vec<u8>>;

/// A limit that was passed, and what it counts.
pub(crate) type Excess = (usize, &'static str);

/// An `#if`, or one of its kind, that has not ended.
#[derive(Clone, Copy)]
pub(crate) struct Branch {
    pub is_taken: bool,
    pub is_else: bool,
}

struct File {
    lexer: Lexer,
    branches: Vec<Branch>,
}

pub(crate) struct Input<'r> {
    pub messages: Vec<Message>,
    /// What is left of the budget.
    pub room: usize,
    /// Once this is set, there are no more tokens.
    pub excess: Option<Excess>,
    reader: Reader<'r>,
    file: File,
    /// The files that wait for `file` to end, the outermost first.
    includers: Vec<File>,
    /// Tokens to give before the file's, the next one last.
    returned: Vec<Token>,
    /// How many open branches are not taken, in all files.
    untaken: usize,
}

impl<'r> Input<'r> {
    pub fn new(name: &[u8], text: Vec<u8>, room: usize, reader: Reader<'r>) -> Self {
        let mut input = Self {
            messages: Vec::new(),
            room,
            excess: None,
            reader,
            file: File::new(name, Vec::new()),
            includers: Vec::new(),
            returned: Vec::new(),
            untaken: 0,
        };
        if input.spend(text.len()).is_ok() {
            input.file = File::new(name, text);
        }
        input
    }

    /// Pays for a file's bytes, or for reading or copying tokens. All time and memory that a
    /// script takes are in proportion to what is paid here.
    pub fn spend(&mut self, cost: usize) -> Outcome {
        match self.room.checked_sub(cost) {
            Some(left) => self.room = left,
            None => self.excess = Some((MAX_COST, "bytes of expansion in open scripts")),
        }
        self.excess.map_or(Ok(()), |_| Err(Failed))
    }

    pub fn line(&self) -> i32 {
        self.file.lexer.line
    }

    pub fn is_finished(&self) -> bool {
        let is_drained = self.returned.is_empty() && self.includers.is_empty();
        self.excess.is_some() || (is_drained && self.file.lexer.is_finished())
    }

    pub fn note(&mut self, severity: Severity, text: impl Into<String>) {
        self.keep(self.file.lexer.message(severity, text.into()));
    }

    pub fn fail<T>(&mut self, text: impl Into<String>) -> Outcome<T> {
        self.note(Severity::Error, text);
        Err(Failed)
    }

    fn keep(&mut self, message: Message) {
        if self.spend(MESSAGE_COST).is_ok() {
            self.messages.push(message);
        }
    }

    pub fn next(&mut self) -> Outcome<Token> {
        self.spend(TOKEN_COST)?;
        let token = match self.returned.pop() {
            Some(token) => token,
            None => self.next_in_files()?,
        };
        self.spend(token.spelling.len())?;
        Ok(token)
    }

    /// A mistake in an included file only ends that file.
    fn next_in_files(&mut self) -> Outcome<Token> {
        loop {
            let outcome = self.file.lexer.next();
            for message in std::mem::take(&mut self.file.lexer.messages) {
                self.keep(message);
            }
            if outcome.is_ok() {
                return outcome;
            }
            while self.file.lexer.is_finished() && self.end_branch().is_some() {
                self.note(Severity::Warning, "an #endif is missing");
            }
            self.file = self.includers.pop().ok_or(Failed)?;
        }
    }

    /// The next token, unless it starts a line. A backslash joins two lines.
    pub fn next_on_line(&mut self) -> Option<Token> {
        let mut widest = Gap::Space;
        loop {
            let token = self.next_within(widest)?;
            if !token.is("\\") {
                return Some(token);
            }
            widest = Gap::Line;
        }
    }

    /// The next token, unless a wider gap comes before it.
    pub fn next_within(&mut self, widest: Gap) -> Option<Token> {
        let token = self.next().ok()?;
        if token.gap > widest {
            self.put_back(token);
            return None;
        }
        Some(token)
    }

    pub fn put_back(&mut self, token: Token) {
        self.returned.push(token);
    }

    /// Goes on in another file, and then in this one.
    pub fn include(&mut self, name: &[u8]) -> Outcome {
        let name = &name[..name.len().min(NAME_BYTES)];
        self.spend(SEARCH_COST)?;
        let Some(text) = (self.reader)(name) else {
            return self.fail(format!("the file {} was not found", shown(name)));
        };
        self.spend(text.len())?;
        let mut open = self.includers.iter().chain(std::iter::once(&self.file));
        if open.any(|file| file.lexer.name.eq_ignore_ascii_case(name)) {
            self.note(Severity::Error, format!("{} includes itself", shown(name)));
        } else {
            let includer = std::mem::replace(&mut self.file, File::new(name, text));
            self.includers.push(includer);
        }
        Ok(())
    }

    pub fn is_skipping(&self) -> bool {
        self.untaken > 0
    }

    pub fn start_branch(&mut self, branch: Branch) {
        self.untaken += usize::from(!branch.is_taken);
        self.file.branches.push(branch);
    }

    /// Ends the innermost branch of the present file.
    pub fn end_branch(&mut self) -> Option<Branch> {
        let branch = self.file.branches.pop()?;
        self.untaken -= usize::from(!branch.is_taken);
        Some(branch)
    }
}

impl File {
    fn new(name: &[u8], text: Vec<u8>) -> Self {
        Self {
            lexer: Lexer::new(name, text),
            branches: Vec::new(),
        }
    }
}
