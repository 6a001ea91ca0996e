//! The bot library. The default methods answer as an engine without one.

use super::*;

/// The library's limit on a chat message, which sizes the modules' buffers.
const CHAT_BYTES: usize = 256;

/// Where `bot_initmove_t` has its client.
const MOVE_CLIENT_OFFSET: u32 = 40;

/// A console message without its two pointers, which are wider in the engine and are its own.
const MESSAGE_BYTES: usize = size_of::<ConsoleMessage>() - 8;

/// The library's error for "not set up".
const ABSENT: i32 = 1;

service! {
    /// The bot library: navigation, actions, characters, chat, goals, movement and weapons. Every
    /// method has a default that reports that no library is present, loads nothing and finds
    /// nothing, so a game runs without bots. `state` and `character` are handles that the library
    /// gives out.
    ///
    /// The real library traces through the game's entities, so each method that does is given guest
    /// memory. It speaks by giving the game a client's command, so those methods are given the guest.
    pub trait BotLibrary as bot_library {
        /// Returns 0 for success, as do the next seven.
        [Qagame 200 BOTLIB_SETUP]
        fn setup() -> i32 { Ok(ABSENT) }
        [Qagame 201 BOTLIB_SHUTDOWN]
        fn shutdown() -> i32 { Ok(ABSENT) }
        [Qagame 202 BOTLIB_LIBVAR_SET] { BotLimit }
        fn set_variable(name: &BStr, value: &BStr) -> i32 { Ok(ABSENT) }
        [Qagame 203 BOTLIB_LIBVAR_GET]
        fn variable(name: &BStr, value: &mut Text [counted_by(2)]) -> i32 { Ok(ABSENT) }
        [Qagame 205 BOTLIB_START_FRAME]
        reads start_frame(time: f32) -> i32 { Ok(ABSENT) }
        [Qagame 206 BOTLIB_LOAD_MAP]
        reads load_map(name: &BStr) -> i32 { Ok(ABSENT) }
        [Qagame 207 BOTLIB_UPDATENTITY] { Entity(0) }
        fn update_entity(entity: EntityNumber, state: Option<&BotEntityState>) -> i32 { Ok(ABSENT) }
        [Qagame 208 BOTLIB_TEST]
        reads test(number: i32, text: Option<&BStr>, first: Vec3, second: Vec3) -> i32 { Ok(ABSENT) }

        [Qagame 300 BOTLIB_AAS_ENABLE_ROUTING_AREA]
        fn enable_routing_area(area: i32, enable: i32) -> i32 { Ok(0) }
        [Qagame 301 BOTLIB_AAS_BBOX_AREAS]
        fn areas_in_box(
            mins: Vec3, maxs: Vec3, areas: &mut List<i32> [counted_by(3)]
        ) -> i32 { Ok(0) }
        [Qagame 302 BOTLIB_AAS_AREA_INFO]
        fn area_info(area: i32, info: Option<&mut AreaInfo>) -> i32 { Ok(0) }
        [Qagame 303 BOTLIB_AAS_ENTITY_INFO]
        fn entity_info(entity: EntityNumber, info: &mut EntityInfo) -> () { Ok(()) }
        [Qagame 304 BOTLIB_AAS_INITIALIZED]
        fn navigation_is_loaded() -> bool { Ok(false) }
        [Qagame 305 BOTLIB_AAS_PRESENCE_TYPE_BOUNDING_BOX]
        fn presence_type_bounding_box(
            presence: i32, mins: &mut Vec3, maxs: &mut Vec3
        ) -> () { Ok(()) }
        [Qagame 306 BOTLIB_AAS_TIME]
        fn navigation_time() -> f32 { Ok(0.0) }
        [Qagame 307 BOTLIB_AAS_POINT_AREA_NUM]
        fn point_area_num(point: Vec3) -> i32 { Ok(0) }
        [Qagame 308 BOTLIB_AAS_TRACE_AREAS]
        fn trace_areas(
            start: Vec3, end: Vec3, areas: &mut List<i32> [counted_by(4)],
            points: Option<&mut List<Vec3>> [counted_by(4)]
        ) -> i32 { Ok(0) }
        [Qagame 309 BOTLIB_AAS_POINT_CONTENTS]
        reads point_contents(point: Vec3) -> i32 { Ok(0) }
        [Qagame 310 BOTLIB_AAS_NEXT_BSP_ENTITY]
        fn next_bsp_entity(previous: i32) -> i32 { Ok(0) }
        [Qagame 311 BOTLIB_AAS_VALUE_FOR_BSP_EPAIR_KEY]
        fn bsp_string(
            bsp_entity: i32, key: &BStr, value: &mut Text [counted_by(3)]
        ) -> bool { Ok(false) }
        [Qagame 312 BOTLIB_AAS_VECTOR_FOR_BSP_EPAIR_KEY]
        fn bsp_vector(bsp_entity: i32, key: &BStr, value: &mut Vec3) -> bool { Ok(false) }
        [Qagame 313 BOTLIB_AAS_FLOAT_FOR_BSP_EPAIR_KEY]
        fn bsp_float(bsp_entity: i32, key: &BStr, value: &mut f32) -> bool { Ok(false) }
        [Qagame 314 BOTLIB_AAS_INT_FOR_BSP_EPAIR_KEY]
        fn bsp_integer(bsp_entity: i32, key: &BStr, value: &mut i32) -> bool { Ok(false) }
        [Qagame 315 BOTLIB_AAS_AREA_REACHABILITY]
        fn area_reachability(area: i32) -> i32 { Ok(0) }
        [Qagame 316 BOTLIB_AAS_AREA_TRAVEL_TIME_TO_GOAL_AREA]
        fn travel_time(
            area: i32, origin: Option<Vec3>, goal_area: i32, travel_flags: i32
        ) -> i32 { Ok(0) }
        [Qagame 317 BOTLIB_AAS_SWIMMING]
        reads swimming(origin: Vec3) -> bool { Ok(false) }
        [Qagame 318 BOTLIB_AAS_PREDICT_CLIENT_MOVEMENT]
        reads predict_client_movement(
            result: &mut PredictedMove, entity: EntityNumber, origin: Vec3, presence: i32,
            on_ground: bool, velocity: Vec3, command: Vec3, command_frames: i32, max_frames: i32,
            frame_time: f32, stop_events: i32, stop_area: i32, visualise: bool
        ) -> i32 { Ok(0) }
        [Qagame 575 BOTLIB_AAS_ALTERNATIVE_ROUTE_GOAL]
        fn alternative_route_goals(
            start: Vec3, start_area: i32, goal: Vec3, goal_area: i32, travel_flags: i32,
            goals: &mut List<AlternativeGoal> [counted_by(6)], kind: i32
        ) -> i32 { Ok(0) }
        [Qagame 576 BOTLIB_AAS_PREDICT_ROUTE]
        fn predict_route(
            route: &mut PredictedRoute, area: i32, origin: Vec3, goal_area: i32, travel_flags: i32,
            max_areas: i32, max_time: i32, stop_events: i32, stop_contents: i32,
            stop_travel_flags: i32, stop_area: i32
        ) -> i32 { Ok(0) }
        [Qagame 577 BOTLIB_AAS_POINT_REACHABILITY_AREA_INDEX]
        reads point_reachability_area_index(point: Option<Vec3>) -> i32 { Ok(0) }

        /// Has a bot say something.
        [Qagame 400 BOTLIB_EA_SAY] { Client(0) }
        calls say(client: ClientNumber, text: &Text) -> () { Ok(()) }
        [Qagame 401 BOTLIB_EA_SAY_TEAM] { Client(0) }
        calls say_team(client: ClientNumber, text: &Text) -> () { Ok(()) }
        /// Gives the game a command from a bot.
        [Qagame 402 BOTLIB_EA_COMMAND] { Client(0) }
        calls command(client: ClientNumber, text: &Text) -> () { Ok(()) }
        [Qagame 403 BOTLIB_EA_ACTION] { Client(0) }
        fn action(client: ClientNumber, action: i32) -> () { Ok(()) }
        [Qagame 404 BOTLIB_EA_GESTURE] { Client(0) }
        fn gesture(client: ClientNumber) -> () { Ok(()) }
        [Qagame 405 BOTLIB_EA_TALK] { Client(0) }
        fn talk(client: ClientNumber) -> () { Ok(()) }
        [Qagame 406 BOTLIB_EA_ATTACK] { Client(0) }
        fn attack(client: ClientNumber) -> () { Ok(()) }
        [Qagame 407 BOTLIB_EA_USE] { Client(0) }
        fn use_item(client: ClientNumber) -> () { Ok(()) }
        [Qagame 408 BOTLIB_EA_RESPAWN] { Client(0) }
        fn respawn(client: ClientNumber) -> () { Ok(()) }
        [Qagame 409 BOTLIB_EA_CROUCH] { Client(0) }
        fn crouch(client: ClientNumber) -> () { Ok(()) }
        [Qagame 410 BOTLIB_EA_MOVE_UP] { Client(0) }
        fn move_up(client: ClientNumber) -> () { Ok(()) }
        [Qagame 411 BOTLIB_EA_MOVE_DOWN] { Client(0) }
        fn move_down(client: ClientNumber) -> () { Ok(()) }
        [Qagame 412 BOTLIB_EA_MOVE_FORWARD] { Client(0) }
        fn move_forward(client: ClientNumber) -> () { Ok(()) }
        [Qagame 413 BOTLIB_EA_MOVE_BACK] { Client(0) }
        fn move_back(client: ClientNumber) -> () { Ok(()) }
        [Qagame 414 BOTLIB_EA_MOVE_LEFT] { Client(0) }
        fn move_left(client: ClientNumber) -> () { Ok(()) }
        [Qagame 415 BOTLIB_EA_MOVE_RIGHT] { Client(0) }
        fn move_right(client: ClientNumber) -> () { Ok(()) }
        [Qagame 416 BOTLIB_EA_SELECT_WEAPON] { Client(0) }
        fn select_weapon(client: ClientNumber, weapon: i32) -> () { Ok(()) }
        [Qagame 417 BOTLIB_EA_JUMP] { Client(0) }
        fn jump(client: ClientNumber) -> () { Ok(()) }
        [Qagame 418 BOTLIB_EA_DELAYED_JUMP] { Client(0) }
        fn delayed_jump(client: ClientNumber) -> () { Ok(()) }
        [Qagame 419 BOTLIB_EA_MOVE] { Client(0) }
        fn move_along(client: ClientNumber, direction: Vec3, speed: f32) -> () { Ok(()) }
        [Qagame 420 BOTLIB_EA_VIEW] { Client(0) }
        fn view(client: ClientNumber, angles: Vec3) -> () { Ok(()) }
        [Qagame 421 BOTLIB_EA_END_REGULAR] { Client(0) }
        fn end_regular(client: ClientNumber, think_time: f32) -> () { Ok(()) }
        [Qagame 422 BOTLIB_EA_GET_INPUT] { Client(0) }
        fn get_input(client: ClientNumber, think_time: f32, input: &mut BotInput) -> () { Ok(()) }
        [Qagame 423 BOTLIB_EA_RESET_INPUT] { Client(0) }
        fn reset_input(client: ClientNumber) -> () { Ok(()) }

        [Qagame 500 BOTLIB_AI_LOAD_CHARACTER]
        fn load_character(name: &BStr, skill: f32) -> i32 { Ok(0) }
        [Qagame 501 BOTLIB_AI_FREE_CHARACTER]
        fn free_character(character: i32) -> () { Ok(()) }
        [Qagame 502 BOTLIB_AI_CHARACTERISTIC_FLOAT]
        fn characteristic_float(character: i32, index: i32) -> f32 { Ok(0.0) }
        [Qagame 503 BOTLIB_AI_CHARACTERISTIC_BFLOAT]
        fn bounded_characteristic_float(
            character: i32, index: i32, min: f32, max: f32
        ) -> f32 { Ok(0.0) }
        [Qagame 504 BOTLIB_AI_CHARACTERISTIC_INTEGER]
        fn characteristic_integer(character: i32, index: i32) -> i32 { Ok(0) }
        [Qagame 505 BOTLIB_AI_CHARACTERISTIC_BINTEGER]
        fn bounded_characteristic_integer(
            character: i32, index: i32, min: i32, max: i32
        ) -> i32 { Ok(0) }
        [Qagame 506 BOTLIB_AI_CHARACTERISTIC_STRING]
        fn characteristic_string(
            character: i32, index: i32, value: &mut Text [counted_by(3)]
        ) -> () { Ok(()) }

        [Qagame 507 BOTLIB_AI_ALLOC_CHAT_STATE]
        fn alloc_chat_state() -> i32 { Ok(0) }
        [Qagame 508 BOTLIB_AI_FREE_CHAT_STATE]
        fn free_chat_state(state: i32) -> () { Ok(()) }
        [Qagame 509 BOTLIB_AI_QUEUE_CONSOLE_MESSAGE]
        fn queue_console_message(state: i32, kind: i32, text: &BStr) -> () { Ok(()) }
        [Qagame 510 BOTLIB_AI_REMOVE_CONSOLE_MESSAGE]
        fn remove_console_message(state: i32, handle: i32) -> () { Ok(()) }
        [Qagame 511 BOTLIB_AI_NEXT_CONSOLE_MESSAGE]
        { WiderInEngine { argument: 1, shared: MESSAGE_BYTES } }
        fn next_console_message(state: i32, message: &mut ConsoleMessage) -> i32 { Ok(0) }
        [Qagame 512 BOTLIB_AI_NUM_CONSOLE_MESSAGE]
        fn console_message_count(state: i32) -> i32 { Ok(0) }
        [Qagame 513 BOTLIB_AI_INITIAL_CHAT] { Chat(2) }
        fn initial_chat(
            state: i32, kind: &BStr, context: i32, var0: Option<&BStr>, var1: Option<&BStr>,
            var2: Option<&BStr>, var3: Option<&BStr>, var4: Option<&BStr>, var5: Option<&BStr>,
            var6: Option<&BStr>, var7: Option<&BStr>
        ) -> () { Ok(()) }
        [Qagame 514 BOTLIB_AI_REPLY_CHAT] { Chat(1) }
        fn reply_chat(
            state: i32, text: &BStr, context: i32, variable_context: i32, var0: Option<&BStr>,
            var1: Option<&BStr>, var2: Option<&BStr>, var3: Option<&BStr>, var4: Option<&BStr>,
            var5: Option<&BStr>, var6: Option<&BStr>, var7: Option<&BStr>
        ) -> i32 { Ok(0) }
        [Qagame 515 BOTLIB_AI_CHAT_LENGTH]
        fn chat_length(state: i32) -> i32 { Ok(0) }
        /// Has a bot say the message that its chat state holds.
        [Qagame 516 BOTLIB_AI_ENTER_CHAT]
        calls enter_chat(state: i32, client: ClientNumber, audience: i32) -> () { Ok(()) }
        /// Returns where the part starts, or -1.
        [Qagame 517 BOTLIB_AI_STRING_CONTAINS]
        fn string_contains(
            text: Option<&BStr>, part: Option<&BStr>, case_sensitive: bool
        ) -> i32 { Ok(-1) }
        [Qagame 518 BOTLIB_AI_FIND_MATCH]
        fn find_match(text: &BStr, found: &mut ChatMatch, context: i32) -> bool { Ok(false) }
        [Qagame 519 BOTLIB_AI_MATCH_VARIABLE] { MatchVariable }
        fn match_variable(
            found: &ChatMatch, variable: i32, value: &mut Text [counted_by(3)]
        ) -> () { Ok(()) }
        [Qagame 520 BOTLIB_AI_UNIFY_WHITE_SPACES]
        fn unify_white_spaces(message: &mut Text [inout().string_length()]) -> () { Ok(()) }
        /// The text may grow.
        [Qagame 521 BOTLIB_AI_REPLACE_SYNONYMS]
        fn replace_synonyms(
            message: &mut Text [inout().stated(CHAT_BYTES)], context: i32
        ) -> () { Ok(()) }
        [Qagame 522 BOTLIB_AI_LOAD_CHAT_FILE]
        fn load_chat_file(state: i32, name: &BStr, chat: &BStr) -> i32 { Ok(ABSENT) }
        [Qagame 523 BOTLIB_AI_SET_CHAT_GENDER]
        fn set_chat_gender(state: i32, gender: i32) -> () { Ok(()) }
        [Qagame 524 BOTLIB_AI_SET_CHAT_NAME] { Client(2) }
        fn set_chat_name(state: i32, name: &BStr, client: ClientNumber) -> () { Ok(()) }
        [Qagame 569 BOTLIB_AI_NUM_INITIAL_CHATS]
        fn initial_chat_count(state: i32, kind: &BStr) -> i32 { Ok(0) }
        [Qagame 570 BOTLIB_AI_GET_CHAT_MESSAGE]
        fn get_chat_message(state: i32, text: &mut Text [counted_by(2)]) -> () { Ok(()) }

        [Qagame 525 BOTLIB_AI_RESET_GOAL_STATE]
        fn reset_goal_state(state: i32) -> () { Ok(()) }
        [Qagame 526 BOTLIB_AI_RESET_AVOID_GOALS]
        fn reset_avoid_goals(state: i32) -> () { Ok(()) }
        [Qagame 527 BOTLIB_AI_PUSH_GOAL]
        fn push_goal(state: i32, goal: &Goal) -> () { Ok(()) }
        [Qagame 528 BOTLIB_AI_POP_GOAL]
        fn pop_goal(state: i32) -> () { Ok(()) }
        [Qagame 529 BOTLIB_AI_EMPTY_GOAL_STACK]
        fn empty_goal_stack(state: i32) -> () { Ok(()) }
        [Qagame 530 BOTLIB_AI_DUMP_AVOID_GOALS]
        fn dump_avoid_goals(state: i32) -> () { Ok(()) }
        [Qagame 531 BOTLIB_AI_DUMP_GOAL_STACK]
        fn dump_goal_stack(state: i32) -> () { Ok(()) }
        [Qagame 532 BOTLIB_AI_GOAL_NAME]
        fn goal_name(number: i32, name: &mut Text [counted_by(2)]) -> () { Ok(()) }
        [Qagame 533 BOTLIB_AI_GET_TOP_GOAL]
        fn get_top_goal(state: i32, goal: &mut Goal) -> bool { Ok(false) }
        [Qagame 534 BOTLIB_AI_GET_SECOND_GOAL]
        fn get_second_goal(state: i32, goal: &mut Goal) -> bool { Ok(false) }
        [Qagame 535 BOTLIB_AI_CHOOSE_LTG_ITEM]
        reads choose_long_term_item(
            state: i32, origin: Vec3, inventory: &Inventory [stated(size_of::<Inventory>())],
            travel_flags: i32
        ) -> bool { Ok(false) }
        [Qagame 536 BOTLIB_AI_CHOOSE_NBG_ITEM]
        reads choose_nearby_item(
            state: i32, origin: Vec3, inventory: &Inventory [stated(size_of::<Inventory>())],
            travel_flags: i32, long_term_goal: Option<&Goal>, max_time: f32
        ) -> bool { Ok(false) }
        [Qagame 537 BOTLIB_AI_TOUCHING_GOAL]
        fn touching_goal(origin: Vec3, goal: &Goal) -> bool { Ok(false) }
        [Qagame 538 BOTLIB_AI_ITEM_GOAL_IN_VIS_BUT_NOT_VISIBLE]
        reads item_goal_is_missing(
            viewer: EntityNumber, eye: Vec3, angles: Vec3, goal: &Goal
        ) -> bool { Ok(false) }
        /// Returns the item's number, or -1 past the last.
        [Qagame 539 BOTLIB_AI_GET_LEVEL_ITEM_GOAL]
        fn get_level_item_goal(previous: i32, class: &BStr, goal: &mut Goal) -> i32 { Ok(-1) }
        [Qagame 540 BOTLIB_AI_AVOID_GOAL_TIME]
        fn avoid_goal_time(state: i32, number: i32) -> f32 { Ok(0.0) }
        [Qagame 541 BOTLIB_AI_INIT_LEVEL_ITEMS]
        reads init_level_items() -> () { Ok(()) }
        [Qagame 542 BOTLIB_AI_UPDATE_ENTITY_ITEMS]
        reads update_entity_items() -> () { Ok(()) }
        [Qagame 543 BOTLIB_AI_LOAD_ITEM_WEIGHTS]
        fn load_item_weights(state: i32, name: &BStr) -> i32 { Ok(ABSENT) }
        [Qagame 544 BOTLIB_AI_FREE_ITEM_WEIGHTS]
        fn free_item_weights(state: i32) -> () { Ok(()) }
        [Qagame 545 BOTLIB_AI_SAVE_GOAL_FUZZY_LOGIC]
        fn save_goal_fuzzy_logic(state: i32, name: &BStr) -> () { Ok(()) }
        [Qagame 546 BOTLIB_AI_ALLOC_GOAL_STATE] { Client(0) }
        fn alloc_goal_state(client: ClientNumber) -> i32 { Ok(0) }
        [Qagame 547 BOTLIB_AI_FREE_GOAL_STATE]
        fn free_goal_state(state: i32) -> () { Ok(()) }
        [Qagame 564 BOTLIB_AI_GENETIC_PARENTS_AND_CHILD_SELECTION]
        fn choose_parents_and_child(
            ranks: &[Unalign<f32>] [counted_by(0)], first_parent: &mut i32, second_parent: &mut i32,
            child: &mut i32
        ) -> bool { Ok(false) }
        [Qagame 565 BOTLIB_AI_INTERBREED_GOAL_FUZZY_LOGIC]
        fn interbreed_goal_fuzzy_logic(
            first_parent: i32, second_parent: i32, child: i32
        ) -> () { Ok(()) }
        [Qagame 566 BOTLIB_AI_MUTATE_GOAL_FUZZY_LOGIC]
        fn mutate_goal_fuzzy_logic(state: i32, range: f32) -> () { Ok(()) }
        [Qagame 567 BOTLIB_AI_GET_NEXT_CAMP_SPOT_GOAL]
        fn get_next_camp_spot_goal(previous: i32, goal: &mut Goal) -> i32 { Ok(0) }
        [Qagame 568 BOTLIB_AI_GET_MAP_LOCATION_GOAL]
        fn get_map_location_goal(name: &BStr, goal: &mut Goal) -> bool { Ok(false) }
        [Qagame 571 BOTLIB_AI_REMOVE_FROM_AVOID_GOALS]
        fn remove_from_avoid_goals(state: i32, number: i32) -> () { Ok(()) }
        [Qagame 573 BOTLIB_AI_SET_AVOID_GOAL_TIME]
        fn set_avoid_goal_time(state: i32, number: i32, time: f32) -> () { Ok(()) }

        [Qagame 548 BOTLIB_AI_RESET_MOVE_STATE]
        fn reset_move_state(state: i32) -> () { Ok(()) }
        [Qagame 549 BOTLIB_AI_MOVE_TO_GOAL]
        reads move_to_goal(
            result: &mut MoveResult, state: i32, goal: Option<&Goal>, travel_flags: i32
        ) -> () { Ok(()) }
        [Qagame 550 BOTLIB_AI_MOVE_IN_DIRECTION]
        reads move_in_direction(
            state: i32, direction: Vec3, speed: f32, kind: i32
        ) -> bool { Ok(false) }
        [Qagame 551 BOTLIB_AI_RESET_AVOID_REACH]
        fn reset_avoid_reach(state: i32) -> () { Ok(()) }
        [Qagame 552 BOTLIB_AI_RESET_LAST_AVOID_REACH]
        fn reset_last_avoid_reach(state: i32) -> () { Ok(()) }
        [Qagame 553 BOTLIB_AI_REACHABILITY_AREA]
        reads reachability_area(origin: Vec3, client: ClientNumber) -> i32 { Ok(0) }
        [Qagame 554 BOTLIB_AI_MOVEMENT_VIEW_TARGET]
        reads movement_view_target(
            state: i32, goal: Option<&Goal>, travel_flags: i32, look_ahead: f32, target: &mut Vec3
        ) -> bool { Ok(false) }
        [Qagame 555 BOTLIB_AI_ALLOC_MOVE_STATE]
        fn alloc_move_state() -> i32 { Ok(0) }
        [Qagame 556 BOTLIB_AI_FREE_MOVE_STATE]
        fn free_move_state(state: i32) -> () { Ok(()) }
        [Qagame 557 BOTLIB_AI_INIT_MOVE_STATE]
        { ClientField { argument: 1, offset: MOVE_CLIENT_OFFSET } }
        fn init_move_state(state: i32, start: &MoveStart) -> () { Ok(()) }
        [Qagame 572 BOTLIB_AI_PREDICT_VISIBLE_POSITION]
        reads predict_visible_position(
            origin: Vec3, area: i32, goal: Option<&Goal>, travel_flags: i32, target: &mut Vec3
        ) -> bool { Ok(false) }
        [Qagame 574 BOTLIB_AI_ADD_AVOID_SPOT]
        fn add_avoid_spot(state: i32, origin: Vec3, radius: f32, kind: i32) -> () { Ok(()) }

        [Qagame 558 BOTLIB_AI_CHOOSE_BEST_FIGHT_WEAPON]
        fn choose_best_fight_weapon(
            state: i32, inventory: &Inventory [stated(size_of::<Inventory>())]
        ) -> i32 { Ok(0) }
        [Qagame 559 BOTLIB_AI_GET_WEAPON_INFO]
        fn get_weapon_info(state: i32, weapon: i32, info: &mut WeaponInfo) -> () { Ok(()) }
        [Qagame 560 BOTLIB_AI_LOAD_WEAPON_WEIGHTS]
        fn load_weapon_weights(state: i32, name: &BStr) -> i32 { Ok(ABSENT) }
        [Qagame 561 BOTLIB_AI_ALLOC_WEAPON_STATE]
        fn alloc_weapon_state() -> i32 { Ok(0) }
        [Qagame 562 BOTLIB_AI_FREE_WEAPON_STATE]
        fn free_weapon_state(state: i32) -> () { Ok(()) }
        [Qagame 563 BOTLIB_AI_RESET_WEAPON_STATE]
        fn reset_weapon_state(state: i32) -> () { Ok(()) }
    }
}
