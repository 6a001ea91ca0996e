//! States as they are on the network.

use crate::{Description, Dialect, Error, Family, Game};
use qvm_syscalls::abi::{EntityState, GameState, PlayerState, Usercmd};
use zerocopy::transmute;

/// Refuses a dialect whose engine has other messages. `what` says what it then cannot do.
pub fn require_quake_3(dialect: Description, what: &str) -> Result<(), Error> {
    let is_alike = dialect.family() == Dialect::Q3
        && dialect.layout_of::<EntityState>().size() == size_of::<EntityState>()
        && dialect.layout_of::<PlayerState>().size() == size_of::<PlayerState>()
        && dialect.layout_of::<GameState>().size() == size_of::<GameState>()
        && dialect.layout_of::<Usercmd>().size() == size_of::<Usercmd>();
    if !is_alike {
        return Err(Error::BadOption(format!(
            "a game of the dialect {dialect} cannot {what}: only q3's network protocol is known"
        )));
    }
    Ok(())
}

pub fn entity_words(state: EntityState) -> qvm_protocol::EntityState {
    transmute!(state)
}

pub fn player_words(state: PlayerState) -> qvm_protocol::PlayerState {
    transmute!(state)
}

/// How much of an area mask is sent.
pub fn area_mask_bytes(game: &Game) -> usize {
    let areas = game.services().level.map.area_count();
    areas.div_ceil(8).min(32)
}

/// Cuts each field to the bits that are sent of it. Modules rely on that: a game leaves an event's
/// sequence in the high bits of `e_type`, and not every cgame masks them.
pub fn as_sent(entity: &mut EntityState, family: Family) {
    entity.e_type &= 0xff;
    if let Family::Tremulous | Family::JediOutcast = family {
        // They send more of the other fields than Quake 3 does.
        return;
    }
    let widths = [
        (&mut entity.e_flags, 19),
        (&mut entity.pos.tr_type, 8),
        (&mut entity.apos.tr_type, 8),
        (&mut entity.other_entity_num, 10),
        (&mut entity.other_entity_num2, 10),
        (&mut entity.ground_entity_num, 10),
        (&mut entity.loop_sound, 8),
        (&mut entity.modelindex, 8),
        (&mut entity.modelindex2, 8),
        (&mut entity.client_num, 8),
        (&mut entity.frame, 16),
        (&mut entity.solid, 24),
        (&mut entity.event, 10),
        (&mut entity.event_parm, 8),
        (&mut entity.powerups, 16),
        (&mut entity.weapon, 8),
        (&mut entity.legs_anim, 8),
        (&mut entity.torso_anim, 8),
        (&mut entity.generic1, 8),
    ];
    for (field, bits) in widths {
        *field &= (1 << bits) - 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_events_sequence_leaves_its_type_but_not_its_event() {
        let mut entity = EntityState {
            e_type: 0x10e,
            event: 0x301,
            ..EntityState::default()
        };
        as_sent(&mut entity, Family::Quake3);
        assert_eq!((entity.e_type, entity.event), (0x0e, 0x301));
    }
}
