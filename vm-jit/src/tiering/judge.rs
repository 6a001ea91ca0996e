//! Decides what is compiled, and when. None of it changes a result.
//!
//! A function is hot once it has been interpreted for about as long as compiling it would take, or
//! in many calls of `vmMain`. So code that runs little is never compiled. A loop gets code of its own
//! only if one call spends that long in it. Code that retreats is compiled again on the same terms.

use super::code::Code;
use crate::Mode;
use crate::ir::Effort;
use crate::retreat::{Attempt, Form};
use qvm_core::{CallError, Function, FunctionIndex, InstructionIndex, Program};
use qvm_interp::tier::{Meter, Thread};

/// The steps that pay for compiling any function, and each instruction of it. They are for a real
/// server, whose caches go cold between frames, where a step takes ten times as long as in a loop.
const STEPS_FOR_A_FUNCTION: u64 = 2560;
const STEPS_FOR_AN_INSTRUCTION: u64 = 64;

/// However little a function does, it is hot once it has been interpreted in this many calls of
/// `vmMain`.
const REGULAR_ENTRIES: u64 = 32;

/// How many steps a loop runs between two looks at its heat.
const QUANTUM: u32 = 1024;

/// About how many steps take as long as one such look.
const STEPS_FOR_A_LOOK: u64 = 16;

/// The same for going from generated code to the interpreter.
const STEPS_FOR_A_RETREAT: u64 = 64;

/// A loop runs from warm caches, so its steps pay for less.
const LOOP_FACTOR: u64 = 4;

/// A function that gains half its heat in this many calls of `vmMain` is worth full effort.
const BRISK_ENTRIES: u32 = 128;

fn cost_of_compiling(function: &Function) -> u64 {
    STEPS_FOR_A_FUNCTION + STEPS_FOR_AN_INSTRUCTION * function.range().len() as u64
}

/// For a function that is compiled only so that the next run need not interpret it.
pub(super) fn effort_at_leisure(function: &Function, heat: u64) -> Effort {
    if heat >= cost_of_compiling(function) {
        Effort::Full
    } else {
        Effort::Modest
    }
}

/// Takes the steps that a meter has counted.
fn read(meter: &mut Meter) -> u64 {
    std::mem::take(&mut meter.steps) + STEPS_FOR_A_LOOK
}

/// How quickly an instance's functions grow hot, in calls of `vmMain`.
pub(crate) struct Pace {
    entries: u32,
    /// For each function, that count when it was last found less than half hot.
    half_hot_at: Box<[u32]>,
    /// And when it was last interpreted.
    seen_at: Box<[u32]>,
}

impl Pace {
    fn new(program: &Program) -> Self {
        Self {
            entries: 0,
            half_hot_at: vec![0; program.functions().len()].into(),
            seen_at: vec![0; program.functions().len()].into(),
        }
    }

    /// The heat that a function gets for being interpreted at all in this call of `vmMain`.
    fn visit(&mut self, function: FunctionIndex, cost: u64) -> u64 {
        let seen_at = std::mem::replace(&mut self.seen_at[function.index()], self.entries);
        if seen_at == self.entries {
            return 0;
        }
        cost / REGULAR_ENTRIES
    }

    /// For a function that has just grown hot.
    fn effort(&self, function: FunctionIndex) -> Effort {
        let taken = self
            .entries
            .wrapping_sub(self.half_hot_at[function.index()]);
        if taken <= BRISK_ENTRIES {
            Effort::Full
        } else {
            Effort::Modest
        }
    }
}

/// One instance's decisions, with what its [`Mode`] needs it to remember.
pub(crate) enum Judge {
    /// Nothing is interpreted first.
    AtFirstCall,
    WhenHot(Pace),
    Random(Dice),
}

impl Judge {
    pub fn new(mode: Mode, program: &Program) -> Self {
        match mode {
            Mode::Eager | Mode::Lazy => Self::AtFirstCall,
            Mode::Tiered => Self::WhenHot(Pace::new(program)),
            Mode::Random(seed) => Self::Random(Dice(seed)),
        }
    }

    /// Counts a call of `vmMain`.
    #[inline]
    pub fn note_entry(&mut self) {
        if let Self::WhenHot(pace) = self {
            pace.entries = pace.entries.wrapping_add(1);
        }
    }

    /// The code to make a call with, if it is not to be interpreted.
    #[inline]
    pub fn call(
        &mut self,
        code: &Code,
        function: FunctionIndex,
        meter: &mut Meter,
    ) -> Result<Option<usize>, CallError> {
        let compiles_now = match self {
            Self::WhenHot(pace) => return warm_call(code, function, meter, pace),
            Self::AtFirstCall => true,
            Self::Random(dice) => dice.one_in(3),
        };
        if !compiles_now {
            return Ok(None);
        }
        let address = code.demand(function).map_err(CallError::host)?;
        if address.is_none() {
            leave_to_interpreter(meter);
        }
        Ok(address)
    }

