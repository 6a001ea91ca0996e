//! Guest memory: its mapping, checked views of it, and a journal of what the host writes.

mod bulk;
mod journal;
#[allow(unsafe_code)]
mod mapping;
mod view;

pub use journal::Journal;
pub use mapping::{GuestMemory, Signal};
pub use view::{Memory, MemoryMut};
