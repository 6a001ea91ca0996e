//! The structs of the bot library.

use super::*;

structs! {
    /// an entity, as the bot library is told of it.
    BotEntityState = bot_entitystate_t { bytes: [u8; 112], }
    /// what a bot has decided to do.
    BotInput = bot_input_t { bytes: [u8; 40], }
    /// a navigation area.
    AreaInfo = aas_areainfo_t { bytes: [u8; 52], }
    /// an entity, as the bot library remembers it.
    EntityInfo = aas_entityinfo_t { bytes: [u8; 140], }
    /// a waypoint on another route.
    AlternativeGoal = aas_altroutegoal_t { bytes: [u8; 24], }
    /// where a route leads.
    PredictedRoute = aas_predictroute_t { bytes: [u8; 36], }
    /// where a move ends.
    PredictedMove = aas_clientmove_t { bytes: [u8; 84], }
    /// a queued message. It ends in two guest pointers.
    ConsoleMessage = bot_consolemessage_t { bytes: [u8; 276], }
    /// a message and the parts of it that matched a template.
    ChatMatch = bot_match_t { bytes: [u8; 328], }
    /// a place that a bot wants to reach.
    Goal = bot_goal_t { bytes: [u8; 56], }
    /// how a step towards a goal went.
    MoveResult = bot_moveresult_t { bytes: [u8; 52], }
    /// a bot's state before it moves.
    MoveStart = bot_initmove_t { bytes: [u8; 68], }
    /// a weapon and its projectile.
    WeaponInfo = weaponinfo_t { bytes: [u8; 552], }
}
