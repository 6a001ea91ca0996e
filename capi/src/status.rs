//! Results and error text.

use qvm_runtime::{CallError, InstanceError, Mismatch};
use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// How a function ended. Later releases may add failures.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QvmStatus {
    /// It succeeded.
    Ok = 0,
    /// The file is not a valid module, or is past a limit.
    Refused = 1,
    /// The guest did something wrong, or ran out of fuel or time.
    Fault = 2,
    /// A trap callback called `qvm_abort`, or the runtime could not go on with the call.
    Aborted = 3,
    /// The two backends differed in lockstep.
    Mismatch = 4,
    /// An argument is wrong, or the function cannot be called now.
    Misuse = 5,
    /// The system refused memory, a thread or a file.
    System = 6,
    /// The library has a bug.
    Internal = 7,
}

pub(crate) struct ApiError(pub QvmStatus, pub String);

impl ApiError {
    pub fn misuse(cause: impl Display) -> Self {
        Self(QvmStatus::Misuse, cause.to_string())
    }

    pub fn system(cause: impl Display) -> Self {
        Self(QvmStatus::System, cause.to_string())
    }

    pub fn null(name: &str) -> Self {
        Self::misuse(format!("{name} is null"))
    }
}

impl From<&CallError> for ApiError {
    fn from(error: &CallError) -> Self {
        let status = match error {
            CallError::Fault(_) => QvmStatus::Fault,
            CallError::Host(error) if error.downcast_ref::<Mismatch>().is_some() => {
                QvmStatus::Mismatch
            }
            _ => QvmStatus::Aborted,
        };
        Self(status, format!("{error:#}"))
    }
}

impl From<InstanceError> for ApiError {
    fn from(error: InstanceError) -> Self {
        match error {
            InstanceError::System(_) | InstanceError::JitRefused(_) => Self::system(error),
            InstanceError::NotMetered => Self::misuse("the module was loaded without `fuel`"),
            InstanceError::NotInterruptible => {
                Self::misuse("the module was loaded without `interruptible`")
            }
            _ => Self::misuse(error),
        }
    }
}

thread_local!(static LAST_ERROR: RefCell<CString> = RefCell::default());

/// Runs the body of an exported function. No panic gets past it.
#[inline]
pub(crate) fn boundary(body: impl FnOnce() -> Result<(), ApiError>) -> QvmStatus {
    let ApiError(status, text) = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return QvmStatus::Ok,
        Ok(Err(failure)) => failure,
        Err(_) => ApiError(
            QvmStatus::Internal,
            "internal error; see standard error".into(),
        ),
    };
    let text = CString::new(text.replace('\0', "\\0")).unwrap_or_default();
    // A thread that is ending has nowhere to keep the text.
    let _ = LAST_ERROR.try_with(|last| last.replace(text));
    status
}

/// Why the latest failure on this thread happened, with the guest's backtrace if it has one. The
/// text lasts until the thread's next failure, and is never null.
#[unsafe(no_mangle)]
pub extern "C" fn qvm_last_error() -> *const c_char {
    LAST_ERROR
        .try_with(|last| last.borrow().as_ptr())
        .unwrap_or(c"".as_ptr())
}

/// # Safety
/// `text` must be null or a string that lasts for `'a`.
pub(crate) unsafe fn string<'a>(text: *const c_char, name: &str) -> Result<&'a str, ApiError> {
    if text.is_null() {
        return Err(ApiError::null(name));
    }
    // SAFETY: The caller promises a string.
    let text = unsafe { CStr::from_ptr(text) };
    text.to_str()
        .map_err(|_| ApiError::misuse(format!("{name} is not UTF-8")))
}

/// # Safety
/// `items` must be null or point at `count` items that last for `'a`.
pub(crate) unsafe fn array<'a, T>(
    items: *const T,
    count: usize,
    name: &str,
) -> Result<&'a [T], ApiError> {
    match count {
        0 => Ok(&[]),
        _ if items.is_null() => Err(ApiError::null(name)),
        // SAFETY: The caller promises the items.
        _ => Ok(unsafe { std::slice::from_raw_parts(items, count) }),
    }
}

/// Gives C a new object through `to`, which is left null on failure.
///
/// # Safety
/// `to` must be null or writable.
pub(crate) unsafe fn create<T>(
    to: *mut *mut T,
    make: impl FnOnce() -> Result<T, ApiError>,
) -> QvmStatus {
    boundary(|| {
        if to.is_null() {
            return Err(ApiError::null("the place for the result"));
        }
        // SAFETY: The caller promises that it is writable.
        unsafe {
            to.write(std::ptr::null_mut());
            to.write(Box::into_raw(Box::new(make()?)));
        }
        Ok(())
    })
}

/// # Safety
/// `object` must be null, or come from [`create`] and never be used again.
pub(crate) unsafe fn destroy<T>(object: *mut T) {
    boundary(|| {
        if !object.is_null() {
            // SAFETY: The caller gives up a pointer that came from a box.
            drop(unsafe { Box::from_raw(object) });
        }
        Ok(())
    });
}
