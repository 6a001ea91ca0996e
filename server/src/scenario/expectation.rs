//! Judges an expectation, and says what was there instead.

use super::comparison::{Comparison, Operand};
use super::error::{Cause, shown};
use super::field::{Owner, as_shown};
use super::stage::{Stage, no_state};
use super::statement::{Claim, EntityRef, Expectation, Global};
use super::transcript::Transcript;
use qvm_console::info;
use qvm_syscalls::abi::EntityNumber;

/// What became of a claim.
struct Observation {
    /// None if it cannot be told, which fails both `expect` and `expect no`.
    holds: Option<bool>,
    /// What is there.
    found: String,
}

/// `since` names the start of the output that the stage has kept.
pub(super) fn judge(expectation: &Expectation, stage: &Stage, since: &str) -> Result<(), Cause> {
    let observation = observe(&expectation.claim, stage, since)?;
    if observation.holds == Some(expectation.is_wanted) {
        return Ok(());
    }
    Err(Cause::Unmet(observation.found))
}

fn observe(claim: &Claim, stage: &Stage, since: &str) -> Result<Observation, Cause> {
    let engine = stage.game.engine();
    Ok(match claim {
        Claim::Console(text) => {
            let subject = format!("since {since}, the game printed");
            of_output(&subject, &stage.console.transcript(), text.as_deref())
        }
        Claim::ServerCommand(player, text) => {
            let player = stage.player(*player);
            let subject = format!("since {since}, {} was sent", player.name);
            of_output(&subject, &player.server_commands, text.as_deref())
        }
        Claim::ConfigString {
            index,
            key,
            comparison,
        } => {
            let whole = engine.slots().config_strings().get(*index);
            let subject = format!("config string {index}");
            match key {
                None => of_value(&subject, whole, comparison.as_ref()),
                Some(key) => {
                    let value = info::value(whole, key).unwrap_or_default();
                    let subject = format!("{subject} is \"{}\"\nits key {key}", shown(whole));
                    of_value(&subject, value, comparison.as_ref())
                }
            }
        }
        Claim::Cvar(name, comparison) => match engine.cvar(name) {
            Some(value) => of_value(name, value, comparison.as_ref()),
            None => Observation {
                holds: comparison.is_none().then_some(false),
                found: format!("there is no cvar {name}"),
            },
        },
        Claim::Connected(player) => {
            let player = stage.player(*player);
            let in_slot = |slot| format!("{} is connected, in slot {slot}", player.name);
            Observation {
                holds: Some(player.slot.is_some()),
                found: player.slot.map_or_else(|| player.absence(), in_slot),
            }
        }
        Claim::State(player, field, comparison) => {
            let elements = field.resolve(Owner::Player, engine.dialect, comparison);
            let state = stage.state(stage.slot(*player)?)?;
            let numbers = elements.map_err(Cause::Unmet)?.read(state);
            let subject = format!("{}'s {field}", stage.player(*player).name);
            of_numbers(&subject, &numbers.ok_or_else(no_state)?, comparison)
        }
        Claim::Linked(entity) => {
            let number = number_of(*entity, stage)?;
            let is_linked = stage.game.entities().any(|(other, _)| other == number);
            let state = if is_linked { "linked" } else { "not linked" };
            Observation {
                holds: Some(is_linked),
                found: format!("entity {number} is {state}"),
            }
        }
        Claim::Entity(entity, field, comparison) => {
            let number = number_of(*entity, stage)?;
            let elements = field.resolve(Owner::Entity, engine.dialect, comparison);
            let elements = elements.map_err(Cause::Unmet)?;
            let (data, memory) = (engine.world().game_data(), stage.game.instance().memory());
            let numbers = data.and_then(|data| elements.read(data.entity_bytes(memory, number)?));
            let absent = || Cause::Unmet(format!("the game has no entity {number}"));
            let subject = format!("{field} of entity {number}");
            of_numbers(&subject, &numbers.ok_or_else(absent)?, comparison)
        }
        Claim::Global(global, comparison) => of_global(global, stage, comparison)?,
    })
}

fn number_of(entity: EntityRef, stage: &Stage) -> Result<EntityNumber, Cause> {
    match entity {
        EntityRef::Numbered(number) => Ok(number),
        EntityRef::Of(player) => Ok(EntityNumber(stage.slot(player)?.0)),
    }
}

/// It is read as the comparison needs: as a string, or as so many words.
fn of_global(
    global: &Global,
    stage: &Stage,
    comparison: &Comparison,
) -> Result<Observation, Cause> {
    let Global { name, offset, .. } = global;
    let named = Vec::from_iter(stage.globals.iter().filter(|(other, _)| other == name));
    let bytes = match named[..] {
        [] if stage.globals.is_empty() => {
            Err("there are no symbols: give --sources or a .map file".into())
        }
        [] => Err(format!("no global is named {name}")),
        [(_, range)] => Ok(stage.game.instance().memory().all().get(range.clone())),
        _ => Err(format!("several globals are named {name}")),
    };
    let bytes = bytes.map_err(Cause::Unmet)?.unwrap_or_default();
    let too_small = || Cause::Unmet(format!("{name} has only {} bytes", bytes.len()));
    let rest = bytes.get(*offset as usize..).ok_or_else(too_small)?;
    let subject = if *offset == 0 {
        name.clone()
    } else {
        format!("{name}+{offset}")
    };
    let Operand::Numbers { values, .. } = &comparison.operand else {
        let text = rest.split(|&byte| byte == 0).next().unwrap_or_default();
        return Ok(of_value(&subject, text, Some(comparison)));
    };
    let words = rest
        .as_chunks()
        .0
        .get(..values.len())
        .ok_or_else(too_small)?;
    let number = |word: &[u8; 4]| match global.is_float {
        true => as_shown(f32::from_le_bytes(*word)).unwrap_or(f64::NAN),
        false => i32::from_le_bytes(*word).into(),
    };
    Ok(of_numbers(
        &subject,
        &Vec::from_iter(words.iter().map(number)),
        comparison,
    ))
}

fn of_numbers(subject: &str, numbers: &[f64], comparison: &Comparison) -> Observation {
    let values = Vec::from_iter(numbers.iter().map(f64::to_string)).join(" ");
    Observation {
        holds: comparison.holds_for_numbers(numbers),
        found: format!("{subject} is {values}"),
    }
}

fn of_output(subject: &str, output: &Transcript, sought: Option<&str>) -> Observation {
    let (holds, found) = if output.holds(sought) {
        (Some(true), format!("{subject}:{}", output.excerpt(sought)))
    } else if output.is_incomplete {
        (
            None,
            format!("{subject} too much to keep: add an `expect` sooner"),
        )
    } else if output.holds(None) {
        (Some(false), format!("{subject}:{}", output.excerpt(None)))
    } else {
        (Some(false), format!("{subject} nothing"))
    };
    Observation { holds, found }
}

fn of_value(subject: &str, value: &[u8], comparison: Option<&Comparison>) -> Observation {
    let holds = match comparison {
        Some(comparison) => comparison.holds_for_text(value),
        None => Some(!value.is_empty()),
    };
    let remark = if holds.is_none() {
        ", which cannot be compared with that many numbers"
    } else {
        ""
    };
    Observation {
        holds,
        found: format!("{subject} is \"{}\"{remark}", shown(value)),
    }
}
