//! Instances, calls and the trap callback.

use crate::config::Pointers;
use crate::status::{ApiError, array, boundary, create, destroy, string};
use crate::{QvmModule, QvmStatus, recording};
use qvm_runtime::gate::{DirectWay, EngineWords, directly};
use qvm_runtime::traps::forward::{Direct, DirectHandler, Translator};
use qvm_runtime::{CallError, Caller, Instance, MemoryMut, StorageError, TrapTable};
use std::cell::{Cell, RefCell, UnsafeCell};
use std::ffi::{CStr, c_char, c_void};
use std::{io::BufWriter, ptr, sync::Arc, time::Duration};

/// How many argument words follow the trap's number in a callback's array.
pub const QVM_TRAP_WORDS: usize = 16;

/// Serves a trap. `args[0]` is its number, and `QVM_TRAP_WORDS` sign-extended words follow:
/// integers, float bits and guest addresses. For a standard trap, only as many as it takes are
/// the guest's. The option `pointers` can have its pointers checked and translated first. The guest
/// gets the low 32 bits of the result.
///
/// It runs on the calling thread, but perhaps on another stack, with at least 2 MiB free. It must
/// return: neither `longjmp` nor an exception may leave it. Use `qvm_abort` to end the call.
pub type QvmTrapCallback = Option<
    unsafe extern "C" fn(instance: *mut QvmInstance, user: *mut c_void, args: *mut isize) -> isize,
>;

/// A module with its own guest memory.
pub struct QvmInstance {
    /// During a call this is borrowed, and is reached only through `caller`.
    instance: UnsafeCell<Instance<Owner>>,
    /// The innermost trap that is being served, or null.
    caller: Cell<*mut Caller<'static, Owner>>,
    /// What that trap will end with, whatever the callback returns.
    failure: RefCell<Option<CallError>>,
    is_freed: Cell<bool>,
    callback: QvmTrapCallback,
    user: *mut c_void,
    pub(crate) translator: Option<Arc<Translator>>,
    pointers: Pointers,
    max_clients: Cell<u16>,
}

/// The way from a trap back to the handle that the call came through.
pub(crate) struct Owner(*mut QvmInstance);

/// Passes the first `N` argument words to the callback, and zero for the rest.
#[inline(always)]
pub(crate) fn serve<const N: usize>(caller: &mut Caller<'_, Owner>) -> Result<i32, CallError> {
    let this = caller.state().instance();
    let number = caller.trap();
    let mut args: EngineWords = [0; 1 + QVM_TRAP_WORDS];
    args[0] = number.index() as isize;
    for (to, word) in args[1..].iter_mut().zip(caller.fresh_arguments::<N>()) {
        *to = word as isize;
    }
    if let Some(translator) = this
        .translator
        .as_ref()
        .filter(|_| this.pointers != Pointers::Guest)
    {
        let [_, mut words @ ..] = args;
        translator.translate(
            number,
            &mut caller.memory_mut(),
            &mut words,
            this.max_clients.get(),
        )?;
        if this.pointers == Pointers::Host {
            args[1..].copy_from_slice(&words);
        }
    }
    Owner::serve(caller, &raw mut args)
}

/// For the calls whose pointers generated code has checked.
pub(crate) fn direct_way() -> DirectWay {
    let function = directly::<Owner, TrapTable<Owner>, Direct<Owner>>;
    // SAFETY: Every table here is a `TrapTable<Owner>`. A module's direct traps come from its own
    // translator, so the callback gets what `serve` would give it.
    unsafe { DirectWay::new(function, 0, Default::default()) }
}

impl Owner {
    /// For a trap, which the instance outlives.
    #[inline(always)]
    fn instance<'a>(&self) -> &'a QvmInstance {
        // SAFETY: `qvm_call` stored its handle, which is not destroyed until that call ends.
        unsafe { &*self.0 }
    }
}

impl DirectHandler<Self> for Owner {
    #[inline(always)]
    fn serve(caller: &mut Caller<'_, Self>, args: *mut EngineWords) -> Result<i32, CallError> {
        let (handle, this) = (caller.state().0, caller.state().instance());
        let Some(callback) = this.callback else {
            return Err(qvm_runtime::FaultKind::UnboundTrap(caller.trap(), String::new()).into());
        };
        let outer = this.caller.replace(ptr::from_mut(caller).cast());
        // SAFETY: `qvm_instance_new` was promised a callback that takes these.
        let result = unsafe { callback(handle, this.user, args.cast()) };
        this.caller.set(outer);
        match this.failure.take() {
            Some(failure) => Err(failure),
            None if this.is_freed.get() => Err(CallError::host("the instance was freed")),
            None => Ok(result as i32),
        }
    }
}

