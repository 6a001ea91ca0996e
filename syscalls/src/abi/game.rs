//! The structs that a server deals in.

use super::*;

structs! {
    /// a player's input for one frame.
    Usercmd = usercmd_t {
        server_time: i32,
        angles: [i32; 3],
        buttons: i32,
        weapon: u8,
        forwardmove: i8,
        rightmove: i8,
        upmove: i8,
    }

    /// the surface that a trace hit.
    Plane = cplane_t {
        normal: Vec3,
        dist: f32,
        r#type: u8,
        signbits: u8,
        pad: [u8; 2],
    }

    /// how far a moving shape got.
    Trace = trace_t {
        allsolid: i32,
        startsolid: i32,
        fraction: f32,
        endpos: Vec3,
        plane: Plane,
        surface_flags: i32,
        contents: i32,
        entity_num: EntityNumber,
    }

    /// a module's copy of a cvar.
    VmCvar = vmCvar_t {
        handle: i32,
        modification_count: i32,
        value: f32,
        integer: i32,
        string: [u8; 256],
    }

    /// a position or rotation over time.
    Trajectory = trajectory_t {
        tr_type: i32,
        tr_time: i32,
        tr_duration: i32,
        tr_base: Vec3,
        tr_delta: Vec3,
    }

    /// the part of an entity that clients are sent.
    EntityState = entityState_t {
        number: EntityNumber,
        e_type: i32,
        e_flags: i32,
        pos: Trajectory,
        apos: Trajectory,
        time: i32,
        time2: i32,
        origin: Vec3,
        origin2: Vec3,
        angles: Vec3,
        angles2: Vec3,
        other_entity_num: i32,
        other_entity_num2: i32,
        ground_entity_num: i32,
        constant_light: i32,
        loop_sound: i32,
        modelindex: i32,
        modelindex2: i32,
        client_num: i32,
        frame: i32,
        solid: i32,
        event: i32,
        event_parm: i32,
        powerups: i32,
        weapon: i32,
        legs_anim: i32,
        torso_anim: i32,
        generic1: i32,
    }

    /// the part of an entity that only the server reads.
    EntityShared = entityShared_t {
        unused: EntityState,
        linked: i32,
        linkcount: i32,
        sv_flags: i32,
        single_client: i32,
        bmodel: i32,
        mins: Vec3,
        maxs: Vec3,
        contents: i32,
        absmin: Vec3,
        absmax: Vec3,
        current_origin: Vec3,
        current_angles: Vec3,
        owner_num: EntityNumber,
    }

    /// the start of each of a game's entities.
    SharedEntity = sharedEntity_t {
        s: EntityState,
        r: EntityShared,
    }

    /// the start of each of a game's clients.
    PlayerState = playerState_t {
        command_time: i32,
        pm_type: i32,
        bob_cycle: i32,
        pm_flags: i32,
        pm_time: i32,
        origin: Vec3,
        velocity: Vec3,
        weapon_time: i32,
        gravity: i32,
        speed: i32,
        delta_angles: [i32; 3],
        ground_entity_num: i32,
        legs_timer: i32,
        legs_anim: i32,
        torso_timer: i32,
        torso_anim: i32,
        movement_dir: i32,
        grapple_point: Vec3,
        e_flags: i32,
        event_sequence: i32,
        events: [i32; 2],
        event_parms: [i32; 2],
        external_event: i32,
        external_event_parm: i32,
        external_event_time: i32,
        client_num: i32,
        weapon: i32,
        weaponstate: i32,
        viewangles: Vec3,
        viewheight: i32,
        damage_event: i32,
        damage_yaw: i32,
        damage_pitch: i32,
        damage_count: i32,
        stats: [i32; 16],
        persistant: [i32; 16],
        powerups: [i32; 16],
        ammo: [i32; 16],
        generic1: i32,
        loop_sound: i32,
        jumppad_ent: i32,
        ping: i32,
        pmove_framecount: i32,
        jumppad_frame: i32,
        entity_event_sequence: i32,
    }

    /// a date and time, as in C's `struct tm`.
    CalendarTime = qtime_t {
        tm_sec: i32,
        tm_min: i32,
        tm_hour: i32,
        tm_mday: i32,
        tm_mon: i32,
        tm_year: i32,
        tm_wday: i32,
        tm_yday: i32,
        tm_isdst: i32,
    }

    /// an address in Urban Terror. The port is big-endian, and type 4 is IPv4.
    NetAddress = netadr_t {
        r#type: i32,
        ip: [u8; 4],
        port: u16,
        padding: [u8; 2],
    }

    /// a token from the script preprocessor.
    ScriptToken = pc_token_t {
        r#type: i32,
        subtype: i32,
        intvalue: i32,
        floatvalue: f32,
        string: [u8; 1024],
    }
}

impl PlayerState {
    /// Where the player looks from.
    pub fn eye(&self) -> Vec3 {
        let [x, y, z] = self.origin;
        [x, y, z + self.viewheight as f32]
    }
}
