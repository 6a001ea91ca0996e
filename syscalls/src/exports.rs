//! The commands that an engine gives to `vmMain`. [`Catalog::call`](crate::Catalog::call) gives
//! them a dialect's numbers.
//!
//! ```
//! use qvm_syscalls::{abi::ClientNumber, exports::qagame};
//!
//! let think = qagame::client_think(ClientNumber(3));
//! assert_eq!((think.command(), think.arguments()), (7, &[3][..]));
//! ```

use crate::{ModuleKind, Returns};

/// A command of `vmMain`, as it is declared or as a dialect has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Export {
    /// The module that takes it.
    pub module: ModuleKind,
    /// Its number.
    pub command: i32,
    /// Its name in the engines, such as `GAME_INIT`.
    pub name: &'static str,
    /// What it returns.
    pub returns: Returns,
    /// The names of its arguments, which are all integers.
    pub arguments: &'static [&'static str],
    /// The declared number of the command that it is, or stands for.
    pub(crate) standard: Option<i32>,
}

/// Each of Quake 3's modules lacks the declared commands from this one on.
pub(crate) const FIRST_ADDITION: i32 = 11;

/// A command with its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use = "this only describes a call"]
pub struct ExportCall {
    command: i32,
    words: [i32; 3],
    count: usize,
}

impl ExportCall {
    #[inline]
    fn new(command: i32, arguments: &[i32]) -> Self {
        let mut words = [0; 3];
        words[..arguments.len()].copy_from_slice(arguments);
        Self {
            command,
            words,
            count: arguments.len(),
        }
    }

    #[inline]
    pub(crate) fn with_command(self, command: i32) -> Self {
        Self { command, ..self }
    }

    /// The command's number.
    #[inline]
    pub fn command(&self) -> i32 {
        self.command
    }

    /// The words that follow it.
    #[inline]
    pub fn arguments(&self) -> &[i32] {
        &self.words[..self.count]
    }
}

