//! Looks for a function that takes too long or too much memory to compile. Linux only.

use crate::Outcome;
use qvm_fuzz::Shape;
use qvm_runtime::{Compilation, Instance, Module, TrapTable};
use std::error::Error;
use std::process::Command;
use std::{env, fs};

const MAX_MILLISECONDS: u64 = 2000;
const MAX_MEBIBYTES: u64 = 256;

/// Measures each seed in a process of its own, so that its peak memory is its own.
pub fn search(seeds: impl Iterator<Item = u64>) -> Outcome {
    let mut failures = Vec::new();
    for seed in seeds {
        let mut command = Command::new(env::current_exe()?);
        if !command
            .args(["cost", &seed.to_string()])
            .status()?
            .success()
        {
            failures.push(seed);
        }
    }
    if failures.is_empty() {
        return Ok(());
    }
    Err(format!("these seeds fail: {failures:?}").into())
}

pub fn measure(seed: &str) -> Outcome {
    let shape = Shape::random(seed.parse()?, u32::MAX);
    let file = shape.file();
    let config = shape
        .config()
        .compilation(Compilation::Lazy)
        .verify_code(false);
    let module = match shape.first_tiers() {
        Some(tiers) => Module::with_config(&file, &config.fuel(true).random_tiers(tiers))?,
        None => Module::with_config(&file, &config)?,
    };
    if shape.first_tiers().is_some() {
        // Whether it returns or faults, it leaves a profile, and perhaps code for some loop.
        let mut instance = Instance::new(&module, &TrapTable::new(), ())?;
        instance.set_fuel(Shape::FUEL_FOR_A_PROFILE)?;
        let _ = instance.call(0, &[]);
    }

    let started = cpu_milliseconds()?;
    module.compile_all()?;
    let time = cpu_milliseconds()? - started;
    let peak = peak_mebibytes()?;
    println!("seed {seed}: {time} ms, {peak} MiB, {shape:?}");
    if time > MAX_MILLISECONDS || peak > MAX_MEBIBYTES {
        return Err(format!("seed {seed} costs too much").into());
    }
    Ok(())
}

/// For all threads together.
fn cpu_milliseconds() -> Result<u64, Box<dyn Error>> {
    /// Where user and system time lie, after the process's name.
    const FIRST_FIELD: usize = 11;
    const MILLISECONDS_IN_A_TICK: u64 = 10;
    let stat = fs::read_to_string("/proc/self/stat")?;
    let (_, fields) = stat.rsplit_once(')').ok_or("no process name")?;
    let times = fields.split_whitespace().skip(FIRST_FIELD).take(2);
    let ticks: u64 = times.map(str::parse::<u64>).sum::<Result<_, _>>()?;
    Ok(ticks * MILLISECONDS_IN_A_TICK)
}

fn peak_mebibytes() -> Result<u64, Box<dyn Error>> {
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let digits = peak
        .ok_or("no peak")?
        .trim_matches(|c: char| !c.is_ascii_digit());
    Ok(digits.parse::<u64>()? >> 10)
}
