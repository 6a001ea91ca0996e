//! `qvm inspect`.

use crate::files::{Inputs, Outputs};
use crate::input::Input;
use crate::options::Table;
use crate::output::{self, heading};
use anyhow::Result;
use clap::{Args, ValueEnum};
use qvm_tools::inspect::{Interface, Report, Resemblance, Section, Sections};
use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

/// How many items of a list fit on a line. The JSON has them all.
const SHOWN: usize = 6;

#[derive(Args)]
pub struct Inspect {
    /// A .qvm, or a .pk3 that holds one
    file: PathBuf,
    /// The tables to print after the summary, separated by commas
    #[arg(long, value_name = "TABLES", value_delimiter = ',', ignore_case = true)]
    #[arg(default_value = "commands,traps", conflicts_with_all = ["json", "dot"])]
    show: Vec<Part>,
    /// Print everything as JSON
    #[arg(long)]
    pub json: bool,
    /// Print the call graph in Graphviz's DOT language
    #[arg(long, conflicts_with = "json")]
    dot: bool,
    /// A q3asm .map file [default: the one beside the module or in its pak]
    #[arg(long, value_name = "FILE.map")]
    symbols: Option<PathBuf>,
    #[command(flatten)]
    table: Table,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Commands,
    Traps,
    Functions,
    Switches,
    Indirect,
    Strings,
    All,
}

