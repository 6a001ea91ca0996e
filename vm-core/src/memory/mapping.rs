//! The pages behind guest memory. They never move, and cost nothing until touched.
//!
//! ```text
//! | the backend's prefix, the signal | moat | guest memory, padding, any card table | moat |
//! ```
//!
//! The moats are inaccessible. No correct code touches them: they turn a wrong address in
//! generated code into the death of the process, where it would otherwise be an escape.

use super::{CARD_TABLE_GAP, Cards, Memory, MemoryMut};
use crate::sys::Pages;
use crate::{Bounds, Program, rules};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{io, ptr, slice};

/// A multiple of every supported page size.
const PAGE_MULTIPLE: usize = 1 << 16;

const HUGE_PAGE: usize = 2 << 20;

/// Generated code adds nothing to a guest address that would reach below this moat.
const LOWER_MOAT: usize = PAGE_MULTIPLE;

/// Beyond any address within memory, plus a 32-bit index, plus a signed 32-bit displacement.
const UPPER_MOAT: u64 = 7 << 30;

/// One instance's memory, after a prefix that belongs to its backend.
#[derive(Debug)]
pub struct GuestMemory {
    signal: Signal,
    /// The exposed address of guest address 0, which every trap needs.
    base: usize,
    size: usize,
    /// 0 unless the program was loaded for rollback.
    card_table_bytes: usize,
    bounds: Bounds,
}

impl GuestMemory {
    /// How far before guest address 0 the word behind [`Signal`] lies.
    pub const SIGNAL_DISTANCE: usize = LOWER_MOAT + 8;

    /// Maps and initialises a program's memory, with at least `prefix` zeroed bytes before the
    /// signal word.
    pub fn new(program: &Program, prefix: usize) -> io::Result<Self> {
        Self::map(program, prefix, PAGE_MULTIPLE)
    }

    /// The same for generated code, with as much of the upper moat as the address space allows.
    #[doc(hidden)]
    pub fn moated(program: &Program, prefix: usize) -> io::Result<Self> {
        let wanted = UPPER_MOAT.min(Pages::affordable_moat());
        let mut moat = usize::try_from(wanted).unwrap_or(0);
        while moat > PAGE_MULTIPLE {
            if let Ok(memory) = Self::map(program, prefix, moat) {
                return Ok(memory);
            }
            moat /= 16;
        }
        Self::new(program, prefix)
    }

    fn map(program: &Program, prefix: usize, upper_moat: usize) -> io::Result<Self> {
        let too_large = || io::Error::from(io::ErrorKind::OutOfMemory);
        let after = |offset: usize, bytes: usize| {
            let end = offset.checked_add(bytes).ok_or_else(too_large)?;
            end.checked_next_multiple_of(PAGE_MULTIPLE)
                .ok_or_else(too_large)
        };
        let size = program.memory_size() as usize;
        let (card_table_bytes, length) = if program.config().rollback {
            let table = Cards::table_bytes(size);
            (table, size + CARD_TABLE_GAP + table)
        } else {
            (0, size + rules::PADDING_BYTES)
        };
        let wants_huge_pages = program.config().huge_pages && size >= HUGE_PAGE;
        let slack = if wants_huge_pages { HUGE_PAGE } else { 0 };
        let mut start = after(prefix, Self::SIGNAL_DISTANCE)?;
        let end = after(start, slack + length)?;
        let pages = Pages::reserve(after(end, upper_moat)?)?;
        if wants_huge_pages {
            let first = pages.start().addr();
            start = (first + start).next_multiple_of(HUGE_PAGE) - first;
            pages.prefer_huge(start..start + size);
        }
        pages.open(0..start - LOWER_MOAT)?;
        pages.open(start..start + length)?;
        let signal = Signal {
            pages: Arc::new(pages),
            start,
        };
        let mut memory = Self {
            base: signal.base().expose_provenance(),
            signal,
            size,
            card_table_bytes,
            bounds: program.config().bounds,
        };
        memory.initialise(program);
        Ok(memory)
    }

    /// Puts memory back as it was when new, at the same address.
    pub fn reset(&mut self, program: &Program) {
        let first_kept = if self.discard_pages() { self.size } else { 0 };
        let (bytes, mut cards) = self.parts_mut();
        bytes[first_kept..].fill(0);
        cards.clear();
        self.initialise(program);
    }

    fn initialise(&mut self, program: &Program) {
        let (bytes, _) = self.parts_mut();
        bytes[..program.initialised().len()].copy_from_slice(program.initialised());
    }

    fn discard_pages(&mut self) -> bool {
        let Signal { pages, start } = &self.signal;
        // SAFETY: The range is guest memory, and `&mut self` excludes every borrow of it.
        unsafe { pages.discard(*start..start + self.size) }
    }

