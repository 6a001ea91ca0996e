//! Every recorded answer, bit for bit.

use std::fs;
use std::sync::Arc;

use qvm_collision::Map;

use crate::{paks, recording, sample};

fn assert_matches(name: &str, map: Map, recording: &str) {
    assert!(
        recording.lines().count() > 1000,
        "{name}: the recording is cut short"
    );
    let wrong = recording::mismatches(Arc::new(map), recording);
    assert!(
        wrong.is_empty(),
        "{name}: {} differ, first {}",
        wrong.len(),
        wrong[0]
    );
}

#[test]
fn the_sample_map_answers_as_recorded() {
    assert_matches("sample", Map::load(sample::BSP).unwrap(), sample::RECORDING);
}

#[test]
#[ignore = "needs OpenArena's paks in QVM_BASEPATH"]
fn openarena_maps_answer_as_recorded() {
    for (name, map, recording) in paks::recorded_maps() {
        assert_matches(name, map, &recording);
    }
}

#[test]
#[ignore = "needs OpenArena's paks in QVM_BASEPATH"]
fn every_openarena_map_loads_and_has_floors() {
    let files = fs::read_dir(paks::game_folder())
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let paks = files.filter(|path| path.extension().is_some_and(|extension| extension == "pk3"));
    let mut loaded = 0;
    for (name, bytes) in paks.flat_map(|pak| paks::maps_in(&pak)) {
        let floors = Map::load(&bytes)
            .and_then(|map| map.floors())
            .unwrap_or_else(|error| panic!("{name}: {error}"));
        assert!(!floors.is_empty(), "{name} has no floors");
        loaded += 1;
    }
    assert!(loaded >= 50, "only {loaded} maps found");
}
