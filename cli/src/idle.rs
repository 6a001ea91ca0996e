//! Tells of a run that ended well but in which nothing happened, and guesses why.

use crate::output;
use crate::session::Session;
use qvm_server::{Report, Score};
use serde_json::json;

/// Warm-ups last up to about half of this.
const AMPLE_SECONDS: u32 = 60;

/// A module that draws in fewer than one frame of so many shows no picture.
const FRAMES_FOR_A_DRAW: u64 = 10;

const SEE_OUTPUT: &str = "--verbose shows what it printed";

/// What a run failed to do, and the likeliest cause.
pub struct Idleness {
    kind: &'static str,
    message: String,
    hint: String,
}

impl Idleness {
    /// For a match with no kills.
    pub fn of_match(session: &Session<'_>, report: &Report) -> Option<Self> {
        if report.kills > 0 || report.scoreboard.is_empty() || report.seconds == 0 {
            return None;
        }
        Some(Self {
            kind: "no_kills",
            message: "the match had no kills".into(),
            hint: session.misfit().unwrap_or_else(|| why_no_kills(report)),
        })
    }

    /// For a cgame or a ui that drew nothing, or next to nothing.
    pub fn of_picture<'a>(
        session: &Session<'_>,
        report: &qvm_client::Report,
        missing_files: impl Iterator<Item = &'a str>,
    ) -> Option<Self> {
        let (draws, frames) = (report.draws, report.frames);
        if draws * FRAMES_FOR_A_DRAW >= frames {
            return None;
        }
        let module = session.kind();
        let message = match draws {
            0 => format!("the {module} drew nothing"),
            _ => format!("the {module} drew next to nothing: {draws} draws in {frames} frames"),
        };
        let missing_files = Vec::from_iter(missing_files);
        Some(Self {
            kind: "nothing_drawn",
            message,
            hint: session
                .misfit()
                .unwrap_or_else(|| why_nothing_drawn(&missing_files)),
        })
    }

    pub fn warn(&self) {
        output::warn(format_args!("{}\n  hint: {}", self.message, self.hint));
    }
}

/// The `warnings` of a result.
pub fn json(found: &[Idleness]) -> serde_json::Value {
    let object = |it: &Idleness| json!({ "kind": it.kind, "message": it.message, "hint": it.hint });
    found.iter().map(object).collect()
}

fn why_no_kills(report: &Report) -> String {
    let scores = &report.scoreboard;
    let count = |is_counted: fn(&Score) -> bool| scores.iter().filter(|it| is_counted(it)).count();
    let dropped = scores.iter().find_map(|score| score.dropped.as_ref());
    if scores.len() == 1 {
        "one player has nobody to shoot at: give --players 2 or more".into()
    } else if let Some(reason) = dropped.filter(|_| count(|it| it.dropped.is_none()) < 2) {
        format!("the game dropped its players: {reason}")
    } else if count(|it| it.distance > 0) < 2 {
        format!(
            "the players did not get into the game: it may want another --map or g_gametype, a \
             command to join, which a scenario can give, or a dialect with its PERS_TEAM and \
             PM_SPECTATOR; {SEE_OUTPUT}"
        )
    } else if count(|it| it.score > 0) > 0 {
        "players scored, so the game may not log its kills as `Kill: KILLER VICTIM`".into()
    } else if report.seconds < AMPLE_SECONDS {
        format!(
            "the players moved, but may not have met, or the game may still be in its warm-up: try \
             --seconds {AMPLE_SECONDS}"
        )
    } else {
        format!(
            "the players moved, but hurt nobody: all may be on one team, which --set g_gametype=N \
             can change, or the game may keep a player's team elsewhere than the dialect's \
             PERS_TEAM or STAT_TEAM says; {SEE_OUTPUT}"
        )
    }
}

fn why_nothing_drawn(missing_files: &[&str]) -> String {
    if missing_files.is_empty() {
        return format!("it may have refused one of its scripts; {SEE_OUTPUT}");
    }
    format!(
        "it may need its game's data, from --basepath and --game: the last files that it did not \
         find are {missing_files:?}; {SEE_OUTPUT}"
    )
}
