//! Cases that are waiting to run.

use crate::case::{self, Case, Channel, Message};
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::time::Duration;

/// More jobs than this in a queue are dropped, so that memory stays bounded.
const MAX_JOBS: usize = 200_000;

/// How closely a case is watched, even if it reaches nothing new.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Care {
    Run,
    Sanitize,
    /// It is sanitized, and gives clues.
    Study,
}

pub(crate) struct Job {
    pub case: Case,
    /// The line of interest, before which the game comes from a snapshot.
    pub from: usize,
    pub care: Care,
}

impl Job {
    pub fn whole(case: Case, care: Care) -> Self {
        let from = case::opening_length(&case);
        Self { case, from, care }
    }

    pub fn at_last_line(case: Case, care: Care) -> Self {
        let from = case.len() - 1;
        Self { case, from, care }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Queue {
    Clues,
    Limits,
    Sweeps,
    /// Cases of the corpus that will keep the sanitizer for long.
    SlowChecks,
}

/// The jobs about one command or key.
#[derive(Default)]
struct Topic {
    jobs: VecDeque<Job>,
    spent: Duration,
}

/// A topic's place in its queue.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TopicId(usize);

/// A queue that gives each topic the same time, so that a costly one holds up no other.
#[derive(Default)]
pub(crate) struct Jobs {
    ids: HashMap<Option<(Channel, String)>, TopicId>,
    topics: Vec<Topic>,
    /// The topics that have jobs, by the time spent on them.
    waiting: BTreeSet<(Duration, TopicId)>,
    count: usize,
}

impl Jobs {
    pub fn push(&mut self, job: Job) {
        if self.count >= MAX_JOBS {
            return;
        }
        let message = job.case.get(job.from).and_then(|line| Message::parse(line));
        let name = message.map(|mut it| (it.channel, it.words.swap_remove(0)));
        let id = *self.ids.entry(name).or_insert_with(|| {
            self.topics.push(Topic::default());
            TopicId(self.topics.len() - 1)
        });
        let topic = &mut self.topics[id.0];
        topic.jobs.push_back(job);
        self.waiting.insert((topic.spent, id));
        self.count += 1;
    }

    pub fn pop(&mut self) -> Option<(TopicId, Job)> {
        let &(_, id) = self.waiting.first()?;
        let jobs = &mut self.topics[id.0].jobs;
        let job = jobs.pop_front()?;
        if jobs.is_empty() {
            self.waiting.pop_first();
        }
        self.count -= 1;
        Some((id, job))
    }

    /// Notes how long one of a topic's jobs took.
    pub fn charge(&mut self, id: TopicId, time: Duration) {
        let topic = &mut self.topics[id.0];
        let is_waiting = self.waiting.remove(&(topic.spent, id));
        topic.spent += time;
        if is_waiting {
            self.waiting.insert((topic.spent, id));
        }
    }
}
