//! Runs the built-ins, of which three work on guest memory.

use super::MemoryMut;
use crate::{Address, Builtin, Config, Fault, FaultKind, rules};

impl Builtin {
    /// Runs it as a trap, with the fuel and the result that `config` gives it.
    #[inline(always)]
    pub fn call(
        self,
        config: &Config,
        memory: &mut MemoryMut<'_>,
        arguments: [u32; 3],
        fuel: &mut u64,
    ) -> Result<u32, Fault> {
        if config.charges_for(self) {
            *fuel = fuel.checked_sub(1).ok_or(FaultKind::OutOfFuel)?;
        }
        let result = self.run(memory, arguments, config.fuel.then_some(fuel))?;
        if config.returns_destination(self) {
            return Ok(arguments[0]);
        }
        Ok(result)
    }

    /// Does its work. Buffers are checked, then `fuel` is charged, and only then is memory written.
    #[inline(always)]
    pub fn run(
        self,
        memory: &mut MemoryMut<'_>,
        arguments: [u32; 3],
        fuel: Option<&mut u64>,
    ) -> Result<u32, Fault> {
        let [first, second, length] = arguments;
        if let Some(bits) = self.maths(f32::from_bits(first), f32::from_bits(second)) {
            return Ok(bits);
        }
        let view = memory.as_ref();
        let to = view.range(Address(first), (length as i32).into())?;
        let from = match self {
            Self::Memcpy => view.range(Address(second), length.into())?,
            Self::Strncpy => view.string_range(Address(second), to.len())?,
            _ => 0..0,
        };
        if let Some(fuel) = fuel {
            let left = fuel.checked_sub((length / rules::BYTES_PER_FUEL).into());
            *fuel = left.unwrap_or(0);
            left.ok_or(FaultKind::OutOfFuel)?;
        }
        let bytes = memory.all_for_writing(&to);
        match self {
            Self::Memset => bytes[to].fill(second as u8),
            Self::Memcpy => bytes.copy_within(from, to.start),
            _ => {
                bytes.copy_within(from.clone(), to.start);
                bytes[to.start + from.len()..to.end].fill(0);
                return Ok(first);
            }
        }
        Ok(0)
    }
}
