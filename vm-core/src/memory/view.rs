//! Checked access to guest memory, for traps and embedders.

use super::{Cards, Journal};
use crate::{Address, Bounds, Fault, FaultKind, rules};
use std::ffi::CStr;
use std::ops::Range;

/// Guest memory, for reading.
///
/// A buffer's start is masked like any guest address. One that then runs past the end of memory
/// is a fault.
#[derive(Clone, Copy)]
pub struct Memory<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) bounds: Bounds,
}

impl<'a> Memory<'a> {
    /// The size in bytes, a power of two, without the padding.
    #[inline]
    pub fn size(self) -> usize {
        self.bytes.len() - rules::PADDING_BYTES
    }

    /// Every byte, with the padding.
    #[inline]
    pub fn all(self) -> &'a [u8] {
        self.bytes
    }

    #[inline]
    fn start(self, address: Address) -> Result<usize, Fault> {
        let start = address.0 as usize;
        if start < self.size() {
            return Ok(start);
        }
        Ok(self.masked_range(address, 0)?.start)
    }

    /// Where a buffer lies within [`all`](Self::all). A negative length is a fault.
    #[inline]
    pub fn range(self, address: Address, length: i64) -> Result<Range<usize>, Fault> {
        let start = u64::from(address.0);
        if length >= 0 && start + length.cast_unsigned() < self.size() as u64 {
            return Ok(start as usize..start as usize + length as usize);
        }
        let start = self.masked_range(address, length)?.start;
        Ok(start..start + length as usize)
    }

    /// The whole rule. It is out of line so that each trap's own code stays short.
    #[cold]
    #[inline(never)]
    fn masked_range(self, address: Address, length: i64) -> Result<Range<usize>, Fault> {
        let start = address.0 as usize & (self.size() - 1);
        if start != address.0 as usize && self.bounds == Bounds::Fault {
            return Err(FaultKind::OutOfBounds(address).into());
        }
        if length.cast_unsigned() > (self.size() - start) as u64 {
            return Err(FaultKind::BadBuffer(address, length).into());
        }
        Ok(start..start + length as usize)
    }

    /// Where a string lies, without its NUL, reading no more than `limit` bytes.
    #[inline]
    pub fn string_range(self, address: Address, limit: usize) -> Result<Range<usize>, Fault> {
        let start = self.start(address)?;
        let window = &self.bytes[start..start + limit.min(self.size() - start)];
        match CStr::from_bytes_until_nul(window) {
            Ok(text) => Ok(start..start + text.count_bytes()),
            Err(_) if window.len() == limit => Ok(start..start + limit),
            Err(_) => Err(FaultKind::UnterminatedString(address).into()),
        }
    }

    /// Where a string starts, if it ends within memory.
    #[doc(hidden)]
    #[inline]
    pub fn string_start(self, address: Address) -> Result<usize, Fault> {
        // The last byte is nearly always 0, being part of the last argument of `vmMain`.
        if self.bytes[self.size() - 1] == 0 {
            return self.start(address);
        }
        self.scanned_string_start(address)
    }

    #[cold]
    fn scanned_string_start(self, address: Address) -> Result<usize, Fault> {
        Ok(self.string_range(address, usize::MAX)?.start)
    }

    /// A buffer.
    #[inline]
    pub fn bytes(self, address: Address, length: usize) -> Result<&'a [u8], Fault> {
        Ok(&self.bytes[self.range(address, length as i64)?])
    }

    /// A NUL-terminated string, without its NUL.
    #[inline]
    pub fn string(self, address: Address) -> Result<&'a [u8], Fault> {
        Ok(&self.bytes[self.string_range(address, usize::MAX)?])
    }

    /// The word at an address, which is always masked.
    #[inline]
    pub fn word(self, address: Address) -> i32 {
        let start = address.0 as usize & (self.size() - 1);
        self.bytes[start..]
            .first_chunk()
            .map_or(0, |word| i32::from_le_bytes(*word))
    }

    /// The words from an address on, each as [`word`](Self::word) gives it.
    #[inline]
    pub fn words<const N: usize>(self, address: Address) -> [i32; N] {
        let start = address.0 as usize;
        let inside = self
            .bytes
            .get(start..start.saturating_add(4 * N + rules::PADDING_BYTES));
        match inside.and_then(|bytes| bytes.as_chunks().0.first_chunk()) {
            Some(words) => words.map(i32::from_le_bytes),
            None => self.wrapping_words(address),
        }
    }

    #[cold]
    fn wrapping_words<const N: usize>(self, address: Address) -> [i32; N] {
        std::array::from_fn(|index| self.word(address.offset(4 * index as u32)))
    }
}

