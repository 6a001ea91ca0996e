//! Shows how loading and compiling grow with the worst shapes of module, and that nothing leaks.
//!
//! `scaling FILE`, where the file is a real module. Linux only. Each row runs in a process of its
//! own, so that its peak memory is its own.

use qvm_core::{Image, Limits, Opcode, text};
use qvm_runtime::{Compilation, Config, Instance, Module, TrapTable};
use std::error::Error;
use std::process::Command;
use std::time::Instant;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// A name, the number of repeats that about reaches the limits, and the `i`th of `n` repeats. In
/// the text, `A`, `B` and `C` are three of 250 locals.
type Shape = (&'static str, usize, fn(usize, usize) -> String);

const SHAPES: [Shape; 8] = [
    ("one straight function", 58_000, |_, _| {
        "A|B|LOAD4|LOAD4|C|LOAD4|ADD|STORE4|".into()
    }),
    ("calls in one function", 128_000, |_, _| {
        "A|CONST trap(2)|CALL|STORE4|".into()
    }),
    ("nested loops", 32_000, |i, n| match i.checked_sub(n / 2) {
        None => format!("l{i}: A|A|LOAD4|LOAD4|STORE4|"),
        Some(closed) => format!("A|LOAD4|LOAD4|PUSH|EQ l{}|", n / 2 - 1 - closed),
    }),
    ("irreducible flow", 32_000, |i, n| {
        format!(
            "l{i}: A|B|LOAD4|LOAD4|STORE4|C|LOAD4|PUSH|EQ l{}|",
            i * 7919 % n
        )
    }),
    ("open computed jumps", 32_000, |_, _| "A|LOAD4|JUMP|".into()),
    ("switch tables", 3_200, |i, n| {
        let entries =
            Vec::from_iter((0..16).map(|at| format!("l{}", (i * 31 + at * 17) % n))).join(",");
        let jump = format!("A|LOAD4|CONST 4|MULI|CONST t{i}|ADD|LOAD4|JUMP");
        format!("l{i}: A|LOAD4|CONST 15|GTU e{i}|{jump}|e{i}:|.data|t{i}: .word {entries}|.code|")
    }),
    ("checked pointers", 10_900, |i, _| {
        let (sum, pointer) = (8 + 4 * (i % 24), "CONST 64|LOAD4");
        format!("LOCAL {sum}|LOCAL {sum}|LOAD4|{pointer}|LOAD4|ADD|STORE4|{pointer}|PUSH|STORE4|")
    }),
    ("inlining chains", 1_600, |i, n| {
        let calls = format!("CONST f{}|CALL|POP|", (i + 1).min(n - 1)).repeat(12);
        format!("PUSH|LEAVE 1040|f{i}: ENTER 8|{calls}PUSH|LEAVE 8|ENTER 1040|")
    }),
];

fn shaped(repeat: fn(usize, usize) -> String, count: usize) -> Outcome<Vec<u8>> {
    let mut source = String::from("ENTER 1040|");
    for i in 0..count {
        for line in repeat(i, count).split_inclusive('|') {
            let local =
                [("A|", 1), ("B|", 7), ("C|", 13)]
                    .into_iter()
                    .find_map(|(name, stride)| {
                        let label = line
                            .strip_suffix(name)
                            .filter(|label| label.is_empty() || label.ends_with(": "))?;
                        Some(format!("{label}LOCAL {}|", 8 + 4 * (i * stride % 250)))
                    });
            source += local.as_deref().unwrap_or(line);
        }
    }
    Ok(text::assemble(&(source + "LOCAL 8|LOAD4|LEAVE 1040").replace('|', "\n"))?.encode())
}

/// A real module's code, many times over. The copies' switch tables still name the first, so their
/// jumps are open, which is the harder case.
fn repeated(file: &[u8], copies: usize) -> Outcome<Vec<u8>> {
    let mut image = Image::decode(file, &Limits::default())?;
    let code = std::mem::take(&mut image.instructions);
    for copy in 0..copies {
        for (at, mut instruction) in code.iter().copied().enumerate() {
            let next = code.get(at + 1).map(|next| next.opcode);
            let names_code = instruction.opcode == Opcode::Const
                && matches!(next, Some(Opcode::Call | Opcode::Jump));
            if instruction.opcode.is_branch() || (names_code && instruction.operand >= 0) {
                instruction.operand += (copy * code.len()) as i32;
            }
            image.instructions.push(instruction);
        }
    }
    Ok(image.encode())
}

fn kibibytes(field: &str) -> Outcome<u64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix(field))
        .ok_or("no such field")?;
    Ok(line.trim_matches(|c: char| !c.is_ascii_digit()).parse()?)
}

