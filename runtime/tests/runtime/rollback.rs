//! Checkpoints, which must give what a whole copy of memory would.

use crate::support::{assemble, configs, instance, lazy, modules, traps};
use qvm_runtime::{
    Address, Backend, Caller, Checkpoint, Config, Instance, InstanceError, Module, Replay,
    TrapNumber,
};

type Game = Instance<Vec<u8>>;

const MEMORY: i32 = 1 << 20;

/// Every configuration, with marks and without.
fn rollback_configs() -> impl Iterator<Item = Config> {
    configs().flat_map(|config| [config.clone().rollback(true), config])
}

/// A module whose `vmMain(at)` does `body`, in which `AT` pushes `at`.
fn writer(body: &str) -> Vec<u8> {
    let body = body.replace("AT", "LOCAL 4008 | LOAD4");
    assemble(&format!(
        r#"ENTER 4000 | {body} | CONST 0 | LEAVE 4000
        .data | .word 1, 2, 3, 4 | text: .word 0x64636261, 0x68676665 | .bss | .zero 900000"#
    ))
}

fn storing() -> Vec<u8> {
    writer("AT | AT | STORE4")
}

fn copy(game: &Game) -> Vec<u8> {
    game.memory().all().to_vec()
}

/// Goes back over what `change` does, and forth again.
#[track_caller]
fn assert_undone(game: &mut Game, what: &str, change: impl FnOnce(&mut Game)) {
    let (before, old) = (game.checkpoint(), copy(game));
    change(game);
    let (after, new) = (game.checkpoint(), copy(game));
    assert!(old != new, "{what} changes nothing");
    game.roll_back(&before).unwrap();
    assert!(game.memory().all() == old, "{what} is not undone");
    game.roll_back(&after).unwrap();
    assert!(game.memory().all() == new, "{what} is not redone");
    game.roll_back(&before).unwrap();
}

#[test]
fn every_way_in_which_a_guest_writes_is_undone() {
    let bulk = |trap, second, length| {
        format!(
            "AT | ARG 8 | CONST {second} | ARG 12 | CONST {length} | ARG 16 | CONST trap({trap}) | CALL | POP"
        )
    };
    let field = |offset| format!("AT | CONST {offset} | ADD | CONST -1 | STORE4");
    let anywhere = [
        "AT | CONST -1 | STORE1".to_owned(),
        "AT | CONST -1 | STORE2".to_owned(),
        [0, 8, 509, 512, 1021, 5000, -3, -2000].map(field).join("|"),
        "CONST 70143 | CONST -1 | STORE4 | LOCAL 600 | AT | STORE4 | LOCAL 2500 | AT | STORE4"
            .into(),
        format!(
            "AT | CONST 1 | BAND | CONST 0 | EQ even | {} | even: {}",
            field(0),
            field(4)
        ),
    ];
    let within_memory = [
        "AT | CONST text | BLOCK_COPY 8".to_owned(),
        "AT | CONST text | BLOCK_COPY 200".to_owned(),
        bulk(100, "7", 512),
        bulk(100, "7", 5000),
        bulk(101, "text", 3000),
        bulk(102, "text", 3000),
    ];
    let inside = [20480, 20991, 20990, 32767, 65533];
    let at_edges = [MEMORY - 1, MEMORY - 3, MEMORY - 513, -1, MEMORY + 40000];
    let everywhere = [inside, at_edges].concat();
    let anywhere = anywhere.iter().map(|body| (body, &everywhere[..]));
    let within_memory = within_memory.iter().map(|body| (body, &inside[..]));
    for (body, addresses) in anywhere.chain(within_memory) {
        let file = writer(body);
        for config in rollback_configs() {
            let mut game = instance(&file, &config);
            assert_eq!(game.memory().size(), MEMORY as usize);
            for &at in addresses {
                let what = format!("{body} at {at} under {config:?}");
                assert_undone(&mut game, &what, |game| _ = game.call(at, &[]).unwrap());
            }
        }
    }
}

#[test]
fn compiled_c_is_undone() {
    for name in ["structs.v2.qvm", "calls.v2.qvm", "frame_escape.v2.qvm"] {
        let file = std::fs::read(modules().join("conformance").join(name)).unwrap();
        for config in configs() {
            let mut game = instance(&file, &config.rollback(true));
            assert_undone(&mut game, name, |game| _ = game.call(0, &[]).unwrap());
        }
    }
}

