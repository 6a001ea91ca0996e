//! Checks a pointer once for all its accesses, which then need no masks. If the check fails, the
//! interpreter takes over.
//!
//! ```text
//! v1 = load [mask v0+4; 4]          v1 = check v0 for 4..12 below the stack, or resume @7
//! store [sp+8; 4], v1               v2 = load [v1+4; 4]
//! store [mask v0+8; 4], 0           store [sp+8; 4], v2
//! v2 = load [sp+8; 4]               store [v1+8; 4], 0
//! return v2                         return v2
//! ```
//!
//! A check comes before the first access, or at entry for an argument, and grows to cover each
//! later one. It also tells `memory` what the pointer cannot reach.
//!
//! # Why an earlier check may grow
//!
//! - Every way to the later access has passed the check, and the word is the same SSA value. So
//!   whatever the check makes sure of still holds there.
//! - A check only gets stricter: more bytes, or its zone as well. So all that was concluded from it
//!   before still follows.
//! - Failing is no fault. The interpreter goes on from the check's own place, before any of its
//!   accesses, and makes those that the guest really reaches. So bytes that a path never touches
//!   can cost a retreat, but cannot change a result.

use super::interval::Interval;
use super::pass::{Hint, Pass};
use crate::ir::{
    Anchor, BlockId, Body, CheckId, CheckpointId, Graph, Guess, Op, Place, Pointer, Reliance,
    SiteId, Value, Zone, outside_frame,
};
use qvm_core::{FrameModel, Opcode};
use std::ops::Range;

/// How far before a pointer an access may be.
const LOWEST_OFFSET: i64 = -(32 << 10);
/// The most bytes that one access may range over. More could make a check fail for no reason.
const MAX_SPAN: i64 = 8192;

/// The same for a pointer into the stack, which ends soon after the outermost frame.
const MAX_STACK_SPAN: u32 = 256;

const WORD_BYTES: i32 = 4;

/// A pointer through which nothing is reached yet.
fn unused(guess: Guess) -> Pointer {
    Pointer {
        start: i32::MAX,
        end: i32::MIN,
        zone: guess.zone,
        reliance: Reliance::Nothing,
        guess,
    }
}

fn is_unused(pointer: Pointer) -> bool {
    pointer.start > pointer.end
}

