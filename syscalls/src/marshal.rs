//! A trap's way to a Rust service: its words become parameters, and the results are written back.
//!
//! Every buffer is checked before the service runs. Structs are copied, as the guest need not
//! align them and may overlap them; results reach guest memory only if the service succeeds.

use crate::abi::{AbiType, ClientNumber, EntityNumber, FileHandle, Vec3};
use crate::adapter::Adapted;
use crate::buffers::Destination;
use crate::{
    Argument, ArgumentKind, Caller, Direction, List, Returns, Text, TrapArgument, TrapResult, Value,
};
use bstr::{BStr, ByteSlice};
use qvm_core::{Address, CallError, Fault, Memory, MemoryMut};
use std::{convert::Infallible, marker::PhantomData};
use zerocopy::{FromBytes, Unalign};

/// Serves one call. `method` takes each parameter from the words and calls the service. It is lent
/// `H`, which has a [`Held`] for each parameter, nested as `(A, (B, ()))`.
///
/// This is compiled into each trap's handler, so that a call makes only its own checks.
#[inline(always)]
pub(crate) fn handle<S, H: Held, R: TrapResult, const N: usize>(
    caller: &mut Caller<'_, S>,
    arguments: &'static [Argument; N],
    count_words: u32,
    adapted: Option<&Adapted>,
    method: impl FnOnce(&mut Caller<'_, S>, &mut Words<'_, N>, &mut H) -> Result<R, CallError>,
) -> Result<i32, CallError> {
    let given = match adapted {
        Some(adapted) => std::array::from_fn(|position| adapted.words[position]),
        None => caller.fresh_arguments(),
    };
    let mut words = Words {
        arguments,
        given,
        adapted,
        passed: count_words,
    };
    let mut held = H::default();
    let result = method(caller, &mut words, &mut held)?;
    held.commit(&mut caller.memory_mut())?;
    Ok(result.into_word())
}

/// The words of a call, in the order of its declaration.
pub(crate) struct Words<'a, const N: usize> {
    arguments: &'static [Argument; N],
    given: [i32; N],
    adapted: Option<&'a Adapted>,
    /// A bit for each word that has been taken, or that only counts a buffer.
    passed: u32,
}

impl<'a, const N: usize> Words<'a, N> {
    /// Checks the next parameter. Gives it, and what is held for the later ones.
    #[inline(always)]
    pub fn next<'h, 'm, P: Parameter<'h, 'm>, Later>(
        &mut self,
        (held, later): &'h mut (P::Held, Later),
        memory: Memory<'m>,
    ) -> Result<(P, &'h mut Later), Fault>
    where
        'a: 'm,
    {
        let position = self.passed.trailing_ones() as usize;
        self.passed |= 1 << position;
        let (argument, word) = (&self.arguments[position], self.given[position]);
        let converted = self.adapted.and_then(|it| it.converted(position));
        let bytes = match converted {
            Some((bytes, _)) => bytes,
            // The client array is checked with the rest of the game data, which knows the limit.
            None => match argument.resolve(memory, position, &self.given, 0)? {
                Value::String(range) | Value::Buffer(range) => &memory.all()[range],
                Value::Int(_) | Value::Float(_) | Value::Null => &[],
            },
        };
        let destination = Destination {
            address: Address::from_word(word),
            conversion: converted.map(|(_, conversion)| conversion),
        };
        let checked = Checked {
            word,
            bytes,
            destination,
            direction: argument.direction(),
        };
        Ok((P::read(held, checked), later))
    }
}

/// One argument, with what it points to.
pub(crate) struct Checked<'m> {
    word: i32,
    /// Any structs among them have Quake 3's layout.
    bytes: &'m [u8],
    destination: Destination,
    direction: Option<Direction>,
}

/// A parameter's type. It borrows its host-side copy for `'h` or guest memory for `'m`.
pub(crate) trait Parameter<'h, 'm>: Sized {
    const ARGUMENT: Argument;
    type Held: Held;

    fn read(held: &'h mut Self::Held, argument: Checked<'m>) -> Self;
}

/// What the host keeps of a parameter during the call.
pub(crate) trait Held: Default {
    /// Gives any result to the guest.
    #[inline(always)]
    fn commit(&self, _memory: &mut MemoryMut<'_>) -> Result<(), Fault> {
        Ok(())
    }
}

impl Held for () {}

impl<First: Held, Later: Held> Held for (First, Later) {
    #[inline(always)]
    fn commit(&self, memory: &mut MemoryMut<'_>) -> Result<(), Fault> {
        self.0.commit(memory)?;
        self.1.commit(memory)
    }
}

/// A struct's copy, and where it goes back to if it is a result.
pub(crate) struct Copied<T>(T, Option<Destination>);

impl<T: AbiType> Default for Copied<T> {
    #[inline(always)]
    fn default() -> Self {
        Self(T::new_zeroed(), None)
    }
}

impl<T: AbiType> Held for Copied<T> {
    #[inline(always)]
    fn commit(&self, memory: &mut MemoryMut<'_>) -> Result<(), Fault> {
        match self {
            Self(value, Some(destination)) => destination.write(memory, value.as_bytes()),
            Self(_, None) => Ok(()),
        }
    }
}

