//! Generates valid programs in the shapes that compilers and patchers emit.
//!
//! Every choice is read from the input, and the first alternative is always the simplest, so that
//! input that has run out ends the program quickly.

/// Appends lines of assembly, separated by `;`.
macro_rules! emit {
    ($generator:expr, $format:literal $(, $argument:expr)*) => {{
        // The braces copy each argument, so that the next may borrow the generator.
        let text = format!($format $(, { $argument })*);
        $generator.text.extend(text.split("; ").flat_map(|line| [line, "\n"]));
    }};
}

mod addresses;
mod aliases;
mod boundaries;
mod calls;
mod choices;
mod expressions;
mod habits;
mod narrow;
mod statements;

use crate::settings::MAX_MEMORY;
use crate::{Case, Settings};
use arbitrary::Unstructured;

/// The memory of most programs, and of the few that have as much as a real game.
const SMALL_MEMORY: i32 = 0x2_0000;
const LARGE_MEMORIES: [i32; 3] = [8 << 20, 8 << 20, MAX_MEMORY as i32];

/// The frame: six argument words, loop counters, scalars and an array.
const ARGUMENT_WORDS: i32 = 6;
const COUNTERS: i32 = 8 + 4 * ARGUMENT_WORDS;
const COUNTER_WORDS: i32 = 3;
const SCALARS: i32 = COUNTERS + 4 * COUNTER_WORDS;
const SCALAR_WORDS: i32 = 4;
const ARRAY: i32 = SCALARS + 4 * SCALAR_WORDS;
const ARRAY_WORDS: i32 = 8;
const FRAME: i32 = ARRAY + 4 * ARRAY_WORDS;

const GLOBAL_WORDS: i32 = 48;

/// How many choices [`Generator::idiom`] has.
const IDIOMS: i32 = 17;

/// How a program treats memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Manners {
    /// It reads only what it has written, and stays within its own objects.
    Tame,
    /// It does anything that the loader accepts.
    Wild,
}

/// Where direct callers point a function's first parameter. `vmMain`'s is no pointer.
#[derive(Clone, Copy, PartialEq)]
enum Aim {
    /// At 16 bytes or more.
    Object,
    /// At this offset from the function's own frame, which does not exist yet.
    Frame(i32),
    /// Just before the end of memory.
    End,
}

/// What callers know of a function.
#[derive(Clone, Copy)]
struct Signature {
    parameters: i32,
    frame: i32,
    aim: Aim,
}

/// The function being generated.
#[derive(Default)]
struct Scope {
    index: usize,
    frame: i32,
    /// Whether it takes the addresses of its locals.
    escapes: bool,
    /// Whether it passes too few arguments.
    sloppy: bool,
    /// The counters of the loops around the current statement.
    loops: i32,
    nesting: u32,
    /// The slot that the latest condition tested.
    tested: i32,
    /// Whether an expression may call: not between the ARGs of a tame call.
    may_call: bool,
    /// The labels that gotos name, and how many have been placed.
    labels: Vec<String>,
    placed: usize,
}

struct Generator<'a, 'b> {
    input: &'a mut Unstructured<'b>,
    wild: bool,
    /// The size of guest memory.
    memory: i32,
    /// Whether most statements are idioms, and which one most of those are.
    themed: bool,
    favourite: i32,
    text: String,
    /// Switch tables, for the data section.
    tables: String,
    labels: u32,
    functions: Vec<Signature>,
    scope: Scope,
}

/// Generates a case that the loader accepts.
pub fn generate(input: &mut Unstructured<'_>, manners: Manners) -> Case {
    let settings = Settings::choose(input);
    let (themed, favourite, text, tables, functions, scope) = Default::default();
    let wild = manners == Manners::Wild;
    let mut generator = Generator {
        input,
        wild,
        memory: SMALL_MEMORY,
        themed,
        favourite,
        text,
        tables,
        labels: 0,
        functions,
        scope,
    };
    generator.program();
    Case {
        settings,
        tame: !wild,
        assembly: generator.text,
    }
}

impl Generator<'_, '_> {
    /// A number from 0 up to, but not including, `limit`.
    fn below(&mut self, limit: i32) -> i32 {
        self.input.int_in_range(0..=limit - 1).unwrap_or(0)
    }

