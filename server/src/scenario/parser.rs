//! Turns the lines of a scenario into a plan.

use super::comparison::{Comparison, Operand, Operator};
use super::controls::Control;
use super::field::FieldPath;
use super::statement::{
    Action, Claim, EntityRef, Expectation, Global, Named, NumberedStatement, Plan, PlayerAction,
    PlayerId, Statement, Welcome,
};
use super::words::{Parsed, Words};
use crate::{FRAME_MILLISECONDS, FRAMES_PER_SECOND};
use qvm_syscalls::abi::{EntityNumber, Vec3};
use std::collections::HashMap;

const FORMAT: &str = "1";

/// The engines would cut a longer command.
const MAX_LINE_BYTES: usize = 1023;
const MAX_PLAYERS: usize = 256;
pub(super) const MAX_SECONDS: u32 = 3600;
/// How long a `wait until` waits at most, unless it says.
const PATIENCE_SECONDS: u32 = 30;
const MAX_ROUNDS: u32 = 100_000;

/// Each statement, as it is shown to someone who got it wrong.
const FORMS: &[&str] = &[
    "format 1",
    "module FILE",
    "map NAME",
    "seed NUMBER",
    "fuel NUMBER",
    "define NAME NUMBER",
    "set CVAR VALUE",
    "connect PLAYER [KEY=VALUE...] [refused [\"TEXT\"]]",
    "userinfo PLAYER KEY=VALUE...",
    "disconnect PLAYER",
    "command PLAYER COMMAND",
    "console COMMAND",
    "hold PLAYER CONTROL...",
    "release PLAYER [CONTROL...]",
    "weapon PLAYER NUMBER",
    "aim PLAYER PITCH YAW [ROLL]",
    "place PLAYER X Y Z",
    "wait 2s|500ms|3 frames",
    "wait [2s] until EXPECTATION",
    "include FILE",
    "repeat NUMBER",
    "end",
    "expect [no] console [\"TEXT\"]",
    "expect [no] servercommand PLAYER [\"TEXT\"]",
    "expect [no] configstring INDEX [key KEY] [COMPARISON]",
    "expect [no] cvar NAME [COMPARISON]",
    "expect [no] player PLAYER [FIELD COMPARISON]",
    "expect [no] entity NUMBER|PLAYER [FIELD COMPARISON]",
    "expect [no] global NAME[+BYTES] [float] COMPARISON",
];

#[derive(Default)]
pub(super) struct Parser {
    pub plan: Plan,
    /// By name, in lower case.
    constants: HashMap<String, f64>,
    frames: u32,
}

impl Parser {
    pub fn read_line(&mut self, line: usize, text: &str) -> Parsed<()> {
        let mut words = Words::new(text);
        if words.is_empty() || text.trim_start().starts_with('#') {
            return Ok(());
        }
        if text.len() > MAX_LINE_BYTES {
            return Err(format!("a line has at most {MAX_LINE_BYTES} bytes"));
        }
        let verb = words.text("a statement")?.to_ascii_lowercase();
        let forms = Vec::from_iter(FORMS.iter().copied().filter(|form| verb_of(form) == verb));
        if forms.is_empty() {
            let mut verbs = Vec::from_iter(FORMS.iter().copied().map(verb_of));
            verbs.dedup();
            return Err(format!(
                "`{verb}` is no statement; a line starts with one of {}",
                verbs.join(", ")
            ));
        }
        let with_forms = |problem| format!("{problem}\n  write: {}", forms.join("\n     or: "));
        let statement = self
            .statement(line, &verb, &mut words)
            .map_err(with_forms)?;
        words.finish().map_err(with_forms)?;
        if let Some(statement) = statement {
            let text = text.trim().into();
            self.plan.steps.push(NumberedStatement {
                line,
                text,
                statement,
            });
        }
        Ok(())
    }

