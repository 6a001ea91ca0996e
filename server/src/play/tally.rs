//! Counts kills, and keeps a bounded record of where things happened.

use super::conventions::Conventions;
use super::obituaries::Obituary;
use super::player::distance;
use qvm_syscalls::abi::{ClientNumber, PlayerState, Vec3};

/// A longer match is sampled more thinly.
const MAX_PATH_POINTS: u32 = 2400;
const MAX_MARKS: usize = 2000;

/// A longer step in one frame is a teleport or a respawn.
const MAX_STEP: f32 = 128.0;

#[derive(Clone, Debug, Default)]
pub(super) struct Record {
    pub kills: u64,
    pub deaths: u64,
    pub distance: f64,
    /// Each stretch is unbroken.
    pub path: Vec<Vec<Vec3>>,
    position: Option<Vec3>,
    path_is_broken: bool,
}

/// Where a player died and, if another did it, that one's slot and position.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mark {
    pub victim: Vec3,
    pub killer: Option<(usize, Vec3)>,
}

#[derive(Debug)]
pub(super) struct Tally {
    pub kills: u64,
    pub records: Vec<Record>,
    pub marks: Vec<Mark>,
    conventions: Conventions,
    frame: u32,
    frames_per_point: u32,
}

impl Tally {
    pub fn new(players: usize, frames: u32, conventions: Conventions) -> Self {
        let records = vec![Record::default(); players];
        let frames_per_point = frames.div_ceil(MAX_PATH_POINTS).max(1);
        Self {
            kills: 0,
            records,
            marks: Vec::new(),
            conventions,
            frame: 0,
            frames_per_point,
        }
    }

    /// Notes where the players were as a frame began, and who died in it.
    pub fn note_frame(&mut self, states: &[Option<PlayerState>], obituaries: &[Obituary]) {
        let is_sampled = self.frame.is_multiple_of(self.frames_per_point);
        self.frame += 1;
        for (record, state) in self.records.iter_mut().zip(states) {
            let position = state
                .as_ref()
                .filter(|state| self.conventions.is_alive(state))
                .map(|state| state.origin);
            record.move_to(
                position.filter(|at| at.iter().all(|part| part.is_finite())),
                is_sampled,
            );
        }
        obituaries
            .iter()
            .for_each(|obituary| self.note_death(*obituary));
    }

    pub fn forget_places(&mut self) {
        self.marks.clear();
        self.records
            .iter_mut()
            .for_each(|record| record.path.clear());
    }

    fn note_death(&mut self, Obituary { killer, victim }: Obituary) {
        self.kills += 1;
        let slot = |client: ClientNumber| {
            usize::try_from(client.0)
                .ok()
                .filter(|&n| n < self.records.len())
        };
        let (killer, victim) = (slot(killer).filter(|_| killer != victim), slot(victim));
        if let Some(killer) = killer {
            self.records[killer].kills += 1;
        }
        let Some(victim) = victim.map(|slot| &mut self.records[slot]) else {
            return;
        };
        victim.deaths += 1;
        if let Some(victim) = victim.position.filter(|_| self.marks.len() < MAX_MARKS) {
            let killer = killer.and_then(|slot| Some((slot, self.records[slot].position?)));
            self.marks.push(Mark { victim, killer });
        }
    }
}

impl Record {
    fn move_to(&mut self, position: Option<Vec3>, is_sampled: bool) {
        let step = self
            .position
            .zip(position)
            .map(|(from, to)| distance(from, to));
        match step.filter(|&step| step <= MAX_STEP) {
            Some(step) => self.distance += f64::from(step),
            None => self.path_is_broken = true,
        }
        self.position = position;
        if let Some(point) = position.filter(|_| is_sampled) {
            match self.path.last_mut().filter(|_| !self.path_is_broken) {
                Some(stretch) => stretch.push(point),
                None => self.path.push(vec![point]),
            }
            self.path_is_broken = false;
        }
    }
}