fn measure(name: &str, file: &[u8]) -> Outcome<()> {
    let started = Instant::now();
    let loaded = Module::with_config(file, &Config::new().compilation(Compilation::Lazy));
    let load = started.elapsed().as_millis();
    let Ok(module) =
        loaded.inspect_err(|error| println!("| {name} | refused: {error} | {load} | | |"))
    else {
        return Ok(());
    };
    module.compile_all()?;
    let (compile, peak) = (
        started.elapsed().as_millis() - load,
        kibibytes("VmHWM")? >> 10,
    );
    println!(
        "| {name} | {} | {load} | {compile} | {peak} |",
        module.program().nodes().len()
    );
    Ok(())
}

fn churn(real: &[u8]) -> Outcome<()> {
    let file = shaped(SHAPES[0].2, 4)?;
    let resident_after = |rounds| {
        for _ in 0..rounds {
            Instance::new(&Module::new(&file)?, &TrapTable::new(), ())?.call(0, &[])?;
        }
        Ok::<_, Box<dyn Error>>((kibibytes("VmRSS")?, kibibytes("VmSize")?))
    };
    let (warm, late) = (resident_after(500)?, resident_after(10_000)?);
    println!(
        "\nResident and mapped KiB before 10,000 modules and instances: {warm:?}; after: {late:?}"
    );

    let module = Module::with_config(real, &Config::new().compilation(Compilation::Eager))?;
    let before = kibibytes("VmRSS")?;
    let instances = (0..100)
        .map(|_| Instance::new(&module, &TrapTable::new(), ()))
        .collect::<Result<Vec<_>, _>>()?;
    let (each, declared) = (
        (kibibytes("VmRSS")? - before) / 100,
        instances[0].memory().size() >> 10,
    );
    println!(
        "Each further instance of the real module: {each} KiB resident, of {declared} KiB declared"
    );
    Ok(())
}

fn main() -> Outcome<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let real = std::fs::read(arguments.first().ok_or("usage: scaling FILE")?)?;
    if let [_, shape, eighths] = &arguments[..] {
        let eighths: usize = eighths.parse()?;
        return match SHAPES.get(shape.parse::<usize>()?) {
            Some(&(name, full, repeat)) => measure(name, &shaped(repeat, full * eighths / 8)?),
            None if eighths == 0 => churn(&real),
            None => measure(
                "the real module, repeated",
                &repeated(&real, (10 * eighths / 8).max(1))?,
            ),
        };
    }
    println!(
        "| Shape | Instructions | Load, ms | Compile, ms | Peak MiB |\n|---|---:|---:|---:|---:|"
    );
    let rows = (0..=SHAPES.len()).flat_map(|shape| [[shape, 1], [shape, 8]]);
    for row in rows.chain([[SHAPES.len(), 0]]) {
        let mut command = Command::new(std::env::current_exe()?);
        let status = command
            .arg(&arguments[0])
            .args(row.map(|number| number.to_string()))
            .status()?;
        status.success().then_some(()).ok_or("a row failed")?;
    }
    Ok(())
}
