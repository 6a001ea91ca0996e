//! `qvm serve`.

use crate::demo_file::DemoFile;
use crate::failure::{CommandFailure, Usage};
use crate::files::{Inputs, Outputs};
use crate::flight::FlightRecorder;
use crate::input::Input;
use crate::listener::Listener;
use crate::options::{self, BackendOption, DemoOptions, Execution};
use crate::session::{Role, Session, warn_of_stand_ins};
use crate::{editor, output, stop};
use anyhow::{Result, anyhow};
use clap::{Args, value_parser};
use qvm_filesystem::{Source, host};
use qvm_runtime::traps::{ModuleKind, bindings::GameClock};
use qvm_server::{Game, GameFile, NetServer};
use serde_json::json;
use std::io;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::path::{Path, PathBuf};
use std::time::Duration;

const DEFAULT_PORT: u16 = 27960;
const MODULE: &str = "vm/qagame.qvm";
/// The slots that are left for clients, unless `sv_maxclients` is set.
const FREE_SLOTS: u32 = 8;
const MAX_SLOTS: u32 = 64;
const MAX_CONFIG_BYTES: u64 = 1 << 20;

#[derive(Args)]
#[command(mut_arg("verbose", |it| it.hide(true)))]
pub struct Serve {
    /// A qagame .qvm, or a .pk3 that holds one [default: vm/qagame.qvm of the search path]
    file: Option<PathBuf>,
    /// The address, the port, or both. 0.0.0.0 lets other machines in
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:27960")]
    #[arg(value_parser = address)]
    listen: SocketAddr,
    /// Run a config before the first level: a file's path, or its name on the search path; may be
    /// repeated
    #[arg(long, value_name = "FILE")]
    exec: Vec<PathBuf>,
    /// How many scripted players join
    #[arg(long, value_name = "N", default_value_t = 0)]
    #[arg(value_parser = value_parser!(u32).range(..=i64::from(MAX_SLOTS)))]
    players: u32,
    /// Shut down after so many seconds [default: on `quit` or Ctrl-C]
    #[arg(long, value_name = "S", value_parser = options::seconds)]
    seconds: Option<Duration>,
    /// Decides the game's random numbers and the scripted players' [default: a random one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Stop with an error if one call of the game takes this long
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = options::seconds)]
    call_timeout: Duration,
    /// Keep the last minutes in memory, and write them as a recording if the game faults or hangs,
    /// or at the console's `qvm save`
    #[arg(
        long,
        value_name = "FILE",
        conflicts_with = "record",
        help_heading = "Diagnosis"
    )]
    flight_recorder: Option<PathBuf>,
    /// Print a summary as JSON at the end, and the console to standard error
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    demo: DemoOptions,
    #[command(flatten)]
    backend: BackendOption,
    #[command(flatten)]
    execution: Execution,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let whole = text.parse().ok();
    let host = || Some(SocketAddr::new(text.parse::<IpAddr>().ok()?, DEFAULT_PORT));
    let port = || Some(SocketAddr::from(([127, 0, 0, 1], text.parse().ok()?)));
    let found = whole.or_else(host).or_else(port);
    found.ok_or("expected a numeric address, a port or both, such as 0.0.0.0:27960")
}

pub fn serve(serve: &Serve) -> Result<()> {
    let found;
    let input = match &serve.file {
        Some(path) => Input::open(path, None)?,
        None => {
            let file;
            (found, file) = find_module(&serve.execution)?;
            Input { path: &found, file }
        }
    };
    let role = Role {
        stops_itself: true,
        ..Role::subject(ModuleKind::Qagame)
    };
    let mut session = Session::new(input, role, &serve.execution, serve.backend.backend)?;
    let mut outputs = claim_outputs(serve, &mut session)?;
    let mut demo = DemoFile::claim(&serve.demo, &mut outputs)?;
    let flight = FlightRecorder::claim(serve.flight_recorder.as_deref(), &mut outputs)?;
    let mut server = load(serve, &session).map_err(|error| session.explain(error))?;
    for path in &serve.exec {
        queue_config(server.game_mut(), path)?;
    }
    let socket = UdpSocket::bind(serve.listen)
        .map_err(|error| anyhow!("cannot listen on {}: {error}", serve.listen))?;
    let mut listener = Listener::new(socket)?;
    session.start(server.game_mut().instance_mut())?;
    flight.start(server.game_mut().instance_mut())?;
    // The debugger holds a call for as long as it likes.
    let timeout = editor::debugger().is_none().then_some(serve.call_timeout);
    server.game_mut().instance_mut().set_timeout(timeout)?;
    demo.start(server.game_mut(), &session)?;

    let seed = serve.seed.map_or_else(getrandom::u64, Ok)?;
    let mut outcome = server.start(seed, serve.players as usize);
    if outcome.is_ok() {
        announce(server.game(), listener.address()?);
        outcome = listener.run(&mut server, &flight, serve.seconds);
    }
    let has_game_failed = matches!(outcome, Err(qvm_server::Error::Call(_)));
    if has_game_failed && flight.is_on() {
        flight.save(server.game_mut().instance_mut());
    }
    let outcome = end(&mut server, &listener, &session, outcome, timeout);
    let outcome = demo.finish(server.game_mut(), outcome);
    let finished = session.finish(server.game_mut().instance_mut(), outcome);

    let game = server.game();
    let result = json!({
        "state": format!("{:016x}", game.instance().memory_hash()),
        "map": game.map_name(),
        "dialect": session.dialect.name(),
        "milliseconds": game.time(),
        "connections": server.connections(),
    });
    match finished {
        Ok(()) if serve.json => output::print_json(&result),
        Ok(()) => Ok(()),
        Err(error) => Err(CommandFailure::with_result_of(error, result)),
    }
}