/// Guest memory, for writing. Lockstep, recording and rollback see whatever is written through it.
pub struct MemoryMut<'a> {
    pub(crate) bytes: &'a mut [u8],
    pub(crate) cards: Cards<'a>,
    pub(crate) bounds: Bounds,
    pub(crate) journal: Option<&'a mut Journal>,
}

impl<'a> MemoryMut<'a> {
    /// The same memory, for reading.
    #[inline]
    pub fn as_ref(&self) -> Memory<'_> {
        Memory {
            bytes: self.bytes,
            bounds: self.bounds,
        }
    }

    /// The host address of guest address 0. What is written through it is neither journalled nor marked.
    #[doc(hidden)]
    #[inline]
    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        self.bytes.as_mut_ptr()
    }

    /// The same view, for a shorter time.
    #[inline]
    pub fn reborrow(&mut self) -> MemoryMut<'_> {
        MemoryMut {
            bytes: self.bytes,
            cards: self.cards.reborrow(),
            bounds: self.bounds,
            journal: self.journal.as_deref_mut(),
        }
    }

    /// The same view, noting in `journal` what is written.
    #[doc(hidden)]
    #[must_use]
    pub fn journalled(self, journal: &'a mut Journal) -> Self {
        Self {
            journal: Some(journal),
            ..self
        }
    }

    /// Whether anything takes note of what is written.
    #[doc(hidden)]
    #[inline]
    pub fn is_watched(&self) -> bool {
        self.journal.is_some() || !self.cards.0.is_empty()
    }

    /// Lists in order the cards that may have been written since this was last called, or else
    /// since memory was new. The padding is one more card. Without marks, all are listed.
    #[doc(hidden)]
    pub fn take_written_cards(&mut self) -> Vec<usize> {
        self.cards.take(self.as_ref().size())
    }

    /// The same view, whose writes mark no card.
    #[doc(hidden)]
    #[must_use]
    pub fn unmarked(self) -> Self {
        Self {
            cards: Cards(&mut []),
            ..self
        }
    }

    /// A buffer to write.
    #[inline]
    pub fn bytes_mut(&mut self, address: Address, length: usize) -> Result<&mut [u8], Fault> {
        self.reborrow().into_bytes_mut(address, length)
    }

    /// A buffer to write, for as long as the view would have lasted.
    #[inline]
    pub fn into_bytes_mut(
        mut self,
        address: Address,
        length: usize,
    ) -> Result<&'a mut [u8], Fault> {
        let range = self.as_ref().range(address, length as i64)?;
        self.all_for_writing(&range);
        Ok(&mut self.bytes[range])
    }

    /// Copies bytes into guest memory, or faults and writes nothing.
    #[inline]
    pub fn write(&mut self, address: Address, bytes: &[u8]) -> Result<(), Fault> {
        self.bytes_mut(address, bytes.len())?.copy_from_slice(bytes);
        Ok(())
    }

    /// Every byte, with the padding, on the promise that only `range` is written.
    ///
    /// # Panics
    /// May panic if `range` is not within [`Memory::all`].
    #[inline]
    pub fn all_for_writing(&mut self, range: &Range<usize>) -> &mut [u8] {
        if let Some(journal) = &mut self.journal {
            std::hint::cold_path();
            journal.open(self.bytes, range.clone());
        }
        self.cards.mark_range(range);
        self.bytes
    }

    /// Declares the buffers whose address the host keeps, replacing any earlier list.
    ///
    /// A C engine writes to the entity and client arrays whenever it likes. Lockstep and
    /// recording look for changes in these buffers after every trap and before every call. Once any
    /// is kept, checkpoints compare all of memory.
    pub fn keep(&mut self, buffers: &[(Address, usize)]) -> Result<(), Fault> {
        let ranges = buffers
            .iter()
            .map(|&(at, length)| self.as_ref().range(at, length as i64));
        let ranges = ranges.collect::<Result<_, _>>()?;
        if !buffers.is_empty() {
            self.cards.distrust();
        }
        if let Some(journal) = &mut self.journal {
            journal.keep(self.bytes, ranges);
        }
        Ok(())
    }
}
