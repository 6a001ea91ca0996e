//! The expressions that name a place. There are no types, so every offset counts bytes.
//!
//! | Expression | Is |
//! |---|---|
//! | `level`, `arg0`, `local12` | A global, or a word of the frame |
//! | `0x1f40` | The word at that address |
//! | `level+8` | The word 8 bytes into it |
//! | `scores[2]` | Its third word |
//! | `arg0->8` | The word 8 bytes into what it points at |
//! | `*arg0`, `&level` | The word that it points at; its address |

use super::frame::Frame;
use super::subject::{Subject, number};
use super::values::{Place, Region};
use qvm_core::{Address, Memory};

pub(super) struct Names<'a> {
    pub subject: &'a Subject,
    pub frame: Frame<'a>,
    pub memory: Memory<'a>,
}

impl Names<'_> {
    pub fn evaluate(&self, expression: &str) -> Result<Place, String> {
        let expression = String::from_iter(expression.split_whitespace());
        if let Some(path) = expression.strip_prefix('&') {
            return Ok(Place::Register(address_of(self.follow(path)?)?.0));
        }
        let path = expression.trim_start_matches('*');
        let mut stars = expression.len() - path.len();
        // As in C, `*0x1f40` is the word at that address.
        if number(path).is_ok() {
            stars = stars.saturating_sub(1);
        }
        let follow_pointer = |place, _| self.word_at(self.target_of(place)?, 0);
        (0..stars).try_fold(self.follow(path)?, follow_pointer)
    }

    fn follow(&self, path: &str) -> Result<Place, String> {
        let (name, mut rest) = split_word(path);
        let mut place = self.find(name)?;
        while !rest.is_empty() {
            let mut operators = ["->", "+", "["].into_iter();
            let operator = operators.find(|operator| rest.starts_with(operator));
            let operator = operator.ok_or(format!("expected +, -> or [ at `{rest}`"))?;
            let digits;
            (digits, rest) = split_word(&rest[operator.len()..]);
            let amount = u64::from(number(digits)?);
            place = match operator {
                "->" => self.word_at(self.target_of(place)?, amount)?,
                "+" => self.word_at(address_of(place)?, amount)?,
                _ => {
                    rest = rest.strip_prefix(']').ok_or("expected ]")?;
                    self.word_at(address_of(place)?, 4 * amount)?
                }
            };
        }
        Ok(place)
    }

    fn find(&self, name: &str) -> Result<Place, String> {
        if name.is_empty() {
            return Err("expected a name or an address".into());
        }
        if name.starts_with(|first: char| first.is_ascii_digit()) {
            return self.word_at(Address(number(name)?), 0);
        }
        let frame = &self.frame;
        let words = [frame.arguments(), frame.locals(), frame.operands()];
        if let Some((_, place)) = words.iter().flatten().find(|(own, _)| own == name) {
            return Ok(*place);
        }
        let globals = self.subject.variables.iter();
        let named = Vec::from_iter(globals.filter(|it| it.name.as_deref() == Some(name)));
        match named[..] {
            [] => Err(format!("no global or word of the frame is named {name}")),
            [only] => Ok(Place::Memory(Region {
                address: only.address,
                size: only.size,
            })),
            _ => {
                let addresses = Vec::from_iter(named.iter().map(|it| it.address.to_string()));
                let addresses = addresses.join(", ");
                Err(format!("several globals are named {name}: at {addresses}"))
            }
        }
    }

    fn target_of(&self, pointer: Place) -> Result<Address, String> {
        let bits = pointer.bits(self.memory);
        bits.map(Address).ok_or("it has no value yet".into())
    }

    fn word_at(&self, base: Address, offset: u64) -> Result<Place, String> {
        let address = u64::from(base.0) + offset;
        if address >= self.memory.size() as u64 {
            return Err(format!("address {address:#x} is outside guest memory"));
        }
        Ok(Place::Memory(Region::word(Address(address as u32))))
    }
}

pub(super) fn region_of(place: Place) -> Result<Region, String> {
    let cause = "it is not in guest memory; with `--frame-model flat`, every local is";
    place.region().ok_or(cause.into())
}

fn address_of(place: Place) -> Result<Address, String> {
    Ok(region_of(place)?.address)
}

/// The name or number that the text starts with, and the rest.
fn split_word(text: &str) -> (&str, &str) {
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    text.split_at(end.unwrap_or(text.len()))
}
