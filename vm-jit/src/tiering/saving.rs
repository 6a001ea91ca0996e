//! Carries a module's code, and what has been learnt of it, from one run to the next.

use super::judge;
use super::slots::{Job, Slots};
use crate::build::Mistakes;
use crate::compiler::{Compiled, Workspace};
use crate::ir::Effort;
use crate::retreat::{Attempt, Form};
use qvm_core::FunctionIndex;
use qvm_interp::tier::Record;
use serde::{Deserialize, Serialize};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};
use std::{io, sync::Arc};

/// Saving starts on no further function after this long. The next run goes on with the rest.
const PATIENCE: Duration = Duration::from_secs(1);

/// But it does this much [work](Slots::work) whatever the clock says, as the time may have gone in
/// waiting for another module's compilation, or for a busy machine.
const ASSURED_WORK: u64 = 4096;

/// All that guides the compiler. It fits the same file under any semantics.
#[derive(Serialize, Deserialize)]
pub(super) struct Experience {
    /// These two are by function.
    records: Vec<Record>,
    heats: Vec<u64>,
    mistakes: Mistakes,
}

impl Experience {
    pub fn of(slots: &Slots) -> Self {
        let interpreted = &slots.compiler.interpreted;
        Self {
            records: slots.functions().map(|it| interpreted.record(it)).collect(),
            heats: slots.functions().map(|it| slots.heat(it)).collect(),
            mistakes: slots.compiler.refuted.all(),
        }
    }

    pub fn give_to(self, slots: &Slots) {
        slots.compiler.interpreted.inherit(self.records);
        for (function, heat) in slots.functions().zip(self.heats) {
            slots.warm(function, heat);
        }
        slots.compiler.refuted.add_all(self.mistakes);
    }
}

/// How far the compiling of one function's calls has got.
#[derive(Serialize, Deserialize)]
struct Progress {
    function: FunctionIndex,
    ended: u32,
    latest: Option<Arc<Compiled>>,
}

impl Progress {
    fn of(slots: &Slots, function: FunctionIndex, has_full_budget: bool) -> Option<Self> {
        let (mut ended, latest) = slots.existing(function)?.progress();
        if !has_full_budget {
            // What has failed here may succeed in another process.
            ended = latest?.retreats.attempt.generation.0 + 1;
        }
        let latest = latest.cloned();
        (ended > 0).then_some(Self {
            function,
            ended,
            latest,
        })
    }

    fn effort(&self) -> Option<Effort> {
        self.latest.as_ref().map(|it| it.retreats.attempt.effort)
    }
}

/// A loop's own code is not among it, as a function that has code for calls needs none.
#[derive(Serialize, Deserialize)]
struct Saved {
    experience: Experience,
    functions: Vec<Progress>,
}

/// Takes what is on the shelf, before any function has run.
pub(super) fn restore(slots: &Slots) {
    let bytes = slots.shelf.get().and_then(|shelf| shelf.take());
    let Some(Ok(saved)) = bytes.as_deref().map(postcard::from_bytes::<Saved>) else {
        return;
    };
    saved.experience.give_to(slots);
    for progress in saved.functions {
        let form = Form::of_call(progress.function);
        slots.resume(form, progress.ended, progress.latest);
    }
    // Without memory for the code, the functions are interpreted.
    let _ = slots.publish(0);
}

/// Compiles whatever has had to be interpreted, and puts all the code on the shelf if any is new.
/// Gives `false` if time ran out before all was compiled.
pub(super) fn save(slots: &Slots, workspace: &mut Workspace) -> io::Result<bool> {
    let Some(shelf) = slots.shelf.get() else {
        return Ok(true);
    };
    let is_complete = compile_outstanding(slots, workspace);
    if slots.has_news.swap(false, Ordering::Acquire) {
        let saved = gather(slots);
        let compiled = saved.functions.iter().filter(|it| it.latest.is_some());
        let bytes = postcard::to_stdvec(&saved).map_err(io::Error::other)?;
        shelf.put(&bytes, compiled.count() as u32)?;
    }
    Ok(is_complete)
}

fn compile_outstanding(slots: &Slots, workspace: &mut Workspace) -> bool {
    let mut jobs = Vec::from_iter(slots.functions().filter_map(|it| outstanding(slots, it)));
    jobs.sort_by_cached_key(|job| slots.urgency(job.attempt.form));
    let started = Instant::now();
    let mut work = 0;
    while (work < ASSURED_WORK || started.elapsed() < PATIENCE)
        && let Some(job) = jobs.pop()
    {
        work += slots.work(job.attempt.form);
        job.slot.request(job.attempt.generation);
        slots.compile(workspace, &job);
    }
    // Without memory for the code, this run goes on interpreting.
    let _ = slots.publish(0);
    jobs.is_empty()
}

/// The compilation without which a next run like this one would interpret some of a function.
fn outstanding(slots: &Slots, function: FunctionIndex) -> Option<Job> {
    let slot = slots.existing(function);
    let attempt = match slot.map(|slot| slot.progress()) {
        None | Some((0, _)) if slots.compiler.interpreted.has_run(function) => {
            let code = slots.compiler.program.function(function);
            let effort = judge::effort_at_leisure(code, slots.heat(function));
            Attempt::first(Form::of_call(function), effort)
        }
        Some((_, Some(latest))) if slot?.has_retreated(latest.retreats.attempt.generation) => {
            latest.retreats.attempt.next()?
        }
        _ => return None,
    };
    Some(slots.job(attempt))
}

fn gather(slots: &Slots) -> Saved {
    let progress = |has_full_budget| {
        let each = move |function| Progress::of(slots, function, has_full_budget);
        Vec::from_iter(slots.functions().filter_map(each))
    };
    let mut functions = progress(true);
    // This is asked afterwards, as the module may be dropped at any time.
    if !slots.compiler.has_full_budget() {
        functions = progress(false);
    }
    // The next run has the code in this order, with the hot functions side by side.
    functions.sort_by_key(|progress| progress.effort() != Some(Effort::Full));
    Saved {
        experience: Experience::of(slots),
        functions,
    }
}
