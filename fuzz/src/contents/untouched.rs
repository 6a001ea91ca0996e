//! Asks Linux which pages of guest memory have never been used, and so are zero.
//!
//! Reading such a page would cost a fault, and most of a program's pages are such.

use super::PAGE;
use qvm_core::{GuestMemory, Program, text};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

/// The bits of an entry of `pagemap` which say that its page is in memory, or swapped out.
const IN_USE: u64 = 0b11 << 62;

const ENTRY: usize = size_of::<u64>();

thread_local!(static PAGE_MAP: Option<PageMap> = PageMap::open());

/// Whether each page is surely untouched. It is empty where the system does not say.
pub(super) fn pages(memory: &[u8]) -> Vec<bool> {
    let untouched = PAGE_MAP.with(|map| map.as_ref()?.untouched(memory).ok());
    untouched.unwrap_or_default()
}

struct PageMap(File);

impl PageMap {
    fn open() -> Option<Self> {
        let map = Self(File::open("/proc/self/pagemap").ok()?);
        map.is_truthful().then_some(map)
    }

    /// It is not where pages have another size, or under an emulator that moves addresses.
    fn is_truthful(&self) -> bool {
        let image = text::assemble("ENTER 8\nCONST 0\nLEAVE 8").expect("a program");
        let program = Program::load(&image.encode(), &Default::default()).expect("it loads");
        let mut memory = GuestMemory::new(&program, 0).expect("a memory");
        let (bytes, _) = memory.parts_mut();
        let is_written = |page: usize| page.is_multiple_of(3);
        for (index, page) in bytes.chunks_mut(PAGE).enumerate() {
            if is_written(index) {
                page[0] = 1;
            }
        }
        let expected = (0..bytes.len().div_ceil(PAGE)).map(|page| !is_written(page));
        self.untouched(bytes)
            .is_ok_and(|found| found.into_iter().eq(expected))
    }

    /// Guest memory starts on a page, and has no file behind it.
    fn untouched(&self, memory: &[u8]) -> io::Result<Vec<bool>> {
        let first = memory.as_ptr().addr() / PAGE;
        let mut entries = vec![[0; ENTRY]; memory.len().div_ceil(PAGE)];
        let mut file = &self.0;
        file.seek(SeekFrom::Start((first * ENTRY) as u64))?;
        file.read_exact(entries.as_flattened_mut())?;
        let is_untouched = |entry| u64::from_ne_bytes(entry) & IN_USE == 0;
        Ok(entries.into_iter().map(is_untouched).collect())
    }
}