    /// None for a line that only sets the scenario up.
    fn statement(
        &mut self,
        line: usize,
        verb: &str,
        words: &mut Words<'_>,
    ) -> Parsed<Option<Statement>> {
        let has_started = !self.plan.steps.is_empty();
        match verb {
            "map" if has_started => {
                return Err(
                    "`map` goes before the first step; `console map NAME` changes it later".into(),
                );
            }
            "format" | "module" | "seed" | "fuel" if has_started => {
                return Err(format!("`{verb}` goes before the first step"));
            }
            "format" => match words.text("the number")? {
                FORMAT => {}
                other => return Err(format!("this qvm reads format {FORMAT}, not {other}")),
            },
            "module" => set_once(&mut self.plan.module, named(words, line)?, verb)?,
            "map" => set_once(&mut self.plan.map, named(words, line)?, verb)?,
            "seed" => {
                let seed = self.whole(words.text("the seed")?, u32::MAX)?;
                set_once(&mut self.plan.seed, seed.into(), verb)?;
            }
            "fuel" => {
                let fuel = self.whole(words.text("the fuel")?, u32::MAX)?;
                set_once(&mut self.plan.fuel, fuel.into(), verb)?;
            }
            "define" => self.define(words)?,
            "set" if !has_started => self.plan.cvars.push(assignment(words)?),
            "wait" => return self.wait(words).map(Some),
            "include" | "repeat" | "end" => return Err(format!("`{verb}` is no step")),
            "expect" => return Ok(Some(Statement::Expect(self.expectation(words)?))),
            _ => return Ok(Some(Statement::Act(self.action(verb, words)?))),
        }
        Ok(None)
    }

