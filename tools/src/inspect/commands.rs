//! Finds where `vmMain` sends each command, by evaluating its dispatch with that command.
//!
//! This reads a switch table, a chain of comparisons or a mix of the two alike.

use qvm_core::{FunctionIndex, InstructionIndex, Meaning, Opcode, Program, rules};
use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;

const COMMANDS: RangeInclusive<i32> = -1..=1023;
const UNKNOWN_COMMANDS: [i32; 2] = [-0x1234_5678, 0x1234_5678];
const MAX_STEPS: usize = 2000;
const MAX_FORKS: usize = 16;

pub(super) fn find(program: &Program) -> Vec<(i32, InstructionIndex)> {
    let defaults = UNKNOWN_COMMANDS.map(|command| dispatch(program, command));
    let case = |command| {
        let target = dispatch(program, command).filter(|&at| !defaults.contains(&Some(at)))?;
        Some((command, InstructionIndex(target as u32)))
    };
    COMMANDS.filter_map(case).collect()
}

/// The first function that is called in the straight line of code from `start`.
pub(super) fn first_callee(program: &Program, start: InstructionIndex) -> Option<FunctionIndex> {
    let nodes = program.nodes()[start.index()..].iter().take(MAX_STEPS);
    let mut line =
        nodes.take_while(|node| !node.opcode.is_branch() && !node.opcode.is_terminator());
    line.find_map(|node| match node.meaning {
        Meaning::Call { callee, .. } => Some(callee),
        _ => None,
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Value {
    Constant(i32),
    /// A known value that follows from the command.
    Derived(i32),
    Frame(i32),
    Unknown,
}

impl Value {
    fn known(self) -> Option<i32> {
        match self {
            Self::Constant(value) | Self::Derived(value) => Some(value),
            _ => None,
        }
    }

    fn is_derived(self) -> bool {
        matches!(self, Self::Derived(_))
    }
}

#[derive(Clone, Default)]
struct Path {
    at: usize,
    stack: Vec<Value>,
    frame: BTreeMap<i32, Value>,
    /// Where the latest decision on the command led.
    target: Option<usize>,
}

struct Search<'a> {
    program: &'a Program,
    /// Paths to try if the current one ends without looking at the command.
    forks: Vec<Path>,
    forked: HashSet<usize>,
}

fn dispatch(program: &Program, command: i32) -> Option<usize> {
    let mut search = Search {
        program,
        forks: Vec::new(),
        forked: HashSet::new(),
    };
    let mut path = search.entering(FunctionIndex(0), Value::Derived(command));
    for _ in 0..MAX_STEPS {
        if search.step(&mut path).is_none() {
            if path.target.is_some() {
                break;
            }
            path = search.forks.pop()?;
        }
    }
    path.target
}

impl Search<'_> {
    fn entering(&self, function: FunctionIndex, command: Value) -> Path {
        let function = self.program.function(function);
        let parameter = (function.frame + rules::FIRST_ARGUMENT).cast_signed();
        Path {
            at: function.entry.index(),
            frame: [(parameter, command)].into(),
            ..Path::default()
        }
    }

    fn fork(&mut self, path: Path) {
        if self.forked.len() < MAX_FORKS && self.forked.insert(path.at) {
            self.forks.push(path);
        }
    }

    /// Runs one instruction, or returns `None` where the dispatch ends.
    fn step(&mut self, path: &mut Path) -> Option<()> {
        let node = *self.program.nodes().get(path.at)?;
        let mut pop = |wanted| {
            if wanted {
                path.stack.pop()
            } else {
                Some(Value::Unknown)
            }
        };
        let (b, a) = (pop(node.opcode.pops() > 0)?, pop(node.opcode.pops() > 1)?);
        let decided = path.target.is_some();
        path.at += 1;
        let mut result = Value::Unknown;
        match (node.opcode, a, b) {
            (Opcode::Leave, ..) => return None,
            (Opcode::Call, ..) if decided => return None,
            (Opcode::Call, ..) => {
                let first = path.frame.remove(&rules::FIRST_ARGUMENT.cast_signed());
                if let (Meaning::Call { callee, .. }, Some(first @ Value::Derived(_))) =
                    (node.meaning, first)
                {
                    self.fork(self.entering(callee, first));
                }
            }
            (Opcode::Const, ..) => result = Value::Constant(node.operand),
            (Opcode::Local, ..) => result = Value::Frame(node.operand),
            (Opcode::Arg, ..) => drop(path.frame.insert(node.operand, b)),
            (Opcode::Store4, Value::Frame(offset), _) => drop(path.frame.insert(offset, b)),
            (Opcode::Store1 | Opcode::Store2 | Opcode::Store4, ..) if decided => return None,
            (Opcode::Load4, _, Value::Frame(offset)) => {
                result = path.frame.get(&offset).copied().unwrap_or(Value::Unknown);
            }
            (Opcode::Load4, _, Value::Derived(address)) => {
                let bytes = self
                    .program
                    .initialised()
                    .get(address.cast_unsigned() as usize..);
                let word = bytes.and_then(<[u8]>::first_chunk);
                result = word.map_or(result, |word| Value::Derived(i32::from_le_bytes(*word)));
            }
            (Opcode::Jump, ..) => {
                let to = usize::try_from(b.known()?)
                    .ok()
                    .filter(|&to| to < self.program.nodes().len())?;
                // Compilers end a chain of comparisons with a jump to the default case.
                if b.is_derived()
                    || (path.target == Some(path.at - 2)
                        && !self.program.nodes()[path.at - 2].landing)
                {
                    path.target = Some(to);
                }
                path.at = to;
            }
            (opcode, ..) if opcode.is_branch() => {
                let to = node.operand as usize;
                match a
                    .known()
                    .zip(b.known())
                    .and_then(|(a, b)| is_taken(opcode, a, b))
                {
                    Some(taken) => path.at = if taken { to } else { path.at },
                    None if decided => return None,
                    None => {
                        self.fork(Path {
                            at: to,
                            ..path.clone()
                        });
                        return Some(());
                    }
                }
                if a.is_derived() || b.is_derived() {
                    path.target = Some(path.at);
                }
            }
            (opcode, ..) => {
                let wrap = if a.is_derived() || b.is_derived() {
                    Value::Derived
                } else {
                    Value::Constant
                };
                let value = a
                    .known()
                    .zip(b.known())
                    .and_then(|(a, b)| compute(opcode, a, b));
                result = value.map_or(result, wrap);
            }
        }
        if node.opcode.pushes() > 0 {
            path.stack.push(result);
        }
        Some(())
    }
}

fn is_taken(opcode: Opcode, a: i32, b: i32) -> Option<bool> {
    let (signed, unsigned) = (a.cmp(&b), a.cast_unsigned().cmp(&b.cast_unsigned()));
    Some(match opcode {
        Opcode::Eq => signed.is_eq(),
        Opcode::Ne => signed.is_ne(),
        Opcode::LtI => signed.is_lt(),
        Opcode::LeI => signed.is_le(),
        Opcode::GtI => signed.is_gt(),
        Opcode::GeI => signed.is_ge(),
        Opcode::LtU => unsigned.is_lt(),
        Opcode::LeU => unsigned.is_le(),
        Opcode::GtU => unsigned.is_gt(),
        Opcode::GeU => unsigned.is_ge(),
        _ => return None,
    })
}

/// The arithmetic that indexes a table.
fn compute(opcode: Opcode, a: i32, b: i32) -> Option<i32> {
    Some(match opcode {
        Opcode::Add => a.wrapping_add(b),
        Opcode::Sub => a.wrapping_sub(b),
        Opcode::MulI | Opcode::MulU => a.wrapping_mul(b),
        Opcode::Lsh => a.wrapping_shl(b.cast_unsigned()),
        _ => return None,
    })
}
