//! The macros with which each trap is declared, once.

use crate::Trap;

/// A declaration as a type, so that code can be compiled for it.
pub(crate) trait Signature: 'static {
    /// The traps that share it. There are none for a signature that only a dialect knows.
    const TRAPS: &[Trap];
}

/// Does something for every declared signature.
pub(crate) trait Visitor {
    /// `N` is how many argument words it has.
    fn visit<T: Signature, const N: usize>(&mut self);
}

/// Declares a service: its trait, its traps, and the method of
/// [`StandardTraps`](crate::StandardTraps) that binds them. This entry:
///
/// ```text
/// [Qagame 12 G_FS_WRITE, Ui 15 UI_FS_WRITE] { File(2) }
/// fn write(bytes: &[u8] [counted_by(1)], file: FileHandle) -> ();
/// ```
///
/// becomes:
///
/// - the method `fn write(&mut self, bytes: &[u8], file: FileHandle) -> Served`;
/// - a [`Trap`] for each module, with the words `bytes`, `count` and `file`, and the
///   [precautions](crate::precaution) in the braces. A trap that Quake 3 lacks has no number;
/// - a function that has [`marshal::handle`](crate::marshal::handle) call the method;
/// - a [`Signature`], for which the [forwarder](crate::forward) is compiled.
///
/// A parameter's type gives its kind, which the methods of [`Argument`](crate::Argument) in
/// brackets refine. The entry ends in `;` or a default body, and its first word says what else the
/// method is given:
///
/// - `fn`: `&mut self`;
/// - `reads`: the same, and guest memory;
/// - `calls`: a [`Guest`](crate::Guest), which it may call again;
/// - `glue`: there is no method. A free function of that name gets the guest and the dialect.
///
/// `with` adds items to the trait, and `reset by` names the one that a reset of the instance calls.
macro_rules! service {
    (
        $(#[$about:meta])*
        $visibility:vis trait $Service:ident as $binder:ident $(by $provider:ident)? {
            $(reset by $reset:ident;)?
            $(with { $($item:tt)* })?
            $(
                $(#[$doc:meta])*
                [$($module:ident $($number:literal)? $trap:ident),+] $({ $($precaution:expr),+ })?
                $style:ident $method:ident(
                    $($parameter:ident: $type:ty $([$($refinement:tt)*])?),*
                ) -> $returns:tt $body:tt
            )*
        }
    ) => {
        $(#[$about])*
        #[allow(unused_variables, clippy::too_many_arguments, reason = "the traps fix the signatures")]
        $visibility trait $Service {
            $($($item)*)?
            $(method! {
                $style
                [$(#[$doc])* #[doc = ""] #[doc = concat!("Serves", $(" `", stringify!($trap), "`"),+, ".")]]
                $method($($parameter: $type),*) -> $returns $body
            })*
        }

        pub(super) mod $binder {
            use $crate::Provider;

            const PROVIDER: Provider = [$(Provider::$provider,)? Provider::Service(stringify!($Service))][0];
            pub const DECLARED: &[&[$crate::Trap]] = &[$($method::TRAPS),*];

            pub fn visit(visitor: &mut impl $crate::declare::Visitor) {
                $(visitor.visit::<$method::Declared, { $method::ARITY }>();)*
            }

            $(pub mod $method {
                use super::super::*;

                traps! {
                    super::PROVIDER, [$($module $($number)? $trap),+] [$($($precaution),+)?]
                    ($($parameter: $type $([$($refinement)*])?),*) -> $returns
                }

                pub struct Declared;

                impl $crate::declare::Signature for Declared {
                    const TRAPS: &[Trap] = TRAPS;
                }

                #[inline(always)]
                #[allow(unused_variables, reason = "few methods need all of these")]
                pub fn serve<S, T: $Service + ?Sized, F: Fn(&mut S) -> &mut T>(
                    caller: &mut $crate::Caller<'_, S>,
                    service: &F,
                    catalog: $crate::Catalog,
                    adapted: Option<&$crate::adapter::Adapted>,
                ) -> Served<i32> {
                    $crate::marshal::handle(caller, ARGUMENTS, COUNT_WORDS, adapted, #[inline(always)] |caller, words, held| {
                        let memory = caller.guest.memory();
                        $(let ($parameter, held) = words.next::<$type, _>(held, memory)?;)*
                        let () = *held;
                        call!($style T::$method(caller, service, memory, catalog) $($parameter)*)
                    })
                }
            })*
        }

        impl<S: 'static> $crate::StandardTraps<S> {
            #[doc = concat!(
                "Serves the traps of [`", stringify!($Service), "`](crate::services::",
                stringify!($Service), ") with the part of the state that `service` picks."
            )]
            #[must_use]
            $visibility fn $binder<T: $Service + ?Sized + 'static>(
                mut self,
                service: impl Fn(&mut S) -> &mut T + Copy + Send + Sync + 'static,
            ) -> Self {
                $(self.on_reset(move |state| service(state).$reset());)?
                $(self.serve($binder::$method::TRAPS, service, $binder::$method::serve);)*
                self
            }
        }
    };
}

