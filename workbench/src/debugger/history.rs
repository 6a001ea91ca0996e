//! Plays a recording in either direction.
//!
//! Nothing runs backwards. To find the last line, breakpoint or write before a moment, the guest
//! runs up to that moment again from a little earlier, and then once more to what was found.

use super::game_time::GameTime;
use super::goal::{Destination, Goal, Moment, Search, Sought, Stride, Unit};
use super::probe::{Probe, Shared};
use super::session::Session;
use super::stop::Stop;
use qvm_runtime::ReplayError;
use qvm_runtime::timeline::{Lookout, Played, TapeIndex, Timeline, Watch};

pub(super) struct History<'a> {
    pub shared: &'a Shared,
    pub timeline: &'a mut Timeline,
    /// For the calls that the timeline cannot repeat, and so does not show to its observers.
    pub probe: Probe,
}

impl History<'_> {
    /// Returns when the editor goes, or goes on from the end.
    pub fn play(&mut self) -> Result<(), ReplayError> {
        loop {
            self.session(Session::serve_waiting);
            if self.session(|session| session.has_quit()) {
                return Ok(());
            }
            if let Some((sought, origin)) = self.session(wish_to_go_back) {
                self.go_back(sought, origin)?;
            } else if let Some(time) = self.session(wish_to_rewind) {
                self.set_goal(Goal::Time(time));
                self.seek(TapeIndex(0))?;
            } else if !self.go_on()? {
                return Ok(());
            }
        }
    }

    /// The observer needs the session too, so it is never held while a tape plays.
    fn session<T>(&self, work: impl FnOnce(&mut Session) -> T) -> T {
        work(&mut self.shared.lock().session)
    }

    fn set_goal(&self, goal: Goal) {
        self.session(|session| {
            if !session.has_quit() {
                session.goal = Some(goal);
            }
        });
    }

    /// Plays a tape, and says whether there is more to do.
    fn go_on(&mut self) -> Result<bool, ReplayError> {
        let (is_running, time) = self.session(|session| match session.goal {
            Some(Goal::Run) => (true, None),
            Some(Goal::Time(time)) => (false, Some(time)),
            _ => (false, None),
        });
        let played = match time {
            Some(time) => self.play_tape(Watch::If(&|call| time.is_reached_by(call)))?,
            None if is_running => self.play_tape(Watch::For(&self.lookout()))?,
            None => self.play_tape(Watch::Always)?,
        };
        let note = |line| self.session(|session| session.outbox.note(line));
        match played {
            Played::Repeated => {}
            Played::Interrupted => {
                note("a call was interrupted when recorded, and is not repeated")
            }
            Played::CutShort => {
                note("the recording was cut short");
                return self.stop_at_end();
            }
            Played::End => return self.stop_at_end(),
        }
        Ok(true)
    }

    /// What could hit a breakpoint or a watchpoint.
    fn lookout(&self) -> Lookout {
        self.session(|session| Lookout {
            instructions: session.breakpoints.instructions(),
            bytes: session.watchpoints.ranges(self.timeline.memory()),
        })
    }

    fn play_tape(&mut self, watch: Watch<'_>) -> Result<Played, ReplayError> {
        let start = Moment::start_of(self.timeline.position());
        self.session(|session| session.now = start);
        let played = self.timeline.play(watch);
        if let Ok(Played::Interrupted) = played
            && let Some(halted) = self.timeline.halted()
        {
            self.probe.pass_interruption(halted.step());
        }
        // In these cases the observer has stopped the call, and the timeline is about to seek.
        let is_given_up = self.session(|session| match &session.goal {
            Some(Goal::Back(..) | Goal::Rewind(_) | Goal::Quit) => true,
            Some(Goal::Search(search)) => session.now > search.until,
            _ => false,
        });
        match played {
            Err(ReplayError::Stopped(_)) if is_given_up => Ok(Played::Repeated),
            played => played,
        }
    }

    /// So that there is somewhere to go back from. Going on from there ends the session.
    fn stop_at_end(&mut self) -> Result<bool, ReplayError> {
        let end = Moment::start_of(self.timeline.position());
        let last = self.search(Sought::End, end)?;
        let last_stop = self.session(|session| session.last_stop);
        let Some(last) = last.filter(|last| Some(last.moment) != last_stop) else {
            return Ok(false);
        };
        self.head_for(last)?;
        Ok(true)
    }

    fn go_back(&mut self, sought: Sought, origin: Moment) -> Result<(), ReplayError> {
        let Lookout {
            instructions,
            bytes,
        } = self.lookout();
        let is_hopeless = sought == Sought::Hit && instructions.is_empty() && bytes.is_empty();
        let found = match is_hopeless {
            true => None,
            false => self.search(sought, origin)?,
        };
        if let Some(destination) = found {
            return self.head_for(destination);
        }
        let unit = match sought {
            Sought::Instruction => Unit::Instruction,
            _ => Unit::Line,
        };
        self.set_goal(Goal::Stride(Stride::halting(unit, Stop::Entry)));
        self.seek(TapeIndex(0))
    }

    /// Tries ever longer stretches, so that the cost grows only with the distance.
    fn search(
        &mut self,
        sought: Sought,
        origin: Moment,
    ) -> Result<Option<Destination>, ReplayError> {
        let mut until = origin;
        let mut tapes = 0;
        while until > Moment::default() {
            let first = TapeIndex(until.tape.0.saturating_sub(tapes));
            let found = self.search_stretch(sought, first, until)?;
            if self.take_cancellation(sought) {
                let (moment, stop) = (origin, Stop::Pause);
                return Ok(Some(Destination { moment, stop }));
            }
            if found.is_some() || self.session(|session| session.has_quit()) {
                return Ok(found);
            }
            until = Moment::start_of(first);
            tapes = (2 * tapes).max(1);
        }
        Ok(None)
    }

    fn search_stretch(
        &mut self,
        sought: Sought,
        first: TapeIndex,
        until: Moment,
    ) -> Result<Option<Destination>, ReplayError> {
        self.set_goal(Goal::Search(Search::new(sought, until)));
        self.seek(first)?;
        let mut tape = first;
        while Moment::start_of(tape) < until && !self.is_called_off(sought) {
            match sought {
                Sought::Hit => self.play_tape(Watch::For(&self.lookout()))?,
                _ => self.play_tape(Watch::Always)?,
            };
            self.session(Session::serve_waiting);
            tape.0 += 1;
        }
        Ok(self.session(|session| match &mut session.goal {
            Some(Goal::Search(search)) => search.finish(),
            _ => None,
        }))
    }

    /// The search for the end is short, and ends in a stop anyway.
    fn is_called_off(&self, sought: Sought) -> bool {
        self.session(|it| it.has_quit() || it.is_search_cancelled && sought != Sought::End)
    }

    fn take_cancellation(&self, sought: Sought) -> bool {
        let is_cancelled = self.session(|it| std::mem::take(&mut it.is_search_cancelled));
        is_cancelled && sought != Sought::End
    }

    fn head_for(&mut self, destination: Destination) -> Result<(), ReplayError> {
        let tape = destination.moment.tape;
        self.set_goal(Goal::Reach(destination));
        self.seek(tape)
    }

    fn seek(&mut self, tape: TapeIndex) -> Result<(), ReplayError> {
        self.timeline.seek(tape)?;
        self.session(|session| session.watchpoints.settle(self.timeline.memory()));
        Ok(())
    }
}

fn wish_to_rewind(session: &mut Session) -> Option<GameTime> {
    match session.goal {
        Some(Goal::Rewind(time)) => Some(time),
        _ => None,
    }
}

fn wish_to_go_back(session: &mut Session) -> Option<(Sought, Moment)> {
    match session.goal {
        Some(Goal::Back(sought, origin)) => Some((sought, origin)),
        _ => None,
    }
}
