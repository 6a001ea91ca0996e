//! Shows a dialect's call to a standard handler as if it had the declared words and structs.

use crate::layout::Conversion;
use crate::{Argument, MAX_TRAP_WORDS, TrapArgument, TrapResult, Value};
use qvm_core::{Fault, Memory};
use smallvec::SmallVec;
use std::{ops::Range, sync::Arc};

/// The structs of a call up to this size need no allocation. It holds an entity.
const INLINE_BYTES: usize = 1024;

pub(crate) type Words = [i32; MAX_TRAP_WORDS];

/// How the words that a dialect's module passes become those of a declaration.
#[derive(Debug)]
pub(crate) struct Adapter {
    /// The declaration's arguments.
    pub declared: &'static [Argument],
    /// The positions of the module's words that the declaration lacks.
    pub extras: Vec<usize>,
    /// One for each of the declaration's words.
    pub words: Vec<DeclaredWord>,
}

#[derive(Debug)]
pub(crate) struct DeclaredWord {
    pub origin: Origin,
    /// For a buffer of structs that the dialect lays out differently.
    pub conversion: Option<Arc<Conversion>>,
}

/// Where a declared word gets its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The module passes it at this position.
    At(usize),
    /// The same, as an integer where a float is declared.
    IntAt(usize),
    /// The same, as a float where an integer is declared.
    FloatAt(usize),
    /// The module does not pass it.
    Fixed(i32),
}

impl Origin {
    /// The declared word's value, given the module's words.
    fn load(self, given: &[i32]) -> i32 {
        match self {
            Self::At(at) => given[at],
            Self::IntAt(at) => int_to_float(given[at]),
            Self::FloatAt(at) => float_to_int(given[at]),
            Self::Fixed(value) => value,
        }
    }

    /// Changes the module's words so that the declared word has this value, if it passes that one.
    fn store(self, value: i32, given: &mut [i32]) {
        match self {
            Self::At(at) => given[at] = value,
            Self::IntAt(at) => given[at] = float_to_int(value),
            Self::FloatAt(at) => given[at] = int_to_float(value),
            Self::Fixed(_) => {}
        }
    }
}

/// The bits of the float that has an integer's value.
pub(crate) fn int_to_float(word: i32) -> i32 {
    (word as f32).into_word()
}

fn float_to_int(word: i32) -> i32 {
    f32::from_word(word) as i32
}

impl Adapter {
    /// Whether it would change nothing.
    pub fn is_identity(&self) -> bool {
        let is_unchanged = |(position, word): (usize, &DeclaredWord)| {
            word.origin == Origin::At(position) && word.conversion.is_none()
        };
        self.extras.is_empty() && self.words.iter().enumerate().all(is_unchanged)
    }

    /// The declaration's words, given the module's.
    pub fn declared_words(&self, given: &[i32]) -> Words {
        let mut words = Words::default();
        for (word, standard) in words.iter_mut().zip(&self.words) {
            *word = standard.origin.load(given);
        }
        words
    }

    /// Changes the module's words as the declaration's have been changed.
    pub fn pass_on_changes(&self, before: &Words, after: &Words, given: &mut [i32]) {
        for (position, word) in self.words.iter().enumerate() {
            if after[position] != before[position] {
                word.origin.store(after[position], given);
            }
        }
    }

    /// Checks what the handler will not, and converts the call's structs.
    pub fn adapt(
        &'static self,
        arguments: &[Argument],
        memory: Memory<'_>,
        given: &Words,
    ) -> Result<Adapted, Fault> {
        let resolve = |at: usize| arguments[at].resolve(memory, at, given, 0);
        for &at in &self.extras {
            resolve(at)?;
        }
        let mut call = Adapted {
            adapter: self,
            words: self.declared_words(given),
            bytes: SmallVec::new(),
            converted: Default::default(),
        };
        for (position, word) in self.words.iter().enumerate() {
            if let (Origin::At(at), Some(conversion)) = (word.origin, &word.conversion)
                && let Value::Buffer(range) = resolve(at)?
            {
                call.convert(position, conversion, &memory.all()[range]);
            }
        }
        Ok(call)
    }
}

/// One call, in the declared form.
pub(crate) struct Adapted {
    adapter: &'static Adapter,
    pub words: Words,
    /// The converted structs.
    bytes: SmallVec<[u8; INLINE_BYTES]>,
    /// Where those of each declared word are in `bytes`.
    converted: [Option<Range<usize>>; MAX_TRAP_WORDS],
}

impl Adapted {
    fn convert(&mut self, position: usize, conversion: &Conversion, theirs: &[u8]) {
        let first = self.bytes.len();
        for element in theirs.chunks_exact(conversion.their_size) {
            let start = self.bytes.len();
            self.bytes.resize(start + conversion.our_size, 0);
            conversion.decode(element, &mut self.bytes[start..]);
        }
        self.converted[position] = Some(first..self.bytes.len());
    }

    /// What the handler is to see in place of the buffer of a declared word, and the way back.
    #[inline(never)]
    pub fn converted(&self, position: usize) -> Option<(&[u8], &'static Conversion)> {
        let bytes = &self.bytes[self.converted[position].clone()?];
        Some((bytes, self.adapter.words[position].conversion.as_ref()?))
    }
}
