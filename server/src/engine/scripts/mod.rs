//! The script traps, through which modules read menus and animations.
//!
//! A script is expanded whole when it is loaded. It may use `#include`, `#define` without
//! parameters, `#undef`, `#ifdef`, `#ifndef`, `#else` and `#endif`.

mod lexer;

use super::{cut, refused, within};
use bstr::{BStr, ByteSlice};
use lexer::{Kind, Lexer, Token};
use qvm_filesystem::Filesystem;
use qvm_syscalls::services::{Scripts, Served};
use qvm_syscalls::{Text, abi::ScriptToken};
use std::{collections::HashMap, sync::Arc};

const MAX_SOURCES: usize = 63;
const MAX_GLOBAL_DEFINITIONS: usize = 256;
const MAX_DEFINITION_BYTES: usize = 1023;

/// For all open scripts together. Each byte read and each token of a macro counts as one.
const MAX_SIZE: usize = 1 << 20;

/// Of includes and macros within each other.
const MAX_DEPTH: usize = 32;

type Definitions = HashMap<Arc<[u8]>, Arc<[Token]>>;

/// A module's files, and the scripts that it has opened among them.
#[derive(Debug)]
pub struct Assets {
    /// The search path.
    pub files: Filesystem,
    scripts: Sources,
}

impl Assets {
    /// These files, with no script open.
    pub fn new(files: Filesystem) -> Self {
        Self {
            files,
            scripts: Sources::default(),
        }
    }

    /// Closes every file and script, as when a module is unloaded.
    pub fn close_all(&mut self) {
        self.files.close_all();
        self.scripts = Sources::default();
    }
}

#[derive(Debug, Default)]
struct Sources {
    /// A script's handle is its position, from 1.
    open: Vec<Option<OpenScript>>,
    global: Definitions,
}

#[derive(Debug)]
struct OpenScript {
    name: Vec<u8>,
    tokens: std::vec::IntoIter<Token>,
    line: i32,
    size: usize,
}

impl Sources {
    fn slot(&mut self, handle: i32) -> Option<&mut Option<OpenScript>> {
        self.open
            .get_mut(usize::try_from(handle).ok()?.checked_sub(1)?)
    }
}

struct Expansion<'f> {
    files: &'f mut Filesystem,
    definitions: Definitions,
    /// For each open `#ifdef`, whether its present branch and all those around it are taken.
    branches: Vec<bool>,
    tokens: Vec<Token>,
    room: usize,
}

impl Expansion<'_> {
    fn spend(&mut self, size: usize, depth: usize) -> Served {
        let over = |limit, what| refused(format!("scripts are over the limit of {limit} {what}"));
        self.room = self
            .room
            .checked_sub(size)
            .ok_or_else(|| over(MAX_SIZE, "bytes"))?;
        if depth > MAX_DEPTH {
            Err(over(MAX_DEPTH, "nested includes and macros"))
        } else {
            Ok(())
        }
    }

    fn is_taken(&self) -> bool {
        self.branches.last() != Some(&false)
    }

    /// Returns whether there is such a file.
    fn include(&mut self, name: &[u8], depth: usize) -> Served<bool> {
        let Ok(text) = self.files.read_file(name) else {
            return Ok(false);
        };
        self.spend(text.len(), depth)?;
        let mut tokens = Lexer::new(&text).fuse().peekable();
        while let Some(token) = tokens.next() {
            if token.is_mark(b"#") {
                let line = std::iter::from_fn(|| tokens.next_if(|next| next.line == token.line));
                self.obey(&Vec::from_iter(line), depth)?;
            } else if self.is_taken() {
                self.emit(token, depth)?;
            }
        }
        Ok(true)
    }

    fn emit(&mut self, token: Token, depth: usize) -> Served {
        let body = self
            .definitions
            .get(&token.text)
            .filter(|_| token.kind == Kind::Name);
        let Some(body) = body.cloned() else {
            self.tokens.push(token);
            return Ok(());
        };
        self.spend(body.len(), depth)?;
        body.iter().try_for_each(|part| {
            self.emit(
                Token {
                    line: token.line,
                    ..part.clone()
                },
                depth + 1,
            )
        })
    }

    fn obey(&mut self, line: &[Token], depth: usize) -> Served {
        let Some((directive, operands)) = line.split_first() else {
            return Ok(());
        };
        match (&*directive.text, operands) {
            (test @ (b"ifdef" | b"ifndef"), [name]) => {
                let holds = self.definitions.contains_key(&name.text) == (test == b"ifdef");
                self.branches.push(self.is_taken() && holds);
            }
            (b"else", []) => {
                let was_taken = self.branches.pop() != Some(false);
                self.branches.push(self.is_taken() && !was_taken);
            }
            (b"endif", []) => drop(self.branches.pop()),
            (other, _) if !self.is_taken() && other != b"if" && other != b"elif" => {}
            (b"undef", [name]) => drop(self.definitions.remove(&name.text)),
            (b"define", _) if define(&mut self.definitions, operands) => {}
            (b"include", [name]) if self.include(&name.text, depth + 1)? => {}
            _ => {
                let words = bstr::join(" ", line.iter().take(8).map(|token| cut(&token.text, 64)));
                let (line, words) = (directive.line, words.as_bstr());
                return Err(refused(format!(
                    "line {line} of a script cannot be obeyed: #{words}"
                )));
            }
        }
        Ok(())
    }
}

