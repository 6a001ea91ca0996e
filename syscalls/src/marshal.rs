//! Turns argument words into the parameters of service methods, and writes the results back.
//!
//! Every buffer is checked before the service runs. Structs are copied, as the guest need not
//! align them and may overlap them; results reach guest memory only if the service succeeds.

use crate::abi::{AbiType, ClientNumber, EntityNumber, FileHandle, Vec3};
use crate::adapter::Adapted;
use crate::{
    Argument, ArgumentKind, Caller, Direction, List, Returns, Text, TrapArgument, TrapResult,
};
use bstr::BStr;
use qvm_core::{Address, Fault, FaultKind, Memory, MemoryMut};
use std::{convert::Infallible, marker::PhantomData};
use zerocopy::{FromBytes, Unalign};

/// One argument of a call, not yet checked.
#[derive(Clone, Copy)]
pub(crate) struct Source<'w, 'm> {
    memory: Memory<'m>,
    words: &'w [i32],
    word: i32,
    kind: ArgumentKind,
    /// Stands for the buffer, if the dialect lays its structs out differently.
    converted: Option<&'m [u8]>,
}

impl<'m> Source<'_, 'm> {
    #[inline(always)]
    fn address(self) -> Address {
        Address::from_word(self.word)
    }

    #[inline(always)]
    fn bytes(self) -> Result<&'m [u8], Fault> {
        if let Some(converted) = self.converted {
            return Ok(converted);
        }
        match self.kind {
            // The client array is checked with the rest of the game data, which knows the limit.
            ArgumentKind::Buffer(buffer) => Ok(
                &self.memory.all()[buffer.locate(self.memory, self.address(), self.words, 0)?]
            ),
            _ => self.memory.string(self.address()),
        }
    }
}

/// Walks the positions of a call's words in step with a method's parameters. It has one bit for
/// each position that is a count, or already taken.
pub(crate) struct Positions(pub u32);

impl Positions {
    #[inline(always)]
    pub fn take(&mut self) -> usize {
        let position = self.0.trailing_ones();
        self.0 |= 1 << position;
        position as usize
    }
}

/// The declared words of a call, and the memory that they point into.
#[derive(Clone, Copy)]
pub(crate) struct Call<'w, 'm> {
    pub memory: Memory<'m>,
    pub words: &'w [i32],
}

impl<'w, 'm> Call<'w, 'm> {
    #[inline(always)]
    fn source(self, position: usize, kind: ArgumentKind) -> Source<'w, 'm> {
        Source {
            memory: self.memory,
            words: self.words,
            word: self.words[position],
            kind,
            converted: None,
        }
    }
}

/// How a handler gets its parameters from the guest and gives its results back.
pub(crate) trait Passing {
    fn words<S, const N: usize>(&self, caller: &Caller<'_, S>) -> [i32; N];

    fn read<'h, 'm, P: Parameter<'h, 'm>>(
        &'m self,
        held: &'h mut P::Held,
        call: Call<'_, 'm>,
        position: usize,
        kind: ArgumentKind,
    ) -> Result<P, Fault>;

    fn commit(
        &self,
        held: &impl Held,
        position: usize,
        memory: &mut MemoryMut<'_>,
    ) -> Result<(), Fault>;
}

/// The module calls the trap as it is declared. All of this is compiled into the handler.
pub(crate) struct Direct;

impl Passing for Direct {
    #[inline(always)]
    fn words<S, const N: usize>(&self, caller: &Caller<'_, S>) -> [i32; N] {
        caller.fresh_arguments()
    }

    #[inline(always)]
    fn read<'h, 'm, P: Parameter<'h, 'm>>(
        &'m self,
        held: &'h mut P::Held,
        call: Call<'_, 'm>,
        position: usize,
        kind: ArgumentKind,
    ) -> Result<P, Fault> {
        P::read(held, call.source(position, kind))
    }

    #[inline(always)]
    fn commit(&self, held: &impl Held, _: usize, memory: &mut MemoryMut<'_>) -> Result<(), Fault> {
        held.commit(memory)
    }
}

/// These stay out of line, to be compiled once for each type of parameter and not for each trap.
impl Passing for Adapted {
    fn words<S, const N: usize>(&self, _: &Caller<'_, S>) -> [i32; N] {
        *self.words.first_chunk().expect("no trap has more words")
    }

