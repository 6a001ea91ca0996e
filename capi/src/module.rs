//! Loading.

use crate::QVM_TRAP_WORDS;
use crate::config::Pointers;
use crate::instance::{self, Owner};
use crate::status::{ApiError, array, boundary, create, destroy};
use crate::{QvmConfig, QvmStatus};
use qvm_runtime::traps::Provider;
use qvm_runtime::traps::forward::Translator;
use qvm_runtime::{Module, TrapNumber, TrapTable};
use std::{ffi::c_void, sync::Arc};

/// Trap numbers below this reach the callback. Any other is a fault.
pub const QVM_TRAP_NUMBERS: u32 = 4096;

/// Verified code, whose compiled form all its instances share.
pub struct QvmModule {
    pub(crate) module: Module,
    pub(crate) pointers: Pointers,
    pub(crate) table: TrapTable<Owner>,
    /// For the standard traps. A game with its own numbering has none.
    pub(crate) translator: Option<Arc<Translator>>,
}

impl QvmModule {
    fn load(file: &[u8], config: &QvmConfig) -> Result<Self, ApiError> {
        let translator = config.translator().map(Arc::new);
        let pointers = config.pointers;
        let (mut config, catalog) = config.resolve();
        if pointers != Pointers::Guest {
            let unknown = || ApiError::misuse("pointers: those of a custom module are not known");
            let translator = translator.as_ref().ok_or_else(unknown)?;
            config = config.direct_traps(translator.direct_traps(pointers == Pointers::Host));
        }
        let module = Module::with_config(file, &config)
            .map_err(|error| ApiError(QvmStatus::Refused, error.to_string()))?;
        let mut table = TrapTable::new();
        for number in (0..QVM_TRAP_NUMBERS).map(TrapNumber) {
            let trap = catalog.as_ref().and_then(|catalog| catalog.get(number));
            if !trap.is_some_and(|trap| matches!(trap.provider, Provider::Builtin(_))) {
                let (name, arity) =
                    trap.map_or(("trap", QVM_TRAP_WORDS), |t| (t.name, t.arguments.len()));
                match arity {
                    ..=3 => table.bind_raw(number, name, arity, instance::serve::<3>),
                    4..=7 => table.bind_raw(number, name, arity, instance::serve::<7>),
                    _ => table.bind_raw(number, name, arity, instance::serve::<QVM_TRAP_WORDS>),
                };
            }
        }
        table.set_direct_way(instance::direct_way());
        Ok(Self {
            pointers,
            module,
            table,
            translator,
        })
    }
}

/// Loads and verifies a `.qvm` file's bytes, which are copied. `config` may be null.
///
/// # Safety
/// `file` must have `length` bytes, `config` must be null or live, and `module` must be writable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qvm_module_load(
    file: *const c_void,
    length: usize,
    config: *const QvmConfig,
    module: *mut *mut QvmModule,
) -> QvmStatus {
    // SAFETY: The caller promises the same.
    unsafe {
        create(module, || {
            let file = array(file.cast(), length, "file")?;
            QvmModule::load(file, config.as_ref().unwrap_or(&QvmConfig::default()))
        })
    }
}

/// Frees a module. Its instances stay usable.
///
/// # Safety
/// `module` must be null or live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qvm_module_free(module: *mut QvmModule) {
    // SAFETY: The caller promises the same.
    unsafe { destroy(module) };
}

/// Puts a module's compiled code in its `cache`, which may take a second. Freeing the module and its
/// instances does that too, so this is for one that is kept until the process ends.
///
/// # Safety
/// `module` must be null or live.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn qvm_module_save_code(module: *const QvmModule) -> QvmStatus {
    boundary(|| {
        // SAFETY: The caller promises the module.
        let module = unsafe { module.as_ref() }.ok_or_else(|| ApiError::null("module"))?;
        let saved = module.module.save_code();
        saved.map(drop).map_err(ApiError::system)
    })
}
