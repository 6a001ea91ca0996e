//! The macros with which each trap is declared, once.

use crate::guard::Guard;
use crate::{Argument, Trap};

/// A signature as a type, so that code can be compiled for it.
pub(crate) trait Signature: 'static {
    /// The traps that are declared with it.
    const TRAPS: &[Trap];
    const ARGUMENTS: &[Argument];
    /// At most one that judges the call, and then [`Guard::WritesGameData`] if that applies.
    const GUARDS: &[Guard];
}

/// Does something for every signature.
pub(crate) trait Visitor {
    /// `N` is how many argument words it has.
    fn visit<T: Signature, const N: usize>(&mut self);
}

/// Declares a service: its trait, the metadata of its traps, and the method of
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
/// - a [`Trap`] for each module, with the words `bytes`, `count` and `file`;
/// - a handler that checks the buffer, calls the method and writes back any results, whether
///   the module calls the trap as declared or through a dialect's adapter;
/// - a [`Signature`], from which the forwarder is compiled. The braces hold its [`Guard`]s.
///
/// A parameter's type gives its kind, which the methods of [`Argument`] in brackets refine. The
/// signature ends in `;` or a default body, and starts with one of:
///
/// - `fn`: a method that takes `&mut self`;
/// - `reads`: the same, with guest memory;
/// - `calls`: a method that takes a [`Guest`](crate::Guest), and may call it again;
/// - `glue`: no method. A free function of that name gets the guest and the dialect.
///
/// A `reads` or `calls` method may default to a plainer one, for engines that need less. Its body
/// is then `[plain { .. }]`, which declares that method too, or `(plain(arguments))`, which calls one
/// from the `with` block.
///
/// For each of those, the `@method` rules write the trait's method, and the `@call` rules call it.
macro_rules! service {
    (
        $(#[$about:meta])*
        $visibility:vis trait $Service:ident as $binder:ident $(by $provider:ident)? {
            $(with { $($item:tt)* })?
            $(
                $(#[$doc:meta])*
                [$($module:ident $number:literal $trap:ident $($dialects:ident)?),+]
                $({ $($guard:expr),+ })?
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
            $(service! {
                @method $style
                [$(#[$doc])* #[doc = ""] #[doc = concat!("Serves", $(" `", stringify!($trap), "`"),+, ".")]]
                $method($($parameter: $type),*) -> $returns $body
            })*
        }

        pub(super) mod $binder {
            use $crate::Provider;

            const PROVIDER: Provider =
                service!(@first $(Provider::$provider,)? Provider::Service(stringify!($Service)),);
            pub const DECLARED: &[&[$crate::Trap]] = &[$($method::TRAPS),*];

            pub fn visit(visitor: &mut impl $crate::declare::Visitor) {
                $(visitor.visit::<$method::Declared, { $method::ARITY }>();)*
            }

            $(pub mod $method {
                use super::super::*;

                signature! {
                    super::PROVIDER,
                    [$($module $number $trap $($dialects)?),+]
                    ($($parameter: $type $([$($refinement)*])?),*) -> $returns
                }

                #[inline(always)]
                #[allow(unused_mut, unused_variables, reason = "some traps have no arguments")]
                pub fn handle<S, T: $Service + ?Sized, F: Fn(&mut S) -> &mut T, P: $crate::marshal::Passing>(
                    caller: &mut $crate::Caller<'_, S>,
                    service: &F,
                    catalog: &$crate::Catalog,
                    passing: &P,
                ) -> Result<i32, qvm_core::CallError> {
                    use $crate::marshal::{Call, Positions};
                    let words: [i32; ARITY] = passing.words(caller);
                    $(let mut $parameter = <$type as $crate::marshal::Parameter>::Held::default();)*
                    let result = {
                        let memory = caller.guest.memory();
                        let call = Call { memory, words: &words };
                        let mut positions = Positions(COUNT_WORDS);
                        let mut kinds = PARAMETERS.iter();
                        $(
                            let kind = kinds.next().expect("one each").kind;
                            let $parameter: $type = passing.read(&mut $parameter, call, positions.take(), kind)?;
                        )*
                        service!(@call $style T::$method(caller, service, memory, catalog) $($parameter)*)?
                    };
                    let mut positions = Positions(COUNT_WORDS);
                    $(passing.commit(&$parameter, positions.take(), &mut caller.memory_mut())?;)*
                    Ok($crate::TrapResult::into_word(result))
                }

                pub struct Declared;

                impl $crate::declare::Signature for Declared {
                    const TRAPS: &[$crate::Trap] = TRAPS;
                    const ARGUMENTS: &[$crate::Argument] = TRAPS[0].arguments;
                    const GUARDS: &[$crate::guard::Guard] = {
                        #[allow(unused_imports, reason = "most signatures have no guard")]
                        use $crate::guard::Guard::*;
                        &[$($($guard),+)?]
                    };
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
                $(
                    self.serve_adapted($binder::$method::TRAPS, &service, $binder::$method::handle);
                    let catalog = self.catalog();
                    self.serve($binder::$method::TRAPS, #[inline(always)] move |caller| {
                        $binder::$method::handle(caller, &service, &catalog, &$crate::marshal::Direct)
                    });
                )*
                self
            }
        }
    };

    (@first $first:expr, $($rest:expr,)*) => { $first };

    (@method fn [$($doc:tt)*] $method:ident($($parameters:tt)*) -> $returns:tt $body:tt) => {
        $($doc)*
        fn $method(&mut self, $($parameters)*) -> Result<$returns, qvm_core::CallError> $body
    };
    (@method reads [$($doc:tt)*] $method:ident($($parameter:ident: $type:ty),*) -> $returns:tt
        [$plain:ident $body:block]
    ) => {
        $($doc)*
        fn $plain(&mut self, $($parameter: $type),*) -> Result<$returns, qvm_core::CallError> $body

        #[doc = concat!(
            "[`", stringify!($plain), "`](Self::", stringify!($plain),
            "), for an engine that needs guest memory, where the entities are."
        )]
        fn $method(&mut self, memory: qvm_core::Memory<'_>, $($parameter: $type),*)
            -> Result<$returns, qvm_core::CallError>
        {
            self.$plain($($parameter),*)
        }
    };
    (@method calls [$($doc:tt)*] $method:ident($($parameters:tt)*) -> $returns:tt
        ($plain:ident($($value:expr),*))
    ) => {
        #[doc = concat!(
            "[`", stringify!($plain), "`](Self::", stringify!($plain),
            "), for an engine that needs to call the game or to write its memory."
        )]
        #[doc = ""]
        $($doc)*
        fn $method(guest: &mut dyn $crate::Guest<Self>, $($parameters)*)
            -> Result<$returns, qvm_core::CallError>
        {
            guest.service().$plain($($value),*)
        }
    };
    (@method reads [$($doc:tt)*] $method:ident($($parameters:tt)*) -> $returns:tt $body:tt) => {
        $($doc)*
        fn $method(&mut self, memory: qvm_core::Memory<'_>, $($parameters)*)
            -> Result<$returns, qvm_core::CallError> $body
    };
    (@method calls [$($doc:tt)*] $method:ident($($parameters:tt)*) -> $returns:tt $body:tt) => {
        $($doc)*
        fn $method(guest: &mut dyn $crate::Guest<Self>, $($parameters)*)
            -> Result<$returns, qvm_core::CallError> $body
    };
    (@method glue $($rest:tt)*) => {};

    (@call fn $T:ident::$method:ident($caller:ident, $service:ident, $memory:ident, $catalog:ident) $($value:ident)*) => {
        $service($caller.state).$method($($value),*)
    };
    (@call reads $T:ident::$method:ident($caller:ident, $service:ident, $memory:ident, $catalog:ident) $($value:ident)*) => {
        $service($caller.state).$method($memory, $($value),*)
    };
    (@call calls $T:ident::$method:ident($caller:ident, $service:ident, $memory:ident, $catalog:ident) $($value:ident)*) => {
        $T::$method(&mut $crate::guest::Reentry { caller: $caller, service: $service, catalog: $catalog }, $($value),*)
    };
    (@call glue $T:ident::$method:ident($caller:ident, $service:ident, $memory:ident, $catalog:ident) $($value:ident)*) => {
        $method(
            &mut $crate::guest::Reentry { caller: $caller, service: $service, catalog: $catalog },
            $catalog.description(),
            $($value),*
        )
    };
}

/// The constants that describe one signature and the traps that have it.
macro_rules! signature {
    (
        $provider:expr,
        [$($module:ident $number:literal $trap:ident $($dialects:ident)?),+]
        ($($parameter:ident: $type:ty $([$($refinement:tt)*])?),*) -> $returns:tt
    ) => {
        pub const PARAMETERS: &[$crate::Argument] = &[$(
            <$type as $crate::marshal::Parameter>::ARGUMENT
                .named(stringify!($parameter))$(.$($refinement)*)?
        ),*];
        pub const COUNT_WORDS: u32 = $crate::signature::count_words(PARAMETERS);
        pub const ARITY: usize = PARAMETERS.len() + COUNT_WORDS.count_ones() as usize;
        pub const TRAPS: &[$crate::Trap] = &[$($crate::Trap {
            module: $crate::ModuleKind::$module,
            dialects: service!(@first $($crate::Dialects::$dialects,)? $crate::Dialects::Both,),
            number: qvm_core::TrapNumber($number),
            name: stringify!($trap),
            returns: <$returns as $crate::marshal::Returned>::RETURNS,
            arguments: &$crate::signature::with_count_words::<ARITY>(PARAMETERS),
            provider: $provider,
        }),+];
    };
}

/// Declares traps that have no service method.
macro_rules! serviceless {
    ($($rows:tt $provider:expr => $parameters:tt -> $returns:tt;)*) => {
        pub(super) const DECLARED: &[&[$crate::Trap]] = &[$({
            signature! { $provider, $rows $parameters -> $returns }
            TRAPS
        }),*];
    };
}
