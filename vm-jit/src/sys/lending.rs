//! Lets generated code stay on a stack that its host has already moved to.

use super::Stack;
use std::cell::RefCell;
use std::sync::{Arc, Weak};

thread_local!(static LENT: RefCell<Weak<Stack>> = const { RefCell::new(Weak::new()) });

impl Stack {
    /// An instance that is made on this stack, by this thread, will run its code there too.
    pub fn lend(self: &Arc<Self>) {
        LENT.set(Arc::downgrade(self));
    }

    /// The last that was lent, if this thread is on it.
    pub(crate) fn borrow() -> Option<Arc<Self>> {
        let lent = LENT.try_with(|lent| lent.borrow().upgrade()).ok()??;
        (lent.bottom()..lent.top())
            .contains(&stack_pointer())
            .then_some(lent)
    }
}

/// About where this thread's stack ends.
#[inline]
pub(crate) fn stack_pointer() -> usize {
    let marker = 0u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}
