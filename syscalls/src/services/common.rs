//! The services that more than one kind of module uses.

use super::*;

/// The buffer that the stock modules give for the name of a script.
const SCRIPT_NAME_BYTES: usize = 128;
/// The longest text of an integer, and of a float with six decimals, each with its NUL.
const INTEGER_BYTES: usize = 12;
const FLOAT_BYTES: usize = 48;

service! {
    /// Where a module's messages go.
    pub trait Console as console {
        /// The text may hold any bytes, such as terminal escapes.
        [Qagame 0 G_PRINT, Cgame 0 CG_PRINT, Ui 1 UI_PRINT]
        fn print(text: &BStr) -> ();
    }
}

service! {
    /// The time.
    pub trait Clock as clock {
        /// Milliseconds since some start.
        [Qagame 2 G_MILLISECONDS, Cgame 2 CG_MILLISECONDS, Ui 2 UI_MILLISECONDS]
        fn milliseconds() -> i32;
        /// Returns the seconds since 1970, and fills in the date.
        [Qagame 41 G_REAL_TIME, Cgame 70 CG_REAL_TIME, Ui 64 UI_REAL_TIME]
        fn real_time(calendar: Option<&mut CalendarTime>) -> i32;
    }
}

service! {
    /// The console variables.
    pub trait Cvars as cvars {
        /// Makes a cvar if it is new, and fills in the module's copy.
        [Qagame 3 G_CVAR_REGISTER, Cgame 3 CG_CVAR_REGISTER, Ui 50 UI_CVAR_REGISTER]
        { RegistersCvar }
        fn register(copy: Option<&mut VmCvar>, name: &BStr, default: &BStr, flags: i32) -> ();
        /// Refreshes a copy if the cvar has changed.
        [Qagame 4 G_CVAR_UPDATE, Cgame 4 CG_CVAR_UPDATE, Ui 51 UI_CVAR_UPDATE] { UpdatesCvar }
        fn update(copy: &mut VmCvar [inout()]) -> ();
        /// No value resets it to its default.
        [Qagame 5 G_CVAR_SET, Cgame 5 CG_CVAR_SET, Ui 3 UI_CVAR_SET]
        fn set(name: &BStr, value: Option<&BStr>) -> ();
        /// The value, or 0 if there is no such cvar.
        [Qagame 6 G_CVAR_VARIABLE_INTEGER_VALUE]
        fn integer(name: &BStr) -> i32;
        /// The value, or nothing if there is no such cvar.
        [
            Qagame 7 G_CVAR_VARIABLE_STRING_BUFFER, Cgame 6 CG_CVAR_VARIABLESTRINGBUFFER,
            Ui 5 UI_CVAR_VARIABLESTRINGBUFFER
        ] { ReadsCvar }
        fn string(name: &BStr, value: &mut Text [counted_by(2)]) -> ();
    }
}

service! {
    /// The command buffer, and the command being run.
    pub trait Commands as commands {
        /// How many words the command has, with its name.
        [Qagame 8 G_ARGC, Cgame 7 CG_ARGC, Ui 10 UI_ARGC]
        fn argument_count() -> i32;
        /// One word, or nothing if there is no such word.
        [Qagame 9 G_ARGV, Cgame 8 CG_ARGV, Ui 11 UI_ARGV] { CommandWord }
        fn argument(index: i32, word: &mut Text [counted_by(2)]) -> ();
        /// Runs commands: now (0), before those waiting (1) or after them (2).
        [Qagame 14 G_SEND_CONSOLE_COMMAND, Ui 12 UI_CMD_EXECUTETEXT]
        { CommandTime, WritesGameData }
        calls execute(when: i32, text: &Text) -> ();
    }
}

service! {
    /// The game's files.
    pub trait Files as files {
        /// Opens a file to read (0), write (1) or append (2 or 3). Returns its length, or -1. With
        /// no handle, it only asks whether the file exists.
        [Qagame 10 G_FS_FOPEN_FILE, Cgame 10 CG_FS_FOPENFILE, Ui 13 UI_FS_FOPENFILE] { OpensFile }
        fn open(name: &BStr, file: Option<&mut FileHandle>, mode: i32) -> i32;
        /// Reads as much as fits.
        [Qagame 11 G_FS_READ, Cgame 11 CG_FS_READ, Ui 14 UI_FS_READ] { File(2) }
        fn read(buffer: &mut List<u8> [counted_by(1).of_file(2)], file: FileHandle) -> ();
        /// Writes all the bytes.
        [Qagame 12 G_FS_WRITE, Cgame 12 CG_FS_WRITE, Ui 15 UI_FS_WRITE] { File(2) }
        fn write(bytes: &[u8] [counted_by(1).of_file(2)], file: FileHandle) -> ();
        /// Frees the handle.
        [Qagame 13 G_FS_FCLOSE_FILE, Cgame 13 CG_FS_FCLOSEFILE, Ui 16 UI_FS_FCLOSEFILE]
        { ClosesFile }
        fn close(file: FileHandle) -> ();
        /// Lists names, each ended by a NUL, and returns how many.
        [Qagame 38 G_FS_GETFILELIST, Ui 17 UI_FS_GETFILELIST]
        fn list(
            folder: &BStr, extension: Option<&BStr>, names: &mut List<u8> [counted_by(3)]
        ) -> i32;
        /// Moves from the present position (0), the end (1) or the start (2).
        [Qagame 45 G_FS_SEEK, Cgame 89 CG_FS_SEEK, Ui 86 UI_FS_SEEK] { FileOr(-1) }
        fn seek(file: FileHandle, offset: i32, origin: i32) -> i32;
    }
}

