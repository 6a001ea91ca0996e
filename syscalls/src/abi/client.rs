//! The structs that only a client deals in.

use super::*;

structs! {
    /// the state of the connection, for the menus.
    ClientState = uiClientState_t {
        conn_state: i32,
        connect_packet_count: i32,
        client_num: i32,
        servername: [u8; 1024],
        update_info_string: [u8; 1024],
        message_string: [u8; 1024],
    }

    /// where a model's tag is.
    Orientation = orientation_t {
        origin: Vec3,
        axis: Matrix,
    }

    /// one polygon of a decal.
    MarkFragment = markFragment_t {
        first_point: i32,
        num_points: i32,
    }

    /// every config string.
    GameState = gameState_t {
        string_offsets: [i32; 1024],
        string_data: [u8; 16000],
        data_count: i32,
    }

    /// the world at one time, as a client sees it.
    Snapshot = snapshot_t {
        snap_flags: i32,
        ping: i32,
        server_time: i32,
        areamask: [u8; 32],
        ps: PlayerState,
        num_entities: i32,
        entities: [EntityState; 256],
        num_server_commands: i32,
        server_command_sequence: i32,
    }

    /// a corner of a polygon to draw.
    PolyVertex = polyVert_t {
        xyz: Vec3,
        st: [f32; 2],
        modulate: [u8; 4],
    }

    /// something to draw.
    RenderEntity = refEntity_t {
        re_type: i32,
        renderfx: i32,
        h_model: i32,
        lighting_origin: Vec3,
        shadow_plane: f32,
        axis: Matrix,
        non_normalized_axes: i32,
        origin: Vec3,
        frame: i32,
        oldorigin: Vec3,
        oldframe: i32,
        backlerp: f32,
        skin_num: i32,
        custom_skin: i32,
        custom_shader: i32,
        shader_rgba: [u8; 4],
        shader_tex_coord: [f32; 2],
        shader_time: f32,
        radius: f32,
        rotation: f32,
    }

    /// the view from which a scene is drawn.
    RenderView = refdef_t {
        x: i32,
        y: i32,
        width: i32,
        height: i32,
        fov_x: f32,
        fov_y: f32,
        vieworg: Vec3,
        viewaxis: Matrix,
        time: i32,
        rdflags: i32,
        areamask: [u8; 32],
        text: [[u8; 32]; 8],
    }

    /// what the renderer can do.
    DisplayConfig = glconfig_t {
        renderer_string: [u8; 1024],
        vendor_string: [u8; 1024],
        version_string: [u8; 1024],
        extensions_string: [u8; 8192],
        max_texture_size: i32,
        num_texture_units: i32,
        color_bits: i32,
        depth_bits: i32,
        stencil_bits: i32,
        driver_type: i32,
        hardware_type: i32,
        device_supports_gamma: i32,
        texture_compression: i32,
        texture_env_add_available: i32,
        vid_width: i32,
        vid_height: i32,
        window_aspect: f32,
        display_frequency: i32,
        is_fullscreen: i32,
        stereo_enabled: i32,
        smp_active: i32,
    }

    /// a font's glyphs.
    Font = fontInfo_t { bytes: [u8; 20548], }
}

impl Orientation {
    /// At the origin, and not turned.
    pub const UNMOVED: Self = Self {
        origin: [0.0; 3],
        axis: [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]],
    };
}

impl Snapshot {
    /// Those of its `entities` that are in use.
    pub fn sent_entities(&self) -> &[EntityState] {
        let count = usize::try_from(self.num_entities).unwrap_or_default();
        &self.entities[..count.min(self.entities.len())]
    }
}
