//! What a player holds down, and the usercmds that come of it.

use super::words::{Parsed, Words};
use qvm_syscalls::abi::{PlayerState, Vec3};
use qvm_usercmd::Usercmd;

const ANGLE_UNITS_PER_DEGREE: f32 = 65536.0 / 360.0;

/// Only this many buttons travel.
const BUTTON_COUNT: usize = 16;

/// Quake 3's first buttons, by bit.
const BUTTONS: [&str; 5] = ["attack", "talk", "use", "gesture", "walk"];

#[derive(Clone, Copy, Debug)]
pub(super) enum Control {
    /// Holds its bit's number.
    Button(usize),
    /// Holds a speed, which is negative for back, left and down.
    Move(Axis, i8),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Axis {
    Forward,
    Right,
    Up,
}

impl Control {
    /// Reads `attack`, `button5`, `forward` or `forward=64`.
    pub fn parse(words: &mut Words<'_>) -> Parsed<Self> {
        let word = words.text("a button or move")?.to_ascii_lowercase();
        let numbered = word.strip_prefix("button").and_then(|bit| bit.parse().ok());
        let named = BUTTONS.iter().position(|name| *name == word);
        if let Some(bit) = named.or(numbered).filter(|&bit| bit < BUTTON_COUNT) {
            return Ok(Self::Button(bit));
        }
        let (name, speed) = word.split_once('=').unwrap_or((&word, "127"));
        let (axis, sign) = match name {
            "forward" => (Axis::Forward, 1),
            "back" => (Axis::Forward, -1),
            "right" => (Axis::Right, 1),
            "left" => (Axis::Right, -1),
            "jump" => (Axis::Up, 1),
            "crouch" => (Axis::Up, -1),
            _ => {
                return Err(format!(
                    "`{word}` is none of forward, back, left, right, jump, crouch, {}, and \
                     button0 to button15",
                    BUTTONS.join(", ")
                ));
            }
        };
        match speed.parse::<i8>() {
            Ok(speed @ 0..) => Ok(Self::Move(axis, sign * speed)),
            _ => Err(format!("a speed is from 0 to 127, not `{speed}`")),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Controls {
    /// Its buttons and moves are those held, and its angles the last that were sent.
    command: Usercmd,
    /// Pitch, yaw and roll in degrees.
    pub aim: Option<Vec3>,
    /// Without one, the player keeps whatever the game has put in its hands.
    pub weapon: Option<u8>,
}

impl Controls {
    pub fn hold(&mut self, control: Control) {
        match control {
            Control::Button(bit) => self.command.buttons |= 1 << bit,
            Control::Move(axis, speed) => *self.speed(axis) = speed,
        }
    }

    pub fn release(&mut self, control: Control) {
        match control {
            Control::Button(bit) => self.command.buttons &= !(1 << bit),
            Control::Move(axis, speed) => {
                let held = self.speed(axis);
                if held.signum() == speed.signum() {
                    *held = 0;
                }
            }
        }
    }

    /// The player still faces the same way, until the game turns it.
    pub fn release_all(&mut self) {
        self.command = Usercmd {
            angles: self.command.angles,
            ..Usercmd::default()
        };
        self.aim = None;
    }

    pub fn usercmd(&mut self, state: &PlayerState, server_time: i32) -> Usercmd {
        if let Some(aim) = self.aim {
            // The game adds `delta_angles` to what a client sends.
            self.command.angles = std::array::from_fn(|axis| {
                let wanted = (aim[axis] % 360.0 * ANGLE_UNITS_PER_DEGREE).round() as i32;
                wanted.wrapping_sub(state.delta_angles[axis]) & 0xffff
            });
        }
        Usercmd {
            server_time,
            weapon: self.weapon.unwrap_or(state.weapon as u8),
            ..self.command
        }
    }

    fn speed(&mut self, axis: Axis) -> &mut i8 {
        match axis {
            Axis::Forward => &mut self.command.forward,
            Axis::Right => &mut self.command.right,
            Axis::Up => &mut self.command.up,
        }
    }
}