    /// The host address of guest address 0. The prefix lies before it, in the same allocation.
    #[inline]
    pub fn base(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut(self.base)
    }

    /// All of memory with its padding, and the table in which each write must be marked.
    #[inline]
    pub fn parts_mut(&mut self) -> (&mut [u8], Cards<'_>) {
        let view = self.view_mut();
        (view.bytes, view.cards)
    }

    /// The parts of a view, for whoever cannot keep a borrow.
    #[inline]
    pub(crate) fn raw(&self) -> RawMemory {
        RawMemory {
            base: self.base(),
            length: self.size + rules::PADDING_BYTES,
            card_table_bytes: self.card_table_bytes,
            bounds: self.bounds,
        }
    }

    /// A checked view.
    #[inline]
    pub fn view(&self) -> Memory<'_> {
        // SAFETY: The bytes are mapped for as long as `self` lives. A `Signal` shares the mapping
        // but touches only its own word, so `&self` excludes writers.
        unsafe { self.raw().view() }
    }

    /// A checked view for writing.
    #[inline]
    pub fn view_mut(&mut self) -> MemoryMut<'_> {
        // SAFETY: As in `view`; `&mut self` makes the borrow unique.
        unsafe { self.raw().view_mut() }
    }

    /// The way for other threads to reach code that runs on this memory.
    #[inline]
    pub fn signal(&self) -> &Signal {
        &self.signal
    }
}

/// Where a [`GuestMemory`] is.
#[derive(Clone, Copy)]
pub(crate) struct RawMemory {
    pub base: *mut u8,
    /// With the padding.
    pub length: usize,
    card_table_bytes: usize,
    bounds: Bounds,
}

impl RawMemory {
    /// # Safety
    /// For `'a`, the memory must live and nothing may write it.
    #[inline(always)]
    pub unsafe fn view<'a>(self) -> Memory<'a> {
        Memory {
            // SAFETY: The caller promises these bytes.
            bytes: unsafe { slice::from_raw_parts(self.base, self.length) },
            bounds: self.bounds,
        }
    }

    /// # Safety
    /// For `'a`, the memory must live and nothing else may use it.
    #[inline(always)]
    pub unsafe fn view_mut<'a>(self) -> MemoryMut<'a> {
        let size = self.length - rules::PADDING_BYTES;
        let table = self.base.wrapping_add(size + CARD_TABLE_GAP);
        MemoryMut {
            // SAFETY: The caller promises these bytes.
            bytes: unsafe { slice::from_raw_parts_mut(self.base, self.length) },
            // SAFETY: The table is empty, or is mapped with the memory, past its padding.
            cards: Cards(unsafe { slice::from_raw_parts_mut(table, self.card_table_bytes) }),
            bounds: self.bounds,
            journal: None,
        }
    }
}

/// Requests from another thread, which running code polls: one 64-bit word that is 0 if there are
/// none. Only an interruption makes it greater than the address of guest memory.
#[derive(Clone, Debug)]
pub struct Signal {
    pages: Arc<Pages>,
    start: usize,
}

impl Signal {
    const INTERRUPT: u64 = 1 << 63;
    const SAMPLE: u64 = 1;

    #[inline]
    fn base(&self) -> *mut u8 {
        self.pages.start().wrapping_add(self.start)
    }

    #[inline]
    fn word(&self) -> &AtomicU64 {
        let word = self.base().wrapping_sub(GuestMemory::SIGNAL_DISTANCE);
        // SAFETY: The word is aligned, lies in the mapping that `self` keeps alive, and is only
        // ever accessed atomically.
        unsafe { AtomicU64::from_ptr(word.cast()) }
    }

    /// Whether there is any request.
    #[inline]
    pub fn is_pending(&self) -> bool {
        self.word().load(Ordering::Relaxed) != 0
    }

    /// Makes every poll fault, until [`clear_interrupt`](Self::clear_interrupt).
    pub fn interrupt(&self) {
        self.word().fetch_or(Self::INTERRUPT, Ordering::Relaxed);
    }

    /// Whether polls fault.
    pub fn is_interrupted(&self) -> bool {
        self.word().load(Ordering::Relaxed) & Self::INTERRUPT != 0
    }

    /// Lets execution go on again.
    pub fn clear_interrupt(&self) {
        self.word().fetch_and(!Self::INTERRUPT, Ordering::Relaxed);
    }

    /// Asks for one call of [`Host::sample`](crate::Host::sample).
    pub fn request_sample(&self) {
        self.word().fetch_or(Self::SAMPLE, Ordering::Relaxed);
    }

    /// Withdraws a request for a sample, and says whether there was one.
    #[inline]
    pub fn take_sample(&self) -> bool {
        self.is_pending()
            && self.word().fetch_and(!Self::SAMPLE, Ordering::Relaxed) & Self::SAMPLE != 0
    }
}