    #[inline(never)]
    fn read<'h, 'm, P: Parameter<'h, 'm>>(
        &'m self,
        held: &'h mut P::Held,
        call: Call<'_, 'm>,
        position: usize,
        kind: ArgumentKind,
    ) -> Result<P, Fault> {
        let mut source = call.source(position, kind);
        source.converted = self.converted(position);
        P::read(held, source)
    }

    #[inline(never)]
    fn commit(
        &self,
        held: &impl Held,
        position: usize,
        memory: &mut MemoryMut<'_>,
    ) -> Result<(), Fault> {
        match self.converted(position) {
            Some(_) => self.write_back(position, held.results(), memory),
            None => held.commit(memory),
        }
    }
}

/// A parameter's type. It borrows its host-side copy for `'h` or guest memory for `'m`.
pub(crate) trait Parameter<'h, 'm>: Sized {
    const ARGUMENT: Argument;

    /// What the host keeps during the call.
    type Held: Held;

    fn read(held: &'h mut Self::Held, source: Source<'_, 'm>) -> Result<Self, Fault>;
}

pub(crate) trait Held: Default {
    /// The structs that go back to the guest, if any do.
    fn results(&self) -> &[u8] {
        &[]
    }

    #[inline(always)]
    fn commit(&self, _memory: &mut MemoryMut<'_>) -> Result<(), Fault> {
        Ok(())
    }
}

impl Held for () {}

/// A service method's result.
pub(crate) trait Returned {
    const RETURNS: Returns;
}

macro_rules! scalars {
    ($($type:ty: $kind:ident),*) => {$(
        impl Parameter<'_, '_> for $type {
            const ARGUMENT: Argument = Argument::of(ArgumentKind::$kind);
            type Held = ();

            #[inline(always)]
            fn read((): &mut (), source: Source<'_, '_>) -> Result<Self, Fault> {
                Ok(Self::from_word(source.word))
            }
        }

        impl Returned for $type {
            const RETURNS: Returns = Returns::$kind;
        }
    )*};
}

scalars!(i32: Int, bool: Int, f32: Float, ClientNumber: Int, EntityNumber: Int, FileHandle: Int);

impl Returned for () {
    const RETURNS: Returns = Returns::Void;
}

impl Returned for Address {
    const RETURNS: Returns = Returns::Pointer;
}

impl Returned for Infallible {
    const RETURNS: Returns = Returns::Never;
}

impl TrapResult for Infallible {
    fn into_word(self) -> i32 {
        match self {}
    }
}

impl<'h, 'm, P: Parameter<'h, 'm>> Parameter<'h, 'm> for Option<P> {
    const ARGUMENT: Argument = Argument {
        nullable: true,
        ..P::ARGUMENT
    };
    type Held = P::Held;

    #[inline(always)]
    fn read(held: &'h mut P::Held, source: Source<'_, 'm>) -> Result<Self, Fault> {
        if source.word == 0 {
            Ok(None)
        } else {
            P::read(held, source).map(Some)
        }
    }
}

impl<'m> Parameter<'_, 'm> for &'m BStr {
    const ARGUMENT: Argument = Argument::of(ArgumentKind::String);
    type Held = ();

    #[inline(always)]
    fn read((): &mut (), source: Source<'_, 'm>) -> Result<Self, Fault> {
        source.bytes().map(BStr::new)
    }
}

impl<'m> Parameter<'_, 'm> for &'m [u8] {
    const ARGUMENT: Argument = Argument::buffer(Direction::In, "bytes", 1);
    type Held = ();

    #[inline(always)]
    fn read((): &mut (), source: Source<'_, 'm>) -> Result<Self, Fault> {
        source.bytes()
    }
}

impl<'m, T: AbiType> Parameter<'_, 'm> for &'m [Unalign<T>] {
    const ARGUMENT: Argument = Argument::buffer(Direction::In, T::C_NAME, size_of::<T>());
    type Held = ();

    #[inline(always)]
    fn read((): &mut (), source: Source<'_, 'm>) -> Result<Self, Fault> {
        Ok(<[Unalign<T>]>::ref_from_bytes(source.bytes()?).expect("a whole number of elements"))
    }
}

impl Parameter<'_, '_> for Vec3 {
    const ARGUMENT: Argument = <&Self as Parameter>::ARGUMENT;
    type Held = ();

