//! Lets a closure with typed arguments serve a trap.

use super::Caller;
use qvm_core::{Address, CallError};

/// A type that one argument word can be read as.
pub trait TrapArgument {
    /// Reads the word.
    fn from_word(word: i32) -> Self;
}

/// A type that a trap can return.
pub trait TrapResult {
    /// The word that the guest gets.
    fn into_word(self) -> i32;
}

macro_rules! words {
    ($($type:ty: $from:expr, $into:expr;)*) => {$(
        impl TrapArgument for $type {
            #[inline]
            fn from_word(word: i32) -> Self {
                $from(word)
            }
        }

        impl TrapResult for $type {
            #[inline]
            fn into_word(self) -> i32 {
                $into(self)
            }
        }
    )*};
}

words! {
    i32: i32::from, i32::from;
    u32: i32::cast_unsigned, u32::cast_signed;
    bool: |word| word != 0, i32::from;
    f32: |word| f32::from_bits(word as u32), |value: f32| value.to_bits() as i32;
    Address: |word| Address(word as u32), |address: Address| address.0 as i32;
}

impl TrapResult for () {
    #[inline]
    fn into_word(self) -> i32 {
        0
    }
}

/// A closure `Fn(&mut Caller<S>, A1, A2, ...) -> Result<R, CallError>`, with up to sixteen
/// [`TrapArgument`]s and a [`TrapResult`].
pub trait Handler<S, A>: Send + Sync + 'static {
    /// How many argument words it takes.
    const ARITY: usize;

    /// Reads the arguments and calls the closure.
    fn serve(&self, caller: &mut Caller<'_, S>) -> Result<i32, CallError>;
}

macro_rules! handlers {
    ($($type:ident $word:ident)*) => {
        impl<S, Function, Return, $($type: TrapArgument),*> Handler<S, ($($type,)*)> for Function
        where
            Function: Fn(&mut Caller<'_, S>, $($type),*) -> Result<Return, CallError> + Send + Sync + 'static,
            Return: TrapResult,
        {
            const ARITY: usize = <[&str]>::len(&[$(stringify!($word)),*]);

            #[inline(always)]
            fn serve(&self, caller: &mut Caller<'_, S>) -> Result<i32, CallError> {
                let [$($word),*] = caller.fresh_arguments();
                self(caller, $($type::from_word($word)),*).map(Return::into_word)
            }
        }

        handlers!(@fewer $($type $word)*);
    };
    (@fewer) => {};
    (@fewer $_type:ident $_word:ident $($rest:tt)*) => { handlers!($($rest)*); };
}

handlers!(A a B b C c D d E e F f G g H h I i J j K k L l M m N n O o P p);
