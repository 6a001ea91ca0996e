//! Accesses that lose their mask, and the options for trusting less.

#![cfg(feature = "jit")]

use crate::support::{agreed, assemble, configs, lazy, modules};
use qvm_runtime::{Backend, Config, FrameModel, Listing, Module, Optimisation};
use std::fs;

fn all_configs() -> impl Iterator<Item = Config> {
    configs().chain([lazy(Backend::Jit).relayout(false)])
}

#[test]
fn an_access_that_can_leave_memory_is_masked_or_checked() {
    let file = assemble(include_str!("../needed_masks.asm"));
    let module = Module::with_config(&file, &lazy(Backend::Jit)).unwrap();
    for function in module.program().functions() {
        let listing = module.listing(function.entry, Listing::Ir).unwrap();
        let is_confined = listing.contains("load [mask ") || listing.contains(" = check ");
        assert!(is_confined, "{listing}");
    }
}

#[test]
fn an_offset_too_large_for_a_displacement_still_reaches_its_byte() {
    let tested = |frame: u32| {
        format!(
            "LOCAL {0}|LOAD4|CONST 100000|LTI out|LOCAL {0}|LOAD4|CONST 100010|GEI out",
            frame + 8
        )
    };
    let below_zero = format!(
        "ENTER 8|CONST 3|CONST 42|STORE1|{}
        LOCAL 16|LOAD4|CONST 100000|SUB|LOAD1|LEAVE 8|out: PUSH|LEAVE 8",
        tested(8)
    );
    let below_the_frame = format!(
        "ENTER 32|LOCAL 19|CONST 42|STORE1|{}
        LOCAL -99984|LOCAL 40|LOAD4|ADD|LOAD1|LEAVE 32|out: PUSH|LEAVE 32",
        tested(32)
    );
    let high_in_the_frame = "ENTER 50000|LOCAL 40003|CONST 42|STORE1
        LOCAL 40000|LOCAL 50008|LOAD4|CONST 3|BAND|ADD|LOAD1|LEAVE 50000";
    for source in [&below_zero, &below_the_frame, high_in_the_frame] {
        assert_eq!(agreed(source, &[100_003], all_configs()).unwrap(), 42);
        let module = Module::with_config(&assemble(source), &lazy(Backend::Jit)).unwrap();
        module.compile_all().unwrap();
        assert_eq!(module.accesses().masked, 0, "{source}");
    }
}

#[test]
fn without_optimisation_a_bounded_index_keeps_its_mask() {
    let source = "ENTER 8|CONST 64|LOAD1|CONST 128|ADD|LOAD1|LEAVE 8";
    let counts = |optimisation| {
        let config = lazy(Backend::Jit).optimise(optimisation);
        let module = Module::with_config(&assemble(source), &config).unwrap();
        module.compile_all().unwrap();
        let accesses = module.accesses();
        [accesses.masked, accesses.proved, accesses.rejected]
    };
    assert_eq!(counts(Optimisation::Full), [0, 2, 0]);
    assert_eq!(counts(Optimisation::None), [1, 1, 0]);
}

#[test]
fn the_checker_accepts_every_function_of_the_benchmarks() {
    let mut proved = 0;
    for entry in modules().join("bench").read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|extension| extension != "qvm") {
            continue;
        }
        for &model in FrameModel::ALL {
            let config = lazy(Backend::Jit).frame_model(model).verify_code(false);
            let module = Module::with_config(&fs::read(&path).unwrap(), &config).unwrap();
            module.compile_all().unwrap();
            assert_eq!(
                module.accesses().rejected_functions,
                0,
                "{}",
                path.display()
            );
            proved += module.accesses().proved;
        }
    }
    assert!(proved > 0);
}
