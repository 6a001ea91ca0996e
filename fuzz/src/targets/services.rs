//! What the services read from the network and from disk.

use qvm_collision::{Bounds, Contents, Map, ModelIndex, Shape, Sweep, TokenCursor};
use qvm_filesystem::Pak;
use qvm_usercmd::{Client, ClientState, Dialect, Event, Level, Purity, Usercmd};

/// Any packet is delivered or refused, and commands sent in a packet arrive.
pub fn usercmd(input: &[u8]) {
    let Some((&flags, packet)) = input.split_first() else {
        return;
    };
    let dialect = if flags & 1 == 0 {
        Dialect::Q3
    } else {
        Dialect::Urt
    };
    let level = Level {
        pure: flags & 2 != 0,
        ..Level::default()
    };
    let mut client = Client::new(dialect);
    let states = [
        ClientState::Active,
        ClientState::Primed,
        ClientState::Connected,
        ClientState::Dropped,
    ];
    client.state = states[usize::from(flags >> 2 & 3)];
    client.purity =
        [Purity::Verified, Purity::Unreported, Purity::Failed][usize::from(flags >> 4) % 3];
    if let Ok(mut delivery) = client.receive(&level, packet) {
        let events = std::iter::from_fn(|| delivery.step(&mut client).map(drop));
        assert!(
            events.take(100_000).count() < 100_000,
            "the delivery does not end"
        );
    }

    let Some(bytes) = packet.first_chunk() else {
        return;
    };
    let mut sent = Usercmd::from_bytes(bytes);
    sent.server_time = (sent.server_time & i32::MAX).max(1);
    let (mut client, level) = (Client::new(dialect), Level::default());
    client.state = ClientState::Active;
    let packet = client.compose(&level, &[sent]).expect("one command fits");
    let mut delivery = client
        .receive(&level, &packet)
        .expect("our own packet is valid");
    assert!(matches!(delivery.step(&mut client), Some(Event::Think)));
    let essentials = |command: Usercmd| {
        (
            command.server_time,
            command.weapon,
            command.angles.map(|a| a as u16),
        )
    };
    assert_eq!(essentials(client.last_command), essentials(sent));
}

/// Any map is loaded or refused, and one that loads answers queries.
pub fn bsp(input: &[u8]) {
    let Ok(map) = Map::load(input) else { return };
    let player = Bounds::new([-15.0, -15.0, -24.0], [15.0, 15.0, 32.0]);
    let points = [
        [0.0, 0.0, 64.0],
        [300.0, -200.0, -400.0],
        [-90.0, 130.0, 20.0],
        [f32::NAN, f32::INFINITY, 1e30],
    ];
    for model in (0..4).filter_map(|index| map.model(ModelIndex(index))) {
        for (start, end) in points
            .iter()
            .flat_map(|&start| points.map(|end| (start, end)))
        {
            let ray = Sweep::ray(start, end, Contents::SOLID);
            for sweep in [
                ray,
                ray.with_shape(Shape::Box, player),
                ray.with_shape(Shape::Capsule, player),
            ] {
                std::hint::black_box(model.trace(&sweep));
            }
            for [x, y, z] in [[0.0, 0.0, -30.0], [20.0, -9.0, -0.25]] {
                let near = [start[0] + x, start[1] + y, start[2] + z];
                let step = Sweep::ray(start, near, Contents::ALL).with_shape(Shape::Box, player);
                let [found, walked] = [model.trace(&step), model.trace_by_walking(&step)];
                assert_eq!(format!("{found:?}"), format!("{walked:?}"));
            }
            std::hint::black_box((model.contents(start), map.in_pvs(start, end)));
        }
    }
    let _ = std::hint::black_box(map.floors());
    let mut cursor = TokenCursor::default();
    let tokens = std::iter::from_fn(|| cursor.next_token(map.entity_string()));
    assert!(
        tokens.take(input.len() + 2).count() <= input.len() + 1,
        "the entity string does not end"
    );
}

/// Any archive is opened or refused, and a member that reads has the size that it declares.
pub fn pk3(input: &[u8]) {
    let Ok(pak) = Pak::from_bytes("fuzz.pk3", input.to_vec()) else {
        return;
    };
    std::hint::black_box((pak.checksum(), pak.pure_checksum(7)));
    for name in pak.members().iter().take(32).map(|member| member.name()) {
        if let Ok(bytes) = pak.read(name) {
            assert_eq!(
                pak.member(name).map(|member| member.size()),
                Some(bytes.len() as u64)
            );
        }
    }
}
