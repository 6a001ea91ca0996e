//! The services of a server.

use super::*;
use crate::{Description, GameData, TrapResult, marshal::Kept};

service! {
    /// The server's client slots, and what it tells its clients.
    pub trait Clients as clients {
        /// Drops a client, and tells the game with command 5.
        [Qagame 16 G_DROP_CLIENT] { WritesGameData }
        calls drop_client(client: ClientNumber, reason: &Text) -> ();
        /// The same, with a message for that client alone.
        [Qagame G_AUTH_DROP_CLIENT] { WritesGameData }
        calls drop_unauthorised(client: ClientNumber, reason: &Text, message: &Text) -> ();
        /// Sends a command to one client, or to all for [`ClientNumber::NONE`]. An engine may drop
        /// a client that is too far behind.
        [Qagame 17 G_SEND_SERVER_COMMAND]
        calls send_server_command(client: ClientNumber, text: &Text) -> ();
        /// No value counts as empty. An engine may drop a client that is too far behind to be told.
        [Qagame 18 G_SET_CONFIGSTRING]
        calls set_config_string(index: i32, value: Option<&Text>) -> ();
        [Qagame 19 G_GET_CONFIGSTRING]
        fn config_string(index: i32, value: &mut Text [counted_by(2)]) -> ();
        [Qagame 20 G_GET_USERINFO] { Userinfo }
        fn userinfo(client: ClientNumber, info: &mut Text [counted_by(2)]) -> ();
        /// No value counts as empty.
        [Qagame 21 G_SET_USERINFO]
        fn set_userinfo(client: ClientNumber, info: Option<&BStr>) -> ();
        /// The cvars that are flagged as server info.
        [Qagame 22 G_GET_SERVERINFO]
        fn serverinfo(info: &mut Text [counted_by(1)]) -> ();
        /// Takes a free slot for a bot, or returns [`ClientNumber::NONE`]. The engines number the
        /// slot's entity.
        [Qagame 34 G_BOT_ALLOCATE_CLIENT] { WritesGameData }
        calls allocate_bot() -> ClientNumber;
        /// Frees a bot's slot. The engines clear the bot flag of its entity.
        [Qagame 35 G_BOT_FREE_CLIENT] { WritesGameData }
        calls free_bot(client: ClientNumber) -> ();
        /// An entity in a bot's snapshot, or -1 past the last.
        [Qagame 209 BOTLIB_GET_SNAPSHOT_ENTITY] { ClientOr(-1) }
        reads snapshot_entity(client: ClientNumber, index: i32) -> EntityNumber;
        /// Takes the oldest command that was sent to a bot.
        [Qagame 210 BOTLIB_GET_CONSOLE_MESSAGE] { ClientOr(0) }
        fn next_server_command(client: ClientNumber, text: &mut Text [counted_by(2)]) -> bool;
    }
}

service! {
    /// The clients' input.
    pub trait Usercmds as usercmds {
        /// A client's latest usercmd.
        [Qagame 36 G_GET_USERCMD]
        fn usercmd(client: ClientNumber, command: &mut Usercmd) -> ();
        /// Stores a bot's usercmd and, if the bot is in the world, calls command 7.
        [Qagame 211 BOTLIB_USER_COMMAND] { ClientOr(0) }
        calls bot_usercmd(client: ClientNumber, command: &Usercmd) -> ();
    }
}

