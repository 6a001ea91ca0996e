//! Keeps the engine's stack free of anything that needs dropping.
//!
//! An engine leaves a trap by `longjmp` whenever it meets an error. So the game lives on a stack of
//! its own, and borrows the engine's for each trap. A jump skips only the bare frame of `vmMain`,
//! and the game ends later by ordinary returns. "The game" is whichever module this library serves.

use crate::sys::{self, MAX_ARGUMENTS, Resumed, Stacks, Syscall, Words};
use qvm_jit::Stack;
use qvm_runtime::direct::{HOST_SPANS, Span};
use qvm_runtime::gate::{DirectWay, ServeDirect};
use qvm_runtime::{TrapNumber, TrapTable};
use std::{cell::Cell, io, mem::ManuallyDrop, ptr, sync::Arc};

/// A call of `vmMain`.
#[derive(Clone, Copy)]
pub(crate) struct Command {
    pub number: i32,
    pub arguments: [i32; 3],
}

/// A pointer as a trap's argument.
#[inline]
pub(crate) fn word<T: ?Sized>(pointer: *const T) -> isize {
    pointer.expose_provenance().cast_signed()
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

/// A game's whole life. It starts with the engine's first turn.
pub(crate) type Game = fn(Port, Turn);

struct Bridge {
    stacks: Stacks,
    game: Cell<Option<Game>>,
    /// The thread's end does not drop it, as engines exit from inside traps.
    game_stack: Cell<Option<ManuallyDrop<Arc<Stack>>>>,
    /// What the game was resumed for, other than a trap's result.
    turn: Cell<Turn>,
    answer: Cell<isize>,
}

thread_local! {
    static BRIDGE: Bridge = const {
        Bridge {
            stacks: Stacks {
                engine: Cell::new(0),
                game: Cell::new(0),
                generation: Cell::new(0),
                syscall: Cell::new(None),
            },
            game: Cell::new(None),
            game_stack: Cell::new(None),
            turn: Cell::new(Turn::Left),
            answer: Cell::new(0),
        }
    };
}

/// What an engine has connected on one thread.
#[derive(Clone, Copy)]
pub(crate) struct Line {
    /// There is none on a thread that has never had a game.
    pub syscall: Option<Syscall>,
    /// Differs between threads.
    pub thread: usize,
}

/// The game's end of the bridge. Only the game has one, and it cannot go to another thread.
#[derive(Clone, Copy)]
pub(crate) struct Port(*const Bridge);

impl Port {
    #[inline(always)]
    fn bridge(&self) -> &Bridge {
        // SAFETY: It is this thread's, and has no destructor.
        unsafe { &*self.0 }
    }

    /// Whether the engine has unloaded the game. No trap may be made after that.
    pub fn has_left(self) -> bool {
        self.last_command().is_none()
    }

    /// The engine's latest call of `vmMain`, unless it has left.
    pub fn last_command(self) -> Option<Command> {
        match self.last_turn() {
            Turn::Calls(command) => Some(command),
            Turn::Returns(_) | Turn::Left => None,
        }
    }

    /// The engine's trap function, and the thread that it called on.
    pub fn line(self) -> Line {
        Line {
            syscall: self.bridge().stacks.syscall.get(),
            thread: self.0.addr(),
        }
    }

    /// Has the engine serve a trap.
    ///
    /// # Safety
    /// The arguments must be valid for that trap, and what they point at must not be borrowed.
    #[inline(always)]
    pub unsafe fn trap<const N: usize>(self, number: TrapNumber, arguments: &[isize; N]) -> Turn {
        let mut words = Words::default();
        words[0] = number.index().cast_signed();
        words[1..]
            .iter_mut()
            .zip(arguments)
            .for_each(|(word, argument)| *word = *argument);
        assert!(N <= MAX_ARGUMENTS, "the engine takes no more");
        // SAFETY: The game is running, so the engine is suspended. The caller promises the words.
        self.turn_after(unsafe { sys::trap::<N>(&raw const self.bridge().stacks, words) })
    }

    /// Has generated code make its direct calls as [`trap`](Self::trap) would. If the engine does not
    /// just return, `H` goes on from [`last_turn`](Self::last_turn).
    ///
    /// # Safety
    /// It must be for a `TrapTable<S>` that only this game uses, and as for [`DirectWay::new`].
    pub unsafe fn direct_way<S, H: ServeDirect<S, TrapTable<S>>>(
        self,
        spans: [Span; HOST_SPANS],
    ) -> DirectWay {
        let stacks = ptr::from_ref(&self.bridge().stacks).expose_provenance();
        // SAFETY: The caller promises the calls, and the function takes these stacks.
        unsafe { DirectWay::new(sys::direct::<S, TrapTable<S>, H>, stacks, spans) }
    }

    /// What the game was last resumed for, other than a trap's result.
    pub fn last_turn(self) -> Turn {
        self.bridge().turn.get()
    }

    /// Returns from the latest call of `vmMain`.
    pub fn answer(self, result: isize) -> Turn {
        let Bridge { stacks, answer, .. } = self.bridge();
        answer.set(result);
        // SAFETY: The game is running, so the engine is suspended.
        self.turn_after(unsafe { sys::switch(stacks.game.as_ptr(), stacks.engine.get()) })
    }

    #[inline(always)]
    fn turn_after(self, resumed: Resumed) -> Turn {
        match resumed {
            Some(result) => Turn::Returns(result),
            None => self.last_turn(),
        }
    }
}

/// The bottom of the game's stack.
extern "C" fn live() -> ! {
    let port = Port(BRIDGE.with(ptr::from_ref));
    let bridge = port.bridge();
    if let Some(game) = bridge.game.get() {
        game(port, bridge.turn.get());
    }
    let Stacks {
        engine, generation, ..
    } = &bridge.stacks;
    bridge.game.set(None);
    generation.set(generation.get() + 1);
    // SAFETY: The engine is suspended. Nothing knows where this side stops, so it is never resumed.
    unsafe { sys::switch(&mut 0, engine.get()) };
    unreachable!("an ended game was resumed")
}

impl Bridge {
    /// # Safety
    /// `syscall` must serve the game's traps, and no earlier game may be resumed until it has ended.
    unsafe fn start(&self, syscall: Syscall, game: Game) -> io::Result<()> {
        let stack = Arc::new(Stack::new()?);
        stack.lend();
        // SAFETY: The stack is new, and is kept until the game has ended.
        let start = unsafe { sys::prepare(&stack, live) };
        self.game_stack.set(Some(ManuallyDrop::new(stack)));
        self.game.set(Some(game));
        self.stacks.syscall.set(Some(syscall));
        self.stacks.game.set(start);
        Ok(())
    }

    fn end(&self) {
        while self.resume(Turn::Left).is_some() {}
    }

    /// Runs the game until it answers or ends.
    #[inline(always)]
    fn resume(&self, turn: Turn) -> Option<isize> {
        let stacks = &self.stacks;
        let game = stacks.game.replace(0);
        if game == 0 {
            return None;
        }
        let (generation, outer_call) = (stacks.generation.get(), stacks.engine.get());
        self.turn.set(turn);
        // SAFETY: The game was suspended there, and has just been forgotten.
        unsafe { sys::switch(stacks.engine.as_ptr(), game) };
        stacks.engine.set(outer_call);
        if self.game.get().is_none() {
            drop(self.game_stack.take().map(ManuallyDrop::into_inner));
        }
        (stacks.generation.get() == generation).then(|| self.answer.get())
    }
}

/// Ends any earlier game, and readies a new one. When `game` returns, the call in progress and
/// all later ones have no answer.
///
/// # Safety
/// `syscall` must serve the game's traps.
pub(crate) unsafe fn connect(syscall: Syscall, game: Game) -> io::Result<()> {
    BRIDGE.with(|bridge| {
        bridge.end();
        // SAFETY: The caller promises the function, and the earlier game has ended.
        unsafe { bridge.start(syscall, game) }
    })
}

/// Runs one call of `vmMain`, and the traps that it makes. An ended game answers 0.
///
/// It gives back this thread's line if that is *unattended*: there is no game, or the game is
/// running and a signal's handler has interrupted it.
#[inline]
pub(crate) fn call(command: Command) -> Result<isize, Line> {
    BRIDGE.with(|bridge| {
        if bridge.stacks.game.get() == 0 {
            return Err(Port(bridge).line());
        }
        Ok(bridge.resume(Turn::Calls(command)).unwrap_or(0))
    })
}

/// Runs a game for one call, and leaves any game that has been interrupted as it was.
///
/// # Safety
/// `syscall` must serve the game's traps, and this thread's line must be [unattended](call).
pub(crate) unsafe fn call_aside(syscall: Syscall, game: Game, command: Command) {
    BRIDGE.with(|bridge| {
        let Bridge { stacks, .. } = bridge;
        let (interrupted, stack) = (bridge.game.take(), bridge.game_stack.take());
        let (turn, answer) = (bridge.turn.get(), bridge.answer.get());
        let (generation, own_syscall) = (stacks.generation.get(), stacks.syscall.get());
        // SAFETY: The caller promises the function. An interrupted game goes on only after this.
        if unsafe { bridge.start(syscall, game) }.is_ok() {
            bridge.resume(Turn::Calls(command));
            bridge.end();
        }
        bridge.game.set(interrupted);
        bridge.game_stack.set(stack);
        bridge.turn.set(turn);
        bridge.answer.set(answer);
        stacks.generation.set(generation);
        stacks.syscall.set(own_syscall);
    });
}
