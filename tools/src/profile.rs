//! A sampling profiler of guest functions and traps.

use crate::Symbols;
use inferno::flamegraph::{self, color::MultiPalette};
use qvm_core::QuietThread;
use qvm_runtime::traps::Catalog;
use qvm_runtime::{Guest, InstructionIndex, Observer, Sampler, TrapNumber};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::error::Error;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::{cmp::Reverse, io, time::Duration};

const INTERVAL: Duration = Duration::from_micros(250);

/// A deeper stack keeps this many frames from each end, so that recursion cannot swell a profile.
const END_FRAMES: usize = 48;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Place {
    Function(InstructionIndex),
    Trap(TrapNumber),
}

#[derive(Default)]
struct Samples {
    /// Intervals since the last sample. A slow trap spans many, but is sampled once.
    ticks: AtomicU64,
    stacks: Mutex<HashMap<Vec<Place>, u64>>,
}

struct Collector {
    samples: Arc<Samples>,
    calls: usize,
}

impl Observer for Collector {
    fn call_started(&mut self, _arguments: &[i32]) {
        if self.calls == 0 {
            self.samples.ticks.store(0, Relaxed);
        }
        self.calls += 1;
    }

    fn call_ended(&mut self, _result: Result<i32, &dyn Error>) {
        self.calls -= 1;
    }

    fn sample(&mut self, guest: Guest<'_>, trap: Option<TrapNumber>) {
        let ticks = self.samples.ticks.swap(0, Relaxed);
        if ticks == 0 {
            return;
        }
        let backtrace = guest.backtrace();
        let functions = backtrace
            .frames()
            .iter()
            .rev()
            .map(|at| Place::Function(at.function));
        let mut stack: Vec<_> = functions.chain(trap.map(Place::Trap)).collect();
        if stack.len() > 2 * END_FRAMES {
            stack = [&stack[..END_FRAMES], &stack[stack.len() - END_FRAMES..]].concat();
        }
        let mut stacks = self
            .samples
            .stacks
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        *stacks.entry(stack).or_default() += ticks;
    }
}

/// Samples an instance or a replay from a thread of its own, which ends with the profiler.
///
/// The module must be loaded with [`Config::observable`](qvm_runtime::Config::observable).
pub struct Profiler {
    samples: Arc<Samples>,
    _stop: mpsc::Sender<()>,
}

impl Profiler {
    /// Starts sampling. Give the observer to whatever `sampler` came from.
    pub fn start(sampler: Sampler) -> io::Result<(Self, impl Observer + 'static)> {
        let samples = Arc::<Samples>::default();
        let (_stop, stopped) = mpsc::channel();
        let shared = Arc::clone(&samples);
        QuietThread::spawn("qvm-profile", move || {
            while stopped.recv_timeout(INTERVAL) == Err(RecvTimeoutError::Timeout) {
                shared.ticks.fetch_add(1, Relaxed);
                sampler.request();
            }
        })?;
        Ok((
            Self {
                samples: Arc::clone(&samples),
                _stop,
            },
            Collector { samples, calls: 0 },
        ))
    }

    /// Stops sampling, and names what was seen.
    pub fn finish(self, symbols: &Symbols, catalog: &Catalog) -> Profile {
        let mut stacks = self
            .samples
            .stacks
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let stacks = std::mem::take(&mut *stacks);
        let name = |place| match place {
            Place::Function(entry) => match symbols.line(entry) {
                Some(line) => format!("{} at {line}", symbols.function_name(entry)),
                None => symbols.function_name(entry).into_owned(),
            },
            Place::Trap(number) => match catalog.get(number) {
                Some(trap) => trap.name.into(),
                None => format!("trap_{number}"),
            },
        };
        let places: BTreeSet<_> = stacks.keys().flatten().copied().collect();
        Profile {
            names: places
                .into_iter()
                .map(|place| (place, name(place)))
                .collect(),
            stacks,
        }
    }
}

/// Where a run spent its time.
pub struct Profile {
    names: BTreeMap<Place, String>,
    stacks: HashMap<Vec<Place>, u64>,
}

/// The samples of one function or trap.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ProfileRow<'a> {
    /// Its name.
    pub name: &'a str,
    /// Whether it is a trap.
    pub is_trap: bool,
    /// Samples taken in it.
    pub own: u64,
    /// Samples taken in it or in anything that it called.
    pub total: u64,
}

impl Profile {
    /// How many samples were taken.
    pub fn samples(&self) -> u64 {
        self.stacks.values().sum()
    }

    /// Every function and trap that was seen, those with the most samples of their own first.
    pub fn rows(&self) -> Vec<ProfileRow<'_>> {
        let mut rows = BTreeMap::new();
        for (stack, &samples) in &self.stacks {
            for place in BTreeSet::from_iter(stack) {
                let (name, is_trap) = (&self.names[place], matches!(place, Place::Trap(_)));
                let row = rows.entry(place).or_insert(ProfileRow {
                    name,
                    is_trap,
                    own: 0,
                    total: 0,
                });
                row.total += samples;
                row.own += if stack.last() == Some(place) {
                    samples
                } else {
                    0
                };
            }
        }
        let mut rows: Vec<_> = rows.into_values().collect();
        rows.sort_by_key(|row| Reverse((row.own, row.total)));
        rows
    }

    /// Writes a flame graph as SVG, with guest functions in green and traps in orange.
    pub fn write_flame_graph(&self, title: &str, to: impl io::Write) -> io::Result<()> {
        // The suffixes choose the colours, and are not shown.
        let frame = |place: &Place| {
            let suffix = if matches!(place, Place::Trap(_)) {
                "_[k]"
            } else {
                "_[j]"
            };
            self.names[place].replace(';', "\\x3b") + suffix
        };
        let line = |(stack, samples): (&Vec<Place>, _)| {
            format!(
                "{} {samples}",
                Vec::from_iter(stack.iter().map(frame)).join(";")
            )
        };
        let mut lines: Vec<_> = self.stacks.iter().map(line).collect();
        if lines.is_empty() {
            lines.push("(the run ended before the first sample) 1".into());
        }
        let mut options = flamegraph::Options::default();
        options.title = title.escape_debug().to_string();
        options.subtitle = Some("Green: guest functions. Orange: traps.".into());
        options.colors = flamegraph::Palette::Multi(MultiPalette::Java);
        options.deterministic = true;
        options.image_width = Some(1400);
        options.text_truncate_direction = flamegraph::TextTruncateDirection::Right;
        flamegraph::from_lines(&mut options, lines.iter().map(String::as_str), to)
            .map_err(io::Error::other)
    }
}
