//! Results of varying length. A service fills one, and only what it put there reaches the guest.

use crate::layout::Conversion;
use bstr::BStr;
use qvm_core::{Address, Fault, MemoryMut};
use smallvec::SmallVec;
use std::{fmt, marker::PhantomData, ops::Deref};
use zerocopy::{Immutable, IntoBytes};

/// A result up to this size needs no allocation. The compiler copies the room for it in each call,
/// which for a page would cost more than to allocate.
const INLINE_BYTES: usize = 512;

/// A checked buffer for a result.
#[derive(Clone, Copy, Default)]
pub(crate) struct Destination {
    pub address: Address,
    /// The way to the dialect's structs, if those are not Quake 3's.
    pub conversion: Option<&'static Conversion>,
}

impl Destination {
    #[inline(always)]
    pub fn write(self, memory: &mut MemoryMut<'_>, ours: &[u8]) -> Result<(), Fault> {
        let Some(conversion) = self.conversion else {
            return memory.write(self.address, ours);
        };
        let theirs = memory.bytes_mut(self.address, conversion.their_bytes(ours.len()))?;
        conversion.encode_all(ours, theirs);
        Ok(())
    }
}

/// Bytes on their way to a checked buffer.
#[derive(Default)]
pub(crate) struct Staged {
    pub bytes: SmallVec<[u8; INLINE_BYTES]>,
    pub destination: Destination,
    pub capacity: usize,
    /// Whether the rest of the buffer becomes zeros.
    pub is_padded: bool,
}

impl Staged {
    #[inline]
    pub fn commit(&self, memory: &mut MemoryMut<'_>) -> Result<(), Fault> {
        if self.bytes.is_empty() {
            Ok(())
        } else if self.is_padded {
            self.commit_padded(memory)
        } else {
            self.destination.write(memory, &self.bytes)
        }
    }

    #[cold]
    fn commit_padded(&self, memory: &mut MemoryMut<'_>) -> Result<(), Fault> {
        let mut padded = self.bytes.to_vec();
        padded.resize(self.capacity, 0);
        self.destination.write(memory, &padded)
    }
}

/// A string for the module, which is cut to fit its buffer and ended with a NUL. If a service
/// never sets it, the buffer is left as it was.
///
/// A method that may call the guest again gets its string arguments as `&Text`, a copy.
#[derive(Default)]
pub struct Text(pub(crate) Staged);

impl Text {
    /// An empty text with room for `capacity` bytes, counting the NUL, to test a service with.
    pub fn with_capacity(capacity: usize) -> Self {
        Self(Staged {
            capacity,
            ..Staged::default()
        })
    }

    /// The size of the module's buffer.
    pub fn capacity(&self) -> usize {
        self.0.capacity
    }

    /// Replaces the text.
    #[inline]
    pub fn set(&mut self, text: impl AsRef<[u8]>) {
        let (text, bytes) = (text.as_ref(), &mut self.0.bytes);
        if let Some(room) = self.0.capacity.checked_sub(1) {
            bytes.clear();
            bytes.extend_from_slice(&text[..text.len().min(room)]);
            bytes.push(0);
        }
    }

    /// Has the rest of the module's buffer filled with zeros, as `strncpy` would leave it.
    pub fn pad_with_zeros(&mut self) {
        self.0.is_padded = true;
    }
}

impl Deref for Text {
    type Target = BStr;

    fn deref(&self) -> &BStr {
        BStr::new(
            self.0
                .bytes
                .split_last()
                .map_or(&[][..], |(_nul, text)| text),
        )
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

/// A list for the module, which takes no more than its buffer holds. The rest of the buffer is
/// left as it was.
pub struct List<T>(pub(crate) Staged, PhantomData<T>);

impl<T> Default for List<T> {
    #[inline]
    fn default() -> Self {
        Self(Staged::default(), PhantomData)
    }
}

impl<T: IntoBytes + Immutable> List<T> {
    /// An empty list with room for `capacity` items, to test a service with.
    pub fn with_capacity(capacity: usize) -> Self {
        let capacity = capacity.saturating_mul(size_of::<T>());
        Self(
            Staged {
                capacity,
                ..Staged::default()
            },
            PhantomData,
        )
    }

    /// How many more items fit.
    #[inline]
    pub fn room(&self) -> usize {
        (self.0.capacity - self.0.bytes.len()) / size_of::<T>()
    }

    /// Adds an item, and returns whether it fitted.
    #[inline]
    pub fn push(&mut self, item: T) -> bool {
        self.extend_from_slice(&[item]) == 1
    }

    /// Adds as many of `items` as fit, and returns how many.
    #[inline]
    pub fn extend_from_slice(&mut self, items: &[T]) -> usize {
        let items = &items[..items.len().min(self.room())];
        self.0.bytes.extend_from_slice(items.as_bytes());
        items.len()
    }

    /// The items so far, as the module will see them.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0.bytes
    }
}

impl<T> fmt::Debug for List<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("List").field(&self.0.bytes).finish()
    }
}
