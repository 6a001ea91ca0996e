//! The headless client's renderer.

use super::log::{Handles, Log, NO_HANDLE};
use crate::engine::empty_map;
use bstr::BStr;
use qvm_collision::{Map, TokenCursor};
use qvm_filesystem::Filesystem;
use qvm_syscalls::abi::{
    Color, Font, MarkFragment, Orientation, PolyVertex, RenderEntity, RenderView, Unalign, Vec3,
};
use qvm_syscalls::bindings::Models;
use qvm_syscalls::services::{Renderer, Served};
use qvm_syscalls::{List, Text};
use std::sync::Arc;
use zerocopy::{Immutable, IntoBytes};

const WHITE: Color = [1.0; 4];
/// The light everywhere, out of 255. It comes from above.
const LIGHT: Vec3 = [128.0; 3];

const GLYPHS: usize = 256;
/// The size of the font that is drawn with a scale of 1.
const FULL_POINT_SIZE: f32 = 48.0;

/// `glyphInfo_t`.
#[derive(Clone, Copy, IntoBytes, Immutable)]
#[repr(C)]
struct Glyph {
    height: i32,
    top: i32,
    bottom: i32,
    pitch: i32,
    advance: i32,
    image_size: [i32; 2],
    texture_corners: [f32; 4],
    shader: i32,
    shader_name: [u8; 32],
}

/// A renderer that draws nothing. Every name gets a handle, whether or not there is such a file.
pub struct Picture {
    pub(crate) log: Log,
    pub(crate) entities: u64,
    pub(crate) draws: u64,
    files: Filesystem,
    map: Arc<Map>,
    level: Loaded,
}

/// What a new level forgets.
#[derive(Default)]
struct Loaded {
    model_handles: Handles,
    skin_handles: Handles,
    shader_handles: Handles,
    models: Models,
    /// The highest handle whose file has been looked for.
    last_model: i32,
    entity_tokens: TokenCursor,
}

impl Picture {
    /// One that finds its models in these files.
    pub fn new(files: Filesystem) -> Self {
        Self {
            log: Log::default(),
            entities: 0,
            draws: 0,
            files,
            map: empty_map(),
            level: Loaded::default(),
        }
    }

    /// Forgets its handles, and takes the map of a new gamestate.
    pub fn begin_level(&mut self, map: Arc<Map>) {
        self.map = map;
        self.level = Loaded::default();
    }
}

impl Renderer for Picture {
    fn load_world(&mut self, name: &BStr) -> Served {
        self.log.note("world", &[name])
    }

    fn register_model(&mut self, name: &BStr) -> Served<i32> {
        let level = &mut self.level;
        let handle = level.model_handles.register(name, &mut self.log)?;
        if handle == NO_HANDLE || handle <= level.last_model {
            return Ok(handle);
        }
        level.last_model = handle;
        if let Ok(file) = self.files.read_file(name) {
            level.models.load(handle, &file)?;
        }
        Ok(handle)
    }

    fn register_skin(&mut self, name: &BStr) -> Served<i32> {
        self.level.skin_handles.register(name, &mut self.log)
    }

    fn register_shader(&mut self, name: &BStr) -> Served<i32> {
        self.level.shader_handles.register(name, &mut self.log)
    }

    fn register_shader_without_mipmaps(&mut self, name: &BStr) -> Served<i32> {
        self.register_shader(name)
    }

    /// Every font has one width, and its glyphs side by side in one picture.
    fn register_font(&mut self, name: &BStr, point_size: i32, font: &mut Font) -> Served {
        let (height, shader) = (point_size.max(1), self.register_shader(name)?);
        let edge = |index| index as f32 / GLYPHS as f32;
        let glyphs: [Glyph; GLYPHS] = std::array::from_fn(|index| Glyph {
            height,
            top: height,
            bottom: 0,
            pitch: height / 2,
            advance: height / 2,
            image_size: [height / 2, height],
            texture_corners: [edge(index), 0.0, edge(index + 1), 1.0],
            shader,
            shader_name: [0; 32],
        });
        let scale = FULL_POINT_SIZE / height as f32;
        let before_name = [glyphs.as_bytes(), scale.as_bytes()].concat();
        font.bytes[..before_name.len()].copy_from_slice(&before_name);
        Ok(())
    }

    fn remap_shader(&mut self, old: &BStr, new: &BStr, time_offset: Option<&BStr>) -> Served {
        self.log
            .note("remap", &[old, new, time_offset.unwrap_or_default()])
    }

