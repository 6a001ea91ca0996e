//! A hostile module against the standard traps and the services behind them.

use crate::Settings;
use arbitrary::{Result, Unstructured};
use qvm_runtime::traps::abi::{PlayerState, SharedEntity};
use qvm_runtime::traps::{ArgumentKind, Catalog, Description, Dialect, ModuleKind, Trap, Value};
use qvm_runtime::{Address, Backend, text};
use qvm_server::{GameFile, Options, Server};
use std::sync::LazyLock;

const MEMORY: i32 = 0x2_0000;
const TEXT: i32 = 0x100;
const SCRATCH: i32 = 0x1000;

/// `vmMain(-1 - n, ...)` calls trap `n` with its other arguments. Real commands do nothing.
static FORWARDER: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let copies =
        (0..12).map(|word| format!("LOCAL {}\nLOAD4\nARG {}\n", 84 + 4 * word, 8 + 4 * word));
    let source = format!(
        "ENTER 72\nLOCAL 80\nLOAD4\nCONST 0\nGEI idle\n{}LOCAL 80\nLOAD4\nCALL\nLEAVE 72\nidle: PUSH\nLEAVE 72\n.bss\n.zero 100000",
        String::from_iter(copies)
    );
    text::assemble(&source).expect("valid assembly").encode()
});

static TRAPS: LazyLock<Vec<&Trap>> = LazyLock::new(|| {
    let of_module = |&module| Catalog::new(module, Dialect::Urt).iter();
    ModuleKind::ALL.iter().flat_map(of_module).collect()
});

const TEXTS: [&str; 12] = [
    "",
    "sv_maxclients",
    "*1",
    "../a.cfg",
    "a.cfg",
    "\\name\\x",
    "map_restart 0\n",
    "127.0.0.1:1",
    "set a b;",
    "maps",
    ".bsp",
    "/",
];

/// Whatever words a trap gets, it is served or faults, and what it resolves to lies in memory.
pub fn marshalling(input: &[u8]) {
    let _ = run(&mut Unstructured::new(input));
}

fn word(input: &mut Unstructured<'_>, kind: ArgumentKind, dialect: Description) -> Result<i32> {
    let entity = dialect.layout_of::<SharedEntity>().size() as i32;
    let player = dialect.layout_of::<PlayerState>().size() as i32;
    Ok(match (input.int_in_range(0..=7)?, kind) {
        (0..=4, ArgumentKind::Int) => {
            *input.choose(&[0, 1, 2, 7, 64, entity, player, 1023, 1024, -1])?
        }
        (0..=4, ArgumentKind::Buffer(_)) => SCRATCH + entity * input.int_in_range(0..=3)?,
        (0..=4, _) => TEXT + 32 * input.choose_index(TEXTS.len())? as i32,
        (5, _) => MEMORY - input.int_in_range(0..=600)?,
        (6, _) => *input.choose(&[0, SCRATCH, i32::MAX, i32::MIN, MEMORY, 0x4000_0001])?,
        _ => input.arbitrary()?,
    })
}

fn run(input: &mut Unstructured<'_>) -> Result<()> {
    let mut options = Options::default();
    options.dialect = Description::from(*input.choose(Dialect::ALL)?);
    let config = Settings::default().config(Backend::Interp);
    let file = GameFile::from_bytes(FORWARDER.clone());
    let mut server = Server::new(&file, &options, config, |_| Ok(())).expect("a server");
    let served = Vec::from_iter(Catalog::new(ModuleKind::Qagame, options.dialect).iter());
    for (at, text) in (TEXT..).step_by(32).zip(TEXTS) {
        server
            .instance_mut()
            .memory_mut()
            .write(Address(at as u32), text.as_bytes())
            .expect("room");
    }
    while !input.is_empty() {
        let trap = match input.int_in_range(0..=7)? {
            0 => {
                let at = *input.choose(&[SCRATCH, SCRATCH + 416, SCRATCH + 932, MEMORY - 600])?
                    + input.int_in_range(0..=599)?;
                let length = input.int_in_range(1..=24)?;
                let _ = server
                    .instance_mut()
                    .memory_mut()
                    .write(Address(at as u32), input.bytes(length)?);
                continue;
            }
            1 => *input.choose(&TRAPS)?,
            2 => *input.choose(&served)?,
            _ => *input.choose(&served[..46])?,
        };
        let words = trap
            .arguments
            .iter()
            .map(|argument| word(input, argument.kind, options.dialect))
            .collect::<Result<Vec<_>>>()?;
        check_resolution(trap, &words, &server);
        let _ = server.run(trap.number.call_target(), &words[..words.len().min(12)]);
    }
    let _ = server.execute("");
    Ok(())
}

fn check_resolution(trap: &Trap, words: &[i32], server: &Server) {
    let memory = server.instance().memory();
    for value in trap
        .resolve(memory, words, 64)
        .iter()
        .flat_map(|values| values.iter())
    {
        match value {
            Value::Buffer(range) => assert!(range.start <= range.end && range.end <= memory.size()),
            Value::String(range) => {
                assert!(range.end < memory.size() && memory.all()[range.end] == 0)
            }
            _ => {}
        }
    }
}