    fn one_in(&mut self, n: i32) -> bool {
        self.below(n) == n - 1
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as i32) as usize]
    }

    fn label(&mut self) -> String {
        self.labels += 1;
        format!("l{}", self.labels)
    }

    fn program(&mut self) {
        if self.one_in(24) {
            self.memory = self.pick(&LARGE_MEMORIES);
        }
        (self.themed, self.favourite) = (self.one_in(2), self.below(IDIOMS));
        for index in (0..=self.below(5)).rev() {
            let parameters = 1 + self.below(ARGUMENT_WORDS);
            let padding = if self.one_in(12) {
                self.pick(&[4, 1000, 1900, 30_000])
            } else {
                0
            };
            let aim = if self.wild && index > 0 {
                self.aim()
            } else {
                Aim::Object
            };
            self.functions.insert(
                0,
                Signature {
                    parameters,
                    frame: FRAME + padding,
                    aim,
                },
            );
        }
        let globals = Vec::from_iter((0..12).map(|_| self.constant().to_string())).join(", ");
        for index in 0..self.functions.len() {
            self.function(index);
        }
        emit!(self, "fetch:; ENTER 8; LOCAL 16; LOAD4; LOAD4; LEAVE 8");
        let callees = (0..4).map(|at| format!("f{}", (1 + at).min(self.functions.len() - 1)));
        let (callees, tables) = (
            Vec::from_iter(callees).join(", "),
            std::mem::take(&mut self.tables),
        );
        emit!(
            self,
            ".data; .word 0; budget: .word 24; noted: .word 0; held: .word globals; callees: .word {callees}"
        );
        emit!(
            self,
            "visits: .word 0; hook: .word 0; zero: .word 0; specials: .word 0, 0x80000000, 0x7fc00001, 1.0"
        );
        emit!(self, "{tables}globals:");
        for _ in 0..GLOBAL_WORDS / 12 {
            emit!(self, ".word {globals}");
        }
        // The stack has the same room in a memory of any size.
        let bss = 66_000 + self.memory - SMALL_MEMORY;
        emit!(
            self,
            ".lit; text: .string \"twenty-one characters\"; .bss; late: .zero 16; .zero {bss}"
        );
    }

    /// The aim of a function that comes before those chosen so far.
    fn aim(&mut self) -> Aim {
        match (
            self.below(if self.themed { 6 } else { 16 }),
            self.functions.first(),
        ) {
            (
                1 | 2,
                Some(&Signature {
                    frame,
                    aim: Aim::Frame(offset),
                    ..
                }),
            ) => Aim::Frame(offset - frame),
            (1..=4, _) => Aim::Frame(self.pick(&[ARRAY, -16, 8])),
            (5, _) => Aim::End,
            _ => Aim::Object,
        }
    }

    fn function(&mut self, index: usize) {
        let (escapes, sloppy) = (self.one_in(2), self.one_in(4));
        let labels = (0..self.pick(&[0, 0, 0, 1, 3]))
            .map(|_| self.label())
            .collect();
        let frame = self.functions[index].frame;
        self.scope = Scope {
            index,
            frame,
            escapes,
            sloppy,
            labels,
            tested: SCALARS,
            may_call: true,
            ..Scope::default()
        };
        emit!(self, "f{index}:; ENTER {frame}");

        // Short functions are the ones that get inlined.
        let aimed = matches!(self.functions[index].aim, Aim::Frame(-16..));
        let short =
            index > 0 && !self.relays_pointer() && (self.one_in(3) || (aimed && self.one_in(2)));
        if !self.wild || (!short && self.one_in(2)) {
            for offset in (COUNTERS..FRAME).step_by(4) {
                emit!(self, "LOCAL {offset}; CONST {}; STORE4", offset * 3 - 140);
            }
        }
        if sloppy && !self.wild {
            for word in 1..ARGUMENT_WORDS {
                emit!(self, "CONST {word}; ARG {}", 8 + 4 * word);
            }
        }
        // A pointer parameter is best understood before anything might have overwritten it.
        let calls_first = self.relays_pointer() || self.one_in(2);
        if self.themed && calls_first {
            self.call_next();
        }
        if aimed {
            // Only a frame that is in memory can be pointed into.
            emit!(self, "CONST late; LOCAL {ARRAY}; STORE4");
            self.sandwich();
        }
        if short && !aimed && self.one_in(4) {
            self.rare_detour();
        }
        let statements = match (short, self.themed) {
            (true, _) if aimed => 0,
            (_, true) if self.relays_pointer() => self.below(2),
            (true, _) => self.below(3),
            (_, themed) => 2 + self.below(if themed { 3 } else { 7 }),
        };
        for _ in 0..statements {
            self.statement();
        }
        if self.themed && !calls_first {
            self.call_next();
        }
        for label in self.scope.labels.split_off(self.scope.placed) {
            emit!(self, "{label}:");
        }
        if !short {
            // Private locals can be seen only in what the function does with them.
            for offset in (SCALARS..ARRAY + 8).step_by(4) {
                emit!(
                    self,
                    "CONST globals+{0}; CONST globals+{0}; LOAD4; LOCAL {offset}; LOAD4; BXOR; STORE4",
                    offset + 100
                );
            }
        }
        self.expression(if short && aimed { 0 } else { 2 });
        emit!(self, "LEAVE {frame}; PUSH; LEAVE {frame}");
    }

    /// Whether its pointer is meant for the frame of the next function, to which it passes it on.
    fn relays_pointer(&self) -> bool {
        matches!(self.functions[self.scope.index].aim, Aim::Frame(..-16))
    }

    /// Idioms call no function, and only a call in a loop is likely to be inlined.
    fn call_next(&mut self) {
        let next = self.scope.index + 1;
        if next < self.functions.len() {
            let call = |this: &mut Self| this.note(|this| this.call_function(next));
            if self.relays_pointer() || self.one_in(2) {
                self.counted_loop(|this, _| call(this))
            } else {
                call(self)
            }
        }
    }

    fn parameters(&self) -> i32 {
        self.functions[self.scope.index].parameters
    }

    fn parameter_offset(&self, word: i32) -> i32 {
        self.scope.frame + 8 + 4 * word
    }
}