type Printer = fn(&mut Formatter<'_>, &Report) -> fmt::Result;

const PARTS: [(Part, Printer); 6] = [
    (Part::Commands, commands),
    (Part::Traps, traps),
    (Part::Functions, functions),
    (Part::Switches, switches),
    (Part::Indirect, indirect),
    (Part::Strings, strings),
];

pub fn inspect(options: &Inspect) -> Result<()> {
    let input = Input::open(&options.file, options.table.kind)?;
    let mut inputs = Inputs::default();
    input.list("the module", options.symbols.as_deref(), &mut inputs);
    options.table.list_inputs(&mut inputs);
    Outputs::new(inputs)?;
    let analysis = input.analyse(input.symbols(options.symbols.as_deref())?, &options.table)?;
    if options.dot {
        return output::print(analysis.call_graph());
    }
    let report = analysis.report();
    if options.json {
        return output::print_json(&report);
    }
    let is_wanted = |part| options.show.contains(&part) || options.show.contains(&Part::All);
    output::print(fmt::from_fn(|f| {
        writeln!(f, "{}", heading(output::safe(options.file.display())))?;
        summary(f, &report)?;
        sections(f, &report.sections)?;
        PARTS
            .iter()
            .filter(|part| is_wanted(part.0))
            .try_for_each(|part| part.1(f, &report))
    }))
}

fn some(items: &[impl Display]) -> String {
    let shown = Vec::from_iter(items.iter().take(SHOWN).map(ToString::to_string)).join(", ");
    match items.len() {
        0 => "-".into(),
        1..=SHOWN => shown,
        all => format!("{shown} and {} more", all - SHOWN),
    }
}

fn title(f: &mut Formatter<'_>, text: &str) -> fmt::Result {
    writeln!(f, "\n{}", heading(text))
}

fn summary(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let Report {
        traps,
        stack,
        instructions,
        functions,
        computed_jumps,
        ..
    } = report;
    let Report {
        direct_calls,
        trap_calls,
        indirect_calls,
        ..
    } = report;
    let mut row = |name: &str, text: String| writeln!(f, "  {name:<11} {text}");
    let describe = |table: Interface| format!("{}, dialect {}", table.kind, table.dialect);
    let Resemblance {
        interface,
        fitting_traps,
        standard,
        ..
    } = report.looks_like;
    let guess = match standard {
        true => describe(interface),
        false => format!(
            "a module of another game or version; nearest is {}",
            describe(interface)
        ),
    };
    row("Version", report.version.to_string())?;
    row(
        "Looks like",
        format!("{guess} ({fitting_traps} of {} traps fit)", traps.len()),
    )?;
    match report.table {
        Some(table) => {
            let dialect = output::safe(report.dialect.unwrap_or_default());
            let unbound = Vec::from_iter(report.unbound_traps.iter().map(ToString::to_string));
            let unbound = if unbound.is_empty() {
                "none".into()
            } else {
                unbound.join(", ")
            };
            row(
                "Trap table",
                format!(
                    "{}, dialect {dialect}; unbound traps: {unbound}",
                    table.kind
                ),
            )?;
        }
        None => row("Trap table", "none; choose one with --kind".into())?,
    }
    row("Memory", format!("{} KiB", report.memory_bytes >> 10))?;
    row("Code", format!("{instructions} instructions"))?;
    row(
        "Functions",
        format!("{functions}, with boundaries and stack balance proven"),
    )?;
    row(
        "Calls",
        format!("{direct_calls} direct, {trap_calls} to traps, {indirect_calls} indirect"),
    )?;
    let taken = report.address_taken_candidates.len();
    row(
        "Indirect",
        format!("{taken} functions are candidate targets"),
    )?;
    let tables = report.switch_tables.len();
    row(
        "Jumps",
        format!("{computed_jumps} computed, {tables} through recovered switch tables"),
    )?;
    let range = report
        .command_range
        .map(|[least, greatest]| format!("{least} to {greatest}"));
    row(
        "Commands",
        range.unwrap_or("vmMain has no dispatch that can be read".into()),
    )?;
    let candidates = report.strings.iter().filter(|text| text.candidate).count();
    let certain = report.strings.len() - candidates;
    row(
        "Strings",
        format!("{certain} in the literals, {candidates} candidates in the data"),
    )?;
    let more = match (stack.has_recursion, stack.has_indirect_calls) {
        (true, true) => "; recursion and indirect calls may need more",
        (true, false) => "; recursion may need more",
        (false, true) => "; indirect calls may need more",
        (false, false) => "",
    };
    row(
        "Stack",
        format!("{} of {} bytes{more}", stack.bytes, stack.available_bytes),
    )?;
    row("Deepest", stack.path.join(" > "))
}

fn sections(f: &mut Formatter<'_>, sections: &Sections) -> fmt::Result {
    let Sections {
        code,
        data,
        literals,
        jump_targets,
        bss_bytes,
        trailing_bytes,
        ..
    } = sections;
    title(f, "Section           Offset      Bytes")?;
    let named = [
        ("code", code),
        ("data", data),
        ("literals", literals),
        ("jump targets", jump_targets),
    ];
    for (name, Section { offset, bytes, .. }) in named {
        writeln!(f, "{name:<13} {offset:>10} {bytes:>10}")?;
    }
    if *trailing_bytes > 0 {
        writeln!(f, "{:<24} {trailing_bytes:>10}", "trailer")?;
    }
    writeln!(f, "{:<24} {bss_bytes:>10}", "bss")
}

fn commands(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    title(
        f,
        "Command  Name                           Target  First call",
    )?;
    report.commands.iter().try_for_each(|command| {
        let (name, call) = (
            command.name.unwrap_or("-"),
            command.first_call.as_deref().unwrap_or("-"),
        );
        writeln!(
            f,
            "{:>7}  {name:<28} {:>8}  {call}",
            command.number, command.target
        )
    })
}

fn traps(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    title(
        f,
        "Trap  Name                                      Calls  At instructions",
    )?;
    report.trap_uses.iter().try_for_each(|trap| {
        let name = trap.name.or(trap.symbol.as_deref()).unwrap_or("-");
        let name = format!(
            "{name}{}",
            if trap.bound || report.table.is_none() {
                ""
            } else {
                " (unbound)"
            }
        );
        writeln!(
            f,
            "{:>4}  {name:<40} {:>6}  {}",
            trap.number,
            trap.sites.len(),
            some(&trap.sites)
        )
    })
}

fn functions(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    title(f, "   Entry   Length   Frame    Stack  Operands  Function")?;
    report.function_list.iter().try_for_each(|it| {
        let escapes = if it.frame_escapes {
            " (frame escapes)"
        } else {
            ""
        };
        let open = if it.has_open_jump { " (open jump)" } else { "" };
        write!(
            f,
            "{:>8} {:>8} {:>7} ",
            it.entry,
            it.end.0 - it.entry.0,
            it.frame_bytes
        )?;
        writeln!(
            f,
            "{:>8} {:>9}  {}{escapes}{open}",
            it.stack_bytes, it.max_operands, it.name
        )
    })
}

fn switches(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    title(f, "  Switch     Table  First case  Targets")?;
    report.switch_tables.iter().try_for_each(|table| {
        let (address, targets) = (table.address.0, some(&table.targets));
        writeln!(
            f,
            "{:>8} {address:>#9x} {:>11}  {targets}",
            table.jump, table.first_case
        )
    })
}

fn indirect(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    title(
        f,
        "Candidate target of indirect calls  Address taken at instructions; in data at",
    )?;
    report
        .address_taken_candidates
        .iter()
        .try_for_each(|taken| {
            writeln!(
                f,
                "{:<35} {}; {}",
                taken.name,
                some(&taken.instructions),
                some(&taken.data)
            )
        })
}

fn strings(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    title(
        f,
        "  Address  String, then candidate references: instructions; data",
    )?;
    report.strings.iter().try_for_each(|it| {
        let mark = if it.candidate { " (candidate)" } else { "" };
        let (code, data) = (some(&it.candidate_references), some(&it.candidate_pointers));
        writeln!(
            f,
            "{:>#9x}  {:?}{mark}  {code}; {data}",
            it.address.0, it.text
        )
    })
}