    #[inline(always)]
    fn read((): &mut (), source: Source<'_, '_>) -> Result<Self, Fault> {
        <&Self>::read(&mut Copied::default(), source).copied()
    }
}

/// A struct's copy, and where it goes back to if it is a result.
pub(crate) struct Copied<T> {
    value: T,
    destination: Option<Address>,
}

impl<T: AbiType> Default for Copied<T> {
    #[inline(always)]
    fn default() -> Self {
        Self {
            value: T::new_zeroed(),
            destination: None,
        }
    }
}

impl<T: AbiType> Held for Copied<T> {
    fn results(&self) -> &[u8] {
        self.destination.map_or(&[], |_| self.value.as_bytes())
    }

    #[inline(always)]
    fn commit(&self, memory: &mut MemoryMut<'_>) -> Result<(), Fault> {
        self.destination.map_or(Ok(()), |address| {
            memory.write(address, self.value.as_bytes())
        })
    }
}

impl<'h, T: AbiType> Parameter<'h, '_> for &'h T {
    const ARGUMENT: Argument = Argument::buffer(Direction::In, T::C_NAME, size_of::<T>());
    type Held = Copied<T>;

    #[inline(always)]
    fn read(held: &'h mut Copied<T>, source: Source<'_, '_>) -> Result<Self, Fault> {
        held.value.as_mut_bytes().copy_from_slice(source.bytes()?);
        Ok(&held.value)
    }
}

/// A result starts as what the guest had there, so a service can leave any of it alone.
impl<'h, T: AbiType> Parameter<'h, '_> for &'h mut T {
    const ARGUMENT: Argument = Argument::buffer(Direction::Out, T::C_NAME, size_of::<T>());
    type Held = Copied<T>;

    #[inline(always)]
    fn read(held: &'h mut Copied<T>, source: Source<'_, '_>) -> Result<Self, Fault> {
        held.value.as_mut_bytes().copy_from_slice(source.bytes()?);
        held.destination = Some(source.address());
        Ok(&mut held.value)
    }
}

impl Held for Text {
    #[inline(always)]
    fn commit(&self, memory: &mut MemoryMut<'_>) -> Result<(), Fault> {
        self.0.commit(memory)
    }
}

impl<'h> Parameter<'h, '_> for &'h mut Text {
    const ARGUMENT: Argument = Argument::buffer(Direction::Out, "text", 1);
    type Held = Text;

    #[inline(always)]
    fn read(text: &'h mut Text, source: Source<'_, '_>) -> Result<Self, Fault> {
        let buffer = source.bytes()?;
        (text.0.address, text.0.capacity) = (source.address(), buffer.len());
        if matches!(source.kind, ArgumentKind::Buffer(b) if b.direction == Direction::InOut) {
            let end = buffer.iter().position(|&byte| byte == 0);
            text.set(&buffer[..end.ok_or(FaultKind::UnterminatedString(source.address()))?]);
        }
        Ok(text)
    }
}

/// A string argument that stays valid while the guest runs again.
#[derive(Default)]
pub(crate) struct CopiedText(Text);

impl Held for CopiedText {}

impl<'h> Parameter<'h, '_> for &'h Text {
    const ARGUMENT: Argument = Argument::of(ArgumentKind::String);
    type Held = CopiedText;

    #[inline(always)]
    fn read(CopiedText(text): &'h mut CopiedText, source: Source<'_, '_>) -> Result<Self, Fault> {
        let string = source.bytes()?;
        text.0.capacity = string.len() + 1;
        text.set(string);
        Ok(text)
    }
}

impl<T> Held for List<T> {
    fn results(&self) -> &[u8] {
        &self.0.bytes
    }

    #[inline(always)]
    fn commit(&self, memory: &mut MemoryMut<'_>) -> Result<(), Fault> {
        self.0.commit(memory)
    }
}

impl<'h, T: AbiType> Parameter<'h, '_> for &'h mut List<T> {
    const ARGUMENT: Argument = Argument::buffer(Direction::Out, T::C_NAME, size_of::<T>());
    type Held = List<T>;

    #[inline(always)]
    fn read(list: &'h mut List<T>, source: Source<'_, '_>) -> Result<Self, Fault> {
        (list.0.address, list.0.capacity) = (source.address(), source.bytes()?.len());
        Ok(list)
    }
}

/// The address of an array that the engine keeps. Its stride is another argument.
pub(crate) struct Kept<T>(pub Address, PhantomData<T>);

impl<T: AbiType> Parameter<'_, '_> for Kept<T> {
    const ARGUMENT: Argument = Argument::buffer(Direction::Keep, T::C_NAME, 1);
    type Held = ();

    #[inline(always)]
    fn read((): &mut (), source: Source<'_, '_>) -> Result<Self, Fault> {
        source.bytes().map(|_| Self(source.address(), PhantomData))
    }
}
