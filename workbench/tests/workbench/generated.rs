//! Random programs, which fault in every way, and call back into themselves through a trap.

use arbitrary::Unstructured;
use qvm_fuzz::Manners;
use qvm_runtime::{CallError, Caller, Config, Instance, Limits, Module, TrapNumber, TrapTable};

const MAX_REENTRIES: u32 = 6;
const FUEL: u64 = 3000;

/// How often a trap has called back.
type Reentries = u32;

pub struct Program {
    pub file: Vec<u8>,
    pub config: Config,
    fuel: u64,
}

impl Program {
    pub fn new(seed: u64) -> Self {
        let input = qvm_fuzz::random_input(seed);
        let case = qvm_fuzz::generate(&mut Unstructured::new(&input), Manners::Wild);
        let settings = case.settings;
        let mut limits = Limits::default();
        limits.reentries = 3;
        if settings.call_depth > 0 {
            limits.call_depth = settings.call_depth;
        }
        let config = Config::new()
            .frame_model(settings.frame_model)
            .follow(settings.rules)
            .bounds(settings.bounds)
            .builtin_fuel(settings.builtin_fuel)
            .rollback(settings.rollback)
            .canonical_nans(true)
            .fuel(true)
            .limits(limits);
        Self {
            file: case.file().unwrap(),
            config,
            fuel: if settings.fuel > 0 {
                settings.fuel
            } else {
                FUEL
            },
        }
    }

    pub fn instance(&self, config: &Config) -> Instance<Reentries> {
        let module = Module::with_config(&self.file, config).unwrap();
        Instance::new(&module, &traps(), 0).unwrap()
    }

    /// Makes some calls, and says how each ended.
    pub fn run(&self, instance: &mut Instance<Reentries>) -> Vec<Result<i32, String>> {
        let call = |command: i32| {
            instance.set_fuel(self.fuel).unwrap();
            let result = instance.call(command, &[command * 77 - 100, 3]);
            result.map_err(|error| format!("{error:#}"))
        };
        (0..6).map(call).collect()
    }
}

fn traps() -> TrapTable<Reentries> {
    type Trap<'a, 'b> = &'a mut Caller<'b, Reentries>;
    let mut table = TrapTable::new();
    for number in (0..3).map(TrapNumber) {
        table.bind(number, "echo", |_: Trap, word: i32| Ok(word));
    }
    table.bind(TrapNumber(3), "reenter", |caller: Trap, a: i32, b: i32| {
        *caller.state_mut() += 1;
        if *caller.state() > MAX_REENTRIES {
            return Ok(b);
        }
        let passes_on = a % 2 == 0;
        let result = caller.call(a, &[b, 3]);
        result.or_else(|error| if passes_on { Err(error) } else { Ok(-1) })
    });
    table.bind(TrapNumber(4), "maybe_fail", |_: Trap, a: i32| match a % 4 {
        1 => Err(CallError::host("the host refuses")),
        _ => Ok(a),
    });
    table
}
