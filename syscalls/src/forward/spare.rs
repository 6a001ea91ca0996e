//! Gives an engine a spare buffer in place of one of the guest's that it may overrun.

use crate::adapter::Origin;
use crate::precaution::Precaution;
use crate::{Argument, Extent, Trap};
use qvm_core::MemoryMut;
use std::ops::Range;

/// The size of the spare buffer.
pub(super) const SPARE_BYTES: usize = 1 << 16;

/// Why the engine gets the spare buffer in place of the guest's.
pub(super) enum Substitute {
    /// Engines write one element however small the count. They die of a text of size 0, so the
    /// argument at `count` is made 1.
    Empty { count: Option<usize> },
    /// The call has no size for what the engine reads.
    Input(Range<usize>),
    /// Nor for the text that it writes.
    Text(Range<usize>),
    /// The engine's struct is longer than these bytes.
    Struct(Range<usize>),
}

impl Substitute {
    /// For the buffer at this position of a call, which lies in this range.
    #[inline(always)]
    pub fn needed(trap: &Trap, position: usize, range: Range<usize>) -> Option<Self> {
        let argument = &trap.arguments[position];
        let buffer = argument.as_buffer()?;
        if let [Precaution::WiderInEngine { argument, shared }] = *trap.precautions {
            let adapter = trap.adapter.as_ref();
            let origin = adapter.map_or(Origin::At(argument), |it| it.words[argument].origin);
            if origin == Origin::At(position) {
                return Some(Self::Struct(range.start..range.start + shared));
            }
        }
        match buffer.extent {
            Extent::Counted { count, .. } if argument.is_written() && range.is_empty() => {
                let count = buffer.is_text().then_some(count);
                Some(Self::Empty { count })
            }
            Extent::Stated(_) if argument.is_written() => Some(Self::Text(range)),
            Extent::Stated(_) => Some(Self::Input(range)),
            _ => None,
        }
    }

    /// Fills the spare buffer, and gives its address.
    #[inline(always)]
    pub fn prepare(&self, memory: &MemoryMut<'_>, spare: &mut [u8]) -> isize {
        if let Self::Input(range) | Self::Text(range) | Self::Struct(range) = self {
            spare[..range.len()].copy_from_slice(&memory.as_ref().all()[range.clone()]);
            spare[range.len()] = 0;
        }
        spare.as_mut_ptr().expose_provenance().cast_signed()
    }

    #[inline(always)]
    pub fn copy_back(self, memory: &mut MemoryMut<'_>, spare: &mut [u8]) {
        let range = match self {
            Self::Empty { .. } | Self::Input(_) => return,
            Self::Struct(range) => range,
            Self::Text(room) => {
                let most = room.len() - 1;
                let end = spare[..most].iter().position(|&byte| byte == 0);
                let length = end.unwrap_or(most);
                spare[length] = 0;
                room.start..room.start + length + 1
            }
        };
        let bytes = &spare[..range.len()];
        memory.all_for_writing(&range)[range].copy_from_slice(bytes);
    }
}

/// Whether the one element that an engine writes to an empty list would overrun the spare buffer.
pub(super) fn is_outgrown_by(argument: &Argument) -> bool {
    match argument.as_buffer().map(|buffer| buffer.extent) {
        Some(Extent::Counted { element_bytes, .. } | Extent::Product { element_bytes, .. }) => {
            argument.is_written() && element_bytes > SPARE_BYTES
        }
        _ => false,
    }
}
