//! What the workers share.

use crate::Finding;
use crate::case::{self, Case, Message};
use crate::clues::{Clue, ClueKind};
use crate::dice::Dice;
use crate::jobs::{Care, Job, Jobs, Queue};
use crate::sweep::sweep;
use crate::symptom::Signature;
use crate::vocabulary::Vocabulary;
use qvm_server::Game;
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The same words are swept in this many cases.
const MAX_SWEEPS: usize = 2;

pub(crate) struct Entry {
    pub case: Arc<Case>,
    /// How much it has been used to make others.
    pub wear: u32,
    /// How much each use adds to that.
    pub cost: u32,
}

pub(crate) struct Pool {
    pub corpus: Vec<Entry>,
    /// For each block, a measure of the most that one case has entered it.
    pub levels: Vec<u8>,
    pub vocabulary: Arc<Vocabulary>,
    pub findings: Vec<Finding>,
    /// Those that have been reported, or that a worker is looking into.
    pub claimed: HashSet<Signature>,
    /// How often each signature has failed to show on a new server.
    pub doubts: HashMap<Signature, u32>,
    queues: [Jobs; 4],
    followed_clues: HashSet<u64>,
    sweeps: HashMap<u64, usize>,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Pool {
    pub fn new(game: &Game) -> Self {
        let blocks = game.instance().module().program().blocks();
        let level = |count: &AtomicU64| u8::from(count.load(Relaxed) > 0);
        let opening = Entry {
            case: case::opening().into(),
            wear: 0,
            cost: 1,
        };
        Self {
            corpus: vec![opening],
            levels: blocks.counts().iter().map(level).collect(),
            vocabulary: Vocabulary::of(game).into(),
            findings: Vec::new(),
            claimed: HashSet::new(),
            doubts: HashMap::new(),
            queues: Default::default(),
            followed_clues: HashSet::new(),
            sweeps: HashMap::new(),
        }
    }

    pub fn jobs(&mut self, queue: Queue) -> &mut Jobs {
        &mut self.queues[queue as usize]
    }

    pub fn queue(&mut self, queue: Queue, job: Job) {
        self.jobs(queue).push(job);
    }

    /// The least worn of a few entries, so that new ones soon get their turn.
    pub fn choose(&mut self, dice: &mut Dice) -> Arc<Case> {
        let drawn = [(); 4].map(|()| dice.below(self.corpus.len()));
        let least_worn = drawn.into_iter().min_by_key(|&at| self.corpus[at].wear);
        let entry = &mut self.corpus[least_worn.unwrap_or_default()];
        entry.wear = entry.wear.saturating_add(entry.cost);
        Arc::clone(&entry.case)
    }

    /// Queues the variants of the message in a case's line `from`.
    pub fn sweep(&mut self, case: &Case, from: usize, message: &Message) {
        let sweeps = self
            .sweeps
            .entry(hash((message.channel, &message.words)))
            .or_default();
        *sweeps += 1;
        if *sweeps <= MAX_SWEEPS {
            for (case, care) in sweep(case, from, message) {
                let queue = match care {
                    Care::Study => Queue::Clues,
                    _ => Queue::Sweeps,
                };
                self.queue(queue, Job { case, from, care });
            }
        }
    }

    /// Queues a case for each new clue that the line `from` has given.
    pub fn follow(&mut self, case: &Case, from: usize, clues: Vec<Clue>) {
        for clue in clues {
            let Clue { message, word, .. } = &clue;
            // A key is the same wherever it is looked up.
            let site = (clue.kind != ClueKind::Key).then_some(clue.site);
            let context = (message.channel, &message.words[..(*word).min(2)]);
            let identity = hash((site, context, word, &message.words[*word]));
            if !self.followed_clues.insert(identity) {
                continue;
            }
            if matches!(clue.kind, ClueKind::Word | ClueKind::Key) {
                Arc::make_mut(&mut self.vocabulary).learn(message, *word);
            }
            let (queue, care) = match clue.kind {
                ClueKind::Key => {
                    self.try_key(message);
                    continue;
                }
                ClueKind::Word | ClueKind::Character => (Queue::Clues, Care::Run),
                ClueKind::Limit => (Queue::Limits, Care::Sanitize),
            };
            // Many comparisons suggest the same case.
            let case = case::with_message(case, from, message);
            if self.followed_clues.insert(hash((&case, queue as usize))) {
                self.queue(queue, Job { case, from, care });
            }
        }
    }

    /// A key's value may be read with no branch, and only as a player connects.
    fn try_key(&mut self, message: &Message) {
        for (channel, player) in [
            (case::Channel::Userinfo, "Ann"),
            (case::Channel::Connect, "Cy"),
        ] {
            let message = Message {
                channel,
                player: player.into(),
                ..message.with_word(1, "qzx")
            };
            let job = Job::at_last_line(case::after_opening(message.line()), Care::Study);
            self.sweep(&job.case, job.from, &message);
            self.queue(Queue::Clues, job);
        }
    }
}