/// The module that an engine would run, and the pak or file that it is in.
fn find_module(execution: &Execution) -> Result<(PathBuf, GameFile)> {
    let dialect = execution.game.dialect()?.unwrap_or_default();
    let nothing = GameFile::from_bytes(Vec::new());
    let mut files = execution.game.options(dialect).mount(&nothing)?;
    let holder = files.sources().find_map(|source| match source {
        Source::Pak(pak) => pak.member(MODULE).map(|_| pak.path().to_path_buf()),
        Source::Folder(folder) => Some(folder.join(MODULE)).filter(|path| path.is_file()),
    });
    let Some(path) = holder else {
        let hint = "name a module, or give --basepath and --game";
        return Err(Usage(format!("the search path has no {MODULE}: {hint}")).into());
    };
    Ok((path, GameFile::from_bytes(files.read_file(MODULE)?)))
}

fn claim_outputs(serve: &Serve, session: &mut Session<'_>) -> Result<Outputs> {
    let mut inputs = Inputs::default();
    session.list_inputs(&mut inputs);
    for path in &serve.exec {
        inputs.add("the config", path);
    }
    let mut outputs = Outputs::new(inputs)?;
    session.claim_outputs(&mut outputs)?;
    Ok(outputs)
}

fn load(serve: &Serve, session: &Session<'_>) -> Result<NetServer, qvm_server::Error> {
    let mut options = session.game_options();
    let slots = (serve.players + FREE_SLOTS).min(MAX_SLOTS);
    options
        .cvars
        .insert(0, ("sv_maxclients".into(), slots.to_string()));
    let (file, config) = (&session.input.file, session.config(true).rollback(false));
    let mut game = if serve.json {
        Game::new(file, &options, config, output::console(io::stderr()))?
    } else {
        Game::new(file, &options, config, output::console(io::stdout()))?
    };
    game.set_clock(GameClock::real());
    let mut secret = [0; 32];
    getrandom::fill(&mut secret).map_err(qvm_runtime::CallError::host)?;
    NetServer::new(game, secret)
}

fn queue_config(game: &mut Game, path: &Path) -> Result<()> {
    let name = path.display().to_string();
    let text = match game.read_config(&name) {
        Some(found) if !path.is_file() => found,
        _ => {
            host::read(path, MAX_CONFIG_BYTES).map_err(|error| anyhow!("--exec {name}: {error}"))?
        }
    };
    Ok(game.queue_config(&name, &text)?)
}

fn announce(game: &Game, address: SocketAddr) {
    let (engine, map) = (game.engine(), game.map_name());
    warn_of_stand_ins(engine.stand_ins());
    let lacks = |name: &str| engine.files().probe(name) <= 0;
    if lacks(&format!("maps/{map}.bsp")) {
        output::warn("the map is not on the search path, so clients cannot load it: give --map");
    }
    if engine.cvars().integer("sv_pure") != 0 && (lacks("vm/cgame.qvm") || lacks("vm/ui.qvm")) {
        output::warn("no client can be pure, as no pak has vm/cgame.qvm and vm/ui.qvm");
    }
    output::note(format_args!("Serving {map} on {address}"));
}

/// Tells the clients and shuts the game down, however the run has ended.
fn end(
    server: &mut NetServer,
    listener: &Listener,
    session: &Session<'_>,
    outcome: Result<(), qvm_server::Error>,
    timeout: Option<Duration>,
) -> Result<()> {
    let reason = if outcome.is_ok() {
        "Server quit"
    } else {
        "Server crashed"
    };
    let explain = |error: qvm_server::Error| {
        let kind = error.fault().map(|fault| fault.kind());
        let is_overdue = kind == Some(&qvm_runtime::FaultKind::Interrupted);
        let explained = session.explain(error);
        match timeout.filter(|_| is_overdue && stop::reason().is_none()) {
            Some(limit) => {
                let hint = format!("one call of the game took over {limit:?}: see --call-timeout");
                CommandFailure::of(explained).with_hint(Some(hint)).into()
            }
            None => explained,
        }
    };
    let outcome = outcome.map_err(explain);
    match (outcome, listener.shut_down(server, reason), stop::reason()) {
        (Err(error), ended, _) => {
            ended.unwrap_or_else(|error| session.report_failed_shutdown(error));
            Err(error)
        }
        (Ok(()), Err(error), _) => Err(explain(error)),
        (Ok(()), Ok(()), Some(reason)) => Err(CommandFailure::of_stop(reason).into()),
        (Ok(()), Ok(()), None) => Ok(()),
    }
}