service! {
    /// The preprocessor that reads menu and bot scripts. By default, no script loads.
    pub trait Scripts as scripts {
        [
            Qagame 204 BOTLIB_PC_ADD_GLOBAL_DEFINE, Cgame 64 CG_PC_ADD_GLOBAL_DEFINE,
            Ui 57 UI_PC_ADD_GLOBAL_DEFINE
        ]
        fn add_global_define(definition: &BStr) -> bool { Ok(false) }
        /// Returns a handle, or 0.
        [Qagame 578 BOTLIB_PC_LOAD_SOURCE, Cgame 65 CG_PC_LOAD_SOURCE, Ui 58 UI_PC_LOAD_SOURCE]
        fn load_source(name: &BStr) -> i32 { Ok(0) }
        [Qagame 579 BOTLIB_PC_FREE_SOURCE, Cgame 66 CG_PC_FREE_SOURCE, Ui 59 UI_PC_FREE_SOURCE]
        fn free_source(source: i32) -> bool { Ok(false) }
        [Qagame 580 BOTLIB_PC_READ_TOKEN, Cgame 67 CG_PC_READ_TOKEN, Ui 60 UI_PC_READ_TOKEN]
        fn read_token(source: i32, token: &mut ScriptToken) -> bool { Ok(false) }
        [
            Qagame 581 BOTLIB_PC_SOURCE_FILE_AND_LINE, Cgame 68 CG_PC_SOURCE_FILE_AND_LINE,
            Ui 61 UI_PC_SOURCE_FILE_AND_LINE
        ]
        fn source_file_and_line(
            source: i32, name: &mut Text [stated(SCRIPT_NAME_BYTES)], line: &mut i32
        ) -> bool { Ok(false) }
    }
}

service! {
    /// Urban Terror's way to its auth server. A module chooses the hosts, so think before you let
    /// it reach any. [`NoNetwork`](super::NoNetwork) reaches none.
    pub trait Network as network {
        /// Looks up `host` or `host:port`.
        [Qagame G_NET_STRINGTOADR, Ui UI_NET_STRINGTOADR]
        fn resolve(name: &BStr, address: &mut NetAddress) -> bool;
        /// Sends from the client's (0) or the server's (1) socket.
        [Qagame G_NET_SENDPACKET, Ui UI_NET_SENDPACKET]
        fn send(socket: i32, datagram: &[u8] [counted_by(1)], to: &BStr) -> ();
    }
}

service! {
    /// The traps that Quake3e adds. A module finds them through the cvar `//trap_GetValue`.
    pub trait Quake3eExtensions as quake3e_extensions {
        /// Gives the number of an extension's trap, as text.
        [
            Qagame 700 G_TRAP_GETVALUE, Cgame 700 CG_TRAP_GETVALUE,
            Ui 700 UI_TRAP_GETVALUE
        ]
        fn extension(value: &mut Text [counted_by(1)], name: &BStr) -> bool;
        [
            Qagame 582 G_CVAR_SETDESCRIPTION, Cgame 116 CG_CVAR_SETDESCRIPTION,
            Ui 111 UI_CVAR_SETDESCRIPTION
        ]
        fn describe_cvar(name: &BStr, description: &BStr) -> ();
        [Cgame 112 CG_R_ADDREFENTITYTOSCENE2, Ui 109 UI_R_ADDREFENTITYTOSCENE2]
        fn add_entity_with_integer_time(entity: &RenderEntity) -> ();
        [Cgame 113 CG_R_FORCEFIXEDDLIGHTS]
        fn force_fixed_lights() -> ();
        [Cgame 114 CG_R_ADDLINEARLIGHTTOSCENE, Ui 110 UI_R_ADDLINEARLIGHTTOSCENE]
        fn add_linear_light(
            start: Vec3, end: Vec3, intensity: f32, red: f32, green: f32, blue: f32
        ) -> ();
        [Cgame 115 CG_IS_RECORDING_DEMO]
        fn is_recording_demo() -> bool;
        [Cgame 117 CG_KEY_CAPSLOCK_ON]
        fn is_caps_lock_on() -> bool;
        /// Writes a number as C's `%i` does, and returns the length.
        [Qagame 112 TRAP_TESTPRINTINT, Cgame 109 CG_TESTPRINTINT]
        fn print_integer(text: &mut Text [stated(INTEGER_BYTES)], value: i32) -> i32 {
            text.set(value.to_string());
            Ok(text.len() as i32)
        }
        /// The same for `%f`.
        [Qagame 113 TRAP_TESTPRINTFLOAT, Cgame 110 CG_TESTPRINTFLOAT]
        fn print_float(text: &mut Text [stated(FLOAT_BYTES)], value: f32) -> i32 {
            text.set(format!("{value:.6}").to_ascii_lowercase());
            Ok(text.len() as i32)
        }
    }
}
