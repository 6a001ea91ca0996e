//! A cgame module's collision traps.

use super::{refused, world::moving};
use crate::abi::{Trace, Vec3};
use crate::services::{MapModels, Served};
use qvm_collision::{Bounds, Map, Model, ModelIndex, Placement, Shape};
use std::sync::Arc;

const CAPSULE_HANDLE: i32 = 254;
const BOX_HANDLE: i32 = 255;

/// A client's map, and its latest temporary box.
#[derive(Clone, Debug)]
pub struct ClientMap {
    map: Arc<Map>,
    temporary: Bounds,
}

impl ClientMap {
    /// Answers queries about `map`.
    pub fn new(map: Arc<Map>) -> Self {
        Self {
            map,
            temporary: Bounds::default(),
        }
    }

    fn model(&self, handle: i32) -> Served<Model<'_>> {
        let temporary = || (handle == BOX_HANDLE).then(|| self.map.box_model(self.temporary));
        let model = self.map.model(ModelIndex(handle)).or_else(temporary);
        model.ok_or_else(|| refused(format!("the map has no model {handle}")))
    }
}

macro_rules! traces {
    ($($shape:ident: $fixed:ident, $placed:ident;)*) => {$(
        fn $fixed(
            &mut self, result: &mut Trace, start: Vec3, end: Vec3, mins: Option<Vec3>,
            maxs: Option<Vec3>, model: i32, mask: i32,
        ) -> Served {
            let sweep = moving(Shape::$shape, [start, end], [mins, maxs], mask);
            *result = self.model(model)?.trace(&sweep).into();
            Ok(())
        }

        fn $placed(
            &mut self, result: &mut Trace, start: Vec3, end: Vec3, mins: Option<Vec3>,
            maxs: Option<Vec3>, model: i32, mask: i32, origin: Vec3, angles: Vec3,
        ) -> Served {
            let sweep = moving(Shape::$shape, [start, end], [mins, maxs], mask);
            *result = self.model(model)?.trace_placed(&sweep, &Placement { origin, angles }).into();
            Ok(())
        }
    )*};
}

impl MapModels for ClientMap {
    fn model_count(&mut self) -> Served<i32> {
        Ok(self.map.model_count() as i32)
    }

    fn inline_model(&mut self, index: i32) -> Served<i32> {
        let handle = self.map.model(ModelIndex(index)).map(|_| index);
        handle.ok_or_else(|| refused(format!("the map has no inline model {index}")))
    }

    fn temporary_box(&mut self, mins: Vec3, maxs: Vec3) -> Served<i32> {
        self.temporary = Bounds::new(mins, maxs);
        Ok(BOX_HANDLE)
    }

    fn temporary_capsule(&mut self, _mins: Vec3, _maxs: Vec3) -> Served<i32> {
        Ok(CAPSULE_HANDLE)
    }

    fn point_contents(&mut self, point: Vec3, model: i32) -> Served<i32> {
        Ok(self.model(model)?.contents(point).0.cast_signed())
    }

    fn placed_point_contents(
        &mut self,
        point: Vec3,
        model: i32,
        origin: Vec3,
        angles: Vec3,
    ) -> Served<i32> {
        Ok(self
            .model(model)?
            .contents_placed(point, &Placement { origin, angles })
            .0
            .cast_signed())
    }

    traces! {
        Box: trace, placed_trace;
        Capsule: trace_capsule, placed_trace_capsule;
    }
}