/// Writes a service's method.
macro_rules! method {
    (fn [$($doc:tt)*] $name:ident($($parameters:tt)*) -> $returns:tt $body:tt) => {
        $($doc)* fn $name(&mut self, $($parameters)*) -> Served<$returns> $body
    };
    (reads [$($doc:tt)*] $name:ident($($parameters:tt)*) -> $returns:tt $body:tt) => {
        $($doc)* fn $name(&mut self, memory: Memory<'_>, $($parameters)*) -> Served<$returns> $body
    };
    (calls [$($doc:tt)*] $name:ident($($parameters:tt)*) -> $returns:tt $body:tt) => {
        $($doc)* fn $name(guest: &mut dyn Guest<Self>, $($parameters)*) -> Served<$returns> $body
    };
    (glue $($rest:tt)*) => {};
}

/// Calls a service's method.
macro_rules! call {
    (fn $T:ident::$name:ident($caller:ident, $service:ident, $memory:ident, $catalog:ident) $($value:ident)*) => {
        $service($caller.state).$name($($value),*)
    };
    (reads $T:ident::$name:ident($caller:ident, $service:ident, $memory:ident, $catalog:ident) $($value:ident)*) => {
        $service($caller.state).$name($memory, $($value),*)
    };
    (calls $T:ident::$name:ident($caller:ident, $service:ident, $memory:ident, $catalog:ident) $($value:ident)*) => {
        $T::$name(&mut Reentry::new($caller, $service, $catalog), $($value),*)
    };
    (glue $T:ident::$name:ident($caller:ident, $service:ident, $memory:ident, $catalog:ident) $($value:ident)*) => {
        $name(&mut Reentry::new($caller, $service, $catalog), $catalog.description(), $($value),*)
    };
}

/// The constants that describe the traps of one signature.
macro_rules! traps {
    (
        $provider:expr, [$($module:ident $($number:literal)? $trap:ident),+] [$($precaution:expr),*]
        ($($parameter:ident: $type:ty $([$($refinement:tt)*])?),*) -> $returns:tt
    ) => {
        const PARAMETERS: &[$crate::Argument] = &[$(
            <$type as $crate::marshal::Parameter>::ARGUMENT
                .named(stringify!($parameter))$(.$($refinement)*)?
        ),*];
        const COUNT_WORDS: u32 = $crate::signature::count_words(PARAMETERS);
        pub const ARITY: usize = PARAMETERS.len() + COUNT_WORDS.count_ones() as usize;
        const ARGUMENTS: &[$crate::Argument; ARITY] = &$crate::signature::with_count_words(PARAMETERS);
        const PRECAUTIONS: &[Precaution] = &[$({ use Precaution::*; $precaution }),*];
        pub const TRAPS: &[Trap] = &[$(Trap::declared(
            $crate::ModuleKind::$module,
            [$(qvm_core::TrapNumber($number),)? Trap::UNNUMBERED][0],
            stringify!($trap),
            ARGUMENTS,
            <$returns as $crate::marshal::Returned>::RETURNS,
            $provider,
            PRECAUTIONS,
        )),+];
    };
}

/// Declares traps that have no service method.
macro_rules! serviceless {
    ($($rows:tt $provider:expr => $parameters:tt -> $returns:tt;)*) => {
        pub(super) const DECLARED: &[&[Trap]] = &[$({
            traps! { $provider, $rows [] $parameters -> $returns }
            TRAPS
        }),*];
    };
}
