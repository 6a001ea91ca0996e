//! One thread's share of the search.

use crate::case::{self, Case, Line};
use crate::dice::Dice;
use crate::jobs::{Care, Job, Queue};
use crate::mutation::{self, Mutator, is_quick};
use crate::pool::Entry;
use crate::runner::Runner;
use crate::shrink::Shrinker;
use crate::triage::Triage;
use crate::{Error, Fuzzer};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// How long a worker stays with one activity, and so with one snapshot.
const TURN: Duration = Duration::from_millis(10);
const TRIMMING_TIME: Duration = Duration::from_millis(20);

/// Random cases that reach nothing new are sanitized too, as far as time allows.
#[derive(Clone, Copy)]
enum Activity {
    Jobs(Queue),
    Mutate { is_slow: bool, care: Care },
}

/// Each with its share of the time, while it has anything to do.
#[rustfmt::skip]
const ACTIVITIES: [(Activity, u32); 8] = [
    (Activity::Jobs(Queue::Clues), 8),
    (Activity::Jobs(Queue::Limits), 6),
    (Activity::Jobs(Queue::Sweeps), 6),
    (Activity::Jobs(Queue::SlowChecks), 3),
    (Activity::Mutate { is_slow: false, care: Care::Run }, 12),
    (Activity::Mutate { is_slow: true, care: Care::Run }, 3),
    (Activity::Mutate { is_slow: false, care: Care::Sanitize }, 2),
    (Activity::Mutate { is_slow: true, care: Care::Sanitize }, 1),
];

/// A block that a case has entered more often than any before.
#[derive(Clone, Copy)]
struct Record {
    block: usize,
    level: u8,
}

/// 0 for never, 1 for up to 7 times, 2 for up to 63, and so on up to `highest`.
fn level(count: u64, highest: u8) -> u8 {
    let digits = count.checked_ilog2().map_or(0, |log| log / 3 + 1);
    (digits as u8).min(highest)
}

pub(crate) struct Worker<'a> {
    fuzzer: &'a Fuzzer,
    is_done: &'a (dyn Fn() -> bool + Sync),
    dice: Dice,
    map: String,
    triage: Triage<'a>,
    /// The pool's, as it last saw them.
    levels: Vec<u8>,
}

impl<'a> Worker<'a> {
    pub fn new(
        fuzzer: &'a Fuzzer,
        number: u64,
        is_done: &'a (dyn Fn() -> bool + Sync),
    ) -> Result<Self, Error> {
        let mut counting = Runner::counting(&fuzzer.target)?;
        let sanitizing = Runner::sanitizing(&fuzzer.target)?;
        Ok(Self {
            fuzzer,
            is_done,
            dice: Dice::new(fuzzer.seed, number),
            map: counting.game().map_name().into(),
            triage: Triage {
                fuzzer,
                counting,
                sanitizing,
            },
            levels: fuzzer.pool().levels.clone(),
        })
    }

    /// What one worker does before any searches.
    pub fn begin(&mut self) -> Result<(), Error> {
        for case in &self.fuzzer.old_findings {
            self.triage.recall(case);
        }
        self.triage.report_background()?;
        // The game will compare these with every command and key that it knows.
        for line in ["command Ann qzx", "connect Cy name=qzx"] {
            let job = Job::at_last_line(case::after_opening(line), Care::Study);
            self.perform(job)?;
        }
        Ok(())
    }

    pub fn work(mut self) -> Result<(), Error> {
        let mut due = [Duration::ZERO; ACTIVITIES.len()];
        while !(self.is_done)() {
            let next = (0..due.len()).min_by_key(|&at| due[at]).unwrap_or_default();
            let (activity, share) = ACTIVITIES[next];
            let start = Instant::now();
            match activity {
                Activity::Jobs(queue) => self.do_jobs(queue, start + TURN)?,
                Activity::Mutate { is_slow, care } => self.mutate(is_slow, care, start + TURN)?,
            }
            due[next] += start.elapsed().max(TURN) / share;
        }
        Ok(())
    }

    fn do_jobs(&mut self, queue: Queue, end: Instant) -> Result<(), Error> {
        while Instant::now() < end {
            let Some((topic, job)) = self.fuzzer.pool().jobs(queue).pop() else {
                break;
            };
            let start = Instant::now();
            self.perform(job)?;
            self.fuzzer
                .pool()
                .jobs(queue)
                .charge(topic, start.elapsed());
        }
        Ok(())
    }

