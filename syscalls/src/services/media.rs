//! A client's picture and sound.

use super::*;

/// The handle of a video that cannot be played.
const NO_VIDEO: i32 = -1;
/// The status of a video that is over.
const VIDEO_ENDED: i32 = 2;

service! {
    /// The renderer. Models, skins and shaders are handles that it gives out.
    pub trait Renderer as renderer {
        [Cgame 36 CG_R_LOADWORLDMAP] { LoadsWorld }
        fn load_world(name: &BStr) -> ();
        [Cgame 37 CG_R_REGISTERMODEL, Ui 18 UI_R_REGISTERMODEL]
        fn register_model(name: &BStr) -> i32;
        [Cgame 38 CG_R_REGISTERSKIN, Ui 19 UI_R_REGISTERSKIN]
        fn register_skin(name: &BStr) -> i32;
        [Cgame 39 CG_R_REGISTERSHADER]
        fn register_shader(name: &BStr) -> i32;
        [Cgame 57 CG_R_REGISTERSHADERNOMIP, Ui 20 UI_R_REGISTERSHADERNOMIP]
        fn register_shader_without_mipmaps(name: &BStr) -> i32;
        [Cgame 59 CG_R_REGISTERFONT, Ui 55 UI_R_REGISTERFONT]
        fn register_font(name: &BStr, point_size: i32, font: &mut Font) -> ();
        [Cgame 79 CG_R_REMAP_SHADER, Ui 80 UI_R_REMAP_SHADER]
        fn remap_shader(old: &BStr, new: &BStr, time_offset: Option<&BStr>) -> ();
        [Cgame 40 CG_R_CLEARSCENE, Ui 21 UI_R_CLEARSCENE]
        fn clear_scene() -> ();
        [Cgame 41 CG_R_ADDREFENTITYTOSCENE, Ui 22 UI_R_ADDREFENTITYTOSCENE]
        fn add_entity(entity: &RenderEntity) -> ();
        [Cgame 42 CG_R_ADDPOLYTOSCENE, Ui 23 UI_R_ADDPOLYTOSCENE]
        fn add_polygon(shader: i32, vertices: &[Unalign<PolyVertex>] [counted_by(1)]) -> ();
        [Cgame 87 CG_R_ADDPOLYSTOSCENE]
        fn add_polygons(
            shader: i32, vertices_each: i32, vertices: &[Unalign<PolyVertex>] [product(1, 3)],
            polygons: i32
        ) -> ();
        [Cgame 43 CG_R_ADDLIGHTTOSCENE, Ui 24 UI_R_ADDLIGHTTOSCENE]
        fn add_light(origin: Vec3, intensity: f32, red: f32, green: f32, blue: f32) -> ();
        [Cgame 85 CG_R_ADDADDITIVELIGHTTOSCENE]
        fn add_additive_light(origin: Vec3, intensity: f32, red: f32, green: f32, blue: f32) -> ();
        [Cgame 44 CG_R_RENDERSCENE, Ui 25 UI_R_RENDERSCENE]
        fn render_scene(view: &RenderView) -> ();
        /// No colour is white.
        [Cgame 45 CG_R_SETCOLOR, Ui 26 UI_R_SETCOLOR]
        fn set_color(color: Option<&Color>) -> ();
        [Cgame 46 CG_R_DRAWSTRETCHPIC, Ui 27 UI_R_DRAWSTRETCHPIC]
        fn draw_picture(
            x: f32, y: f32, width: f32, height: f32, s1: f32, t1: f32, s2: f32, t2: f32, shader: i32
        ) -> ();
        [Cgame 47 CG_R_MODELBOUNDS, Ui 56 UI_R_MODELBOUNDS]
        fn model_bounds(model: i32, mins: &mut Vec3, maxs: &mut Vec3) -> ();
        /// Finds a tag between two frames, and returns whether the model has it.
        [Cgame 48 CG_R_LERPTAG] { Frames([2, 3]) }
        fn tag(
            result: &mut Orientation, model: i32, start_frame: i32, end_frame: i32, fraction: f32,
            name: &BStr
        ) -> bool;
        /// The same, with no result.
        [Ui 29 UI_CM_LERPTAG] { Frames([2, 3]) }
        fn menu_tag(
            result: &mut Orientation, model: i32, start_frame: i32, end_frame: i32, fraction: f32,
            name: &BStr
        ) -> ();
        /// Projects a decal onto the world, and returns how many fragments it makes.
        [Cgame 27 CG_CM_MARKFRAGMENTS] { MarksFragments }
        fn mark_fragments(
            corners: &[Unalign<Vec3>] [counted_by(0)], projection: Vec3,
            points: &mut List<Vec3> [counted_by(3)],
            fragments: &mut List<MarkFragment> [counted_by(5)]
        ) -> i32;
        [Cgame 73 CG_R_LIGHTFORPOINT] { NeedsWorld }
        fn light_at(
            point: Vec3, ambient: &mut Vec3, directed: &mut Vec3, direction: &mut Vec3
        ) -> bool;
        /// The next token of the map's entity string.
        [Cgame 86 CG_GET_ENTITY_TOKEN]
        fn entity_token(token: &mut Text [counted_by(1)]) -> bool;
        [Cgame 88 CG_R_INPVS] { NeedsWorld }
        fn in_pvs(viewer: Vec3, target: Vec3) -> bool;
    }
}