impl QvmInstance {
    /// Works on guest memory. In a trap, an error also becomes the trap's.
    #[inline]
    pub(crate) fn with_memory<T>(
        &self,
        work: impl FnOnce(MemoryMut<'_>) -> Result<T, CallError>,
    ) -> Result<T, ApiError> {
        // SAFETY: A caller is set only while its `serve` waits for the callback, and does not use
        // it. With none, no call is running, so nothing borrows the instance.
        let memory = unsafe {
            match self.caller.get().as_mut() {
                Some(caller) => caller.memory_mut(),
                None => (*self.instance.get()).memory_mut(),
            }
        };
        work(memory).map_err(|error| self.fail(error))
    }

    fn is_in_trap(&self) -> bool {
        !self.caller.get().is_null()
    }

    /// Makes the trap that is being served, if any, end with its first error.
    #[cold]
    fn fail(&self, error: CallError) -> ApiError {
        let failure = ApiError::from(&error);
        if self.is_in_trap() {
            self.failure.borrow_mut().get_or_insert(error);
        }
        failure
    }
}

/// Runs the body of a function that takes an instance.
///
/// # Safety
/// `instance` must be null, or live and in use by no other thread.
#[inline]
pub(crate) unsafe fn with_instance(
    instance: *mut QvmInstance,
    body: impl FnOnce(&QvmInstance) -> Result<(), ApiError>,
) -> QvmStatus {
    // SAFETY: The caller promises the same.
    boundary(|| body(unsafe { instance.as_ref() }.ok_or_else(|| ApiError::null("instance"))?))
}

/// The same for a function that a trap callback may not call.
unsafe fn between_calls(
    instance: *mut QvmInstance,
    body: impl FnOnce(&mut Instance<Owner>) -> Result<(), ApiError>,
) -> QvmStatus {
    // SAFETY: The caller promises the instance. Outside a trap no call is running, so nothing
    // else borrows it.
    unsafe {
        with_instance(instance, |this| match this.is_in_trap() {
            true => Err(ApiError::misuse("this cannot be done from a trap callback")),
            false => body(&mut *this.instance.get()),
        })
    }
}

/// Makes an instance, which compiles nothing. With a null `callback`, every trap is a fault.
///
/// # Safety
/// `module` must be live, `callback` must accept `user`, and `instance` must be writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qvm_instance_new(
    module: *const QvmModule,
    callback: QvmTrapCallback,
    user: *mut c_void,
    instance: *mut *mut QvmInstance,
) -> QvmStatus {
    let make = || {
        // SAFETY: The caller promises the module.
        let module = unsafe { module.as_ref() }.ok_or_else(|| ApiError::null("module"))?;
        let instance = Instance::new(&module.module, &module.table, Owner(ptr::null_mut()))?;
        Ok(QvmInstance {
            instance: UnsafeCell::new(instance),
            caller: Cell::new(ptr::null_mut()),
            failure: RefCell::new(None),
            is_freed: Cell::new(false),
            callback,
            user,
            translator: module.translator.clone(),
            pointers: module.pointers,
            max_clients: Cell::new(0),
        })
    };
    // SAFETY: The caller promises that it is writable.
    unsafe { create(instance, make) }
}

/// Frees an instance and its memory. From a trap callback, this aborts every active call, and the
/// instance lasts until the outermost returns.
///
/// # Safety
/// `instance` must be null or live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qvm_instance_free(instance: *mut QvmInstance) {
    // SAFETY: The caller promises the instance, and no call borrows it outside a trap.
    unsafe {
        match instance.as_ref().filter(|this| this.is_in_trap()) {
            Some(this) => this.is_freed.set(true),
            None => destroy(instance),
        }
    }
}

/// Calls `vmMain` with a command and up to twelve arguments. `result` may be null.
///
/// A trap callback may call this too. If that call fails, so does the one that made the trap.
/// After a failure the instance can be reset or called again.
///
/// # Safety
/// `instance` must be live, `args` must have `count` words, and `result` must be null or writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qvm_call(
    instance: *mut QvmInstance,
    command: i32,
    args: *const i32,
    count: usize,
    result: *mut i32,
) -> QvmStatus {
    let body = |this: &QvmInstance| {
        if let Some(failure) = &*this.failure.borrow() {
            return Err(failure.into());
        }
        // SAFETY: The caller promises the words.
        let args = unsafe { array(args, count, "args") }?;
        qvm_runtime::traps::entry_arguments(command, args).map_err(ApiError::misuse)?;
        // SAFETY: As in `with_memory`. Traps of this call reach it only through their own caller.
        let called = unsafe {
            match this.caller.get().as_mut() {
                Some(caller) => caller.call(command, args),
                None => {
                    let inner = &mut *this.instance.get();
                    inner.state_mut().0 = instance;
                    inner.call(command, args)
                }
            }
        };
        let word = called.map_err(|error| this.fail(error))?;
        if !result.is_null() {
            // SAFETY: The caller promises that it is writable.
            unsafe { result.write(word) };
        }
        Ok(())
    };
    // SAFETY: The caller promises the instance. Freeing it is what a callback asked for.
    unsafe {
        let status = with_instance(instance, body);
        if instance.as_ref().is_some_and(|this| this.is_freed.get()) {
            qvm_instance_free(instance);
        }
        status
    }
}

