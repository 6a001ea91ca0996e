//! The services of a client, other than its picture and sound.

use super::*;

/// The stock modules format into buffers of this size, from up to sixteen words.
const FORMATTED_BYTES: usize = 1024;
const FORMAT_VALUE_BYTES: usize = 64;

service! {
    /// A cgame module's connection to its server.
    pub trait Session as session {
        /// The words of the present command, after its name.
        [Cgame 9 CG_ARGS]
        fn arguments(text: &mut Text [counted_by(1)]) -> ();
        /// Adds to the end of the command buffer.
        [Cgame 14 CG_SENDCONSOLECOMMAND]
        fn append_command(text: &BStr) -> ();
        /// Makes the console offer a command to the module.
        [Cgame 15 CG_ADDCOMMAND]
        fn add_command(name: &BStr) -> ();
        [Cgame 72 CG_REMOVECOMMAND]
        fn remove_command(name: &BStr) -> ();
        /// Sends a command to the server.
        [Cgame 16 CG_SENDCLIENTCOMMAND]
        fn send_client_command(text: &BStr) -> ();
        /// Loads the map that [`MapModels`] is then asked about.
        [Cgame 18 CG_CM_LOADMAP]
        fn load_map(name: &BStr) -> ();
        [Cgame 50 CG_GETGAMESTATE]
        fn game_state(state: &mut GameState) -> ();
        [Cgame 51 CG_GETCURRENTSNAPSHOTNUMBER]
        fn current_snapshot_number(number: &mut i32, server_time: &mut i32) -> ();
        [Cgame 52 CG_GETSNAPSHOT]
        fn snapshot(number: i32, snapshot: &mut Snapshot) -> bool;
        /// Makes a command from the server the present command.
        [Cgame 53 CG_GETSERVERCOMMAND]
        fn server_command(number: i32) -> bool;
        [Cgame 54 CG_GETCURRENTCMDNUMBER]
        fn current_usercmd_number() -> i32;
        [Cgame 55 CG_GETUSERCMD]
        fn usercmd(number: i32, command: &mut Usercmd) -> bool;
        [Cgame 56 CG_SETUSERCMDVALUE]
        fn set_usercmd_value(weapon: i32, sensitivity: f32) -> ();
    }
}

service! {
    /// A cgame module's collision queries. Model 0 is the world.
    pub trait MapModels as map_models {
        /// How many models the map has, with the world.
        [Cgame 19 CG_CM_NUMINLINEMODELS]
        fn model_count() -> i32;
        /// The handle of one of them.
        [Cgame 20 CG_CM_INLINEMODEL]
        fn inline_model(index: i32) -> i32;
        /// The handle of a box, which the next call replaces.
        [Cgame 22 CG_CM_TEMPBOXMODEL]
        fn temporary_box(mins: Vec3, maxs: Vec3) -> i32;
        /// The engines return 254, a handle that their traces reject.
        [Cgame 82 CG_CM_TEMPCAPSULEMODEL]
        fn temporary_capsule(mins: Vec3, maxs: Vec3) -> i32;
        [Cgame 23 CG_CM_POINTCONTENTS]
        fn point_contents(point: Vec3, model: i32) -> i32;
        [Cgame 24 CG_CM_TRANSFORMEDPOINTCONTENTS]
        fn placed_point_contents(point: Vec3, model: i32, origin: Vec3, angles: Vec3) -> i32;
        [Cgame 25 CG_CM_BOXTRACE]
        fn trace(
            result: &mut Trace, start: Vec3, end: Vec3, mins: Option<Vec3>, maxs: Option<Vec3>,
            model: i32, mask: i32
        ) -> ();
        [Cgame 26 CG_CM_TRANSFORMEDBOXTRACE]
        fn placed_trace(
            result: &mut Trace, start: Vec3, end: Vec3, mins: Option<Vec3>, maxs: Option<Vec3>,
            model: i32, mask: i32, origin: Vec3, angles: Vec3
        ) -> ();
        [Cgame 83 CG_CM_CAPSULETRACE]
        fn trace_capsule(
            result: &mut Trace, start: Vec3, end: Vec3, mins: Option<Vec3>, maxs: Option<Vec3>,
            model: i32, mask: i32
        ) -> ();
        [Cgame 84 CG_CM_TRANSFORMEDCAPSULETRACE]
        fn placed_trace_capsule(
            result: &mut Trace, start: Vec3, end: Vec3, mins: Option<Vec3>, maxs: Option<Vec3>,
            model: i32, mask: i32, origin: Vec3, angles: Vec3
        ) -> ();
    }
}