    /// The code with which the innermost function is to go on from `head`, if any.
    pub fn turn(
        &mut self,
        code: &Code,
        function: FunctionIndex,
        head: InstructionIndex,
        thread: &mut Thread,
    ) -> Result<Option<usize>, CallError> {
        let compiles_now = match self {
            Self::WhenHot(_) | Self::AtFirstCall => return warm_loop(code, function, head, thread),
            Self::Random(dice) => dice.one_in(4),
        };
        if !compiles_now {
            return Ok(None);
        }
        code.demand_loop(function, head).map_err(CallError::host)
    }

    /// Has code that has retreated compiled again, if that is due. `steps` have been interpreted in
    /// its functions since they were last counted.
    pub fn retreat(&mut self, code: &Code, attempt: Attempt, steps: u64) -> Result<(), CallError> {
        let Some(mut next) = attempt.next() else {
            return Ok(());
        };
        let is_due = if let Self::Random(dice) = self {
            next.effort = [Effort::Modest, Effort::Full][dice.below(2) as usize];
            dice.one_in(3)
        } else {
            let function = attempt.form.function;
            let cost = cost_of_compiling(code.program().function(function));
            let visit = match self {
                Self::WhenHot(pace) => pace.visit(function, cost),
                _ => 0,
            };
            let lost = code.warm_by_retreat(attempt, steps + STEPS_FOR_A_RETREAT + visit);
            // Each generation must lose twice as much as the one before.
            lost >> attempt.generation.0 >= cost
        };
        if is_due {
            code.request(next).map_err(CallError::host)?;
        }
        Ok(())
    }

    /// Whether generated code is to call a function's code directly from now on.
    #[inline]
    pub fn links(&mut self) -> bool {
        match self {
            Self::Random(dice) => dice.one_in(2),
            _ => true,
        }
    }

    /// How many calls generated code may make before it hands over, if `room` of them fit.
    #[inline]
    pub fn native_calls(&mut self, room: u32) -> u32 {
        let Self::Random(dice) = self else {
            return room;
        };
        if dice.one_in(4) {
            return room.min(dice.below(8));
        }
        room
    }
}

/// Stops the offers of a function's calls. A loop of it may still earn code of its own.
fn leave_to_interpreter(meter: &mut Meter) {
    meter.steps = 0;
    meter.offer_calls_at = u32::MAX;
    meter.offer_loops_at = QUANTUM;
}

#[inline]
fn warm_call(
    code: &Code,
    function: FunctionIndex,
    meter: &mut Meter,
    pace: &mut Pace,
) -> Result<Option<usize>, CallError> {
    if let Some(address) = code.address(function) {
        return Ok(Some(address));
    }
    if code.is_over_budget(function) {
        leave_to_interpreter(meter);
        return Ok(None);
    }
    let cost = cost_of_compiling(code.program().function(function));
    let heat = code.warm(function, read(meter) + pace.visit(function, cost));
    let is_hot = heat >= cost;
    if is_hot {
        let attempt = Attempt::first(Form::of_call(function), pace.effort(function));
        code.request(attempt).map_err(CallError::host)?;
    } else if heat < cost / 2 {
        pace.half_hot_at[function.index()] = pace.entries;
    }
    meter.offer_loops_at = QUANTUM;
    Ok(None)
}

fn warm_loop(
    code: &Code,
    function: FunctionIndex,
    head: InstructionIndex,
    thread: &mut Thread,
) -> Result<Option<usize>, CallError> {
    let steps = read(thread.meter(function));
    // The next call, if there is one, finds out whether this has made the function hot.
    code.warm(function, steps);
    let loops = code.loops(function, head);
    let cost = cost_of_compiling(code.program().function(function));
    let looped = thread.looped();
    if !loops.any_is_pending {
        *looped += steps;
    }
    // Each further loop of a function must earn twice as much, which bounds their number.
    let has_earned = *looped >> loops.count >= LOOP_FACTOR * cost;
    if has_earned && loops.address.is_none() && !loops.is_interpreted {
        *looped = 0;
        let attempt = Attempt::first(Form::of_loop(function, head), Effort::Full);
        code.request(attempt).map_err(CallError::host)?;
    }
    // For a while after a loop has got code, every turn is looked at, so that its head is not missed.
    let looks_always = loops.any_is_ready && *thread.looped() < cost;
    thread.meter(function).offer_loops_at = if looks_always { 0 } else { QUANTUM };
    Ok(loops.address)
}

/// A seeded generator. It need not be good, only repeatable.
pub(crate) struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: u32) -> u32 {
        const MULTIPLIER: u64 = 6_364_136_223_846_793_005;
        self.0 = self.0.wrapping_mul(MULTIPLIER).wrapping_add(1);
        (self.0 >> 33) as u32 % bound
    }

    fn one_in(&mut self, bound: u32) -> bool {
        self.below(bound) == 0
    }
}
