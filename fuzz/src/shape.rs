//! Huge functions that repeat a few statements, to find what is costly to compile.
//!
//! The generator's programs are too small for that. A cost that grows faster than a function shows
//! only when one pattern comes thousands of times, with many values alive around it.

use oorandom::Rand32;
use qvm_core::{Program, text};
use qvm_runtime::{Config, FrameModel};

/// In each, `$A`, `$B` and `$C` are locals, `$N` is the repeat's number, `$G` a global of its own,
/// `$T` a place to jump to, and `$U` a label of its own. `$RETURN` leaves the function.
const STATEMENTS: [(&str, &str); 30] = [
    ("add", "$A|$B|LOAD4|$C|LOAD4|ADD|STORE4"),
    ("add floats", "$A|$B|LOAD4|$C|LOAD4|ADDF|STORE4"),
    ("convert", "$A|$B|LOAD4|CVFI|CVIF|CVFI|CVIF|CVFI|STORE4"),
    ("divide", "$A|$B|LOAD4|$C|LOAD4|DIVI|$A|LOAD4|MODI|STORE4"),
    ("set", "$A|CONST $N|STORE4"),
    ("copy", "$A|$B|LOAD4|STORE4"),
    ("count", "$A|$A|LOAD4|CONST 1|ADD|STORE4"),
    ("load", "$A|$B|LOAD4|LOAD4|STORE4"),
    ("store", "$A|LOAD4|$B|LOAD4|STORE4"),
    (
        "fields",
        "$A|$G|LOAD4|LOAD4|$G|LOAD4|CONST 4|ADD|LOAD4|ADD|STORE4",
    ),
    ("chase", "$A|$A|LOAD4|LOAD4|LOAD4|LOAD4|LOAD4|STORE4"),
    ("share", "$G|LOCAL 16|LOAD4|CONST $N|BXOR|STORE4"),
    ("move", "$A|LOAD4|$B|LOAD4|BLOCK_COPY 224"),
    ("escape", "$A|ARG 8"),
    ("trap", "$A|CONST trap(2)|CALL|STORE4"),
    ("maths", "$B|LOAD4|ARG 8|$A|CONST trap(103)|CALL|STORE4"),
    ("call", "$B|LOAD4|ARG 8|$A|CONST opaque|CALL|STORE4"),
    ("chain", "CONST opaque|CALL|CALL|CALL|CALL|POP"),
    ("inline", "$B|LOAD4|ARG 8|$A|CONST small|CALL|STORE4"),
    ("inline a switch", "$B|LOAD4|ARG 8|CONST wide|CALL|POP"),
    ("branch", "$A|LOAD4|$B|LOAD4|LTI $T"),
    ("branch on floats", "$A|LOAD4|$B|LOAD4|NEF $T"),
    ("branch on memory", "$G|LOAD4|CONST $N|EQ $T"),
    ("bound", "$A|LOAD4|CONST $N|GTU $T"),
    ("choose", "$A|LOAD4|$B|LOAD4|GEI $U|$C|CONST $N|STORE4|$U:"),
    (
        "loop",
        "$A|PUSH|STORE4|$U: $G|$B|LOAD4|LOAD4|STORE4|$A|$A|LOAD4|CONST 1|ADD|STORE4|$A|LOAD4|CONST 4|LTI $U",
    ),
    (
        "skip to the end",
        "$A|LOAD4|CONST $N|NE $U|CONST end|JUMP|$U:",
    ),
    ("return", "$G|LOAD4|PUSH|NE $U|$RETURN|$U:"),
    (
        "switch",
        "$A|LOAD4|CONST 3|GTU $U|$A|LOAD4|CONST 4|MULI|CONST t$U|ADD|LOAD4|JUMP|$U:|.data|t$U: .word $T, $U, end, $T|.code",
    ),
    ("open jump", "$A|LOAD4|CONST $N|NE $U|$B|LOAD4|JUMP|$U:"),
];

/// The first local. Those before it are for arguments, and for what `share` reads.
const FIRST_LOCAL: u32 = 24;
const FRAME: u32 = 1100;

/// A function of 1,000 cases that is short enough to inline.
const WIDE_CASES: usize = 1000;

/// Which repeat a jump goes to.
#[derive(Clone, Copy, Debug)]
enum Target {
    Own,
    Next,
    Previous,
    First,
    Last,
    /// As far from the end as this is from the start, which nests loops.
    Mirror,
    Scattered,
}

impl Target {
    const ALL: [Self; 7] = [
        Self::Own,
        Self::Next,
        Self::Previous,
        Self::First,
        Self::Last,
        Self::Mirror,
        Self::Scattered,
    ];

    fn of(self, repeat: u32, repeats: u32) -> u32 {
        match self {
            Self::Own => repeat,
            Self::Next => repeat + 1,
            Self::Previous => repeat.saturating_sub(1),
            Self::First => 0,
            Self::Last => repeats,
            Self::Mirror => repeats - repeat,
            Self::Scattered => repeat.wrapping_mul(7919) % repeats,
        }
    }
}

/// One function, and how it is compiled.
#[derive(Clone, Debug)]
pub struct Shape {
    /// Each part repeats its statements, by their names.
    parts: Vec<Vec<(&'static str, Target)>>,
    repeats: u32,
    /// Whether each part is one loop.
    is_looped: bool,
    /// These are set first and read last, so they live throughout.
    locals: u32,
    /// So do these, which wait on the stack.
    operands: u32,
    /// And these, which are worked out both first and last.
    shared: u32,
    frames: FrameModel,
    has_fuel: bool,
    is_interruptible: bool,
    has_canonical_nans: bool,
    tiers: Option<u64>,
}

fn pick<T: Copy>(random: &mut Rand32, all: &[T]) -> T {
    all[random.rand_range(0..all.len() as u32) as usize]
}

impl Shape {
    /// Enough for a run to get into some loops.
    pub const FUEL_FOR_A_PROFILE: u64 = 12;