    fn define(&mut self, words: &mut Words<'_>) -> Parsed<()> {
        let name = words.text("the name")?;
        let is_identifier = name.starts_with(|first: char| first.is_ascii_alphabetic())
            && name
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || it == '_');
        if !is_identifier {
            return Err(format!("`{name}` is not a name such as STAT_HEALTH"));
        }
        let value = self.number(words.text("the number")?)?;
        match self.constants.insert(name.to_ascii_lowercase(), value) {
            None => Ok(()),
            Some(_) => Err(format!("`{name}` is defined already")),
        }
    }

    fn action(&mut self, verb: &str, words: &mut Words<'_>) -> Parsed<Action> {
        Ok(match verb {
            "set" => {
                let (cvar, value) = assignment(words)?;
                Action::Set { cvar, value }
            }
            "console" => Action::Console(words.rest("the command")?.into()),
            "connect" => self.connection(words)?,
            _ => Action::Player(self.player(words)?, self.player_action(verb, words)?),
        })
    }

    fn player_action(&self, verb: &str, words: &mut Words<'_>) -> Parsed<PlayerAction> {
        Ok(match verb {
            "userinfo" => match userinfo(words)? {
                pairs if pairs.is_empty() => return Err("KEY=VALUE is missing".into()),
                pairs => PlayerAction::Userinfo(pairs),
            },
            "disconnect" => PlayerAction::Disconnect,
            "command" => PlayerAction::Command(words.rest("the command")?.into()),
            "hold" => PlayerAction::Hold(controls(words)?),
            "release" if words.is_empty() => PlayerAction::ReleaseAll,
            "release" => PlayerAction::Release(controls(words)?),
            "weapon" => {
                PlayerAction::Weapon(self.whole(words.text("the weapon")?, u8::MAX.into())? as u8)
            }
            "aim" => PlayerAction::Aim(self.vector(words, 2)?),
            "place" => PlayerAction::Place(self.vector(words, 3)?),
            _ => unreachable!("`{verb}` has a form but no meaning"),
        })
    }

    fn connection(&mut self, words: &mut Words<'_>) -> Parsed<Action> {
        let name = words.text("the player's name")?;
        if name.is_empty() || name.contains(['\\', '=']) {
            return Err(format!("`{name}` cannot be a player's name"));
        }
        let player = self.find_player(name).unwrap_or_else(|| {
            self.plan.players.push(name.into());
            PlayerId(self.plan.players.len() - 1)
        });
        if self.plan.players.len() > MAX_PLAYERS {
            return Err(format!("a scenario names at most {MAX_PLAYERS} players"));
        }
        let mut pairs = vec![("name".into(), name.into())];
        pairs.extend(userinfo(words)?);
        let welcome = if words.take("refused") {
            Welcome::Refused(optional_text(words)?.unwrap_or_default())
        } else {
            Welcome::Admitted
        };
        Ok(Action::Connect {
            player,
            userinfo: pairs,
            welcome,
        })
    }

    /// The rest of a `repeat` line.
    pub fn rounds(&self, mut words: Words<'_>) -> Parsed<u32> {
        let rounds = self.whole(words.text("the number of rounds")?, MAX_ROUNDS)?;
        words.finish().map(|()| rounds)
    }

    fn wait(&mut self, words: &mut Words<'_>) -> Parsed<Statement> {
        let mut time = String::new();
        while !words.is_empty() {
            if words.take("until") {
                let frames = match &*time {
                    "" => PATIENCE_SECONDS * FRAMES_PER_SECOND,
                    time => self.frames_in(time)?,
                };
                let expectation = self.expectation(words)?;
                return Ok(Statement::Await {
                    expectation,
                    frames,
                });
            }
            time = format!("{time} {}", words.text("the time")?);
        }
        if time.is_empty() {
            return Err("the time is missing".into());
        }
        let frames = self.frames_in(&time)?;
        self.frames = self.frames.saturating_add(frames);
        if self.frames > MAX_SECONDS * FRAMES_PER_SECOND {
            return Err(format!(
                "a scenario waits for at most {MAX_SECONDS} s in all"
            ));
        }
        Ok(Statement::Act(Action::Wait { frames }))
    }

    /// A time in frames, rounded up.
    fn frames_in(&self, time: &str) -> Parsed<u32> {
        let time = time.trim().to_ascii_lowercase();
        let amount = time.trim_end_matches(char::is_alphabetic);
        let unit_milliseconds = match &time[amount.len()..] {
            "ms" => 1,
            "s" | "second" | "seconds" => 1000,
            "frame" | "frames" => FRAME_MILLISECONDS,
            _ => return Err(format!("`{time}` needs one of the units s, ms and frames")),
        };
        let milliseconds = (self.number(amount.trim())? * f64::from(unit_milliseconds)).round();
        if milliseconds <= 0.0 {
            return Err("the time must be 1 ms or more".into());
        }
        Ok((milliseconds / f64::from(FRAME_MILLISECONDS)).ceil() as u32)
    }

    fn expectation(&self, words: &mut Words<'_>) -> Parsed<Expectation> {
        let is_wanted = !words.take("no");
        let claim = match &*words.text("what to expect")?.to_ascii_lowercase() {
            "console" => Claim::Console(optional_text(words)?),
            "servercommand" => Claim::ServerCommand(self.player(words)?, optional_text(words)?),
            "configstring" => {
                let index = self.index(words.text("the index")?)?;
                let key = words.take("key").then(|| words.text("the key"));
                Claim::ConfigString {
                    index,
                    key: key.transpose()?.map(Into::into),
                    comparison: self.optional_comparison(words)?,
                }
            }
            "cvar" => Claim::Cvar(cvar_name(words)?, self.optional_comparison(words)?),
            "player" => match self.player(words)? {
                player if words.is_empty() => Claim::Connected(player),
                player => Claim::State(player, self.field(words)?, self.comparison(words)?),
            },
            "entity" => match self.entity(words)? {
                entity if words.is_empty() => Claim::Linked(entity),
                entity => Claim::Entity(entity, self.field(words)?, self.comparison(words)?),
            },
            "global" => Claim::Global(self.global(words)?, self.comparison(words)?),
            other => return Err(format!("`{other}` is nothing that can be expected")),
        };
        Ok(Expectation { is_wanted, claim })
    }

    fn entity(&self, words: &mut Words<'_>) -> Parsed<EntityRef> {
        let text = words.text("the entity's number or player")?;
        if let Some(player) = self.find_player(text) {
            return Ok(EntityRef::Of(player));
        }
        let number = self.whole(text, EntityNumber::COUNT as u32 - 1)?;
        Ok(EntityRef::Numbered(EntityNumber(number as i32)))
    }

    fn global(&self, words: &mut Words<'_>) -> Parsed<Global> {
        let text = words.text("the global's name")?;
        let (name, offset) = text.split_once('+').unwrap_or((text, "0"));
        Ok(Global {
            name: name.into(),
            offset: self.whole(offset, u32::MAX)?,
            is_float: words.take("float"),
        })
    }

    fn field(&self, words: &mut Words<'_>) -> Parsed<FieldPath> {
        let text = words.text("the field")?;
        let element = text.strip_suffix(']').and_then(|it| it.split_once('['));
        Ok(match element {
            Some((name, index)) => FieldPath {
                name: name.into(),
                index: Some(self.index(index)?),
            },
            None => FieldPath {
                name: text.into(),
                index: None,
            },
        })
    }

    fn optional_comparison(&self, words: &mut Words<'_>) -> Parsed<Option<Comparison>> {
        (!words.is_empty())
            .then(|| self.comparison(words))
            .transpose()
    }

    fn comparison(&self, words: &mut Words<'_>) -> Parsed<Comparison> {
        let name = words.text("a comparison such as `= 1`, with its spaces,")?;
        let operator = Operator::named(name)
            .ok_or_else(|| format!("`{name}` is not {}, between spaces", Operator::NAMES))?;
        if operator == Operator::Contains {
            return Ok(Comparison {
                operator,
                operand: Operand::Text(words.sought_text()?),
            });
        }
        let first = words.word("the value")?;
        if first.is_quoted && operator.is_equality() {
            return Ok(Comparison {
                operator,
                operand: Operand::Text(first.text.into()),
            });
        }
        let mut values = vec![match operator {
            Operator::HasBits => self.whole(first.text, u32::MAX)?.into(),
            _ => self.number(first.text)?,
        }];
        let mut tolerance = 0.0;
        while operator.is_equality() && !words.is_empty() {
            if words.take("within") {
                tolerance = self.number(words.text("the tolerance")?)?.abs();
                break;
            }
            values.push(self.number(words.text("a number")?)?);
        }
        Ok(Comparison {
            operator,
            operand: Operand::Numbers { values, tolerance },
        })
    }

    fn find_player(&self, name: &str) -> Option<PlayerId> {
        let mut names = self.plan.players.iter();
        names
            .position(|other| other.eq_ignore_ascii_case(name))
            .map(PlayerId)
    }

    fn player(&self, words: &mut Words<'_>) -> Parsed<PlayerId> {
        let name = words.text("the player's name")?;
        self.find_player(name)
            .ok_or_else(|| match &self.plan.players[..] {
                [] => format!("no player `{name}` has connected: put `connect {name}` first"),
                known => format!(
                    "no player `{name}` has connected, only {}",
                    known.join(", ")
                ),
            })
    }

    /// Any elements after the `required` ones may be left out, and are then 0.
    fn vector(&self, words: &mut Words<'_>, required: usize) -> Parsed<Vec3> {
        let mut vector = [0.0; 3];
        for (axis, element) in vector.iter_mut().enumerate() {
            if axis < required || !words.is_empty() {
                *element = self.number(words.text("a number")?)? as f32;
            }
        }
        Ok(vector)
    }

    fn index(&self, text: &str) -> Parsed<usize> {
        Ok(self.whole(text, u16::MAX.into())? as usize)
    }

    fn whole(&self, text: &str, most: u32) -> Parsed<u32> {
        let number = self.number(text)?;
        if number.fract() != 0.0 || !(0.0..=most.into()).contains(&number) {
            return Err(format!("`{text}` is not a whole number from 0 to {most}"));
        }
        Ok(number as u32)
    }

    /// A decimal or hexadecimal number, a defined name, or a sum of those such as `CS_PLAYERS+1`.
    fn number(&self, text: &str) -> Parsed<f64> {
        let term = |term: &str| match term.strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).ok().map(f64::from),
            None => self
                .constants
                .get(term)
                .copied()
                .or_else(|| term.parse().ok()),
        };
        let lowercase = text.to_ascii_lowercase();
        let number = term(&lowercase).or_else(|| lowercase.split('+').map(term).sum());
        number.filter(|&number| (number as f32).is_finite()).ok_or_else(|| {
            format!("`{text}` is not a number such as 2.5, nor a name from `define`, nor text in quotes")
        })
    }
}

