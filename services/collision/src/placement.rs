//! Where a model stands and how it is turned.

use std::array::from_fn;
use std::f64::consts::TAU;

use crate::vector::{Vec3, dot, negate};

/// The position and orientation of a model.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Placement {
    /// Where the model's own origin is.
    pub origin: Vec3,
    /// Pitch, yaw and roll in degrees.
    pub angles: Vec3,
}

impl Placement {
    /// Moved but not turned.
    pub const fn at(origin: Vec3) -> Self {
        Self {
            origin,
            angles: [0.0; 3],
        }
    }

    pub(crate) fn is_turned(&self) -> bool {
        self.angles != [0.0; 3]
    }
}

/// A turned model's forward, left and up axes in world space.
pub(crate) struct Rotation([Vec3; 3]);

impl Rotation {
    pub fn new(angles: Vec3) -> Self {
        let [
            (sin_pitch, cos_pitch),
            (sin_yaw, cos_yaw),
            (sin_roll, cos_roll),
        ] = angles.map(|degrees| {
            let radians = f64::from((f64::from(degrees) * (TAU / 360.0)) as f32);
            (libm::sin(radians) as f32, libm::cos(radians) as f32)
        });
        let forward = [cos_pitch * cos_yaw, cos_pitch * sin_yaw, -sin_pitch];
        // Negating the right axis gives other signs of zero than computing the left one would.
        let right = [
            cos_roll * sin_yaw - sin_roll * sin_pitch * cos_yaw,
            -(sin_roll * sin_pitch * sin_yaw) - cos_roll * cos_yaw,
            -(sin_roll * cos_pitch),
        ];
        let up = [
            cos_roll * sin_pitch * cos_yaw + sin_roll * sin_yaw,
            cos_roll * sin_pitch * sin_yaw - sin_roll * cos_yaw,
            cos_roll * cos_pitch,
        ];
        Self([forward, negate(right), up])
    }

    pub fn to_model(&self, world: Vec3) -> Vec3 {
        self.0.map(|axis| dot(axis, world))
    }

    pub fn to_world(&self, model: Vec3) -> Vec3 {
        from_fn(|i| dot(self.0.map(|axis| axis[i]), model))
    }

    /// An upright capsule's axis in model space. The engines mirror its y.
    pub fn capsule_axis(&self, length: f32) -> Vec3 {
        let [forward, left, up] = &self.0;
        [forward[2] * length, -left[2] * length, up[2] * length]
    }
}
