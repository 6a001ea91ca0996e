//! The vector traps. The order and precision of each operation decide the last bit of a result.
//! A NaN in a result is always the canonical one.

use crate::abi::{Matrix, Vec3};
use crate::description::Rule;
use qvm_core::rules::canonical_bits;
use std::{array::from_fn, f64::consts::TAU};

fn canonical(vector: Vec3) -> Vec3 {
    vector.map(|part| f32::from_bits(canonical_bits(part)))
}

fn dot(a: Vec3, b: Vec3) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

pub(crate) fn product(left: &Matrix, right: &Matrix) -> Matrix {
    left.map(|row| canonical(from_fn(|column| dot(row, right.map(|other| other[column])))))
}

/// The forward, right and up axes of pitch, yaw and roll in degrees.
pub(crate) fn axes(angles: Vec3) -> Matrix {
    let [
        (sin_pitch, cos_pitch),
        (sin_yaw, cos_yaw),
        (sin_roll, cos_roll),
    ] = angles.map(|degrees| {
        let radians = f64::from((f64::from(degrees) * (TAU / 360.0)) as f32);
        (libm::sin(radians) as f32, libm::cos(radians) as f32)
    });
    let (lean, rise) = (sin_roll * sin_pitch, cos_roll * sin_pitch);
    let forward = [cos_pitch * cos_yaw, cos_pitch * sin_yaw, -sin_pitch];
    let right = [
        cos_roll * sin_yaw - lean * cos_yaw,
        -(lean * sin_yaw) - cos_roll * cos_yaw,
        -(sin_roll * cos_pitch),
    ];
    let up = [
        rise * cos_yaw + sin_roll * sin_yaw,
        rise * sin_yaw - sin_roll * cos_yaw,
        cos_roll * cos_pitch,
    ];
    [forward, right, up].map(canonical)
}

/// The axis along which a unit vector is shortest, flattened onto the plane across that vector.
pub(crate) fn perpendicular(unit: Vec3) -> Vec3 {
    let shorter = |best: (usize, f32), (axis, part): (usize, f32)| {
        if part.abs() < best.1 {
            (axis, part.abs())
        } else {
            best
        }
    };
    let (shortest, _) = unit.into_iter().enumerate().fold((0, 1.0), shorter);
    let axis: Vec3 = from_fn(|i| f32::from(i == shortest));
    let scale = 1.0 / dot(unit, unit);
    let height = dot(unit, axis) * scale;
    let flat: Vec3 = from_fn(|i| axis[i] - height * (unit[i] * scale));
    let squared = dot(flat, flat);
    canonical(if squared == 0.0 {
        flat
    } else {
        flat.map(|part| part * (1.0 / squared.sqrt()))
    })
}

/// Worked out in double precision, like the built-in functions.
pub(crate) fn arcsine(x: f32) -> f32 {
    f32::from_bits(canonical_bits(libm::asin(x.into()) as f32))
}

/// Rounds ties to even. Quake 3 goes through a 32-bit integer, as x86 converts to one.
#[inline]
pub(crate) fn snapped(vector: Vec3, rule: Rule) -> Vec3 {
    const LIMIT: f32 = 2_147_483_648.0;
    let rounded = vector.map(f32::round_ties_even);
    match rule {
        Rule::Q3 => rounded.map(|part| {
            if part.abs() < LIMIT {
                part + 0.0
            } else {
                -LIMIT
            }
        }),
        Rule::Urt => canonical(rounded),
    }
}
