//! Keeps the engine's stack free of anything that needs dropping.
//!
//! An engine leaves a trap by `longjmp` whenever it meets an error. So the game lives in a
//! coroutine, which hands each trap to a bare loop on the engine's own stack. A jump skips only
//! that loop, and the coroutine ends later by ordinary returns.

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult, Yielder};
use std::{cell::Cell, mem::ManuallyDrop, ptr::NonNull};

/// The engine's trap function. It takes the trap's number, then its arguments.
pub type Syscall = unsafe extern "C" fn(isize, ...) -> isize;

/// The most arguments that a qagame trap has.
pub(crate) const MAX_ARGUMENTS: usize = 13;

/// A trap as the engine takes it: the number, then integers, float bits and host addresses.
pub(crate) type Words = [isize; 1 + MAX_ARGUMENTS];

/// For the loader and the interpreter. The JIT has a stack of its own.
const STACK_BYTES: usize = 8 << 20;

/// A call of `vmMain`.
#[derive(Clone, Copy)]
pub(crate) struct Command {
    pub number: i32,
    pub arguments: [i32; 3],
}

/// What the engine does next.
#[derive(Clone, Copy)]
pub(crate) enum Turn {
    /// It calls `vmMain`, perhaps from inside a trap.
    Calls(Command),
    /// It returns from the latest trap.
    Returns(i32),
    /// It has unloaded the game, and will answer nothing more.
    Left,
}

/// What crosses the switch fits in a register, as it does twice in every trap. For anything but
/// a trap and its result it is `None`, and the rest goes through the [`Bridge`].
type Request = Option<NonNull<Words>>;
type Reply = Option<i32>;

/// The game's end of the bridge.
#[derive(Clone, Copy)]
pub(crate) struct Port(*const Yielder<Reply, Request>);

impl Port {
    /// Has the engine serve a trap.
    ///
    /// # Safety
    /// The words must be valid arguments of that trap, and what they point at must not be borrowed.
    #[inline(always)]
    pub unsafe fn trap(self, words: &Words) -> Turn {
        self.request(Some(words.into()))
    }

    /// Returns from the latest call of `vmMain`.
    #[inline]
    pub fn answer(self, result: isize) -> Turn {
        BRIDGE.with(|bridge| bridge.answer.set(result));
        self.request(None)
    }

    #[inline(always)]
    fn request(self, request: Request) -> Turn {
        // SAFETY: Only `connect` makes a port, for a game that cannot outlive its coroutine and
        // that keeps it in no static. A port cannot be sent to another thread.
        turn_of(unsafe { &*self.0 }.suspend(request))
    }
}

#[inline(always)]
fn turn_of(reply: Reply) -> Turn {
    reply.map_or_else(|| BRIDGE.with(|bridge| bridge.turn.get()), Turn::Returns)
}

type Game = Coroutine<Reply, Request, ()>;

struct Bridge {
    /// Empty while the game runs, so that a call from the engine's signal handler finds no game.
    /// The thread's end does not drop it, as engines exit from inside traps.
    game: Cell<Option<ManuallyDrop<Box<Game>>>>,
    syscall: Cell<Option<Syscall>>,
    /// Tells a trap that returns after its game was replaced.
    generation: Cell<u64>,
    turn: Cell<Turn>,
    answer: Cell<isize>,
}

thread_local! {
    static BRIDGE: Bridge = const {
        Bridge { game: Cell::new(None), syscall: Cell::new(None), generation: Cell::new(0), turn: Cell::new(Turn::Left), answer: Cell::new(0) }
    };
}

impl Bridge {
    /// Runs the game until it wants something, or gives `None` if it is over.
    #[inline(always)]
    fn resume(&self, reply: Reply) -> Option<Request> {
        let mut game = self.game.take()?;
        match game.resume(reply) {
            CoroutineResult::Yield(request) => {
                self.game.set(Some(game));
                Some(request)
            }
            CoroutineResult::Return(()) => {
                drop(ManuallyDrop::into_inner(game));
                None
            }
        }
    }
}

/// Ends any earlier game, and readies a new one. When `game` returns, the call in progress and
/// all later ones give 0.
///
/// # Safety
/// `syscall` must serve qagame's traps.
pub(crate) unsafe fn connect(syscall: Syscall, game: fn(Port, Turn)) {
    BRIDGE.with(|bridge| {
        bridge.turn.set(Turn::Left);
        while bridge.resume(None).is_some() {}
        bridge.generation.set(bridge.generation.get() + 1);
        bridge.syscall.set(Some(syscall));
        let Some(stack) = DefaultStack::new(STACK_BYTES).ok() else {
            let error = crate::engine::number_of("G_ERROR");
            // SAFETY: The trap takes one string, and nothing here needs dropping.
            unsafe {
                syscall(
                    error,
                    c"qvm: the system refused memory for a stack".as_ptr(),
                )
            };
            return;
        };
        let game = Game::with_stack(stack, move |yielder, reply| {
            game(Port(yielder), turn_of(reply))
        });
        bridge.game.set(Some(ManuallyDrop::new(Box::new(game))));
    });
}

/// Runs one call of `vmMain`, and the traps that it makes.
pub(crate) fn call(command: Command) -> isize {
    BRIDGE.with(|bridge| {
        let Some(syscall) = bridge.syscall.get() else {
            return 0;
        };
        let generation = bridge.generation.get();
        bridge.turn.set(Turn::Calls(command));
        let mut reply = None;
        while bridge.generation.get() == generation {
            let words = match bridge.resume(reply) {
                Some(Some(words)) => words.as_ptr(),
                Some(None) => return bridge.answer.get(),
                None => break,
            };
            // SAFETY: The words lie in the suspended `Port::trap`, whose caller vouches for them.
            // If the engine jumps away, no frame between it and `vmMain` has anything to drop.
            let result = unsafe {
                // One word at a time: wider loads would wait for the stores that have just made them.
                let words: Words =
                    std::array::from_fn(|at| (&raw const (*words)[at]).read_volatile());
                let [number, a, b, c, d, e, f, g, h, i, j, k, l, m] = words;
                syscall(number, a, b, c, d, e, f, g, h, i, j, k, l, m)
            };
            reply = Some(result as i32);
        }
        0
    })
}