impl Held for Text {
    #[inline(always)]
    fn commit(&self, memory: &mut MemoryMut<'_>) -> Result<(), Fault> {
        self.0.commit(memory)
    }
}

impl<T> Held for List<T> {
    #[inline(always)]
    fn commit(&self, memory: &mut MemoryMut<'_>) -> Result<(), Fault> {
        self.0.commit(memory)
    }
}

/// A string argument that stays valid while the guest runs again.
#[derive(Default)]
pub(crate) struct CopiedText(Text);

impl Held for CopiedText {}

/// The address of an array that the engine keeps. Its stride is another argument.
pub(crate) struct Kept<T>(pub Address, PhantomData<T>);

/// Implements [`Parameter`] for each type: its kind of argument, what is held, and how it is read.
macro_rules! parameters {
    ($(
        $(<$T:ident>)? for $type:ty = $argument:expr, $Held:ty, |$held:pat_param, $checked:ident| $read:expr;
    )*) => {$(
        impl<'h, 'm $(, $T: AbiType)?> Parameter<'h, 'm> for $type {
            const ARGUMENT: Argument = $argument;
            type Held = $Held;

            #[inline(always)]
            fn read($held: &'h mut $Held, $checked: Checked<'m>) -> Self {
                $read
            }
        }
    )*};
}

const INT: Argument = Argument::of(ArgumentKind::Int);
const STRING: Argument = Argument::of(ArgumentKind::String);

const fn buffer_of<T: AbiType>(direction: Direction) -> Argument {
    Argument::buffer(direction, T::C_NAME, size_of::<T>())
}

parameters! {
    for i32 = INT, (), |_, it| it.word;
    for bool = INT, (), |_, it| it.word != 0;
    for ClientNumber = INT, (), |_, it| Self(it.word);
    for EntityNumber = INT, (), |_, it| Self(it.word);
    for FileHandle = INT, (), |_, it| Self(it.word);
    for f32 = Argument::of(ArgumentKind::Float), (), |_, it| Self::from_word(it.word);
    for &'m BStr = STRING, (), |_, it| BStr::new(it.bytes);
    for &'m [u8] = buffer_of::<u8>(Direction::In), (), |_, it| it.bytes;
    for Vec3 = buffer_of::<Self>(Direction::In), (), |_, it| {
        Self::read_from_bytes(it.bytes).expect("the size of its type")
    };
    <T> for &'m [Unalign<T>] = buffer_of::<T>(Direction::In), (), |_, it| {
        <[Unalign<T>]>::ref_from_bytes(it.bytes).expect("a whole number of elements")
    };
    <T> for &'h T = buffer_of::<T>(Direction::In), Copied<T>, |Copied(value, _), it| {
        value.as_mut_bytes().copy_from_slice(it.bytes);
        value
    };
    // A result starts as what the guest had there, so a service can leave any of it alone.
    <T> for &'h mut T = buffer_of::<T>(Direction::Out), Copied<T>, |Copied(value, destination), it| {
        value.as_mut_bytes().copy_from_slice(it.bytes);
        *destination = Some(it.destination);
        value
    };
    <T> for &'h mut List<T> = buffer_of::<T>(Direction::Out), List<T>, |list, it| {
        (list.0.destination, list.0.capacity) = (it.destination, it.bytes.len());
        list
    };
    for &'h mut Text = Argument::buffer(Direction::Out, "text", 1), Text, |text, it| {
        (text.0.destination, text.0.capacity) = (it.destination, it.bytes.len());
        if it.direction == Some(Direction::InOut) {
            text.set(it.bytes.split_str("\0").next().unwrap_or_default());
        }
        text
    };
    for &'h Text = STRING, CopiedText, |CopiedText(text), it| {
        text.0.capacity = it.bytes.len() + 1;
        text.set(it.bytes);
        text
    };
    <T> for Kept<T> = Argument::buffer(Direction::Keep, T::C_NAME, 1), (), |_, it| {
        Self(it.destination.address, PhantomData)
    };
}

impl<'h, 'm, P: Parameter<'h, 'm>> Parameter<'h, 'm> for Option<P> {
    const ARGUMENT: Argument = Argument {
        nullable: true,
        ..P::ARGUMENT
    };
    type Held = P::Held;

    #[inline(always)]
    fn read(held: &'h mut P::Held, argument: Checked<'m>) -> Self {
        match argument.word {
            0 => None,
            _ => Some(P::read(held, argument)),
        }
    }
}

/// A service method's result.
pub(crate) trait Returned {
    const RETURNS: Returns;
}

macro_rules! results {
    ($($type:ty: $kind:ident),*) => {$(
        impl Returned for $type {
            const RETURNS: Returns = Returns::$kind;
        }
    )*};
}

results!(i32: Int, bool: Int, ClientNumber: Int, EntityNumber: Int, FileHandle: Int);
results!(f32: Float, (): Void, Address: Pointer, Infallible: Never);

impl TrapResult for Infallible {
    fn into_word(self) -> i32 {
        match self {}
    }
}
