//! The checks that generated code makes of a trap's words, against the forwarder's.

use arbitrary::{Result, Unstructured};
use qvm_runtime::gate::{DirectWay, EngineWords, directly};
use qvm_runtime::traps::forward::{self, Checked, Direct, DirectHandler, Ledger, StockEngine};
use qvm_runtime::traps::{Argument, ArgumentKind, Catalog, Dialect, Extent, ModuleKind, Trap};
use qvm_runtime::{
    Address, Backend, Bounds, CallError, Caller, Compilation, Config, FrameModel, Instance, Module,
    StockVm, TrapTable, text,
};
use std::ops::Range;

const MEMORY: i32 = 0x2_0000;
const MAX_CLIENTS: u16 = 8;
const PRIVATE_HANDLES: [i32; 2] = [3, 5];

/// The module reads an argument that is not known when it is compiled from here.
const VARIABLES: i32 = 0x100;
/// Here it has a number for each edge of a precaution, for those that look through a pointer.
const NUMBERS_AT: i32 = 0x1000;
const NUMBERS: [i32; 12] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 1023, 1024, -1];

/// The frame of the function that makes the call, and how far above that memory ends.
const FRAME: i32 = 1024;
const ABOVE_FRAME: i32 = qvm_core::rules::ENTRY_BYTES as i32;

/// How one argument is given.
#[derive(Clone, Copy, Debug)]
enum Word {
    Constant(i32),
    Variable(i32),
    Local(i32),
}

/// A word as an engine has got it.
#[derive(Debug, PartialEq)]
enum Received {
    Number(isize),
    InGuest(usize),
    /// An address in the forwarder's spare buffer.
    Elsewhere,
}

struct Engine {
    ledger: Ledger,
    trap: &'static Trap,
    calls: Vec<Vec<Received>>,
    direct_calls: usize,
}

impl Engine {
    fn new(trap: &'static Trap) -> Self {
        let mut ledger = Ledger::new(MAX_CLIENTS, |_| false);
        for handle in PRIVATE_HANDLES {
            ledger.private_cvars.hide(b"private", handle);
        }
        Self {
            ledger,
            trap,
            calls: Vec::new(),
            direct_calls: 0,
        }
    }

    fn receive(caller: &mut Caller<'_, Self>, words: &[isize]) -> i32 {
        let Range { start, end } = caller.memory().all().as_ptr_range();
        let classify = |(argument, &word): (&Argument, &isize)| {
            let is_number = matches!(argument.kind, ArgumentKind::Int | ArgumentKind::Float);
            match word.cast_unsigned() {
                address if is_number || address == 0 => Received::Number(word),
                address if (start.addr()..end.addr()).contains(&address) => {
                    Received::InGuest(address - start.addr())
                }
                _ => Received::Elsewhere,
            }
        };
        let engine = caller.state_mut();
        let arguments = engine.trap.arguments.iter().zip(words);
        engine.calls.push(arguments.map(classify).collect());
        7
    }
}

impl StockEngine for Engine {
    fn ledger(&mut self) -> &mut Ledger {
        &mut self.ledger
    }

    fn send<const N: usize>(
        caller: &mut Caller<'_, Self>,
        call: Checked<N>,
    ) -> Result<i32, CallError> {
        Ok(Self::receive(caller, &call.words))
    }
}

#[allow(unsafe_code)]
impl DirectHandler<Self> for Engine {
    fn serve(caller: &mut Caller<'_, Self>, words: *mut EngineWords) -> Result<i32, CallError> {
        let engine = caller.state_mut();
        engine.direct_calls += 1;
        let count = 1 + engine.trap.arguments.len();
        // SAFETY: The module calls only this trap, and its code has written that many words.
        let words = unsafe { std::slice::from_raw_parts(words.cast::<isize>(), count) };
        assert_eq!(words[0], engine.trap.number.index().cast_signed());
        Ok(Self::receive(caller, &words[1..]))
    }
}

/// One call of one trap.
#[derive(Debug)]
struct Call {
    catalog: Catalog,
    trap: &'static Trap,
    words: Vec<Word>,
    bounds: Bounds,
    frame_model: FrameModel,
    /// The last argument of `vmMain`, and so the last word of memory.
    last_word: i32,
}

impl Call {
    fn choose(input: &mut Unstructured<'_>) -> Result<Self> {
        let catalog = Catalog::new(
            *input.choose(ModuleKind::ALL)?,
            *input.choose(Dialect::ALL)?,
        );
        let direct = forward::direct_traps(catalog, &|_| true).traps;
        // The few with a test of a number would seldom come up among the rest.
        let needs_demand = input.ratio(1, 3)?;
        let fits = |trap: &&Trap| {
            let found = direct.get(&trap.number);
            found.is_some_and(|it| !needs_demand || !it.demands.is_empty())
        };
        let trap = *input.choose(&Vec::from_iter(catalog.iter().filter(fits)))?;
        let words = trap.arguments.iter().map(|argument| word(input, argument));
        Ok(Self {
            catalog,
            trap,
            words: words.collect::<Result<_>>()?,
            bounds: *input.choose(Bounds::ALL)?,
            frame_model: *input.choose(FrameModel::ALL)?,
            last_word: *input.choose(&[0, 0, 0x0001_0101, -1])?,
        })
    }

