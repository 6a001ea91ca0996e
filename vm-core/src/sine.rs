//! sin and cos, as `libm` gives them in double precision and then rounded to a float.
//!
//! `libm` branches on the quadrant, which a game's angles make hard to predict. The quick way here
//! has no such branch. Its error is too small to change the rounding unless the result lies close to
//! halfway between two floats, and then `libm` decides.

use std::f64::consts::{FRAC_1_PI, PI};

/// Below this, a multiple of [`PI_HIGH`] is exact.
const MAX_ANGLE: f32 = 4096.0;

const PI_HIGH: f64 = f64::from_bits(PI.to_bits() & !0xf_ffff);
/// The last term is what π loses as a double.
const PI_LOW: f64 = (PI - PI_HIGH) + 1.224_646_799_147_353_2e-16;

/// Adding this rounds to a whole number, and leaves that in the lowest bits.
const ROUNDER: f64 = (3_u64 << 51) as f64;

/// The bits of a double that a float lacks.
const DROPPED_BITS: u32 = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
/// Several times the quick way's error, in units of a double's last place.
const DOUBT: u64 = 1 << 12;

/// Taylor's series for sin(r) / r, in powers of r².
const SERIES: [f64; 9] = {
    let mut series = [1.0; 9];
    let mut power = 1;
    while power < series.len() {
        series[power] = -series[power - 1] / (2 * power * (2 * power + 1)) as f64;
        power += 1;
    }
    series
};

#[inline]
pub(crate) fn sin(x: f32) -> f32 {
    quick_sine(x, 0.0).unwrap_or_else(|| libm::sin(x.into()) as f32)
}

#[inline]
pub(crate) fn cos(x: f32) -> f32 {
    quick_sine(x, 0.5).unwrap_or_else(|| libm::cos(x.into()) as f32)
}

/// sin(x + phase π), unless its rounding is in doubt.
#[inline(always)]
fn quick_sine(angle: f32, phase: f64) -> Option<f32> {
    let x = f64::from(angle);
    let rounded = (x * FRAC_1_PI + phase) + ROUNDER;
    let half_turns = (rounded - ROUNDER) - phase;
    let rest = (x - half_turns * PI_HIGH) - half_turns * PI_LOW;
    let sign = rounded.to_bits() << 63;
    let bits = (rest * series(rest * rest)).to_bits() ^ sign;

    let dropped = bits % (1 << DROPPED_BITS);
    let is_sure = dropped.abs_diff(1 << (DROPPED_BITS - 1)) > DOUBT;
    (angle.abs() < MAX_ANGLE && is_sure).then_some(f64::from_bits(bits) as f32)
}

/// It is summed in pairs, so that the CPU can work on several at once.
#[inline(always)]
fn series(z: f64) -> f64 {
    let pair = |power: usize| SERIES[power] + z * SERIES[power + 1];
    let (z2, z4) = (z * z, (z * z) * (z * z));
    let low = pair(0) + z2 * pair(2);
    let high = pair(4) + z2 * pair(6);
    low + z4 * (high + z4 * SERIES[8])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `QVM_SINE_STRIDE=1` tries every float that could go the quick way, in a few minutes.
    #[test]
    fn both_give_what_libm_gives() {
        let stride = std::env::var("QVM_SINE_STRIDE").map_or(509, |it| it.parse().unwrap());
        let edges = [0.0, -0.0, PI as f32, -(PI as f32) / 2.0];
        let floats = (0..=u32::MAX).step_by(stride).map(f32::from_bits);
        for x in floats.chain(edges).filter(|x| x.abs() < 4.0 * MAX_ANGLE) {
            let expected = [libm::sin, libm::cos].map(|exact| (exact(x.into()) as f32).to_bits());
            assert_eq!([sin(x), cos(x)].map(f32::to_bits), expected, "{x:e}");
        }
    }
}