impl Pass<'_> {
    /// Saves what the interpreter needs to go on from a checkpoint, and gives the site.
    pub fn save_for(&mut self, checkpoint: CheckpointId) -> SiteId {
        let checkpoint = &self.built[checkpoint];
        for &variable in &checkpoint.live {
            let value = self.known.variables[variable.index()];
            let value = value.expect("a live variable has been set");
            self.append(Op::Save(variable, value), Interval::ANY);
        }
        self.unseen_stores.clear();
        self.out.new_site(checkpoint.site)
    }

    /// Places a check for each argument. Those that nothing comes to use are dropped.
    pub fn check_arguments(&mut self, checkpoint: CheckpointId) {
        for value in self.out[Body::ENTRY].ops.clone() {
            if let Op::Parameter(position) = self.out[value] {
                let guess = Guess {
                    at: self.function.entry,
                    zone: Zone::Anywhere,
                };
                let check = self.checks.of_argument(position);
                self.place_check(check, value, unused(guess), checkpoint);
            }
        }
    }

    fn place_check(
        &mut self,
        check: CheckId,
        word: Value,
        pointer: Pointer,
        checkpoint: CheckpointId,
    ) {
        let site = self.save_for(checkpoint);
        self.out[check] = Op::Check(word, pointer, site);
        self.out[self.block].ops.push(check.value());
        self.checks.note_placed(check, word, self.block);
    }

    /// The same place, anchored at a check, if one can be had.
    pub fn through_pointer(&mut self, masked: Place, hint: Hint) -> Option<Place> {
        let word = masked.index?;
        if let Some(place) = self.at_earlier_check(masked, word, None, hint.guess) {
            return Some(place);
        }
        // With a larger offset, both are likely to be indices.
        if i64::from(masked.offset) < MAX_SPAN
            && let Op::Binary(Opcode::Add, a, b) = self.out[word]
        {
            for (pointer, index) in [(a, b), (b, a)] {
                if let Some(place) = self.at_earlier_check(masked, pointer, Some(index), hint.guess)
                {
                    return Some(place);
                }
            }
        }
        let checkpoint = hint.checkpoint?;
        let check = self.checks.at_checkpoint(checkpoint);
        let place = self.at_check(masked, check, None)?;
        let pointer = self.widened(unused(hint.guess), place.span()?)?;
        self.place_check(check, word, pointer, checkpoint);
        Some(place)
    }

    fn at_earlier_check(
        &mut self,
        masked: Place,
        word: Value,
        index: Option<Value>,
        guess: Guess,
    ) -> Option<Place> {
        let check = self.checks.latest_of(word)?;
        if !self.has_passed(check) {
            return None;
        }
        let place = self.at_check(masked, check, index)?;
        let is_in_stack = matches!(guess.zone, Zone::OutsideFrame { .. });
        if is_in_stack && place.proved? > MAX_STACK_SPAN {
            return None;
        }
        let mut pointer = self.pointer(check);
        if is_unused(pointer) {
            pointer = unused(guess);
            // No valid argument points into the frame that its call is about to get.
            if matches!(pointer.zone, Zone::Anywhere | Zone::OutsideFrame { .. }) {
                pointer.zone = outside_frame(self.function, 0);
            }
        }
        *self.pointer_mut(check) = self.widened(pointer, place.span()?)?;
        Some(place)
    }

    fn at_check(&self, masked: Place, check: CheckId, index: Option<Value>) -> Option<Place> {
        let bounds = index.map_or(Interval::only(0), |index| self.interval(index));
        bounds.is_natural().then_some(Place {
            anchor: Anchor::Checked(check),
            index,
            proved: Some(bounds.high as u32),
            ..masked
        })
    }

    /// Whether every way here has passed a check.
    fn has_passed(&self, check: CheckId) -> bool {
        let placed = self.checks.block(check);
        placed.is_some_and(|block| self.is_dominated_by(block))
    }

    /// The pointer with these bytes too, if a check could then pass.
    fn widened(&self, pointer: Pointer, bytes: Range<i64>) -> Option<Pointer> {
        if bytes.start < LOWEST_OFFSET || bytes.is_empty() || bytes.end - bytes.start > MAX_SPAN {
            return None;
        }
        let widened = Pointer {
            start: pointer.start.min(bytes.start.try_into().ok()?),
            end: pointer.end.max(bytes.end.try_into().ok()?),
            ..pointer
        };
        widened.last_address(widened.zone, self.program)?;
        Some(widened)
    }

    /// Makes a place that an earlier pass found safe to load here, if it can.
    pub fn reach(&mut self, place: Place) -> Option<()> {
        let Anchor::Checked(check) = place.anchor else {
            return Some(());
        };
        if !self.has_passed(check) || is_unused(self.pointer(check)) {
            return None;
        }
        let pointer = self.pointer(check);
        *self.pointer_mut(check) = self.widened(pointer, place.span()?)?;
        Some(())
    }

    /// Whether a check's bytes would miss the frame's, up to `end`, if its zone were relied on.
    pub fn zone_misses_frame(&self, check: CheckId, end: i64) -> bool {
        match self.pointer(check).zone {
            Zone::Globals => true,
            Zone::OutsideFrame { end: outside } => end <= outside.into(),
            Zone::Local { .. } | Zone::Anywhere => false,
        }
    }

    /// Whether testing a check's zone is likely to pay, as it is when frame words would otherwise
    /// be forgotten at each store through it.
    pub fn is_zone_worth_testing(&self, check: CheckId, is_written: bool) -> bool {
        let pointer = self.pointer(check);
        if pointer.reliance == Reliance::InZone {
            return true;
        }
        let is_argument = self.checks.is_of_argument(check);
        if pointer.zone == Zone::Globals {
            // This costs nothing, unless a mask would have done.
            let has_fields = pointer.end - pointer.start > WORD_BYTES;
            return is_written || is_argument || has_fields;
        }
        let is_flat = self.program.config().frame_model == FrameModel::Flat;
        let has_locals = self.function.escapes || is_flat;
        has_locals && (is_argument || is_written)
    }

    /// Keeps a check, and has it make sure of at least this much.
    pub fn rely_on(&mut self, check: CheckId, reliance: Reliance) {
        let pointer = self.pointer_mut(check);
        pointer.reliance = pointer.reliance.max(reliance);
    }

    fn pointer(&self, check: CheckId) -> Pointer {
        match self.out[check] {
            Op::Check(_, pointer, _) => pointer,
            _ => unreachable!("an anchor is a check that has been placed"),
        }
    }

    fn pointer_mut(&mut self, check: CheckId) -> &mut Pointer {
        match &mut self.out[check] {
            Op::Check(_, pointer, _) => pointer,
            _ => unreachable!("an anchor is a check that has been placed"),
        }
    }
}

