//! The traps that every table has, as they need no engine.

use super::*;
use crate::{Description, maths};
use qvm_core::FaultKind;
use std::convert::Infallible;

/// The most of a module's error text that is kept.
const ERROR_BYTES: usize = 4096;

service! {
    pub(crate) trait Helpers as helpers by Helper {
        [Qagame 1 G_ERROR, Cgame 1 CG_ERROR, Ui 0 UI_ERROR]
        glue error(text: &Text) -> Infallible;
        [Qagame 42 G_SNAPVECTOR, Cgame 71 CG_SNAPVECTOR]
        glue snap_vector(vector: &mut Vec3 [inout()]) -> ();
        [Qagame 107 TRAP_MATRIXMULTIPLY]
        glue matrix_multiply(left: &Matrix, right: &Matrix, product: &mut Matrix) -> ();
        [Qagame 108 TRAP_ANGLEVECTORS]
        glue angle_vectors(
            angles: Vec3, forward: Option<&mut Vec3>, right: Option<&mut Vec3>,
            up: Option<&mut Vec3>
        ) -> ();
        [Qagame 109 TRAP_PERPENDICULARVECTOR]
        glue perpendicular_vector(result: &mut Vec3, unit: Vec3) -> ();
        [Qagame TRAP_ASIN]
        glue arcsine(x: f32) -> f32;
    }
}

impl<T: ?Sized> Helpers for T {}

fn error<T: ?Sized>(_: &mut dyn Guest<T>, _: Description, text: &Text) -> Served<Infallible> {
    let text = &text[..text.len().min(ERROR_BYTES)];
    Err(FaultKind::Aborted(text.to_string()).into())
}

#[inline]
fn snap_vector<T: ?Sized>(_: &mut dyn Guest<T>, dialect: Description, vector: &mut Vec3) -> Served {
    *vector = maths::snapped(*vector, dialect.rules().snapping);
    Ok(())
}

fn matrix_multiply<T: ?Sized>(
    _: &mut dyn Guest<T>,
    _: Description,
    left: &Matrix,
    right: &Matrix,
    product: &mut Matrix,
) -> Served {
    *product = maths::product(left, right);
    Ok(())
}

fn angle_vectors<T: ?Sized>(
    _: &mut dyn Guest<T>,
    _: Description,
    angles: Vec3,
    forward: Option<&mut Vec3>,
    right: Option<&mut Vec3>,
    up: Option<&mut Vec3>,
) -> Served {
    for (result, axis) in [forward, right, up].into_iter().zip(maths::axes(angles)) {
        if let Some(result) = result {
            *result = axis;
        }
    }
    Ok(())
}

fn perpendicular_vector<T: ?Sized>(
    _: &mut dyn Guest<T>,
    _: Description,
    result: &mut Vec3,
    unit: Vec3,
) -> Served {
    *result = maths::perpendicular(unit);
    Ok(())
}

fn arcsine<T: ?Sized>(_: &mut dyn Guest<T>, _: Description, x: f32) -> Served<f32> {
    Ok(maths::arcsine(x))
}