service! {
    /// The map and the entities in it.
    pub trait World as world {
        reset by restart;
        with {
            /// Forgets what the game has made of the level, as its instance has been reset.
            fn restart(&mut self) {}

            /// The server's client limit, which is the length of the game's client array.
            fn max_clients(&self) -> u16;

            /// Keeps where the game's arrays are. The game calls again whenever it has more
            /// entities.
            ///
            /// Serves `G_LOCATE_GAME_DATA`.
            fn locate_game_data(&mut self, data: GameData) -> Served;
        }
        [Qagame 15 G_LOCATE_GAME_DATA] { LocatesGameData }
        glue locate(
            entities: Kept<SharedEntity> [product(1, 2)], entity_count: i32, entity_stride: i32,
            clients: Kept<PlayerState> [per_client(4)], client_stride: i32
        ) -> ();
        /// Makes an entity the inline model `*n`, and links it.
        [Qagame 23 G_SET_BRUSH_MODEL]
        reads set_brush_model(entity: &mut SharedEntity [inout()], model: &BStr) -> ();
        /// Moves a box until it hits the map or an entity other than `pass`.
        [Qagame 24 G_TRACE] { PassEntity(5) }
        reads trace(
            result: &mut Trace, start: Vec3, mins: Option<Vec3>, maxs: Option<Vec3>, end: Vec3,
            pass: EntityNumber, mask: i32
        ) -> ();
        /// The same for a capsule.
        [Qagame 43 G_TRACECAPSULE] { PassEntity(5) }
        reads trace_capsule(
            result: &mut Trace, start: Vec3, mins: Option<Vec3>, maxs: Option<Vec3>, end: Vec3,
            pass: EntityNumber, mask: i32
        ) -> ();
        [Qagame 25 G_POINT_CONTENTS]
        reads point_contents(point: Vec3, pass: EntityNumber) -> i32;
        /// Whether one point may be visible from another.
        [Qagame 26 G_IN_PVS]
        fn in_pvs(viewer: Vec3, target: Vec3) -> bool;
        /// The same with every door open.
        [Qagame 27 G_IN_PVS_IGNORE_PORTALS]
        fn in_pvs_ignoring_portals(viewer: Vec3, target: Vec3) -> bool;
        /// Opens or closes the portal in which a door stands.
        [Qagame 28 G_ADJUST_AREA_PORTAL_STATE]
        fn adjust_area_portal(entity: &SharedEntity, open: bool) -> ();
        [Qagame 29 G_AREAS_CONNECTED]
        fn areas_connected(first: i32, second: i32) -> bool;
        /// Makes an entity visible to queries. Its slot is `s.number`, wherever it lies.
        [Qagame 30 G_LINKENTITY]
        reads link(entity: &mut SharedEntity [inout()]) -> ();
        [Qagame 31 G_UNLINKENTITY]
        fn unlink(entity: &mut SharedEntity [inout()]) -> ();
        /// Lists the linked entities that touch a box, and returns how many.
        [Qagame 32 G_ENTITIES_IN_BOX]
        reads entities_in_box(
            mins: Vec3, maxs: Vec3, entities: &mut List<EntityNumber> [counted_by(3)]
        ) -> i32;
        /// Whether a box touches an entity.
        [Qagame 33 G_ENTITY_CONTACT]
        fn entity_contact(mins: Vec3, maxs: Vec3, entity: &SharedEntity) -> bool;
        /// The same for a capsule.
        [Qagame 44 G_ENTITY_CONTACTCAPSULE]
        fn entity_contact_capsule(mins: Vec3, maxs: Vec3, entity: &SharedEntity) -> bool;
        /// The next token of the map's entity string. Returns `false` at its end.
        [Qagame 37 G_GET_ENTITY_TOKEN]
        fn entity_token(token: &mut Text [counted_by(1)]) -> bool;
    }
}

fn locate<T: World + ?Sized>(
    guest: &mut dyn Guest<T>,
    dialect: Description,
    entities: Kept<SharedEntity>,
    entity_count: i32,
    entity_stride: i32,
    clients: Kept<PlayerState>,
    client_stride: i32,
) -> Served {
    let max_clients = guest.service().max_clients();
    let (entities, clients) = (entities.0.into_word(), clients.0.into_word());
    let words = [
        entities,
        entity_count,
        entity_stride,
        clients,
        client_stride,
    ];
    let data = GameData::locate(guest.memory(), &words, max_clients, dialect)?;
    guest.service().locate_game_data(data)
}

service! {
    /// Shapes that a game draws for its developers. By default, none is kept.
    pub trait DebugPolygons as debug_polygons {
        /// Returns the polygon's number, or 0 if there is no room.
        [Qagame 39 G_DEBUG_POLYGON_CREATE] { CreatesPolygon }
        fn create_polygon(color: i32, corners: &[Unalign<Vec3>] [counted_by(1)]) -> i32 { Ok(0) }
        [Qagame 40 G_DEBUG_POLYGON_DELETE] { DeletesPolygon }
        fn delete_polygon(polygon: i32) -> () { Ok(()) }
    }
}
