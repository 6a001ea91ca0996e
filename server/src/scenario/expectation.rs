//! Judges an expectation, and says what was there instead.

use super::comparison::Comparison;
use super::error::{Cause, shown};
use super::stage::{Stage, no_state};
use super::statement::{Claim, Expectation};
use super::transcript::Transcript;
use qvm_console::info;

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
            let elements = field
                .resolve(engine.dialect, comparison)
                .map_err(Cause::Unmet)?;
            let state = stage.state(stage.slot(*player)?)?;
            let numbers = elements.read(state).ok_or_else(no_state)?;
            let values = Vec::from_iter(numbers.iter().map(f64::to_string)).join(" ");
            let index = field
                .index
                .map(|index| format!("[{index}]"))
                .unwrap_or_default();
            Observation {
                holds: comparison.holds_for_numbers(&numbers),
                found: format!(
                    "{}'s {}{index} is {values}",
                    stage.player(*player).name,
                    field.name
                ),
            }
        }
    })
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