    fn file(&self) -> Vec<u8> {
        let mut source = format!("ENTER {FRAME}\n");
        for (position, word) in (0..).zip(&self.words) {
            source += &match word {
                Word::Constant(word) => format!("CONST {word}\n"),
                Word::Variable(_) => format!("CONST {}\nLOAD4\n", VARIABLES + 4 * position),
                Word::Local(offset) => format!("LOCAL {offset}\n"),
            };
            source += &format!("ARG {}\n", 8 + 4 * position);
        }
        let number = self.trap.number;
        source += &format!("CONST trap({number})\nCALL\nLEAVE {FRAME}\n.bss\n.zero 100000");
        text::assemble(&source).expect("valid assembly").encode()
    }

    #[allow(unsafe_code)]
    fn instance(&self, backend: Backend) -> Instance<Engine> {
        let config = Config::new()
            .backend(backend)
            .compilation(Compilation::Lazy);
        let config = config.bounds(self.bounds).frame_model(self.frame_model);
        let config = StockVm::quake3e(self.catalog.module()).configure(config, self.catalog);
        let module =
            Module::with_config(&self.file(), &config.verify_code(true)).expect("it loads");
        let engine = Engine::new(self.trap);
        let mut table = TrapTable::new();
        forward::bind(&mut table, self.catalog, &|trap| {
            trap.number == self.trap.number
        });
        let function = directly::<Engine, TrapTable<Engine>, Direct<Engine>>;
        // SAFETY: The table has these types, and the engine follows no pointer.
        table.set_direct_way(unsafe { DirectWay::new(function, 0, engine.ledger.spans()) });
        Instance::new(&module, &table, engine).expect("an instance")
    }

    fn run(&self, backend: Backend) -> (Result<i32, String>, Instance<Engine>) {
        let mut instance = self.instance(backend);
        let mut write = |address: i32, word: i32| {
            let address = Address(address.cast_unsigned());
            instance
                .memory_mut()
                .write(address, &word.to_le_bytes())
                .expect("room");
        };
        for (position, word) in (0..).zip(&self.words) {
            if let Word::Variable(word) = *word {
                write(VARIABLES + 4 * position, word);
            }
        }
        for (position, &number) in (0..64).zip(NUMBERS.iter().cycle()) {
            write(NUMBERS_AT + 4 * position, number);
        }
        let result = instance.call(0, &[self.last_word; 12]);
        (result.map_err(|error| format!("{error:?}")), instance)
    }
}

fn word(input: &mut Unstructured<'_>, argument: &Argument) -> Result<Word> {
    let bytes = match argument.kind {
        ArgumentKind::Buffer(buffer) => match buffer.extent {
            Extent::Counted { element_bytes, .. } => element_bytes * input.int_in_range(1..=8)?,
            Extent::Fixed(bytes) => bytes,
            _ => 0,
        },
        ArgumentKind::String => 1,
        _ => 0,
    } as i32;
    let nudge = input.int_in_range(-1..=1)?;
    let word = match (input.int_in_range(0..=15)?, bytes) {
        (0, _) => input.arbitrary()?,
        (1, _) => *input.choose(&[i32::MIN, i32::MAX, -1, MEMORY, 0x4000_0001])?,
        (_, 0) => *input.choose(&NUMBERS)?,
        (2, _) => 0,
        (3..=5, _) => MEMORY - bytes + nudge,
        (6, _) => return Ok(Word::Local(FRAME + ABOVE_FRAME - bytes + nudge)),
        (7, _) => return Ok(Word::Local(FRAME - bytes + nudge)),
        (8, _) => return Ok(Word::Local(input.int_in_range(-8..=FRAME)?)),
        _ => NUMBERS_AT + 4 * input.choose_index(NUMBERS.len())? as i32,
    };
    Ok(*input.choose(&[Word::Constant(word), Word::Variable(word)])?)
}

/// Whatever words a trap gets, an engine is given the same by generated code as by the interpreter.
pub fn direct(input: &[u8]) {
    direct_calls(input);
}

/// The same, and gives how many calls generated code has made by itself.
pub fn direct_calls(input: &[u8]) -> usize {
    let Ok(call) = Call::choose(&mut Unstructured::new(input)) else {
        return 0;
    };
    let (expected, interpreted) = call.run(Backend::Interp);
    let (found, compiled) = call.run(Backend::Jit);
    assert_eq!(found, expected, "{call:?}");
    assert_eq!(
        compiled.state().calls,
        interpreted.state().calls,
        "{call:?}"
    );
    assert!(
        compiled.memory().all() == interpreted.memory().all(),
        "{call:?}"
    );
    compiled.state().direct_calls
}