/// Returns whether the tokens are a name and a body, without parameters.
fn define(definitions: &mut Definitions, tokens: &[Token]) -> bool {
    let Some((name, body)) = tokens.split_first() else {
        return false;
    };
    let has_parameters = body
        .first()
        .is_some_and(|next| next.is_adjacent && next.is_mark(b"("));
    let is_plain = name.kind == Kind::Name && !has_parameters;
    if is_plain {
        definitions.insert(name.text.clone(), body.into());
    }
    is_plain
}

impl Scripts for Assets {
    fn add_global_define(&mut self, definition: &BStr) -> Served<bool> {
        let text = within(definition, MAX_DEFINITION_BYTES, "a definition for scripts")?;
        let global = &mut self.scripts.global;
        Ok(global.len() < MAX_GLOBAL_DEFINITIONS
            && define(global, &Vec::from_iter(Lexer::new(text))))
    }

    fn load_source(&mut self, name: &BStr) -> Served<i32> {
        let Sources { open, global } = &mut self.scripts;
        open.resize_with(MAX_SOURCES, || None);
        let Some(slot) = open.iter().position(Option::is_none) else {
            return Ok(0);
        };
        let room = MAX_SIZE
            - open
                .iter()
                .flatten()
                .map(|source| source.size)
                .sum::<usize>();
        let (files, definitions) = (&mut self.files, global.clone());
        let mut script = Expansion {
            files,
            definitions,
            branches: vec![],
            tokens: vec![],
            room,
        };
        if !script.include(name, 0)? {
            return Ok(0);
        }
        let (name, size) = (cut(name, MAX_DEFINITION_BYTES).into(), room - script.room);
        open[slot] = Some(OpenScript {
            name,
            tokens: script.tokens.into_iter(),
            line: 1,
            size,
        });
        Ok(slot as i32 + 1)
    }

    fn free_source(&mut self, source: i32) -> Served<bool> {
        Ok(self.scripts.slot(source).and_then(Option::take).is_some())
    }

    fn read_token(&mut self, source: i32, token: &mut ScriptToken) -> Served<bool> {
        let Some(Some(source)) = self.scripts.slot(source) else {
            return Ok(false);
        };
        let Some(next) = source.tokens.next() else {
            return Ok(false);
        };
        source.line = next.line;
        next.copy_to(token);
        Ok(true)
    }

    fn source_file_and_line(
        &mut self,
        source: i32,
        name: &mut Text,
        line: &mut i32,
    ) -> Served<bool> {
        let Some(Some(source)) = self.scripts.slot(source) else {
            return Ok(false);
        };
        name.set(&source.name);
        *line = source.line;
        Ok(true)
    }
}
