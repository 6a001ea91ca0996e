//! A scripted player: it sees what a client would be sent, and answers with usercmds.

use super::conventions::Conventions;
use super::joining::Joining;
use super::weapons::Weapons;
use crate::FRAME_MILLISECONDS;
use oorandom::Rand32;
use qvm_collision::{Contents, Map, Sweep};
use qvm_syscalls::abi::{PlayerState, Vec3};
use qvm_usercmd::Usercmd;
use std::f32::consts::{PI, TAU};

const ATTACK: i32 = 1;
/// Only Urban Terror and Smokin' Guns have this button.
const RELOAD: i32 = 32;
const FULL_SPEED: f32 = 127.0;
const ANGLE_UNITS_PER_RADIAN: f32 = 65536.0 / TAU;

/// A shot goes wide by up to this many radians.
const AIM_ERROR: f32 = 0.03;
const SIGHT: f32 = 1500.0;

/// Each shot holds an entity for over a second, and a game stops when it has none left. So in a
/// crowd, players take turns of a second at shooting.
const MAX_SHOOTERS: usize = 16;

/// How far ahead a player looks for a wall, and how far down from there for a floor.
const LOOK_AHEAD: f32 = 64.0;
const SAFE_DROP: f32 = 320.0;

/// What every player can see at the start of a frame.
pub(super) struct Scene<'a> {
    pub map: &'a Map,
    /// None for a player that has left.
    pub states: &'a [Option<PlayerState>],
    pub time: i32,
}

/// One frame's input.
pub(crate) struct Input {
    pub text: Option<&'static str>,
    pub commands: [Usercmd; 2],
}

#[derive(Debug)]
pub(super) struct Player {
    slot: usize,
    conventions: Conventions,
    pub joining: Joining,
    random: Rand32,
    /// The way that it runs, in radians, whichever way it looks.
    heading: f32,
    next_turn: i32,
    last_origin: Vec3,
    last_weapon: u8,
}

impl Player {
    pub fn new(seed: u64, slot: usize, conventions: Conventions) -> Self {
        Self {
            slot,
            conventions,
            joining: Joining::new(slot, conventions),
            random: Rand32::new_inc(seed, slot as u64),
            heading: 0.0,
            next_turn: 0,
            last_origin: [0.0; 3],
            last_weapon: 0,
        }
    }

    pub fn act(&mut self, scene: &Scene<'_>) -> Input {
        let me = scene.states[self.slot].unwrap_or_default();
        let command = if self.conventions.is_alive(&me) {
            self.fight(scene, &me)
        } else {
            let clicks = self.joining.should_click(&me) && self.one_in(2);
            Usercmd {
                buttons: if clicks { ATTACK } else { 0 },
                ..Usercmd::default()
            }
        };
        let after = |milliseconds| Usercmd {
            server_time: scene.time + milliseconds,
            ..command
        };
        let commands = [after(FRAME_MILLISECONDS / 2), after(FRAME_MILLISECONDS)];
        self.last_weapon = command.weapon;
        Input {
            text: self.joining.command(&me, scene.time),
            commands,
        }
    }

