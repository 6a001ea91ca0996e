//! `#define`.

use super::Preprocessor;
use crate::macros::Macro;
use crate::message::{Outcome, Severity};
use crate::token::{Gap, Kind, Token};
use std::sync::Arc;

impl Preprocessor<'_> {
    /// Reads what follows `#define`. After a mistake, the macro stays as far as it was read.
    pub fn define(&mut self) -> Outcome {
        let name = self.name_on_line()?;
        let replaced = self.macros.insert(name.spelling.clone(), Arc::default());
        if replaced.is_some() {
            let text = format!("{} is defined again", name.shown());
            self.input.note(Severity::Warning, text);
        }
        let mut definition = Macro::default();
        let outcome = self.read_definition(&name, &mut definition);
        self.macros.insert(name.spelling, definition.into());
        outcome
    }

    fn read_definition(&mut self, name: &Token, definition: &mut Macro) -> Outcome {
        let mut next = self.input.next_on_line();
        if (next.as_ref()).is_some_and(|token| token.is("(") && token.gap == Gap::None) {
            self.read_parameters(name, definition)?;
            next = self.input.next_on_line();
        }
        while let Some(mut token) = next {
            if token.spelling == name.spelling {
                let text = format!("{} is left out of its own definition", name.shown());
                self.input.note(Severity::Error, text);
            } else {
                token.gap = Gap::None;
                definition.body.push(token);
            }
            next = self.input.next_on_line();
        }
        let ends = [definition.body.first(), definition.body.last()];
        if ends.into_iter().flatten().any(|token| token.is("##")) {
            return (self.input).fail(format!("{} starts or ends with ##", name.shown()));
        }
        Ok(())
    }

    fn read_parameters(&mut self, name: &Token, definition: &mut Macro) -> Outcome {
        // This read expands macros, so the first parameter cannot have the name of one.
        if self.eat(")") == Ok(true) {
            return Ok(());
        }
        let parameters = &mut definition.parameters;
        while let Some(parameter) = self.input.next_on_line()
            && parameter.kind == Kind::Name
            && !parameters.contains_key(&parameter.spelling)
        {
            parameters.insert(parameter.spelling, parameters.len());
            match self.input.next_on_line() {
                Some(mark) if mark.is(")") => return Ok(()),
                Some(mark) if mark.is(",") => {}
                _ => break,
            }
        }
        let name = name.shown();
        (self.input).fail(format!(
            "the parameters of {name} are not a list of new names"
        ))
    }
}
