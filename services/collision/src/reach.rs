//! A quick test of whether a move can meet a solid at all.

use crate::probe::Probe;
use crate::{Bounds, Contents};

/// Where a solid, or any of a set of them, can stop a move, and for which masks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reach {
    pub bounds: Bounds,
    pub contents: Contents,
}

impl Reach {
    pub const NOTHING: Self = Self {
        bounds: Bounds::EMPTY,
        contents: Contents::NONE,
    };

    pub fn new(bounds: Bounds, contents: Contents) -> Self {
        // A face at NaN keeps nothing out, but a union would pass over it.
        let or_far = |face: f32, far: f32| if face.is_nan() { far } else { face };
        let bounds = Bounds::new(
            bounds.mins.map(|face| or_far(face, f32::NEG_INFINITY)),
            bounds.maxs.map(|face| or_far(face, f32::INFINITY)),
        );
        Self {
            bounds: bounds.with_skin(),
            contents,
        }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            bounds: self.bounds.union(other.bounds),
            contents: self.contents | other.contents,
        }
    }

    #[inline]
    pub fn concerns(&self, probe: &Probe) -> bool {
        self.contents.intersects(probe.mask) && !probe.swept.misses(&self.bounds)
    }
}
