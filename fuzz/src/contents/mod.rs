//! A copy of all guest memory that costs in proportion to the pages in use.

mod untouched;

use std::collections::BTreeMap;

const PAGE: usize = 4096;

/// The pages that are not zero, by their addresses.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Contents(BTreeMap<usize, Box<[u8]>>);

impl Contents {
    pub fn of(memory: qvm_core::Memory<'_>) -> Self {
        let memory = memory.all();
        let untouched = untouched::pages(memory);
        let mut pages = BTreeMap::new();
        for (index, page) in memory.chunks(PAGE).enumerate() {
            let is_zero = untouched.get(index) == Some(&true) || *page == [0; PAGE][..page.len()];
            if !is_zero {
                pages.insert(index * PAGE, page.into());
            }
        }
        Self(pages)
    }

    /// The lowest address at which the two differ.
    pub fn first_difference(&self, other: &Self) -> Option<usize> {
        if self == other {
            return None;
        }
        let starts = self.0.keys().chain(other.0.keys());
        let addresses = starts.flat_map(|&start| start..start + PAGE);
        let differs = |&address: &usize| self.byte(address) != other.byte(address);
        addresses.filter(differs).min()
    }

    fn byte(&self, address: usize) -> u8 {
        let offset = address % PAGE;
        let page = self.0.get(&(address - offset));
        page.and_then(|page| page.get(offset)).map_or(0, |&it| it)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use qvm_core::{GuestMemory, Program, text};

    #[test]
    fn one_byte_is_noticed_anywhere_in_a_large_memory() {
        let mut image = text::assemble("ENTER 8\nCONST 0\nLEAVE 8").unwrap();
        image.bss = 7 << 20;
        let program = Program::load(&image.encode(), &Default::default()).unwrap();
        let mut memory = GuestMemory::new(&program, 0).unwrap();
        let new = Contents::of(memory.view());
        let last = memory.view().all().len() - 1;
        for address in [0, PAGE - 1, PAGE, 3 << 20, (8 << 20) - 1, last] {
            memory.parts_mut().0[address] = 1;
            let written = Contents::of(memory.view());
            assert_eq!(new.first_difference(&written), Some(address));
            assert_eq!(written.first_difference(&new), Some(address));
            memory.reset(&program);
            assert_eq!(new.first_difference(&Contents::of(memory.view())), None);
        }
    }
}