    fn fight(&mut self, scene: &Scene<'_>, me: &PlayerState) -> Usercmd {
        let others = scene
            .states
            .iter()
            .enumerate()
            .filter(|(slot, _)| *slot != self.slot);
        let enemies = others
            .filter_map(|(_, other)| other.as_ref())
            .filter(|other| self.conventions.is_enemy(me, other));
        let range = |to: &Vec3| distance(me.origin, *to);
        let mut enemies: Vec<_> = enemies
            .map(|enemy| enemy.origin)
            .filter(|at| range(at).is_finite())
            .collect();
        enemies.sort_by(|a, b| range(a).total_cmp(&range(b)));
        self.steer(scene, me, enemies.first().copied());

        let mut near = enemies.into_iter().take_while(|enemy| range(enemy) < SIGHT);
        let target = near.find(|&enemy| is_clear(scene.map, me.eye(), enemy, Contents::SOLID));
        let [pitch, yaw] = match target {
            Some(target) => direction(me.eye(), target).map(|angle| angle + self.spread(AIM_ERROR)),
            None => [0.0, self.heading],
        };
        let wire_angle = |radians: f32, axis: usize| {
            ((radians * ANGLE_UNITS_PER_RADIAN) as i32).wrapping_sub(me.delta_angles[axis]) & 0xffff
        };
        let turns = scene.states.len().div_ceil(MAX_SHOOTERS);
        let has_turn = (self.slot + scene.time as usize / 1000).is_multiple_of(turns);
        let (left, forward) = libm::sincosf(self.heading - yaw);
        let weapons = Weapons::new(me, self.conventions.armoury);
        // Some weapons fire only when the trigger is pulled anew.
        let shoots = has_turn && target.is_some() && !self.one_in(8);
        let buttons = if weapons.needs_reloading() {
            if self.one_in(2) { RELOAD } else { 0 }
        } else if shoots {
            ATTACK
        } else {
            0
        };
        Usercmd {
            server_time: 0,
            angles: [wire_angle(pitch, 0), wire_angle(yaw, 1), wire_angle(0.0, 2)],
            buttons,
            weapon: self.choose_weapon(&weapons),
            forward: (forward * FULL_SPEED) as i8,
            right: (-left * FULL_SPEED) as i8,
            up: if self.one_in(30) { i8::MAX } else { 0 },
        }
    }

    /// Turns now and then, often towards an enemy, and always before a wall or a pit.
    fn steer(&mut self, scene: &Scene<'_>, me: &PlayerState, nearest: Option<Vec3>) {
        let is_stuck = distance(
            std::mem::replace(&mut self.last_origin, me.origin),
            me.origin,
        ) < 1.0;
        if scene.time >= self.next_turn || (is_stuck && self.one_in(4)) {
            self.next_turn = scene.time + self.random.rand_range(600..2400) as i32;
            self.heading = match nearest.filter(|_| !is_stuck && self.one_in(2)) {
                Some(enemy) => direction(me.origin, enemy)[1] + self.spread(0.5),
                None => self.spread(PI),
            };
        }
        for _ in 0..4 {
            if is_safe(scene.map, &self.conventions, me, self.heading) {
                break;
            }
            self.heading = self.spread(PI);
        }
    }

    /// Tries any loaded gun now and then. The game ignores the choice of one that is not held.
    fn choose_weapon(&mut self, weapons: &Weapons<'_>) -> u8 {
        let held = weapons.held();
        if !weapons.is_loaded(held) || self.one_in(20) {
            let mut guns = weapons.guns().rev();
            return guns
                .find(|&gun| weapons.is_loaded(gun) && !self.one_in(4))
                .unwrap_or(held);
        }
        Some(self.last_weapon)
            .filter(|&last| weapons.is_loaded(last))
            .unwrap_or(held)
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.random.rand_range(0..count) == 0
    }

    fn spread(&mut self, most: f32) -> f32 {
        (self.random.rand_float() * 2.0 - 1.0) * most
    }
}

fn offset(from: Vec3, to: Vec3) -> Vec3 {
    std::array::from_fn(|axis| to[axis] - from[axis])
}

pub(super) fn distance(from: Vec3, to: Vec3) -> f32 {
    let [x, y, z] = offset(from, to);
    (x * x + y * y + z * z).sqrt()
}

/// Pitch, which is positive downwards, and yaw.
fn direction(from: Vec3, to: Vec3) -> [f32; 2] {
    let [x, y, z] = offset(from, to);
    [-libm::atan2f(z, libm::hypotf(x, y)), libm::atan2f(y, x)]
}

fn is_clear(map: &Map, from: Vec3, to: Vec3, mask: Contents) -> bool {
    map.world_model()
        .trace(&Sweep::ray(from, to, mask))
        .fraction
        == 1.0
}

fn is_safe(map: &Map, conventions: &Conventions, me: &PlayerState, heading: f32) -> bool {
    let (start @ [x, y, z], (sin, cos)) = (me.eye(), libm::sincosf(heading));
    let ahead = [x + cos * LOOK_AHEAD, y + sin * LOOK_AHEAD, z];
    let barriers = conventions.barriers;
    let fall = Sweep::ray(
        ahead,
        [ahead[0], ahead[1], z - SAFE_DROP],
        barriers | conventions.lava,
    );
    is_clear(map, start, ahead, barriers)
        && map.world_model().trace(&fall).contents.intersects(barriers)
}
