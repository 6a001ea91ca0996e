//! Macros, and their expansion.

use crate::input::{Input, TOKEN_COST};
use crate::message::{Failed, Outcome, Severity};
use crate::token::{Kind, TEXT_BYTES, Token};
use std::{collections::HashMap, sync::Arc};

/// The engines refuse to expand a macro with more.
pub(crate) const MAX_PARAMETERS: usize = 128;

pub(crate) type Macros = HashMap<Arc<[u8]>, Arc<Macro>>;

#[derive(Debug, Default)]
pub(crate) struct Macro {
    /// Each parameter's place, by its name.
    pub parameters: HashMap<Arc<[u8]>, usize>,
    pub body: Vec<Token>,
}

impl Macro {
    /// Reads the arguments that follow `name`, and puts the expansion in their place. As in the
    /// engines, a macro that expands to nothing fails the read, with no message.
    pub fn expand(&self, name: &Token, input: &mut Input) -> Outcome {
        let arguments = self.read_arguments(name, input)?;
        let substituted = self.substitute(&arguments, input)?;
        let expansion = paste(substituted, input)?;
        if expansion.is_empty() {
            return Err(Failed);
        }
        for token in expansion.into_iter().rev() {
            input.put_back(token);
        }
        Ok(())
    }

    fn read_arguments(&self, name: &Token, input: &mut Input) -> Outcome<Vec<Vec<Token>>> {
        let wanted = self.parameters.len();
        if wanted == 0 {
            return Ok(Vec::new());
        }
        let name = name.shown();
        let opening = input.next();
        if wanted > MAX_PARAMETERS {
            return input.fail(format!("{name} has over {MAX_PARAMETERS} parameters"));
        }
        if !opening.as_ref().is_ok_and(|token| token.is("(")) {
            opening.into_iter().for_each(|token| input.put_back(token));
            return input.fail(format!("{name} needs arguments"));
        }

        // Brackets do not nest as in C: each `(` is dropped, and the `)` of the outermost pair
        // ends the list.
        let mut arguments = vec![Vec::new(); wanted];
        let (mut place, mut depth) = (0, 0);
        loop {
            let Ok(token) = input.next() else {
                return input.fail(format!("the arguments of {name} do not end"));
            };
            match &*token.spelling {
                b"(" => depth += 1,
                b")" if depth <= 1 => break,
                b"," if depth == 0 => {
                    if arguments[place].is_empty() {
                        input.note(Severity::Warning, format!("{name} has an empty argument"));
                    }
                    place += 1;
                }
                other => {
                    depth -= usize::from(other == b")");
                    arguments[place].push(token);
                }
            }
            if place == wanted {
                input.note(Severity::Warning, format!("{name} has too many arguments"));
                return Err(Failed);
            }
        }
        if arguments[wanted - 1].is_empty() {
            input.note(Severity::Warning, format!("{name} has too few arguments"));
        }
        Ok(arguments)
    }

    /// The body, with arguments for parameters and strings for `#parameter`.
    fn substitute(&self, arguments: &[Vec<Token>], input: &mut Input) -> Outcome<Vec<Token>> {
        let argument = |token: &Token| Some(&arguments[*self.parameters.get(&token.spelling)?]);
        let mut result = Vec::new();
        let mut body = self.body.iter();
        while let Some(token) = body.next() {
            input.spend(TOKEN_COST + token.spelling.len())?;
            if let Some(tokens) = argument(token) {
                input.spend(tokens.len() * TOKEN_COST)?;
                result.extend_from_slice(tokens);
            } else if !token.is("#") {
                result.push(token.clone());
            } else if let Some(tokens) = body.as_slice().first().and_then(argument) {
                body.next();
                input.spend(TEXT_BYTES)?;
                result.push(as_string(tokens));
            } else {
                input.note(
                    Severity::Warning,
                    "a # in a macro has no parameter after it",
                );
            }
        }
        Ok(result)
    }
}

/// The tokens' spellings in quotes, with no spaces between them.
fn as_string(tokens: &[Token]) -> Token {
    let inner = tokens.iter().flat_map(|token| token.spelling.iter());
    let quoted = b"\"".iter().chain(inner).chain(b"\"");
    let spelling = Vec::from_iter(quoted.copied().take(TEXT_BYTES - 1));
    Token::new(Kind::String, spelling.len() as i32, &spelling)
}

/// Joins the tokens on either side of each `##`.
fn paste(tokens: Vec<Token>, input: &mut Input) -> Outcome<Vec<Token>> {
    let mut result: Vec<Token> = Vec::with_capacity(tokens.len());
    let mut tokens = tokens.into_iter();
    while let Some(token) = tokens.next() {
        if token.is("##")
            && let Some(left) = result.last_mut()
            && let Some(right) = tokens.next()
        {
            input.spend(left.spelling.len() + right.spelling.len())?;
            let joined = match (left.kind, right.kind) {
                (Kind::Name, Kind::Name | Kind::Number) => left.joined(&right),
                (Kind::String, Kind::String) => left.joined(&right),
                _ => None,
            };
            let Some(joined) = joined else {
                return input.fail(format!(
                    "## cannot join {} to {}",
                    left.shown(),
                    right.shown()
                ));
            };
            *left = joined;
        } else {
            result.push(token);
        }
    }
    Ok(result)
}
