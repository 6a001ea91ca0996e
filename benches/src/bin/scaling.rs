//! Shows how loading and compiling grow with the worst shapes of module, and that nothing leaks.
//!
//! `scaling FILE`, where the file is a real module. Linux only. Each row runs in a process of its
//! own, so that its peak memory is its own. Times are CPU time.

use qvm_core::{Image, Limits, Opcode, text};
use qvm_runtime::{Compilation, Config, FrameModel, Instance, Module, TrapTable};
use std::error::Error;
use std::process::Command;
use std::time::Duration;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// A name, the number of repeats that about reaches the limits, and the `i`th of `n` repeats. In
/// the text, `A`, `B` and `C` are three of 250 locals.
type Shape = (&'static str, usize, fn(usize, usize) -> String);

const SHAPES: [Shape; 16] = [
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
    ("calls of calls", 512_000, |i, n| match i {
        0 => "CONST 0|CALL|".into(),
        _ if i + 1 < n => "CALL|".into(),
        _ => "POP|".into(),
    }),
    ("block copies", 100_000, |_, _| {
        "A|LOAD4|B|LOAD4|BLOCK_COPY 224|".into()
    }),
    ("values that live across calls", 12_000, |i, _| match i {
        ..250 => format!("A|CONST {}|LOAD4|STORE4|", 4 * i),
        _ => "A|LOAD4|ARG 8|CONST trap(2)|CALL|POP|".into(),
    }),
    ("values that live across returns", 8_000, |i, n| {
        // The first and the last quarter work out the same values.
        let value = i % (n / 4);
        match i / (n / 4) {
            0 if i == 0 => "LOCAL 8|CONST 4|LOAD4|STORE4|".into(),
            0 | 3 => format!(
                "CONST {}|LOCAL 8|LOAD4|CONST {value}|BXOR|STORE4|",
                4 * value
            ),
            _ => format!("CONST {}|LOAD4|PUSH|NE l{i}|PUSH|LEAVE 1040|l{i}:|", 4 * i),
        }
    }),
    ("operands that wait across jumps", 30_000, |i, n| match i {
        0 => "CONST 4|LOAD4|".repeat(60),
        _ if i + 1 < n => format!("A|LOAD4|PUSH|EQ l{i}|l{i}:|"),
        _ => "POP|".repeat(60),
    }),
    ("branches to one place", 48_000, |i, n| {
        let end = if i + 1 < n { "" } else { "end:|" };
        format!("A|LOAD4|CONST {i}|EQ end|{end}")
    }),
    (
        "a ladder of loops with two ways in",
        16_000,
        |i, n| match i {
            0 => format!("A|LOAD4|PUSH|EQ l{}|l0:|", n - 1),
            _ => format!("l{i}: CONST {}|LOAD4|PUSH|EQ l{}|", 4 * i, i - 1),
        },
    ),
    ("inlined switch tables", 4_000, |i, n| {
        let call = "CONST 4|LOAD4|ARG 8|CONST f|CALL|POP|";
        if i + 1 < n {
            return call.into();
        }
        let jump = "LOCAL 16|LOAD4|CONST 4|MULI|CONST t|ADD|LOAD4|JUMP";
        let callee = format!("f: ENTER 8|LOCAL 16|LOAD4|CONST 499|GTU e|{jump}|e: PUSH|LEAVE 8");
        let entries = ["e"; 500].join(",");
        format!("PUSH|LEAVE 1040|{callee}|.data|t: .word {entries}|.code|ENTER 1040|")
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

/// For all threads together.
fn cpu_time() -> Duration {
    // SAFETY: Zeros are a valid time, and the call writes only that.
    let time = unsafe {
        let mut time: libc::timespec = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time);
        time
    };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn measure(name: &str, frames: FrameModel, file: &[u8]) -> Outcome<()> {
    let config = Config::new()
        .compilation(Compilation::Lazy)
        .frame_model(frames);
    let started = cpu_time();
    let loaded = Module::with_config(file, &config);
    let load = (cpu_time() - started).as_millis();
    let refused = |error: &_| println!("| {name} | {frames} | refused: {error} | {load} | | | |");
    let Ok(module) = loaded.inspect_err(refused) else {
        return Ok(());
    };
    let started = cpu_time();
    let functions = module.compile_all()?;
    let compile = (cpu_time() - started).as_millis();
    let peak = kibibytes("VmHWM")? >> 10;
    let instructions = module.program().nodes().len();
    let interpreted = functions - module.compiled_functions();
    println!(
        "| {name} | {frames} | {instructions} | {load} | {compile} | {peak} | {interpreted} |"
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
    if let [_, shape, eighths, frames] = &arguments[..] {
        let frames = FrameModel::ALL[frames.parse::<usize>()?];
        let eighths: usize = eighths.parse()?;
        return match SHAPES.get(shape.parse::<usize>()?) {
            Some(&(name, full, repeat)) => {
                measure(name, frames, &shaped(repeat, full * eighths / 8)?)
            }
            None if eighths == 0 => churn(&real),
            None => measure(
                "the real module, repeated",
                frames,
                &repeated(&real, (10 * eighths / 8).max(1))?,
            ),
        };
    }
    println!(
        "| Shape | Frames | Instructions | Load, ms | Compile, ms | Peak MiB | Interpreted |\n\
         |---|---|---:|---:|---:|---:|---:|"
    );
    let rows = (0..=SHAPES.len()).flat_map(|shape| [1, 2, 4, 8].map(|eighths| (shape, eighths)));
    let rows = rows.flat_map(|(shape, eighths)| {
        (0..FrameModel::ALL.len()).map(move |frames| [shape, eighths, frames])
    });
    for row in rows.chain([[SHAPES.len(), 0, 0]]) {
        let mut command = Command::new(std::env::current_exe()?);
        let status = command
            .arg(&arguments[0])
            .args(row.map(|number| number.to_string()))
            .status()?;
        status.success().then_some(()).ok_or("a row failed")?;
    }
    Ok(())
}
