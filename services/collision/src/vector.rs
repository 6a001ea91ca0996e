//! Vector arithmetic. The order of every operation decides the last bit of a result.

use std::array::from_fn;

/// A point or direction: x, y, z, with z up.
pub type Vec3 = [f32; 3];

#[inline]
pub(crate) fn dot(a: Vec3, b: Vec3) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

#[inline]
pub(crate) fn add(a: Vec3, b: Vec3) -> Vec3 {
    from_fn(|i| a[i] + b[i])
}

#[inline]
pub(crate) fn sub(a: Vec3, b: Vec3) -> Vec3 {
    from_fn(|i| a[i] - b[i])
}

#[inline]
pub(crate) fn scale(a: Vec3, factor: f32) -> Vec3 {
    from_fn(|i| a[i] * factor)
}

#[inline]
pub(crate) fn negate(a: Vec3) -> Vec3 {
    from_fn(|i| -a[i])
}

#[inline]
pub(crate) fn midpoint(a: Vec3, b: Vec3) -> Vec3 {
    scale(add(a, b), 0.5)
}

#[inline]
pub(crate) fn lerp(from: Vec3, to: Vec3, fraction: f32) -> Vec3 {
    add(from, scale(sub(to, from), fraction))
}

pub(crate) fn cross(a: Vec3, b: Vec3) -> Vec3 {
    [
        a[1] * b[2] - a[2] * b[1],
        a[2] * b[0] - a[0] * b[2],
        a[0] * b[1] - a[1] * b[0],
    ]
}

pub(crate) fn length(a: Vec3) -> f32 {
    dot(a, a).sqrt()
}

/// The direction and length of `a`. The length is zero if it has no direction.
pub(crate) fn normalize(a: Vec3) -> (Vec3, f32) {
    let squared = dot(a, a);
    if squared == 0.0 {
        return (a, 0.0);
    }
    let inverse = 1.0 / squared.sqrt();
    (scale(a, inverse), squared * inverse)
}

/// A vector whose other two components are positive zero.
#[inline]
pub(crate) fn along(axis: usize, length: f32) -> Vec3 {
    from_fn(|i| if i == axis { length } else { 0.0 })
}

/// Gives every NaN the bits that x86 generates, so that results are the same on all processors.
#[inline]
pub(crate) fn portable(value: f32) -> f32 {
    if value.is_nan() {
        f32::from_bits(0xffc0_0000)
    } else {
        value
    }
}