    /// Tries many endings of one case of the corpus.
    fn mutate(&mut self, is_slow: bool, care: Care, end: Instant) -> Result<(), Error> {
        let mut pool = self.fuzzer.pool();
        let parent = pool.choose(&mut self.dice);
        let donor = Arc::clone(&self.dice.pick(&pool.corpus).case);
        let vocabulary = Arc::clone(&pool.vocabulary);
        drop(pool);

        let last_slow = parent.iter().rposition(|line| !is_slow && !is_quick(line));
        let least = case::opening_length(&parent).max(last_slow.map_or(1, |at| at + 1));
        let from = match self.dice.below(3) {
            0 => parent.len(),
            1 => least.max(parent.len() - 1),
            _ => least + self.dice.below(parent.len() + 1 - least),
        };
        while Instant::now() < end {
            let mut mutator = Mutator {
                dice: &mut self.dice,
                vocabulary: &vocabulary,
                players: mutation::players(&parent),
                donor: &donor,
                map: &self.map,
                is_slow,
            };
            let case = mutator.mutate(&parent, from);
            self.perform(Job { case, from, care })?;
        }
        Ok(())
    }

    fn perform(&mut self, Job { case, from, care }: Job) -> Result<(), Error> {
        if from >= case.len() {
            return Ok(());
        }
        self.fuzzer.cases.fetch_add(1, Relaxed);
        let outcome = self.triage.counting.run(&case, from);
        if !outcome.is_complete {
            return self.triage.look_into_failure(&outcome);
        }
        // In a wait, counts say more of its length than of what the players did.
        let has_frames = case[from..]
            .iter()
            .any(|line| !is_quick(line) || &**line == case::ONE_FRAME);
        let records = self.records(if has_frames { 1 } else { 4 });
        if !records.is_empty() && case::is_scenario(&outcome.case) {
            self.keep(outcome.case, records)?;
        }
        let outcome = match care {
            Care::Run => return Ok(()),
            Care::Sanitize => self.triage.sanitizing.run(&case, from),
            Care::Study => self.triage.sanitizing.study(&case, from),
        };
        self.triage.look_into(&outcome)?;
        self.fuzzer.pool().follow(&case, from, outcome.clues);
        Ok(())
    }

    /// Those that the last case has set, for all this worker knows.
    fn records(&self, highest: u8) -> Vec<Record> {
        let mut records = Vec::new();
        for (block, count) in self.triage.counting.counts().iter().enumerate() {
            let count = count.load(Relaxed);
            if count > 0 && level(count, highest) > self.levels[block] {
                let level = level(count, highest);
                records.push(Record { block, level });
            }
        }
        records
    }

    /// Adds a case to the corpus, unless other workers have beaten all its records.
    fn keep(&mut self, case: Case, mut records: Vec<Record>) -> Result<(), Error> {
        let mut pool = self.fuzzer.pool();
        records.retain(|record| record.level > pool.levels[record.block]);
        let is_new_code = records.iter().any(|record| pool.levels[record.block] == 0);
        for record in &records {
            pool.levels[record.block] = record.level;
        }
        self.levels.clone_from(&pool.levels);
        drop(pool);
        if records.is_empty() {
            return Ok(());
        }
        let case = match self.fuzzer.folder.has_case(&case) {
            true => case,
            false => self.trimmed(case, &records),
        };
        self.fuzzer.folder.add_case(&case)?;

        let mut pool = self.fuzzer.pool();
        pool.corpus.push(Entry {
            case: case.clone().into(),
            wear: 0,
            cost: if is_new_code { 1 } else { 4 },
        });
        let is_recent =
            |at: usize| at + 2 >= case.len() && case[at..].iter().all(|it| is_quick(it));
        match case::last_message(&case).filter(|&(at, _)| is_recent(at)) {
            Some((from, message)) if is_new_code => {
                pool.sweep(&case, from, &message);
                let care = Care::Study;
                pool.queue(Queue::Clues, Job { case, from, care });
            }
            Some((from, _)) => {
                let care = Care::Sanitize;
                pool.queue(Queue::Sweeps, Job { case, from, care });
            }
            None => pool.queue(Queue::SlowChecks, Job::whole(case, Care::Sanitize)),
        }
        Ok(())
    }

    fn trimmed(&mut self, case: Case, records: &[Record]) -> Case {
        let (from, runner) = (case::opening_length(&case), &mut self.triage.counting);
        let sets_records = |case: &[Line]| {
            let outcome = runner.run(case, from);
            let count = |record: &Record| runner.counts()[record.block].load(Relaxed);
            let is_set = |record: &Record| level(count(record), record.level) == record.level;
            (outcome.is_complete && records.iter().all(is_set)).then_some(outcome.case)
        };
        let mut shrinker = Shrinker::new(case, TRIMMING_TIME, sets_records);
        shrinker.drop_lines(from);
        shrinker.shorten_waits(from);
        shrinker.shorten_messages(from);
        shrinker.case
    }
}