service! {
    /// The keyboard.
    pub trait Keys as keys {
        [Cgame 60 CG_KEY_ISDOWN, Ui 36 UI_KEY_ISDOWN]
        fn is_down(key: i32) -> bool;
        /// Bits for the console, the menus, chat and cgame: those that take keys.
        [Cgame 61 CG_KEY_GETCATCHER, Ui 40 UI_KEY_GETCATCHER]
        fn catcher() -> i32;
        [Cgame 62 CG_KEY_SETCATCHER, Ui 41 UI_KEY_SETCATCHER]
        fn set_catcher(catcher: i32) -> ();
        /// The key that is bound to a command, or -1.
        [Cgame 63 CG_KEY_GETKEY]
        fn key_for(binding: Option<&BStr>) -> i32;
        [Ui 33 UI_KEY_KEYNUMTOSTRINGBUF]
        fn key_name(key: i32, name: &mut Text [counted_by(2)]) -> ();
        [Ui 34 UI_KEY_GETBINDINGBUF]
        fn binding(key: i32, binding: &mut Text [counted_by(2)]) -> ();
        [Ui 35 UI_KEY_SETBINDING]
        fn set_binding(key: i32, binding: &BStr) -> ();
        [Ui 37 UI_KEY_GETOVERSTRIKEMODE]
        fn overstrike() -> bool;
        [Ui 38 UI_KEY_SETOVERSTRIKEMODE]
        fn set_overstrike(on: bool) -> ();
        [Ui 39 UI_KEY_CLEARSTATES]
        fn release_all() -> ();
        [Ui 42 UI_GETCLIPBOARDDATA]
        fn clipboard(text: &mut Text [counted_by(1)]) -> ();
    }
}

service! {
    /// The client as a whole.
    pub trait Display as display {
        /// Redraws, which may call the ui and cgame modules.
        [Cgame 17 CG_UPDATESCREEN, Ui 28 UI_UPDATESCREEN]
        calls update_screen() -> ();
        [Cgame 49 CG_GETGLCONFIG, Ui 43 UI_GETGLCONFIG]
        fn display_config(config: &mut DisplayConfig) -> ();
        /// The bytes that the engine has left for assets.
        [Cgame 58 CG_MEMORY_REMAINING, Ui 52 UI_MEMORY_REMAINING]
        fn memory_remaining() -> i32;
    }
}

service! {
    /// What the menus can do with cvars, beyond [`Cvars`].
    pub trait MenuCvars as menu_cvars {
        [Ui 4 UI_CVAR_VARIABLEVALUE]
        fn value(name: &BStr) -> f32;
        [Ui 6 UI_CVAR_SETVALUE]
        fn set_value(name: &BStr, value: f32) -> ();
        [Ui 7 UI_CVAR_RESET]
        fn reset(name: &BStr) -> ();
        [Ui 8 UI_CVAR_CREATE]
        fn create(name: &BStr, default: &BStr, flags: i32) -> ();
        /// The cvars that have any of these flags.
        [Ui 9 UI_CVAR_INFOSTRINGBUFFER] { ListsCvars }
        fn info_string(flags: i32, info: &mut Text [counted_by(2)]) -> ();
    }
}

service! {
    /// What the menus can learn about the client.
    pub trait Menus as menus {
        [Ui 44 UI_GETCLIENTSTATE]
        fn client_state(state: &mut ClientState) -> ();
        [Ui 45 UI_GETCONFIGSTRING]
        fn config_string(index: i32, value: &mut Text [counted_by(2)]) -> bool;
        /// The engines write 17 bytes, whatever size the module gives.
        [Ui 53 UI_GET_CDKEY]
        fn cd_key(key: &mut Text [fixed(17)], ignored_size: i32) -> ();
        [Ui 54 UI_SET_CDKEY]
        fn set_cd_key(key: &[u8] [fixed(16)]) -> ();
        [Ui 81 UI_VERIFY_CDKEY]
        fn verify_cd_key(key: &BStr, checksum: Option<&BStr>) -> bool;
        /// The engines do nothing.
        [Ui 87 UI_SET_PBCLSTATUS]
        fn set_punkbuster_status(status: i32) -> () { Ok(()) }
        /// It has no effect that a module can see.
        [Ui UI_COPYSTRING]
        fn copy_string(text: &BStr) -> () { Ok(()) }
    }
}

