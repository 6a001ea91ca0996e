//! Bad arguments give faults, and a module cannot make the server grow.

use crate::rig::{CLIENTS, END, ENTITIES, Int, RESULT, Rig, Str};
use qvm_server::Dialect;
use qvm_syscalls::{Catalog, ModuleKind};

#[test]
fn strides_counts_and_entity_numbers() {
    for mut rig in Rig::each(Dialect::Q3) {
        rig.assert_refused(
            30,
            &[Int(ENTITIES)],
            "entity 0 is not in the entity array of the game",
        );
        for (count, stride, client_stride, cause) in [
            (1025, 516, 468, "at most 1024"),
            (-1, 516, 468, "does not fit"),
            (64, 515, 468, "a stride of 515"),
            (64, 516, 0, "a stride of 0"),
            (64, 516, i32::MIN, "a stride of -2147483648"),
            (4, 0x4000_0000, 468, "does not fit"),
            (64, 516, END / 8, "does not fit"),
        ] {
            rig.assert_refused(
                15,
                &[ENTITIES, count, stride, CLIENTS, client_stride].map(Int),
                cause,
            );
        }
        rig.trap(15, &[ENTITIES, 0, i32::MAX, CLIENTS, 468].map(Int));
        for number in [1, 1024, -1, i32::MIN] {
            rig.put(ENTITIES, &[number]);
            rig.assert_refused(30, &[Int(ENTITIES)], "not in the entity array of the game");
            rig.trap(24, &[RESULT, 0, 0, 0, 0, number, -1].map(Int));
        }
        rig.assert_refused(31, &[Int(ENTITIES)], "-2147483648");
        rig.assert_refused(23, &[Int(ENTITIES), Str("*99")], "no brush model named *99");
        rig.assert_refused(36, &[Int(8), Int(RESULT)], "no client 8 among 8 slots");
        rig.assert_refused(18, &[Int(1024), Int(0)], "no config string 1024");
    }
}

#[test]
fn what_the_server_keeps_is_limited() {
    let mut rig = Rig::plain();
    let long = "x".repeat(20_000);
    rig.assert_refused(5, &[Str("a"), Str(&long)], "the limit is 8191");
    rig.assert_refused(5, &[Str(&long), Str("a")], "the limit is 255");
    rig.assert_refused(18, &[Int(5), Str(&long)], "the limit is 16000");
    let refusal = (0..5000).find_map(|n| rig.try_trap(5, &[Str(&format!("c{n}")), Str("1")]).err());
    assert!(
        refusal
            .unwrap()
            .to_string()
            .contains("the limit of 4096 cvars")
    );

    for _ in 0..100 {
        rig.trap(14, &[Int(2), Str(&format!("{long}\n"))]);
    }
    rig.server.execute("").unwrap();
    assert_eq!(
        rig.log.take().matches('(').count(),
        (128 << 10) / long.len()
    );
}

/// Every trap gets awkward words. What the metadata refuses, the typed table must refuse too.
#[test]
fn no_arguments_panic_and_backends_agree() {
    const WORDS: [i32; 14] = [
        0,
        0,
        1,
        2,
        -1,
        7,
        516,
        1023,
        RESULT,
        ENTITIES,
        END - 1,
        END - 12,
        i32::MAX,
        i32::MIN,
    ];
    let mut random = oorandom::Rand32::new(1);
    let mut rigs = Rig::each(Dialect::Urt);
    let mut pick = || WORDS[random.rand_range(0..WORDS.len() as u32) as usize];
    let traps = Vec::from_iter(Catalog::new(ModuleKind::Qagame, Dialect::Urt).iter());
    for _ in 0..100 {
        let junk = Vec::from_iter((0..129).map(|_| pick()));
        for rig in &mut rigs {
            rig.locate();
            rig.put(RESULT, &junk);
            rig.put(ENTITIES, &junk);
        }
        for trap in &traps {
            let words: [i32; 16] = std::array::from_fn(|_| pick());
            // The real clock differs, and a module's own copying would wreck the rig.
            if trap.name.ends_with("_TIME") || [2, 100, 101, 102].contains(&trap.number.0) {
                continue;
            }
            let is_sound = trap
                .resolve(rigs[0].server.instance().memory(), &words, 8)
                .is_ok();
            let call = |rig: &mut Rig| {
                rig.try_trap(trap.number.0, &words.map(Int))
                    .map_err(|e| e.to_string())
            };
            let [jit, interpreter] = rigs.each_mut().map(call);
            assert_eq!(jit, interpreter, "{} {words:?}", trap.name);
            assert!(is_sound || jit.is_err(), "{} {words:?}", trap.name);
        }
    }
    let [jit, interpreter] = rigs.map(|rig| rig.server.instance().memory_hash());
    assert_eq!(jit, interpreter);
}
