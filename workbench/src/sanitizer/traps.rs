//! Checks what a trap or a block copy is given, and notes what it writes.

use super::access::{Access, Means};
use super::checks::{Checks, Site};
use super::memory::ShadowMemory;
use super::value::{self, Origin, Shadow, Value};
use qvm_core::{Address, Builtin, rules};
use qvm_runtime::traps::{self, Argument, ArgumentKind, Direction, Extent, Trap};
use std::ops::ControlFlow::{self, Continue};
use std::ops::Range;

/// A call that is about to be made.
pub(super) struct Outgoing<'a> {
    pub site: Site<'a>,
    pub checks: &'a mut Checks,
    pub memory: &'a mut ShadowMemory,
}

impl Outgoing<'_> {
    fn argument_address(&self, position: usize) -> Address {
        let offset = rules::FIRST_ARGUMENT + 4 * position as u32;
        self.site.stack_pointer.offset(offset)
    }

    /// Where a buffer lies. One that does not fit is about to be a fault, and counts as empty.
    fn buffer(&self, pointer: Value, length: u32) -> Range<u32> {
        let memory = self.site.step.memory();
        let range = memory.range(Address(pointer.bits), length.into());
        range.map_or(0..0, |range| range.start as u32..range.end as u32)
    }

    fn check(
        &mut self,
        pointer: Value,
        length: u32,
        is_write: bool,
        means: Means<'_>,
    ) -> ControlFlow<()> {
        let access = Access {
            pointer,
            length,
            is_write,
            means,
        };
        self.checks.access(self.site, access)
    }

    /// Copying what was never written is no error, as structs have padding.
    pub fn copy(
        &mut self,
        to: Value,
        from: Value,
        length: u32,
        means: Means<'_>,
    ) -> ControlFlow<()> {
        self.check(from, length, false, means)?;
        self.check(to, length, true, means)?;
        self.memory.copy(self.buffer(to, length), from.bits);
        Continue(())
    }

    /// Gives the shadow of its result.
    pub fn builtin(&mut self, builtin: Builtin) -> ControlFlow<(), Shadow> {
        // Under private frames, only the shadow has these words.
        let [to, from, length] = [0, 1, 2].map(|at| self.memory.word(self.argument_address(at).0));
        let name = match builtin {
            Builtin::Memset => "memset",
            Builtin::Memcpy => "memcpy",
            Builtin::Strncpy => "strncpy",
            _ => {
                let second = if builtin.arity() > 1 { from } else { to };
                return Continue(maths(value::culprit(to.shadow, second.shadow)));
            }
        };
        let what = format_args!("the length given to {name}");
        self.checks.defined(self.site, length.shadow, what)?;
        let (length, means) = (length.bits, Means::Trap(name));
        let config = self.site.step.program().config();
        let result = match config.returns_destination(builtin) {
            true => to.shadow,
            false => Shadow::default(),
        };
        if builtin == Builtin::Memcpy {
            self.copy(to, from, length, means)?;
            return Continue(result);
        }
        if builtin == Builtin::Strncpy {
            let memory = self.site.step.memory();
            let text = memory.string_range(Address(from.bits), length as usize);
            let with_nul = text.map_or(0, |text| text.len() as u32 + 1);
            self.read(from, with_nul.min(length), name)?;
        } else {
            self.checks
                .defined(self.site, from.shadow, "the byte given to memset")?;
        }
        self.check(to, length, true, means)?;
        self.memory.fill(self.buffer(to, length), Shadow::default());
        Continue(result)
    }

    /// The trap acts on every one of these bytes.
    fn read(&mut self, pointer: Value, length: u32, trap: &str) -> ControlFlow<()> {
        self.check(pointer, length, false, Means::Trap(trap))?;
        let undefined = self.memory.find_undefined(self.buffer(pointer, length));
        let what = format_args!("what {trap} reads");
        self.checks
            .defined(self.site, undefined.unwrap_or_default(), what)
    }

    pub fn trap(&mut self, trap: &Trap) -> ControlFlow<()> {
        let memory = self.site.step.memory();
        let given = |position| {
            let address = self.argument_address(position);
            Value {
                bits: memory.word(address).cast_unsigned(),
                shadow: self.memory.word(address.0).shadow,
            }
        };
        let values = Vec::from_iter((0..trap.arguments.len()).map(given));
        for (argument, value) in trap.arguments.iter().zip(&values) {
            let what = format_args!("the argument `{}` of {}", argument.name, trap.name);
            self.checks.defined(self.site, value.shadow, what)?;
        }

        let words = Vec::from_iter(values.iter().map(|value| value.bits.cast_signed()));
        // The trap is about to make the same complaint.
        let Ok(resolved) = trap.resolve(memory, &words, 0) else {
            return Continue(());
        };
        let mut written = Vec::new();
        for ((argument, &pointer), place) in trap.arguments.iter().zip(&values).zip(resolved.iter())
        {
            match place {
                traps::Value::String(text) => {
                    self.read(pointer, text.len() as u32 + 1, trap.name)?
                }
                traps::Value::Buffer(range) => {
                    let length = range.len() as u32;
                    if self.check_buffer(trap.name, argument, pointer, length)? {
                        written.push(self.buffer(pointer, length));
                    }
                }
                _ => {}
            }
        }
        for range in written {
            self.memory.fill(range, Shadow::default());
        }
        Continue(())
    }

    /// Says whether the trap writes it.
    fn check_buffer(
        &mut self,
        trap: &str,
        argument: &Argument,
        pointer: Value,
        length: u32,
    ) -> ControlFlow<(), bool> {
        let ArgumentKind::Buffer(buffer) = argument.kind else {
            return Continue(false);
        };
        let is_written = matches!(buffer.direction, Direction::Out | Direction::InOut);
        // The call does not say how much of these the engine uses.
        if buffer.direction == Direction::Keep || matches!(buffer.extent, Extent::Stated(_)) {
            return Continue(is_written);
        }
        // An engine reads only some fields of a struct, and the rest may well be unwritten.
        let is_plain = matches!(buffer.holds, "vec3" | "f32");
        if is_plain && buffer.direction != Direction::Out {
            self.read(pointer, length, trap)?;
        }
        self.check(pointer, length, is_written, Means::Trap(trap))?;
        Continue(is_written)
    }
}

fn maths(argument: Shadow) -> Shadow {
    Shadow {
        origin: Origin::Number,
        undefined: if argument.is_undefined() { u32::MAX } else { 0 },
        first_read: argument.first_read,
    }
}
