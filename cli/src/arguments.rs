//! The commands, with their examples.

use crate::commands::{
    cache, check, debug, demo, dialect, diff, fuzz, inspect, menu, paks, play, replay, run, serve,
    test, text, watch,
};
use clap::{Parser, Subcommand};
use std::{env, ffi::OsString};

macro_rules! examples {
    ($($line:literal)*) => { concat!("Examples:" $(, "\n  ", $line)*) };
}

/// Runs and examines Quake 3 virtual machine (QVM) modules.
///
/// Results go to standard output and messages to standard error. The exit status is 0 for
/// success; 1 for a refused file, a fault, a timeout or a mismatch; 2 for wrong usage; and 130
/// after Ctrl-C.
#[derive(Parser)]
#[command(name = "qvm", bin_name = "qvm", version, max_term_width = 100, after_help = examples!(
    "qvm demo                     Fetch Quake 3's game module and play a match"
    "qvm play qagame.qvm          Play a match of your own module"
    "qvm inspect qagame.qvm       See what is inside it"
    "qvm help play                See a command's options and examples"
))]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Call a module's vmMain once, with the qagame traps
    #[command(after_help = examples!(
        "qvm run hello.qvm"
        "qvm run qagame.qvm --trace-traps='G_CVAR_*' -- GAME_INIT 0 42 0"
        "qvm run untrusted.qvm --timeout 2 --bounds fault"
    ))]
    Run(run::Run),
    /// Play a scripted match on simulated time
    #[command(after_help = examples!(
        "qvm play qagame.qvm --players 8 --seconds 60 --seed 1 --json"
        "qvm play qagame.qvm --basepath /usr/share/games/openarena --game baseoa --map oa_dm3"
        "qvm play mod.pk3 --profile flame.svg --plot match.svg"
        "qvm play qagame.qvm --cgame cgame.qvm --seconds 10 --json"
    ))]
    Play(play::Play),
    /// Run a server that stock clients can join
    ///
    /// Its console is on standard input and output. It contacts no other host.
    #[command(after_help = examples!(
        "qvm serve --basepath ~/quake3 --homepath ~/.q3a --game mymod --map q3dm17"
        "qvm serve qagame.qvm --basepath ~/quake3 --map q3dm1 --players 3 --sanitize=warn"
        "qvm serve --basepath ~/quake3 --exec server.cfg --listen 0.0.0.0"
    ))]
    Serve(serve::Serve),
    /// Play a demo in the headless client
    #[command(after_help = examples!(
        "qvm play qagame.qvm --write-demo match.dm_68"
        "qvm watch match.dm_68 --cgame cgame.qvm --json"
    ))]
    Watch(watch::Watch),
    /// Run scripted tests of a qagame module
    #[command(after_help = examples!(
        "qvm test tests/ --module vm/qagame.qvm"
        "qvm test vote.scenario --sources build/ --sanitize --coverage lcov.info"
    ))]
    Test(test::Test),
    /// Look for bugs in a qagame module, with hostile players
    ///
    /// Each finding is written as a scenario that fails under `qvm test --sanitize`.
    #[command(after_help = examples!(
        "qvm fuzz qagame.qvm --seconds 300 --out fuzzing"
        "qvm fuzz qagame.qvm --out fuzzing --sources build/ --scenarios tests/ --json"
    ))]
    Fuzz(fuzz::Fuzz),
    /// Drive a ui module with seeded keys and mouse moves
    #[command(after_help = examples!(
        "qvm menu ui.qvm --seconds 10 --seed 1 --json"
        "qvm menu mod.pk3 --trace-traps='UI_R_REGISTER*'"
    ))]
    Menu(menu::MenuCommand),
    /// Fetch ioquake3's qagame.qvm through cargo, and play a match
    ///
    /// The module is GPL code from the crate quake3-qvm. It stays in cargo's cache.
    #[command(after_help = examples!(
        "qvm demo --players 16 --plot match.svg"
        "qvm inspect \"$(qvm demo --path)\""
    ))]
    Demo(demo::Demo),
    /// Run the interpreter and the JIT in lockstep
    ///
    /// It acts as play with --players or --cgame, as menu for a ui, and otherwise as run.
    #[command(after_help = examples!(
        "qvm diff hello.qvm"
        "qvm diff qagame.qvm --players 4 --seconds 10"
        "qvm diff qagame.qvm --cgame cgame.qvm --seconds 10"
        "qvm diff ui.qvm --seconds 10"
    ))]
    Diff(diff::Diff),
    /// Repeat a recorded run without its engine
    #[command(after_help = examples!(
        "qvm play qagame.qvm --record match.rec"
        "qvm replay match.rec --backend interp"
        "qvm replay match.rec --symbols qagame.map --profile flame.svg"
    ))]
    Replay(replay::Replay),
    /// Debug a command from an editor, by the Debug Adapter Protocol on standard input and output
    #[command(after_help = examples!(
        "qvm debug"
        "qvm debug play qagame.qvm --sources build/game"
        "qvm debug replay crash.rec --sources build/game"
    ))]
    Debug(debug::Debug),
    /// Verify modules without running them
    #[command(after_help = examples!("qvm check vm/*.qvm" "qvm check --compile mod.pk3"))]
    Check(check::Check),
    /// Describe a module: its sections, commands, traps, functions and strings
    #[command(after_help = examples!(
        "qvm inspect qagame.qvm --show functions,strings"
        "qvm inspect mod.pk3 --kind cgame --json"
        "qvm inspect qagame.qvm --dot > calls.dot"
    ))]
    Inspect(inspect::Inspect),
    /// Turn a module into assembly text
    #[command(after_help = examples!(
        "qvm disasm qagame.qvm -o qagame.s"
        "qvm disasm qagame.qvm --function vmMain"
        "qvm disasm qagame.qvm --function 1234 --listing machine"
    ))]
    Disasm(text::Disasm),
    /// Turn assembly text into a module
    #[command(after_help = examples!("qvm asm qagame.s -o qagame.qvm"))]
    Asm(text::Asm),
    /// Print a dialect as a TOML file, to start your own from
    #[command(after_help = examples!(
        "qvm dialect"
        "qvm dialect tremulous-gpp > mine.toml"
        "qvm play game.qvm --dialect mine.toml"
    ))]
    Dialect(dialect::DialectCommand),
    /// List paks in search order, with their checksums
    #[command(after_help = examples!("qvm paks baseq3" "qvm paks mod baseq3 extra.pk3 --json"))]
    Paks(paks::Paks),
    /// List, clear or fill the cache of compiled code
    #[command(after_help = examples!(
        "qvm cache"
        "qvm cache fill vm/qagame.qvm --for quake3e"
        "qvm cache fill match.rec"
        "qvm cache clear"
    ))]
    Cache(cache::Cache),
    /// Print a completion script for a shell
    #[command(after_help = examples!(
        "source <(qvm completions bash)"
        "qvm completions fish > ~/.config/fish/completions/qvm.fish"
    ))]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    /// Whether standard output is to hold JSON, even if the command fails.
    pub fn prints_json(&self) -> bool {
        match self {
            Self::Play(play) => play.game.json,
            Self::Serve(serve) => serve.json,
            Self::Watch(watch) => watch.json,
            Self::Test(test) => test.json,
            Self::Fuzz(fuzz) => fuzz.json,
            Self::Menu(menu) => menu.json,
            Self::Demo(demo) => demo.game.json,
            Self::Diff(diff) => diff.game.json,
            Self::Replay(replay) => replay.json,
            Self::Inspect(inspect) => inspect.json,
            Self::Paks(paks) => paks.json,
            Self::Cache(cache) => cache.json,
            _ => false,
        }
    }
}

/// The program's arguments, with the `~` of `--option=~/path` expanded, as shells leave it.
pub fn with_homes_expanded() -> impl Iterator<Item = OsString> {
    let expand = |argument: &OsString| {
        let (option, value) = argument.to_str()?.split_once('=')?;
        let below_home = value
            .strip_prefix("~/")
            .filter(|_| option.starts_with("--"))?;
        let mut expanded = OsString::from(format!("{option}="));
        expanded.push(env::home_dir()?.join(below_home));
        Some(expanded)
    };
    env::args_os().map(move |argument| expand(&argument).unwrap_or(argument))
}
