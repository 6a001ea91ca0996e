//! What the operator wrote when starting the process, which is all that settings come from.
//!
//! A module can set any cvar and write any config. With ioquake3's `setenv` it can even change the
//! environment, before this library is loaded. It cannot change how the process was started.

use crate::sys;
use std::cell::RefCell;

/// The commands that give a cvar a value.
const SETTERS: [&str; 4] = ["set", "seta", "sets", "setu"];

/// ioquake3 ignores this argument and all later ones, which a web page may have chosen.
const LINK_OPTION: &str = "--uri";

thread_local!(static PRETENDED: RefCell<Option<Vec<String>>> = const { RefCell::new(None) });

/// For tests: gives the games of this thread another command line than the process's.
#[doc(hidden)]
pub fn pretend_command_line(arguments: Vec<String>) {
    PRETENDED.set(Some(arguments));
}

#[derive(Clone)]
pub(crate) struct Launch {
    /// The cvars that the command line sets, with their values, in order.
    cvars: Vec<(String, String)>,
    environment: Vec<(String, String)>,
}

impl Launch {
    pub fn read() -> Self {
        let given = || {
            let arguments = std::env::args_os().skip(1);
            Vec::from_iter(arguments.map(|it| it.to_string_lossy().into_owned()))
        };
        let arguments = PRETENDED.with_borrow(Clone::clone).unwrap_or_else(given);
        let commands = commands(&arguments).into_iter();
        Self {
            cvars: commands.filter_map(assignment).collect(),
            environment: sys::first_environment(),
        }
    }

    /// The last value that the command line gives a cvar.
    pub fn cvar(&self, name: &str) -> Option<&str> {
        let mut cvars = self.cvars.iter().rev();
        let (_, value) = cvars.find(|(found, _)| found.eq_ignore_ascii_case(name))?;
        Some(value.trim())
    }

    /// A variable of the environment that the process was started with.
    pub fn variable(&self, name: &str) -> Option<&str> {
        let (_, value) = self.environment.iter().find(|(found, _)| found == name)?;
        Some(value)
    }

    /// One of our settings, from the command line or else the environment. There `qvm_frameModel`
    /// is `QVM_FRAMEMODEL` or `QVM_FRAME_MODEL`.
    pub fn setting(&self, name: &str) -> Option<&str> {
        let essence = |name: &str| name.replace('_', "").to_ascii_lowercase();
        let mut variables = self.environment.iter();
        let variable = variables.find(|(found, _)| essence(found) == essence(name));
        let inherited = variable.map(|(_, value)| value.trim());
        self.cvar(name).or(inherited)
    }
}

/// The words of each command. As in the engines, the arguments are one text, in which a `+` outside
/// quotes starts a command.
fn commands(arguments: &[String]) -> Vec<Vec<String>> {
    let heeded = arguments.split(|it| it == LINK_OPTION).next();
    let text = heeded.unwrap_or_default().join(" ");
    let mut commands = Vec::new();
    let mut words = Vec::new();
    for (position, piece) in text.split('"').enumerate() {
        let is_quoted = position % 2 == 1;
        if is_quoted {
            words.push(piece.to_owned());
            continue;
        }
        for (position, part) in piece.split(['+', '\n', '\r']).enumerate() {
            if position > 0 {
                commands.push(std::mem::take(&mut words));
            }
            words.extend(part.split_whitespace().map(String::from));
        }
    }
    commands.push(words);
    commands
}

fn assignment(words: Vec<String>) -> Option<(String, String)> {
    let [command, name, value @ ..] = &words[..] else {
        return None;
    };
    let is_setter = SETTERS.iter().any(|it| it.eq_ignore_ascii_case(command));
    is_setter.then(|| (name.clone(), value.join(" ")))
}