fn verb_of(form: &str) -> &str {
    form.split_once(' ').map_or(form, |(verb, _)| verb)
}

fn set_once<T>(place: &mut Option<T>, value: T, verb: &str) -> Parsed<()> {
    match place.replace(value) {
        None => Ok(()),
        Some(_) => Err(format!("a scenario has only one `{verb}`")),
    }
}

fn named(words: &mut Words<'_>, line: usize) -> Parsed<Named> {
    let name = words.text("the name")?.replace('\\', "/");
    Ok(Named { name, line })
}

fn cvar_name(words: &mut Words<'_>) -> Parsed<String> {
    let name = words.text("the cvar's name")?;
    if name.is_empty() || name.contains(['\\', '"', ';', '=', '<', '>']) {
        return Err(format!(
            "`{name}` cannot be a cvar's name; a space must follow the name"
        ));
    }
    Ok(name.into())
}

fn assignment(words: &mut Words<'_>) -> Parsed<(String, String)> {
    Ok((cvar_name(words)?, words.text("the value")?.into()))
}

fn optional_text(words: &mut Words<'_>) -> Parsed<Option<String>> {
    (!words.is_empty()).then(|| words.sought_text()).transpose()
}

fn userinfo(words: &mut Words<'_>) -> Parsed<Vec<(String, String)>> {
    let mut pairs = Vec::new();
    while let Some((key, value)) = words.pair()? {
        if key.contains('\\') || value.contains('\\') {
            return Err(format!(
                "`{key}={value}` has a backslash, which userinfo cannot hold"
            ));
        }
        pairs.push((key.into(), value.into()));
    }
    Ok(pairs)
}

fn controls(words: &mut Words<'_>) -> Parsed<Vec<Control>> {
    let mut controls = vec![Control::parse(words)?];
    while !words.is_empty() {
        controls.push(Control::parse(words)?);
    }
    Ok(controls)
}
