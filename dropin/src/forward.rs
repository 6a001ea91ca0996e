//! Passes the guest's traps to the engine, and the engine's commands to the guest.

use crate::bridge::{Command, Turn};
use crate::commands::KnownCommands;
use crate::engine::{Ended, Engine};
use crate::make::TRAP_LIMIT;
use crate::symbols;
use qvm_runtime::gate::EngineWords;
use qvm_runtime::traps::exports::Export;
use qvm_runtime::traps::forward::{
    self, Checked, Direct, DirectHandler, Ledger, StockEngine, host_address,
};
use qvm_runtime::traps::{ModuleKind, Returns, StandardTraps};
use qvm_runtime::{
    Address, CallError, Caller, FaultKind, Instance, MemoryMut, Module, StockVm, TrapTable,
};

/// The state that traps work with.
pub(crate) struct Host {
    pub engine: Engine,
    pub ledger: Ledger,
    /// Whether the engine has shut the game down from inside a trap.
    pub ended: bool,
    pub known: KnownCommands,
    module: Module,
    /// By command.
    exports: [Option<&'static Export>; COMMANDS],
}

/// No module has more commands.
const COMMANDS: usize = 64;

impl Host {
    pub fn new(engine: Engine, ledger: Ledger, module: Module) -> Self {
        let catalog = engine.catalog();
        Self {
            engine,
            known: KnownCommands::new(&catalog),
            ledger,
            ended: false,
            module,
            exports: std::array::from_fn(|command| catalog.export(command as i32)),
        }
    }

    /// An error as the operator is to see it.
    pub fn describe(&self, error: &CallError) -> String {
        let Some(fault) = error.fault() else {
            return error.to_string();
        };
        let mut text = fault.to_string();
        match fault.kind() {
            FaultKind::Interrupted => text += ": the call took longer than qvm_timeout allows",
            FaultKind::OutOfFuel => {
                text += &format!(": this engine allows a call no more than {TRAP_LIMIT} traps");
            }
            _ => {}
        }
        let backtrace = fault.backtrace();
        if !backtrace.frames().is_empty() {
            let symbols = symbols::for_fault(self.engine, &self.module);
            let name = |entry| symbols.functions().get(&entry);
            text += &format!("\n{}", backtrace.display_with(name));
        }
        text
    }
}

/// The runtime serves the built-in traps, the module's error, and the null services that are not
/// marked to be forwarded. Any other trap of the dialect goes to the engine.
pub(crate) fn table(host: &Host, make: StockVm) -> TrapTable<Host> {
    let Engine {
        kind,
        dialect,
        port,
    } = host.engine;
    let mut table = StandardTraps::new(kind, dialect).into_table();
    forward::bind(&mut table, dialect.catalog(kind), &|trap| make.has(trap));
    // SAFETY: The table is only for this host, on its port's stack. The same `make` has configured
    // the module, whose direct calls are therefore ones that `send` could be given.
    let way = unsafe { port.direct_way::<Host, Direct<Interrupted>>(host.ledger.spans()) };
    table.set_direct_way(way);
    table
}

/// Finishes a direct call from inside which the engine has done something other than return.
struct Interrupted;

impl DirectHandler<Host> for Interrupted {
    fn serve(caller: &mut Caller<'_, Host>, _: *mut EngineWords) -> Result<i32, CallError> {
        let turn = caller.state().engine.port.last_turn();
        serve_nested_calls(caller, turn)
    }
}

impl StockEngine for Host {
    #[inline(always)]
    fn ledger(&mut self) -> &mut Ledger {
        &mut self.ledger
    }

    #[inline(always)]
    fn send<const N: usize>(
        caller: &mut Caller<'_, Self>,
        call: Checked<N>,
    ) -> Result<i32, CallError> {
        let port = caller.state().engine.port;
        // SAFETY: The call has been checked, and nothing borrows guest memory or the ledger now.
        // The arrays that the engine keeps stay mapped until it shuts the game down.
        match unsafe { port.trap(call.number, &call.words) } {
            Turn::Returns(result) => Ok(result),
            turn => serve_nested_calls(&mut caller.reborrow(), turn),
        }
    }
}

/// A way to call the guest, between calls or from a trap.
pub(crate) trait Entrance {
    const IS_IN_TRAP: bool;