/// What rests on a check.
#[derive(Clone, Copy, Default)]
struct Uses {
    accesses: u32,
    /// Whether one of them cannot be masked, or may run many times for each run of the check.
    needs_check: bool,
}

impl Uses {
    /// Whether the check costs less than masks would, or does what they cannot.
    fn justify(self, pointer: Pointer) -> bool {
        self.accesses > 1 || self.needs_check || pointer.reliance != Reliance::Nothing
    }
}

/// Drops each check that costs more than the mask that it saves, with its saves and flushes.
pub(super) fn drop_needless_checks(body: &mut Body, reserved: usize) {
    let uses = count_uses(body, reserved);
    let mut masked_words = vec![None; reserved];
    for block in (0..body.blocks.len() as u32).map(BlockId) {
        let mut kept = Vec::with_capacity(body[block].ops.len());
        for run in body.with_saves(block) {
            if let Some(&owner) = run.last()
                && let Op::Check(word, pointer, _) = body[owner]
                && !uses[owner.index()].justify(pointer)
            {
                masked_words[owner.index()] = Some(word);
            } else {
                kept.extend_from_slice(run);
            }
        }
        body[block].ops = kept;
    }
    restore_masks(body, &masked_words);
}

/// Masks the accesses of each check that has been dropped, for which this has the word checked.
fn restore_masks(body: &mut Body, masked_words: &[Option<Value>]) {
    for place in body.ops.iter_mut().flat_map(Op::places_mut) {
        if let Anchor::Checked(check) = place.anchor
            && let Some(word) = masked_words[check.index()]
        {
            *place = Place {
                offset: place.offset,
                ..Place::at(word, place.bytes)
            };
        }
    }
}

fn count_uses(body: &Body, reserved: usize) -> Vec<Uses> {
    let graph = Graph::of(body);
    let mut uses = vec![Uses::default(); reserved];
    // For each check, how many loops had begun before it.
    let mut loops_before = vec![0; reserved];
    let mut loops = 0;
    for &block in &graph.order {
        loops += u32::from(graph.is_loop_header(block));
        for &value in &body[block].ops {
            let op = &body[value];
            if matches!(op, Op::Check(..)) {
                loops_before[value.index()] = loops;
            }
            for place in op.places() {
                let Anchor::Checked(check) = place.anchor else {
                    continue;
                };
                let can_be_masked =
                    matches!(op, Op::Load(_) | Op::Store(..)) && place.index.is_none();
                let may_repeat = loops > loops_before[check.index()];
                uses[check.index()].accesses += 1;
                uses[check.index()].needs_check |= !can_be_masked || may_repeat;
            }
        }
    }
    uses
}
