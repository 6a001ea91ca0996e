//! What the guest is running towards.

use super::game_time::GameTime;
use super::stop::Stop;
use qvm_runtime::timeline::TapeIndex;

/// A point in a run. Each instruction is one, and so is each failure of an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Moment {
    /// In a recording, the tape. A live run is all one.
    pub tape: TapeIndex,
    pub step: u64,
}

impl Moment {
    pub fn start_of(tape: TapeIndex) -> Self {
        Self { tape, step: 0 }
    }
}

/// What the guest is at, as far as stepping cares.
#[derive(Clone, Copy)]
pub(super) struct Here {
    pub moment: Moment,
    /// How many functions are active.
    pub depth: usize,
    pub starts_line: bool,
    pub is_enter: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Line,
    Instruction,
}

/// A step forwards.
pub(super) struct Stride {
    unit: Unit,
    /// It ends at the next unit that is no deeper than this.
    deepest: usize,
    /// It also ends as soon as fewer functions than this are active.
    from_depth: usize,
    pub stop: Stop,
}

impl Stride {
    pub fn into(unit: Unit, depth: usize) -> Self {
        Self {
            unit,
            deepest: usize::MAX,
            from_depth: depth,
            stop: Stop::Step,
        }
    }

    pub fn over(unit: Unit, depth: usize) -> Self {
        Self {
            deepest: depth,
            ..Self::into(unit, depth)
        }
    }

    /// Out of `vmMain` is on into its next call.
    pub fn out(unit: Unit, depth: usize) -> Self {
        Self {
            deepest: depth - 1,
            ..Self::into(unit, depth)
        }
    }

    /// To the very next unit.
    pub fn halting(unit: Unit, stop: Stop) -> Self {
        Self {
            stop,
            ..Self::into(unit, 0)
        }
    }

    /// The outermost call has ended, so whatever comes next will do.
    pub fn leave_call(&mut self) {
        (self.deepest, self.from_depth) = (usize::MAX, 0);
    }

    pub fn ends(&self, here: Here) -> bool {
        let starts_unit = self.unit == Unit::Instruction || here.starts_line;
        here.depth < self.from_depth || starts_unit && here.depth <= self.deepest
    }
}

/// What going backwards looks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sought {
    Instruction,
    /// The start of a line in this function or its callers.
    Line,
    /// A breakpoint, or a write that a watchpoint sees.
    Hit,
    /// The last instruction of the recording.
    End,
}

/// A moment to stop at, and why.
pub(super) struct Destination {
    pub moment: Moment,
    pub stop: Stop,
}

/// Looks for the last of something before a moment, by running up to that moment.
pub(super) struct Search {
    sought: Sought,
    pub until: Moment,
    found: Option<Destination>,
    /// For each active function, when it last started a line.
    line_starts: Vec<Option<Moment>>,
}

impl Search {
    pub fn new(sought: Sought, until: Moment) -> Self {
        Self {
            sought,
            until,
            found: None,
            line_starts: Vec::new(),
        }
    }

    /// `change` is what a watchpoint has seen since the moment before.
    pub fn visit(&mut self, here: Here, breakpoint: Option<Stop>, change: Option<Stop>) {
        let moment = here.moment;
        match self.sought {
            Sought::Instruction => self.note(moment, Some(Stop::Step)),
            Sought::End => self.note(moment, Some(Stop::End)),
            Sought::Line => self.note_line(here),
            Sought::Hit => {
                let step = moment.step.saturating_sub(1);
                self.note(Moment { step, ..moment }, change);
                self.note(moment, breakpoint);
            }
        }
    }

    fn note(&mut self, moment: Moment, stop: Option<Stop>) {
        if let Some(stop) = stop.filter(|_| moment < self.until) {
            self.found = Some(Destination { moment, stop });
        }
    }

    fn note_line(&mut self, here: Here) {
        self.line_starts.resize(here.depth, None);
        let innermost = &mut self.line_starts[here.depth - 1];
        if here.is_enter {
            *innermost = None;
        } else if here.starts_line && here.moment < self.until {
            *innermost = Some(here.moment);
        }
    }

    pub fn finish(&mut self) -> Option<Destination> {
        if let Some(&moment) = self.line_starts.iter().flatten().next_back() {
            self.note(moment, Some(Stop::Step));
        }
        self.found.take()
    }
}

pub(super) enum Goal {
    /// A breakpoint, a watchpoint or a fault. These also end a stride.
    Run,
    Stride(Stride),
    /// Nothing: the call is being given up, so as to go back from this moment.
    Back(Sought, Moment),
    Search(Search),
    /// This moment of a recording. Nothing stops the guest before it.
    Reach(Destination),
    /// The next frame that is not before this time. Only a fault stops the guest before it.
    Time(GameTime),
    /// Nothing: the call is being given up, so as to look for this time from the recording's start.
    Rewind(GameTime),
    /// Nothing: the editor has gone.
    Quit,
}
