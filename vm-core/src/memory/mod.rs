//! Guest memory: its mapping, checked views of it, and notes of what is written.

mod bulk;
mod cards;
mod journal;
#[allow(unsafe_code)]
mod mapping;
mod view;

pub use cards::{CARD_BYTES, CARD_TABLE_GAP, Cards};
pub use journal::Journal;
pub(crate) use mapping::RawMemory;
pub use mapping::{GuestMemory, Signal};
pub use view::{Memory, MemoryMut};