macro_rules! exports {
    ($($(#[$about:meta])* $module:ident for $Module:ident {$(
        $(#[$doc:meta])*
        [$command:literal $name:ident]
        fn $function:ident($($parameter:ident: $type:ty),*) -> $returns:ident;
    )*})*) => {
        impl Export {
            /// Every standard command of every module, with its number in Quake 3 or Urban Terror.
            pub const ALL: &[Self] = &[$($(Self {
                module: ModuleKind::$Module,
                standard: Some($command),
                command: $command,
                name: stringify!($name),
                returns: Returns::$returns,
                arguments: &[$(stringify!($parameter)),*],
            },)*)*];
        }

        $(
            $(#[$about])*
            pub mod $module {
                #[allow(unused_imports, reason = "no command of the menus names a client")]
                use crate::{TrapResult, abi::ClientNumber};

                $(
                    #[doc = concat!("`", stringify!($name), "`.")]
                    $(#[$doc])*
                    #[inline]
                    pub fn $function($($parameter: $type),*) -> super::ExportCall {
                        super::ExportCall::new($command, &[$($parameter.into_word()),*])
                    }
                )*
            }
        )*
    };
}

exports! {
    /// The commands of a qagame module.
    qagame for Qagame {
        /// Starts a level.
        [0 GAME_INIT]
        fn init(level_time: i32, random_seed: i32, restart: bool) -> Void;
        /// Ends a level.
        [1 GAME_SHUTDOWN]
        fn shutdown(restart: bool) -> Void;
        /// Asks whether a client may join. The result is 0, or the address of the reason why not.
        [2 GAME_CLIENT_CONNECT]
        fn client_connect(client: ClientNumber, first_time: bool, is_bot: bool) -> OptionalString;
        /// Puts a client in the world.
        [3 GAME_CLIENT_BEGIN]
        fn client_begin(client: ClientNumber) -> Void;
        /// Tells of a client's new userinfo.
        [4 GAME_CLIENT_USERINFO_CHANGED]
        fn client_userinfo_changed(client: ClientNumber) -> Void;
        /// Takes a client out of the game.
        [5 GAME_CLIENT_DISCONNECT]
        fn client_disconnect(client: ClientNumber) -> Void;
        /// Runs a client's command, which the module reads with the argc and argv traps.
        [6 GAME_CLIENT_COMMAND]
        fn client_command(client: ClientNumber) -> Void;
        /// Runs a client's usercmd, which the module reads with trap 36.
        [7 GAME_CLIENT_THINK]
        fn client_think(client: ClientNumber) -> Void;
        /// Advances the world.
        [8 GAME_RUN_FRAME]
        fn run_frame(level_time: i32) -> Void;
        /// Offers a console command. The result is not 0 if the module took it.
        [9 GAME_CONSOLE_COMMAND]
        fn console_command() -> Int;
        /// Lets the bots think.
        [10 BOTAI_START_FRAME]
        fn bot_start_frame(time: i32) -> Void;
        /// Tells of a heartbeat to the master servers.
        [11 GAME_AUTHSERVER_HEARTBEAT]
        fn authserver_heartbeat() -> Void;
        /// Tells that the server is shutting down.
        [12 GAME_AUTHSERVER_SHUTDOWN]
        fn authserver_shutdown() -> Void;
        /// Offers a datagram from the auth server, read with the argc and argv traps.
        [13 GAME_AUTHSERVER_PACKET]
        fn authserver_packet() -> Void;
    }

    /// The commands of a cgame module.
    cgame for Cgame {
        /// Starts a level.
        [0 CG_INIT]
        fn init(message_sequence: i32, command_sequence: i32, client: ClientNumber) -> Void;
        /// Ends a level.
        [1 CG_SHUTDOWN]
        fn shutdown() -> Void;
        /// Offers a console command. The result is not 0 if the module took it.
        [2 CG_CONSOLE_COMMAND]
        fn console_command() -> Int;
        /// Draws a frame.
        [3 CG_DRAW_ACTIVE_FRAME]
        fn draw_active_frame(server_time: i32, stereo: i32, demo_playback: bool) -> Void;
        /// Asks which client is under the crosshair.
        [4 CG_CROSSHAIR_PLAYER]
        fn crosshair_player() -> Int;
        /// Asks which client last hurt the player.
        [5 CG_LAST_ATTACKER]
        fn last_attacker() -> Int;
        /// Tells of a key.
        [6 CG_KEY_EVENT]
        fn key_event(key: i32, down: bool) -> Void;
        /// Tells of a mouse movement.
        [7 CG_MOUSE_EVENT]
        fn mouse_event(dx: i32, dy: i32) -> Void;
        /// Chooses what catches input.
        [8 CG_EVENT_HANDLING]
        fn event_handling(kind: i32) -> Void;
    }

    /// The commands of a ui module.
    ui for Ui {
        /// Asks for the interface's version. Engines accept 4 and 6.
        [0 UI_GETAPIVERSION]
        fn api_version() -> Int;
        /// Starts the menus.
        [1 UI_INIT]
        fn init(connecting: bool) -> Void;
        /// Ends the menus.
        [2 UI_SHUTDOWN]
        fn shutdown() -> Void;
        /// Tells of a key.
        [3 UI_KEY_EVENT]
        fn key_event(key: i32, down: bool) -> Void;
        /// Tells of a mouse movement.
        [4 UI_MOUSE_EVENT]
        fn mouse_event(dx: i32, dy: i32) -> Void;
        /// Draws the menus.
        [5 UI_REFRESH]
        fn refresh(real_time: i32) -> Void;
        /// Asks whether a menu covers the screen.
        [6 UI_IS_FULLSCREEN]
        fn is_fullscreen() -> Int;
        /// Opens a menu.
        [7 UI_SET_ACTIVE_MENU]
        fn set_active_menu(menu: i32) -> Void;
        /// Offers a console command. The result is not 0 if the module took it.
        [8 UI_CONSOLE_COMMAND]
        fn console_command(real_time: i32) -> Int;
        /// Draws the connection's progress.
        [9 UI_DRAW_CONNECT_SCREEN]
        fn draw_connect_screen(overlay: bool) -> Void;
        /// Asks whether the mod has its own CD key.
        [10 UI_HASUNIQUECDKEY]
        fn has_unique_cd_key() -> Int;
        /// Offers a datagram from the auth server, read with the argc and argv traps.
        [11 UI_AUTHSERVER_PACKET]
        fn authserver_packet() -> Void;
    }
}