    /// The same for a seed on every machine. Its module always loads.
    pub fn random(seed: u64, most_repeats: u32) -> Self {
        let random = &mut Rand32::new(seed);
        let part = |random: &mut Rand32| {
            let count = random.rand_range(1..4);
            let statement = |_| (pick(random, &STATEMENTS).0, pick(random, &Target::ALL));
            Vec::from_iter((0..count).map(statement))
        };
        let parts = pick(random, &[1, 1, 1, 2, 3]);
        let mut shape = Self {
            parts: (0..parts).map(|_| part(random)).collect(),
            repeats: most_repeats.min(random.rand_range(256..512) << random.rand_range(0..7)),
            is_looped: pick(random, &[false, true]),
            locals: pick(random, &[1, 3, 10, 22, 60, 250]),
            operands: pick(random, &[0, 0, 0, 8, 58]),
            shared: pick(random, &[0, 0, 0, 200, 1500]),
            frames: pick(random, FrameModel::ALL),
            has_fuel: pick(random, &[false, false, true]),
            is_interruptible: pick(random, &[false, true]),
            has_canonical_nans: pick(random, &[false, true]),
            tiers: pick(random, &[None, None, Some(seed)]),
        };
        while shape.repeats > 1 && Program::load(&shape.file(), &Default::default()).is_err() {
            shape.repeats = shape.repeats * 2 / 3;
        }
        shape
    }

    /// Its settings.
    pub fn config(&self) -> Config {
        Config::new()
            .frame_model(self.frames)
            .fuel(self.has_fuel)
            .interruptible(self.is_interruptible)
            .canonical_nans(self.has_canonical_nans)
    }

    /// The seed for [`Config::random_tiers`], if it is to run before it is compiled.
    pub fn first_tiers(&self) -> Option<u64> {
        self.tiers
    }

    /// Its module.
    pub fn file(&self) -> Vec<u8> {
        let mut source = format!("ENTER {FRAME}|LOCAL 16|CONST 8|LOAD4|STORE4|");
        for index in 0..self.locals {
            source += &format!("{}|CONST {}|LOAD4|STORE4|", self.local(index), 4 * index);
        }
        for index in 0..self.operands {
            source += &format!("CONST {}|LOAD4|CONST 1|BOR|", 4 * index);
        }
        source += &self.shared_values();
        for part in 0..self.parts.len() {
            for repeat in 0..self.repeats {
                source += &self.repeat(part, repeat);
            }
            source += &format!("p{part}_{}:|", self.repeats);
            if self.is_looped {
                source += &format!("CONST 12|LOAD4|PUSH|NE p{part}_0|");
            }
        }
        source += &format!("end: {}PUSH|", self.shared_values());
        for index in 0..self.locals {
            source += &format!("{}|LOAD4|ADD|", self.local(index));
        }
        source += &"ADD|".repeat(self.operands as usize);
        source += &format!("LEAVE {FRAME}|{}.bss|.zero 300000", callees());
        let image = text::assemble(&source.replace('|', "\n"));
        image.expect("a shape is valid assembly").encode()
    }

    fn local(&self, index: u32) -> String {
        format!("LOCAL {}", FIRST_LOCAL + 4 * (index % self.locals))
    }

    /// The loader counts operands straight through, so those that are popped must come back.
    fn early_return(&self) -> String {
        let [pops, pushes] = ["POP|", "|PUSH"].map(|line| line.repeat(self.operands as usize));
        format!("{pops}PUSH|LEAVE {FRAME}{pushes}")
    }

    /// Stores values that the optimiser works out only once.
    fn shared_values(&self) -> String {
        let store = |index| {
            format!(
                "CONST {}|LOCAL 16|LOAD4|CONST {index}|BXOR|STORE4|",
                4 * index
            )
        };
        (0..self.shared).map(store).collect()
    }

    fn repeat(&self, part: usize, repeat: u32) -> String {
        let mut source = format!("p{part}_{repeat}:|");
        for (position, &(name, target)) in (0..).zip(&self.parts[part]) {
            let found = STATEMENTS.iter().find(|statement| statement.0 == name);
            let (_, statement) = found.expect("a shape has only these statements");
            let target = target.of(repeat, self.repeats);
            source += &statement
                .replace("$RETURN", &self.early_return())
                .replace("$A", &self.local(repeat + position))
                .replace("$B", &self.local(7 * repeat + 1))
                .replace("$C", &self.local(13 * repeat + 2))
                .replace("$N", &repeat.to_string())
                .replace("$G", &format!("CONST {}", 4 * repeat))
                .replace("$T", &format!("p{part}_{target}"))
                .replace("$U", &format!("u{part}_{repeat}_{position}"));
            source += "|";
        }
        source
    }
}

/// The frame of `opaque` is too large for it to be inlined.
fn callees() -> String {
    let cases = vec!["out"; WIDE_CASES].join(",");
    format!(
        "opaque: ENTER 4096|CONST opaque|LEAVE 4096
        small: ENTER 8|LOCAL 16|LOAD4|PUSH|EQ zero|LOCAL 16|LOAD4|LOAD4|LEAVE 8|zero: PUSH|LEAVE 8
        wide: ENTER 8|LOCAL 16|LOAD4|CONST {}|GTU out
        LOCAL 16|LOAD4|CONST 4|MULI|CONST cases|ADD|LOAD4|JUMP|out: PUSH|LEAVE 8
        .data|cases: .word {cases}|",
        WIDE_CASES - 1
    )
}
