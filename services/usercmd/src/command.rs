//! One usercmd, in memory and as a keyed delta on the wire.

use crate::{BitReader, BitWriter, Dialect, Error, Key};

/// The width of each field, in the order of [`Usercmd::fields`].
const FIELD_WIDTHS: [u32; 8] = [16, 16, 16, 8, 8, 8, 16, 8];

/// A player's input for one client frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Usercmd {
    /// The client's estimate of the server's time, in milliseconds.
    pub server_time: i32,
    /// Pitch, yaw and roll in 65,536ths of a turn. The low 16 bits travel.
    pub angles: [i32; 3],
    /// One bit for each held button. The low 16 bits travel.
    pub buttons: i32,
    /// The selected weapon.
    pub weapon: u8,
    /// Forward (positive) or back.
    pub forward: i8,
    /// Right (positive) or left.
    pub right: i8,
    /// Jump (positive) or crouch.
    pub up: i8,
}

impl Usercmd {
    /// The size of a usercmd in a module's memory.
    pub const SIZE: usize = 24;

    /// The command as a module sees it.
    pub fn to_bytes(&self) -> [u8; Self::SIZE] {
        let [pitch, yaw, roll] = self.angles;
        let [forward, right, up] = [self.forward, self.right, self.up].map(i8::cast_unsigned);
        let small = i32::from_le_bytes([self.weapon, forward, right, up]);
        let words = [self.server_time, pitch, yaw, roll, self.buttons, small].map(i32::to_le_bytes);
        std::array::from_fn(|index| words.as_flattened()[index])
    }

    /// The command that a module wrote.
    pub fn from_bytes(bytes: &[u8; Self::SIZE]) -> Self {
        let word = |index: usize| i32::from_le_bytes(bytes.as_chunks().0[index]);
        Self {
            server_time: word(0),
            angles: [word(1), word(2), word(3)],
            buttons: word(4),
            weapon: bytes[20],
            forward: bytes[21].cast_signed(),
            right: bytes[22].cast_signed(),
            up: bytes[23].cast_signed(),
        }
    }

    /// Writes what differs from `baseline`. Both dialects write the same bits.
    ///
    /// As in the engines, a step back in time is sent in 8 bits and arrives as a step forward.
    pub fn write_delta(&self, writer: &mut BitWriter, key: Key, baseline: &Self) {
        let step = self.server_time.wrapping_sub(baseline.server_time);
        let short = step < 256;
        writer.write_flag(short);
        if short {
            writer.write(step.cast_unsigned(), 8);
        } else {
            writer.write(self.server_time.cast_unsigned(), 32);
        }

        let (old, new) = (baseline.fields(), self.fields());
        writer.write_flag(old != new);
        if old == new {
            return;
        }
        let pad = key.0 ^ self.server_time.cast_unsigned();
        for ((old, new), width) in old.into_iter().zip(new).zip(FIELD_WIDTHS) {
            writer.write_flag(old != new);
            if old != new {
                writer.write(new.cast_unsigned() ^ pad, width);
            }
        }
    }

    /// Reads a command that was written against `baseline`.
    pub fn read_delta(
        reader: &mut BitReader<'_>,
        dialect: Dialect,
        key: Key,
        baseline: &Self,
    ) -> Result<Self, Error> {
        let server_time = if reader.read_flag()? {
            baseline.server_time.wrapping_add_unsigned(reader.read(8)?)
        } else {
            reader.read(32)?.cast_signed()
        };
        if !reader.read_flag()? {
            return Ok(Self {
                server_time,
                ..*baseline
            });
        }

        // Urban Terror's key mask is one bit too wide, and it keeps a movement of -128.
        let (extra_mask_bits, least_movement) = match dialect {
            Dialect::Q3 => (0, -i8::MAX),
            Dialect::Urt => (1, i8::MIN),
        };
        let pad = key.0 ^ server_time.cast_unsigned();
        let mut fields = baseline.fields();
        for (field, width) in fields.iter_mut().zip(FIELD_WIDTHS) {
            if reader.read_flag()? {
                let mask = (1 << (width + extra_mask_bits)) - 1;
                *field = (reader.read(width)? ^ (pad & mask)).cast_signed();
            }
        }
        let [pitch, yaw, roll, forward, right, up, buttons, weapon] = fields;
        let [forward, right, up] = [forward, right, up].map(|m| (m as i8).max(least_movement));
        Ok(Self {
            server_time,
            angles: [pitch, yaw, roll],
            buttons,
            weapon: weapon as u8,
            forward,
            right,
            up,
        })
    }

    /// Everything but the time, in wire order.
    fn fields(&self) -> [i32; 8] {
        let [pitch, yaw, roll] = self.angles;
        let [forward, right, up] = [self.forward, self.right, self.up].map(i32::from);
        [
            pitch,
            yaw,
            roll,
            forward,
            right,
            up,
            self.buttons,
            self.weapon.into(),
        ]
    }
}