/// From a trap callback: once the callback returns, every active call ends with
/// `QVM_STATUS_ABORTED` and this message. An earlier failure in the same trap comes first.
///
/// # Safety
/// `instance` must be live, and `message` must be null or a string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qvm_abort(
    instance: *mut QvmInstance,
    message: *const c_char,
) -> QvmStatus {
    // SAFETY: The caller promises both.
    unsafe {
        with_instance(instance, |this| {
            if !this.is_in_trap() {
                return Err(ApiError::misuse("only a trap callback can abort a call"));
            }
            let message = if message.is_null() {
                c"aborted"
            } else {
                CStr::from_ptr(message)
            };
            this.fail(CallError::host(message.to_string_lossy().into_owned()));
            Ok(())
        })
    }
}

/// Puts guest memory back as it was when new, at the same address. Not for a trap callback.
///
/// # Safety
/// `instance` must be live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qvm_reset(instance: *mut QvmInstance) -> QvmStatus {
    let body = |instance: &mut Instance<Owner>| {
        instance.reset();
        Ok(())
    };
    // SAFETY: The caller promises the same.
    unsafe { between_calls(instance, body) }
}

/// Gives the server's client limit, which sizes the game's client array where the option `pointers`
/// has that checked. It is 0 at first.
///
/// # Safety
/// `instance` must be live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qvm_set_max_clients(
    instance: *mut QvmInstance,
    max_clients: u16,
) -> QvmStatus {
    let body = |this: &QvmInstance| {
        this.max_clients.set(max_clients);
        Ok(())
    };
    // SAFETY: The caller promises the same.
    unsafe { with_instance(instance, body) }
}

/// Sets the fuel left, for a module loaded with `fuel`. Not for a trap callback.
///
/// # Safety
/// `instance` must be live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qvm_set_fuel(instance: *mut QvmInstance, fuel: u64) -> QvmStatus {
    // SAFETY: The caller promises the same.
    unsafe { between_calls(instance, |instance| Ok(instance.set_fuel(fuel)?)) }
}

/// Makes each outermost call that lasts longer than this a fault, for a module loaded with
/// `interruptible`. 0 means no limit. Not for a trap callback.
///
/// # Safety
/// `instance` must be live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qvm_set_timeout(
    instance: *mut QvmInstance,
    milliseconds: u32,
) -> QvmStatus {
    let timeout = (milliseconds != 0).then(|| Duration::from_millis(milliseconds.into()));
    // SAFETY: The caller promises the same.
    unsafe { between_calls(instance, |instance| Ok(instance.set_timeout(timeout)?)) }
}

/// Starts a recording for `qvm replay`, of a module loaded with `canonical-nans`. Start it before
/// the first call. A null `path` ends it, and reports any error in writing. Not for a trap callback.
///
/// An existing file is replaced only if it is empty, or is a recording that no other instance is
/// writing. Any other is `QVM_STATUS_SYSTEM`.
///
/// # Safety
/// `instance` must be live, and `path` must be null or a string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qvm_record(instance: *mut QvmInstance, path: *const c_char) -> QvmStatus {
    let body = |instance: &mut Instance<Owner>| {
        if path.is_null() {
            return instance.finish_recording().map_err(ApiError::system);
        }
        if !instance.module().program().config().canonical_nans {
            return Err(ApiError::misuse(StorageError::NeedsCanonicalNans));
        }
        // SAFETY: The caller promises a string.
        let path = unsafe { string(path, "path") }?;
        // The instance's last recording may be in the same file.
        instance.finish_recording().map_err(ApiError::system)?;
        let file = recording::create(path)
            .map_err(|error| ApiError::system(format!("{path}: {error}")))?;
        instance
            .record(BufWriter::new(file))
            .map_err(ApiError::system)
    };
    // SAFETY: The caller promises the instance.
    unsafe { between_calls(instance, body) }
}