service! {
    /// Urban Terror's `vsnprintf`. Its engine reads `size` as a host `size_t` and `values` as a
    /// host `va_list`, so no portable module uses it.
    pub trait Formatter as formatter {
        [Ui UI_Q_VSNPRINTF] { HoldsHostPointers }
        fn format(
            text: &mut Text [stated(FORMATTED_BYTES)], size: &[u8] [fixed(8)], format: &BStr,
            values: &[u8] [stated(FORMAT_VALUE_BYTES)]
        ) -> i32;
    }
}

service! {
    /// The lists of servers. `source` chooses the local, master or favourite list. By default,
    /// they are empty.
    pub trait ServerBrowser as server_browser {
        [Ui 46 UI_LAN_GETPINGQUEUECOUNT]
        fn ping_queue_count() -> i32 { Ok(0) }
        [Ui 47 UI_LAN_CLEARPING]
        fn clear_ping(slot: i32) -> () { Ok(()) }
        [Ui 48 UI_LAN_GETPING]
        fn ping(slot: i32, address: &mut Text [counted_by(2)], milliseconds: &mut i32) -> () {
            address.set("");
            Ok(())
        }
        [Ui 49 UI_LAN_GETPINGINFO]
        fn ping_info(slot: i32, info: &mut Text [counted_by(2)]) -> () {
            info.set("");
            Ok(())
        }
        [Ui 65 UI_LAN_GETSERVERCOUNT]
        fn server_count(source: i32) -> i32 { Ok(0) }
        [Ui 66 UI_LAN_GETSERVERADDRESSSTRING]
        fn server_address(source: i32, index: i32, address: &mut Text [counted_by(3)]) -> () {
            address.set("");
            Ok(())
        }
        [Ui 67 UI_LAN_GETSERVERINFO]
        fn server_info(source: i32, index: i32, info: &mut Text [counted_by(3)]) -> () {
            info.set("");
            Ok(())
        }
        [Ui 68 UI_LAN_MARKSERVERVISIBLE]
        fn mark_visible(source: i32, index: i32, visible: bool) -> () { Ok(()) }
        [Ui 69 UI_LAN_UPDATEVISIBLEPINGS]
        fn update_visible_pings(source: i32) -> bool { Ok(false) }
        [Ui 70 UI_LAN_RESETPINGS]
        fn reset_pings(source: i32) -> () { Ok(()) }
        [Ui 71 UI_LAN_LOADCACHEDSERVERS]
        fn load_cached_servers() -> () { Ok(()) }
        [Ui 72 UI_LAN_SAVECACHEDSERVERS]
        fn save_cached_servers() -> () { Ok(()) }
        [Ui 73 UI_LAN_ADDSERVER]
        fn add_server(source: i32, name: &BStr, address: &BStr) -> i32 { Ok(-1) }
        [Ui 74 UI_LAN_REMOVESERVER]
        fn remove_server(source: i32, address: &BStr) -> () { Ok(()) }
        [Ui 82 UI_LAN_SERVERSTATUS]
        fn server_status(address: Option<&BStr>, status: Option<&mut Text> [counted_by(2)]) -> bool {
            Ok(false)
        }
        [Ui 83 UI_LAN_GETSERVERPING]
        fn server_ping(source: i32, index: i32) -> i32 { Ok(-1) }
        [Ui 84 UI_LAN_SERVERISVISIBLE]
        fn is_visible(source: i32, index: i32) -> bool { Ok(false) }
        [Ui 85 UI_LAN_COMPARESERVERS]
        fn compare_servers(source: i32, key: i32, descending: bool, first: i32, second: i32) -> i32 {
            Ok(0)
        }
    }
}
