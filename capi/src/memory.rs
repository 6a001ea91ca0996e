//! Checked translation of guest addresses.

use crate::instance::with_instance;
use crate::status::{ApiError, array};
use crate::{QVM_TRAP_WORDS, QvmInstance, QvmStatus};
use qvm_runtime::{Address, Fault, FaultKind, MemoryMut, TrapNumber};
use std::ffi::{c_char, c_void};
use std::{ops::Range, ptr};

/// A stretch of guest memory.
#[repr(C)]
pub struct QvmBuffer {
    /// Its guest address.
    pub address: isize,
    /// Its size in bytes.
    pub length: isize,
}

fn guest(word: isize) -> Address {
    Address(word as u32)
}

/// The host address of a place in memory, after telling lockstep and recording what may change.
fn host(memory: &mut MemoryMut<'_>, place: &Range<usize>, is_written: bool) -> *mut u8 {
    if is_written {
        memory.all_for_writing(place);
    }
    memory.as_mut_ptr().wrapping_add(place.start)
}

/// Gives null if `locate` fails.
///
/// # Safety
/// `instance` must be null or live.
#[inline]
unsafe fn pointer(
    instance: *mut QvmInstance,
    is_written: bool,
    locate: impl FnOnce(qvm_runtime::Memory<'_>) -> Result<Range<usize>, Fault>,
) -> *mut u8 {
    let mut found = ptr::null_mut();
    let body = |this: &QvmInstance| {
        this.with_memory(|mut memory| {
            let place = locate(memory.as_ref())?;
            found = host(&mut memory, &place, is_written);
            Ok(())
        })
    };
    // SAFETY: The caller promises the same.
    unsafe { with_instance(instance, body) };
    found
}

/// The host address of a guest buffer that will only be read. Address 0 is like any other.
///
/// It is null if the length is negative or the buffer runs past the end of memory. In a trap
/// callback, the call then ends with `QVM_STATUS_FAULT` once the callback returns.
///
/// # Safety
/// `instance` must be live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qvm_readable(
    instance: *mut QvmInstance,
    address: isize,
    length: isize,
) -> *const c_void {
    // SAFETY: The caller promises the same.
    unsafe {
        pointer(instance, false, |memory| {
            memory.range(guest(address), length as i64)
        })
    }
    .cast()
}

/// As `qvm_readable`, for a buffer that may be written. Lockstep and recording see what is written
/// to it until the guest next runs.
///
/// # Safety
/// `instance` must be live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qvm_writable(
    instance: *mut QvmInstance,
    address: isize,
    length: isize,
) -> *mut c_void {
    // SAFETY: The caller promises the same.
    unsafe {
        pointer(instance, true, |memory| {
            memory.range(guest(address), length as i64)
        })
    }
    .cast()
}

/// As `qvm_readable`, for a string, which must end within memory.
///
/// # Safety
/// `instance` must be live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qvm_string(instance: *mut QvmInstance, address: isize) -> *const c_char {
    // SAFETY: The caller promises the same.
    unsafe {
        pointer(instance, false, |memory| {
            memory.string_range(guest(address), usize::MAX)
        })
    }
    .cast()
}

/// The host address of guest address 0, for an engine that masks addresses itself. It stays the same
/// for as long as the instance lives. `size`, unless null, gets the size: a power of two. Lockstep and
/// recording see only those writes that have been declared.
///
/// # Safety
/// `instance` must be live, and `size` must be null or writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qvm_memory(instance: *mut QvmInstance, size: *mut usize) -> *mut c_void {
    let whole = |memory: qvm_runtime::Memory<'_>| {
        if !size.is_null() {
            // SAFETY: The caller promises that it is writable.
            unsafe { size.write(memory.size()) };
        }
        Ok(0..memory.size())
    };
    // SAFETY: The caller promises the instance.
    unsafe { pointer(instance, false, whole) }.cast()
}

/// Declares the buffers that the engine writes whenever it likes, replacing any earlier list.
/// Lockstep and recording compare them around every trap. Otherwise they cost nothing.
///
/// # Safety
/// `instance` must be live, and `buffers` must have `count` items.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qvm_keep(
    instance: *mut QvmInstance,
    buffers: *const QvmBuffer,
    count: usize,
) -> QvmStatus {
    let body = |this: &QvmInstance| {
        // SAFETY: The caller promises the items.
        let buffers = unsafe { array(buffers, count, "buffers") }?;
        let kept = buffers
            .iter()
            .map(|kept| (guest(kept.address), kept.length.cast_unsigned()));
        this.with_memory(|mut memory| Ok(memory.keep(&kept.collect::<Vec<_>>())?))
    };
    // SAFETY: The caller promises the instance.
    unsafe { with_instance(instance, body) }
}

/// Checks every pointer of a standard trap, and replaces it in `args` by a host address, or by null
/// where the trap allows that. The array is then what a native module would have passed. Buffers
/// are declared as by `qvm_writable` and `qvm_keep`. `max_clients` sizes the game's client array.
///
/// A bad buffer or an unknown trap fails as in `qvm_readable`, and leaves `args` as it was.
///
/// # Safety
/// `instance` must be live, and `args` must be a trap callback's array.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qvm_translate(
    instance: *mut QvmInstance,
    args: *mut isize,
    max_clients: u16,
) -> QvmStatus {
    let body = |this: &QvmInstance| {
        // SAFETY: The caller promises an array of this length.
        let args = unsafe { args.cast::<[isize; 1 + QVM_TRAP_WORDS]>().as_mut() };
        let [number, words @ ..] = args.ok_or_else(|| ApiError::null("args"))?;
        let number = TrapNumber(*number as u32);
        this.with_memory(|mut memory| match &this.translator {
            Some(translator) => {
                Ok(translator.translate(number, &mut memory, words, max_clients)?)
            }
            None => Err(FaultKind::UnboundTrap(number, String::new()).into()),
        })
    };
    // SAFETY: The caller promises the instance.
    unsafe { with_instance(instance, body) }
}