service! {
    /// The sound system. Sounds are handles that it gives out.
    pub trait Sound as sound {
        [Cgame 34 CG_S_REGISTERSOUND, Ui 31 UI_S_REGISTERSOUND]
        fn register_sound(name: &BStr, compressed: bool) -> i32;
        /// With no origin, the sound follows the entity.
        [Cgame 28 CG_S_STARTSOUND]
        fn start_sound(origin: Option<Vec3>, entity: EntityNumber, channel: i32, sound: i32) -> ();
        [Cgame 29 CG_S_STARTLOCALSOUND, Ui 32 UI_S_STARTLOCALSOUND]
        fn start_local_sound(sound: i32, channel: i32) -> ();
        [Cgame 30 CG_S_CLEARLOOPINGSOUNDS]
        fn clear_looping_sounds(all: bool) -> ();
        /// Plays a loop for this frame.
        [Cgame 31 CG_S_ADDLOOPINGSOUND] { Entity(0) }
        fn add_looping_sound(entity: EntityNumber, origin: Vec3, velocity: Vec3, sound: i32) -> ();
        /// Plays a loop until it is stopped.
        [Cgame 80 CG_S_ADDREALLOOPINGSOUND] { Entity(0) }
        fn add_lasting_looping_sound(
            entity: EntityNumber, origin: Vec3, velocity: Vec3, sound: i32
        ) -> ();
        [Cgame 81 CG_S_STOPLOOPINGSOUND] { Entity(0) }
        fn stop_looping_sound(entity: EntityNumber) -> ();
        [Cgame 32 CG_S_UPDATEENTITYPOSITION] { Entity(0) }
        fn update_entity_position(entity: EntityNumber, origin: Vec3) -> ();
        [Cgame 33 CG_S_RESPATIALIZE] { Entity(0) }
        fn place_listener(
            entity: EntityNumber, origin: Vec3, axes: &Matrix, under_water: bool
        ) -> ();
        [Cgame 35 CG_S_STARTBACKGROUNDTRACK, Ui 63 UI_S_STARTBACKGROUNDTRACK]
        fn start_music(intro: Option<&BStr>, repeat: Option<&BStr>) -> ();
        [Cgame 69 CG_S_STOPBACKGROUNDTRACK, Ui 62 UI_S_STOPBACKGROUNDTRACK]
        fn stop_music() -> ();
    }
}

service! {
    /// The video player. Videos are handles that it gives out. By default, none plays.
    pub trait Cinematics as cinematics {
        [Cgame 74 CG_CIN_PLAYCINEMATIC, Ui 75 UI_CIN_PLAYCINEMATIC]
        fn play(name: &BStr, x: i32, y: i32, width: i32, height: i32, flags: i32) -> i32 {
            Ok(NO_VIDEO)
        }
        /// Returns the video's status.
        [Cgame 75 CG_CIN_STOPCINEMATIC, Ui 76 UI_CIN_STOPCINEMATIC]
        fn stop(video: i32) -> i32 { Ok(VIDEO_ENDED) }
        /// Returns the video's status.
        [Cgame 76 CG_CIN_RUNCINEMATIC, Ui 77 UI_CIN_RUNCINEMATIC]
        fn advance(video: i32) -> i32 { Ok(VIDEO_ENDED) }
        [Cgame 77 CG_CIN_DRAWCINEMATIC, Ui 78 UI_CIN_DRAWCINEMATIC]
        fn draw(video: i32) -> () { Ok(()) }
        [Cgame 78 CG_CIN_SETEXTENTS, Ui 79 UI_CIN_SETEXTENTS]
        fn set_extents(video: i32, x: i32, y: i32, width: i32, height: i32) -> () { Ok(()) }
    }
}