#[test]
fn what_the_host_writes_is_undone() {
    let mut table = traps();
    table.bind(TrapNumber(9), "fill", |caller: &mut Caller<Vec<u8>>, at| {
        Ok(caller.memory_mut().write(at, &[5; 3000])?)
    });
    let file = writer("AT | ARG 8 | CONST trap(9) | CALL | POP");
    for config in rollback_configs() {
        let module = Module::with_config(&file, &config).unwrap();
        let mut game = Instance::new(&module, &table, Vec::new()).unwrap();
        assert_undone(&mut game, "a trap", |game| {
            _ = game.call(30000, &[]).unwrap()
        });
        assert_undone(&mut game, "a write", |game| {
            game.memory_mut().write(Address(40000), &[6; 3000]).unwrap();
        });
        game.call(50000, &[]).unwrap();
        let snapshot = game.snapshot();
        assert_undone(&mut game, "a reset", Game::reset);
        game.call(60000, &[]).unwrap();
        assert_undone(&mut game, "a restore", |game| {
            game.restore(&snapshot).unwrap()
        });
    }
}

#[test]
fn what_an_engine_writes_to_a_kept_buffer_is_undone() {
    let mut game = instance(&storing(), &lazy(Backend::Jit).rollback(true));
    game.memory_mut().keep(&[(Address(9000), 4)]).unwrap();
    game.reset();
    assert_undone(&mut game, "a write with no notice", |game| {
        game.memory_mut().all_for_writing(&(0..0))[9000] = 1;
    });
}

#[test]
fn checkpoints_serve_in_any_order_and_any_number_of_times() {
    for config in rollback_configs() {
        let mut game = instance(&storing(), &config.fuel(true));
        let mut moments = vec![(game.checkpoint(), copy(&game), game.fuel())];
        for step in 1..40 {
            game.call(step * 7919, &[]).unwrap();
            if step % 3 > 0 {
                moments.push((game.checkpoint(), copy(&game), game.fuel()));
            }
            game.call(step * 104_729, &[]).unwrap();
            let (checkpoint, memory, fuel) = &moments[(step * step) as usize % moments.len()];
            game.roll_back(checkpoint).unwrap();
            assert!(game.memory().all() == memory, "step {step}");
            assert_eq!(game.fuel(), *fuel);
        }
    }
}

#[test]
fn a_checkpoint_serves_other_instances_of_its_module_on_other_threads() {
    let mut game = instance(&storing(), &lazy(Backend::Jit).rollback(true));
    game.call(7000, &[]).unwrap();
    let checkpoint: Checkpoint = game.checkpoint();
    std::thread::scope(|scope| {
        for at in [20000, 30000] {
            let (game, checkpoint) = (&game, &checkpoint);
            scope.spawn(move || {
                let mut other = Instance::new(game.module(), &traps(), Vec::new()).unwrap();
                other.call(at, &[]).unwrap();
                other.roll_back(checkpoint).unwrap();
                assert_eq!(other.memory_hash(), game.memory_hash());
            });
        }
    });
}

#[test]
fn another_modules_checkpoint_is_refused() {
    let config = Config::new().rollback(true);
    let foreign = instance(&assemble("ENTER 8 | CONST 0 | LEAVE 8"), &config).checkpoint();
    let mut game = instance(&storing(), &config);
    assert_undone(&mut game, "a call before a refusal", |game| {
        game.call(7000, &[]).unwrap();
        let refusal = game.roll_back(&foreign);
        assert!(matches!(refusal, Err(InstanceError::OtherModule)));
        assert_eq!(game.memory().word(Address(7000)), 7000);
    });
}

#[test]
fn a_recording_with_rollbacks_replays() {
    let file = writer("AT | AT | LOAD4 | CONST 1 | ADD | STORE4");
    let mut game = instance(&file, &lazy(Backend::Lockstep).rollback(true));
    let recording = tempfile::NamedTempFile::new().unwrap();
    game.record(recording.reopen().unwrap()).unwrap();
    game.call(7000, &[]).unwrap();
    let checkpoint = game.checkpoint();
    for at in [7000, 9000, 7000] {
        game.call(at, &[]).unwrap();
        game.roll_back(&checkpoint).unwrap();
    }
    game.finish_recording().unwrap();
    let replay = Replay::open(recording.reopen().unwrap(), &Config::new()).unwrap();
    assert_eq!(replay.run().unwrap().calls, 4);
}

#[test]
fn an_instance_and_its_checkpoints_are_send_and_sync() {
    fn is_shareable<T: Send + Sync>() {}
    fn is_sendable<T: Send>() {}
    is_shareable::<Game>();
    is_shareable::<Checkpoint>();
    is_sendable::<Instance<std::cell::Cell<u8>>>();
}
