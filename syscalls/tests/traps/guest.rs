//! Guest memory and a table, with which a test makes trap calls by hand.

use qvm_core::{
    Address, CallError, Config, FaultKind, Host, Machine, Memory, MemoryMut, Program, TrapCall,
    TrapNumber,
};
use qvm_interp::{Code, Interpreter};
use qvm_syscalls::{Description, Dispatcher, StandardTraps, TrapTable};
use std::sync::Arc;
use zerocopy::{FromBytes, Immutable, IntoBytes};

/// The size of guest memory.
pub const END: i32 = 0x1_0000;
const WORDS: Address = Address(0x8000);

/// Quake 3, with these differences.
pub fn dialect(differences: &str) -> Description {
    Description::default().with_toml(differences).unwrap()
}

pub struct Guest<S> {
    machine: Interpreter,
    table: TrapTable<S>,
    pub state: S,
}

impl<S: 'static> Guest<S> {
    pub fn new(traps: StandardTraps<S>, state: S) -> Self {
        Self::with_table(traps.into_table(), state)
    }

    /// Its `vmMain` returns the command that it is given.
    pub fn with_table(table: TrapTable<S>, state: S) -> Self {
        let image = qvm_core::text::assemble("ENTER 8\nLOCAL 16\nLOAD4\nLEAVE 8").unwrap();
        let program = Arc::new(Program::new(&image, &Config::default()).unwrap());
        let machine = Interpreter::new(Arc::new(Code::new(program))).unwrap();
        assert_eq!(machine.memory().size(), END as usize);
        Self {
            machine,
            table,
            state,
        }
    }

    pub fn memory(&self) -> Memory<'_> {
        self.machine.memory()
    }

    pub fn memory_mut(&mut self) -> MemoryMut<'_> {
        self.machine.memory_mut()
    }

    pub fn put(&mut self, address: i32, value: &(impl IntoBytes + Immutable + ?Sized)) -> i32 {
        self.machine
            .memory_mut()
            .write(Address(address as u32), value.as_bytes())
            .unwrap();
        address
    }

    pub fn get<T: FromBytes>(&self, address: i32) -> T {
        T::read_from_prefix(&self.memory().all()[address as usize..])
            .unwrap()
            .0
    }

    pub fn trap(&mut self, number: u32, words: &[i32]) -> Result<i32, CallError> {
        self.put(WORDS.0 as i32, words);
        let call = TrapCall {
            number: TrapNumber(number),
            arguments: WORDS,
        };
        Dispatcher::new(&self.table, &mut self.state).trap(&mut self.machine, call)
    }

    pub fn fault(&mut self, number: u32, words: &[i32]) -> FaultKind {
        self.trap(number, words)
            .unwrap_err()
            .fault()
            .unwrap()
            .kind()
            .clone()
    }
}