    fn clear_scene(&mut self) -> Served {
        self.log.note("clear", &[])
    }

    fn add_entity(&mut self, entity: &RenderEntity) -> Served {
        self.entities += 1;
        self.log.note("entity", &[entity.as_bytes()])
    }

    fn add_polygon(&mut self, shader: i32, vertices: &[Unalign<PolyVertex>]) -> Served {
        self.add_polygons(shader, vertices.len() as i32, vertices, 1)
    }

    fn add_polygons(
        &mut self,
        shader: i32,
        vertices_each: i32,
        vertices: &[Unalign<PolyVertex>],
        _polygons: i32,
    ) -> Served {
        let numbers = [shader, vertices_each];
        self.log
            .note("polygons", &[numbers.as_bytes(), vertices.as_bytes()])
    }

    fn add_light(
        &mut self,
        origin: Vec3,
        intensity: f32,
        red: f32,
        green: f32,
        blue: f32,
    ) -> Served {
        let light = [intensity, red, green, blue];
        self.log
            .note("light", &[origin.as_bytes(), light.as_bytes()])
    }

    fn add_additive_light(
        &mut self,
        origin: Vec3,
        intensity: f32,
        red: f32,
        green: f32,
        blue: f32,
    ) -> Served {
        let light = [intensity, red, green, blue];
        self.log
            .note("additive light", &[origin.as_bytes(), light.as_bytes()])
    }

    fn render_scene(&mut self, view: &RenderView) -> Served {
        self.draws += 1;
        self.log.note("scene", &[view.as_bytes()])
    }

    fn set_color(&mut self, color: Option<&Color>) -> Served {
        self.log
            .note("color", &[color.unwrap_or(&WHITE).as_bytes()])
    }

    fn draw_picture(
        &mut self,
        x: f32,
        y: f32,
        width: f32,
        height: f32,
        s1: f32,
        t1: f32,
        s2: f32,
        t2: f32,
        shader: i32,
    ) -> Served {
        self.draws += 1;
        let place = [x, y, width, height, s1, t1, s2, t2];
        self.log
            .note("picture", &[place.as_bytes(), shader.as_bytes()])
    }

    fn model_bounds(&mut self, model: i32, mins: &mut Vec3, maxs: &mut Vec3) -> Served {
        if let Some(bounds) = self.level.models.bounds(model) {
            [*mins, *maxs] = bounds;
        }
        Ok(())
    }

    fn tag(
        &mut self,
        result: &mut Orientation,
        model: i32,
        start_frame: i32,
        end_frame: i32,
        fraction: f32,
        name: &BStr,
    ) -> Served<bool> {
        let found = self
            .level
            .models
            .tag(model, name, [start_frame, end_frame], fraction);
        *result = found.unwrap_or(Orientation::UNMOVED);
        Ok(found.is_some())
    }

    fn menu_tag(
        &mut self,
        result: &mut Orientation,
        model: i32,
        start_frame: i32,
        end_frame: i32,
        fraction: f32,
        name: &BStr,
    ) -> Served {
        self.tag(result, model, start_frame, end_frame, fraction, name)
            .map(drop)
    }

    /// A decal is not clipped to the world: it is its own one fragment.
    fn mark_fragments(
        &mut self,
        corners: &[Unalign<Vec3>],
        _projection: Vec3,
        points: &mut List<Vec3>,
        fragments: &mut List<MarkFragment>,
    ) -> Served<i32> {
        let whole = MarkFragment {
            first_point: 0,
            num_points: corners.len() as i32,
        };
        if corners.len() > points.room() || !fragments.push(whole) {
            return Ok(0);
        }
        for corner in corners {
            points.push(corner.get());
        }
        Ok(1)
    }

    fn light_at(
        &mut self,
        _point: Vec3,
        ambient: &mut Vec3,
        directed: &mut Vec3,
        direction: &mut Vec3,
    ) -> Served<bool> {
        (*ambient, *directed, *direction) = (LIGHT, LIGHT, [0.0, 0.0, 1.0]);
        Ok(true)
    }

    /// After the last token, it starts again.
    fn entity_token(&mut self, token: &mut Text) -> Served<bool> {
        let next = self
            .level
            .entity_tokens
            .next_token(self.map.entity_string());
        token.set(next.unwrap_or_default());
        if next.is_none() {
            self.level.entity_tokens = TokenCursor::default();
        }
        Ok(next.is_some())
    }

    fn in_pvs(&mut self, viewer: Vec3, target: Vec3) -> Served<bool> {
        Ok(self.map.in_pvs(viewer, target))
    }
}
