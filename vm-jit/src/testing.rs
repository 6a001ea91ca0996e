//! What the unit tests share: small programs, and words with what the guest computes from them.

use proptest::prelude::*;
use proptest::sample::select;
use qvm_core::Opcode::{self, *};
use qvm_core::{Config, FrameModel, Program, text};

/// With private frames, a small program's code has only the accesses that it was written for.
pub fn private_frames() -> Config {
    let mut config = Config::default();
    config.frame_model = FrameModel::Private;
    config
}

/// Loads assembly, in which `|` also ends a line.
pub fn program(source: &str, config: &Config) -> Program {
    let image = text::assemble(&source.replace('|', "\n")).unwrap();
    Program::new(&image, config).unwrap()
}

/// A word, and bounds that hold it.
#[derive(Clone, Copy, Debug)]
pub struct Bounded {
    pub low: i32,
    pub word: i32,
    pub high: i32,
}

/// Words, most of them near zero, a power of two or the ends of the range.
fn word() -> impl Strategy<Value = i32> {
    let near_power = (0..32u32, -2..=2, any::<bool>()).prop_map(|(exponent, nudge, negate)| {
        let word = (1i32 << exponent).wrapping_add(nudge);
        if negate { word.wrapping_neg() } else { word }
    });
    prop_oneof![-4..=4, -40..=40, near_power, any::<i32>()]
}

/// Often the word is at one end of its bounds, or at both.
pub fn bounded() -> impl Strategy<Value = Bounded> {
    ([word(), word(), word()], 0..4).prop_map(|(mut words, shape)| {
        words.sort_unstable();
        let [low, word, high] = words;
        match shape {
            0 => Bounded {
                low: word,
                word,
                high: word,
            },
            1 => Bounded {
                low: word,
                word,
                high,
            },
            2 => Bounded {
                low,
                word,
                high: word,
            },
            _ => Bounded { low, word, high },
        }
    })
}

pub fn unary_opcode() -> impl Strategy<Value = Opcode> {
    select(&[Sex8, Sex16, NegI, BCom, NegF][..])
}

pub fn binary_opcode() -> impl Strategy<Value = Opcode> {
    select(
        &[
            Add, Sub, MulI, DivI, DivU, ModI, ModU, BAnd, BOr, BXor, Lsh, RshI, RshU,
        ][..],
    )
}

pub fn comparison() -> impl Strategy<Value = Opcode> {
    select(&[Eq, Ne, LtI, LeI, GtI, GeI, LtU, LeU, GtU, GeU][..])
}

pub fn unary(opcode: Opcode, a: i32) -> i32 {
    match opcode {
        Sex8 => (a as i8).into(),
        Sex16 => (a as i16).into(),
        NegI => a.wrapping_neg(),
        BCom => !a,
        _ => a ^ i32::MIN,
    }
}

/// `None` for a division by zero.
pub fn binary(opcode: Opcode, a: i32, b: i32) -> Option<i32> {
    Some(match opcode {
        DivI | DivU | ModI | ModU if b == 0 => return None,
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        MulI => a.wrapping_mul(b),
        DivI => a.wrapping_div(b),
        ModI => a.wrapping_rem(b),
        DivU => (a as u32 / b as u32) as i32,
        ModU => (a as u32 % b as u32) as i32,
        BAnd => a & b,
        BOr => a | b,
        BXor => a ^ b,
        Lsh => a << (b & 31),
        RshI => a >> (b & 31),
        _ => (a as u32 >> (b & 31)) as i32,
    })
}

pub fn compare(opcode: Opcode, a: i32, b: i32) -> bool {
    match opcode {
        Eq => a == b,
        Ne => a != b,
        LtI => a < b,
        LeI => a <= b,
        GtI => a > b,
        GeI => a >= b,
        LtU => (a as u32) < b as u32,
        LeU => a as u32 <= b as u32,
        GtU => a as u32 > b as u32,
        _ => a as u32 >= b as u32,
    }
}

/// Each case is cheap, and a wrong rule may show only at one edge.
pub fn many_cases() -> ProptestConfig {
    ProptestConfig {
        cases: 40_000,
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}
