//! The constants and small rules of the semantics that every backend obeys.

/// The version of the rules that decide what lives in guest memory and what fuel is charged.
/// Recordings and snapshots store it.
pub const VERSION: u32 = 1;

/// The part of bss that belongs to the stack, and the least bss that a module gets.
pub const STACK_BYTES: u32 = 0x1_0000;

/// Bytes after the end of memory, which an access that straddles the end reaches.
pub const PADDING_BYTES: usize = 4;

/// The frame offset of the first outgoing argument.
pub const FIRST_ARGUMENT: u32 = 8;

/// The words that `vmMain` receives: the command and twelve arguments.
pub const ENTRY_WORDS: usize = 13;

/// The bytes pushed on entering `vmMain`.
pub const ENTRY_BYTES: u32 = FIRST_ARGUMENT + 4 * ENTRY_WORDS as u32;

/// How many leading arguments a call can pass by value, outside guest memory.
pub const VALUE_ARGUMENTS: usize = 4;

/// The most private words, locals and parameters together, that a function has.
pub const PRIVATE_WORDS: usize = 256;

/// The NaN that arithmetic makes under the canonical-NaN option.
pub const CANONICAL_NAN: u32 = 0xffc0_0000;

/// The bits of a float but for its sign.
pub const MAGNITUDE_BITS: u32 = 0x7fff_ffff;

/// The bytes that a bulk operation handles for one unit of fuel.
pub const BYTES_PER_FUEL: u32 = 64;

/// The most fuel that an instance can hold.
pub const MAX_FUEL: u64 = i64::MAX as u64;

/// The bits of `value`, with any NaN replaced by [`CANONICAL_NAN`].
#[inline]
pub fn canonical_bits(value: f32) -> u32 {
    // Tested on the bits: the optimiser treats all NaNs that arithmetic makes as alike.
    let bits = value.to_bits();
    if bits & MAGNITUDE_BITS > 0x7f80_0000 {
        CANONICAL_NAN
    } else {
        bits
    }
}