    fn call(&mut self, command: i32, arguments: &[i32]) -> Result<i32, CallError>;
    fn host(&mut self) -> &mut Host;
    fn parts(&mut self) -> (MemoryMut<'_>, &mut Host);
}

macro_rules! entrances {
    ($($type:ty: $is_in_trap:literal),*) => {$(
        impl Entrance for $type {
            const IS_IN_TRAP: bool = $is_in_trap;

            #[inline(always)]
            fn call(&mut self, command: i32, arguments: &[i32]) -> Result<i32, CallError> {
                self.call(command, arguments)
            }

            #[inline(always)]
            fn host(&mut self) -> &mut Host {
                self.state_mut()
            }

            #[inline(always)]
            fn parts(&mut self) -> (MemoryMut<'_>, &mut Host) {
                self.parts()
            }
        }
    )*};
}

entrances!(Instance<Host>: false, Caller<'_, Host>: true);

/// Runs one command, and gives its result as the engine takes it.
#[inline(always)]
pub(crate) fn run<G: Entrance>(guest: &mut G, command: Command) -> Result<isize, CallError> {
    // The words after a command's own arguments are whatever the engine had in its registers.
    let exports = &guest.host().exports;
    let export = exports.get(command.number as usize).copied().flatten();
    let count = export.map_or(command.arguments.len(), |export| export.arguments.len());
    if count > command.arguments.len() {
        return Err(too_many_arguments(command.number, count));
    }
    let [first, second, third] =
        std::array::from_fn(|at| if at < count { command.arguments[at] } else { 0 });
    let is_from_player = guest.host().known.from_player == Some(command.number);
    let is_player_command = &mut guest.host().ledger.is_player_command;
    let was_player_command = std::mem::replace(is_player_command, is_from_player);
    let result = guest.call(command.number, &[first, second, third]);
    let (mut memory, host) = guest.parts();
    host.ledger.is_player_command = was_player_command;
    if !G::IS_IN_TRAP {
        host.ledger.open_game_data_between_calls(&mut memory);
    } else if host.known.thinks != Some(command.number) {
        // After a bot's thinking, which is most such calls, a trap does no more.
        host.ledger.open_game_data(&mut memory);
    }
    let result = result?;
    if result != 0 && export.is_some_and(|export| export.returns == Returns::OptionalString) {
        let text = memory
            .as_ref()
            .string_start(Address(result.cast_unsigned()))?;
        return Ok(host_address(&mut memory, text));
    }
    Ok(result as isize)
}

#[cold]
fn too_many_arguments(command: i32, count: usize) -> CallError {
    CallError::host(format!(
        "command {command} has {count} arguments, and the drop-in passes only three"
    ))
}

/// Runs the calls that the engine makes from inside a trap. A fault in one is held until the trap
/// returns, so that the engine finishes what it was doing and the backtrace is whole.
#[inline(never)]
fn serve_nested_calls(caller: &mut Caller<'_, Host>, mut turn: Turn) -> Result<i32, CallError> {
    let engine = caller.state().engine;
    let mut failure = None;
    loop {
        let command = match turn {
            Turn::Returns(result) => return failure.map_or(Ok(result), Err),
            Turn::Calls(command) if !command.is_shutdown(engine.kind) => command,
            Turn::Calls(shutdown) => {
                // The engine is on its error path, and a second error would be fatal.
                let last = run(caller, shutdown).err();
                for error in failure.into_iter().chain(last) {
                    let _ = engine.print(&caller.state().describe(&error));
                }
                let [is_restart, ..] = shutdown.arguments;
                if engine.kind == ModuleKind::Qagame && is_restart != 0 {
                    // It would exit on finding that the library is running. This ends only the level.
                    engine
                        .raise("the game had the engine run a map_restart in the middle of a call");
                }
                break;
            }
            Turn::Left => break,
        };
        let mut result = 0;
        if failure.is_none() {
            match run(caller, command) {
                Ok(answer) => result = answer,
                Err(error) if caller.state().ended => return Err(error),
                Err(error) => failure = Some(error),
            }
        }
        turn = engine.port.answer(result);
    }
    caller.state_mut().ended = true;
    Err(Ended.into())
}
