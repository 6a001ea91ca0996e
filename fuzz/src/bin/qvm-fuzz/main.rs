//! Replays corpora, soaks the generator and shrinks failing inputs, on stable Rust.

mod costly;

use qvm_fuzz::{Case, random_input, shrink, targets};
use std::error::Error;
use std::panic;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

const USAGE: &str = "usage: qvm-fuzz replay TARGET PATH...   run a target on files, or on folders of them
       qvm-fuzz shrink TARGET FILE      print a failing input of `generated` or `mutated` as assembly
       qvm-fuzz soak FIRST COUNT        check generated programs by seed; shrink the first failure
       qvm-fuzz stats FIRST COUNT       say how many of them load, and how much they execute
       qvm-fuzz costly FIRST COUNT      compile huge functions by seed; fail if one costs too much";

type Outcome = Result<(), Box<dyn Error>>;

fn main() -> ExitCode {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let outcome = match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        ["replay", target, ref paths @ ..] if !paths.is_empty() => replay(target, paths),
        ["shrink", target, file] => shrink_input(target, file),
        ["soak", first, count] => cases(first, count).and_then(soak),
        ["stats", first, count] => cases(first, count).map(stats),
        ["costly", first, count] => seeds(first, count).and_then(costly::search),
        ["cost", seed] => costly::measure(seed),
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    outcome
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn replay(name: &str, paths: &[&str]) -> Outcome {
    let (_, target) = targets::ALL
        .iter()
        .find(|target| target.0 == name)
        .ok_or("no such target")?;
    let mut files: Vec<PathBuf> = Vec::new();
    for path in paths.iter().map(Path::new) {
        if path.is_dir() {
            path.read_dir()?
                .try_for_each(|entry| entry.map(|entry| files.push(entry.path())))?;
        } else {
            files.push(path.into());
        }
    }
    for file in &files {
        let input = std::fs::read(file).map_err(|error| format!("{}: {error}", file.display()))?;
        panic::catch_unwind(|| target(&input)).map_err(|_| format!("{} fails", file.display()))?;
    }
    println!("{} inputs pass", files.len());
    Ok(())
}

/// A panic in the compiler is a failure to shrink like any other.
fn failure(case: &Case) -> Option<String> {
    panic::catch_unwind(|| case.check())
        .unwrap_or_else(|_| Err("it panics".into()))
        .err()
}

fn print_shrunk(case: Case) {
    // The first panic has been shown.
    panic::set_hook(Box::new(|_| {}));
    // Only a difference between backends is sure to mean the same once lines are gone.
    let wild = Case {
        tame: false,
        ..case.clone()
    };
    let small = if wild.loads() && failure(&wild).is_some() {
        shrink(wild, |case| failure(case).is_some())
    } else {
        case
    };
    print!("; {}\n{small}", failure(&small).unwrap_or_default());
}

fn shrink_input(target: &str, file: &str) -> Outcome {
    let input = std::fs::read(file)?;
    let case = match target {
        "generated" => Some(targets::generated_case(&input)),
        "mutated" => targets::mutated_case(&input),
        _ => return Err("only `generated` and `mutated` make programs".into()),
    };
    print_shrunk(
        case.filter(|case| case.loads() && failure(case).is_some())
            .ok_or("the input does not fail")?,
    );
    Ok(())
}

fn seeds(first: &str, count: &str) -> Result<impl Iterator<Item = u64>, Box<dyn Error>> {
    Ok((first.parse()?..).take(count.parse()?))
}

fn cases(first: &str, count: &str) -> Result<impl Iterator<Item = (u64, Case)>, Box<dyn Error>> {
    let seeds = seeds(first, count)?;
    Ok(seeds.map(|seed| (seed, targets::generated_case(&random_input(seed)))))
}

fn soak(mut cases: impl Iterator<Item = (u64, Case)>) -> Outcome {
    let Some((seed, case)) = cases.find(|(_, case)| failure(case).is_some()) else {
        println!("all pass");
        return Ok(());
    };
    let cause = failure(&case).unwrap_or_default();
    eprintln!("seed {seed} fails; shrinking. {cause}");
    print_shrunk(case);
    Err("save the output in fuzz/regressions/ to make it a test".into())
}

fn stats(cases: impl Iterator<Item = (u64, Case)>) {
    let all =
        Vec::from_iter(cases.map(|(_, case)| case.loads().then(|| case.executed_instructions())));
    let mut executed = Vec::from_iter(all.iter().flatten().copied());
    executed.sort_unstable();
    let percentile = |percent: usize| {
        executed
            .get(executed.len() * percent / 100)
            .copied()
            .unwrap_or(0)
    };
    println!("{} of {} programs load", executed.len(), all.len());
    println!(
        "instructions executed: {} in all",
        executed.iter().sum::<u64>()
    );
    println!(
        "10th percentile {}, median {}, 90th {}",
        percentile(10),
        percentile(50),
        percentile(90)
    );
}
