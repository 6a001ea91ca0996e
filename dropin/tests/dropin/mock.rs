//! An engine with just enough to load the drop-in. Each thread has its own.

use qvm_dropin::{Syscall, dll_entry, vm_main};
use std::{cell::RefCell, collections::HashMap, ffi::CStr, rc::Rc};

pub type Words = [isize; 8];

#[derive(Default)]
pub struct Engine {
    module: Option<Vec<u8>>,
    cvars: HashMap<String, String>,
    handler: Option<Rc<dyn Fn(Words) -> isize>>,
    pub printed: String,
    pub errors: Vec<String>,
}

thread_local!(pub static ENGINE: RefCell<Engine> = RefCell::default());

pub fn text(word: isize) -> String {
    // SAFETY: The drop-in promises a string wherever a trap takes one.
    unsafe { CStr::from_ptr(word as *const _) }
        .to_string_lossy()
        .into_owned()
}

pub fn write(word: isize, bytes: &[u8]) {
    // SAFETY: The drop-in promises room for what an engine writes.
    unsafe { std::ptr::copy(bytes.as_ptr(), word as *mut u8, bytes.len()) };
}

#[allow(clippy::too_many_arguments)]
extern "C" fn syscall(
    number: isize,
    a: isize,
    b: isize,
    c: isize,
    d: isize,
    e: isize,
    f: isize,
    g: isize,
) -> isize {
    let cvar = || ENGINE.with_borrow(|engine| engine.cvars.get(&text(a)).cloned());
    let module = || ENGINE.with_borrow(|engine| engine.module.clone());
    match number {
        0 => ENGINE.with_borrow_mut(|engine| engine.printed += &text(a)),
        1 => {
            ENGINE.with_borrow_mut(|engine| engine.errors.push(text(a)));
            vm_main(1, 0, 0, 0);
        }
        3 | 13 | 15 => {}
        6 => return cvar().map_or(0, |value| value.parse().unwrap()),
        7 => write(b, format!("{}\0", cvar().unwrap_or_default()).as_bytes()),
        10 => {
            write(b, &i32::from(module().is_some()).to_le_bytes());
            return module().map_or(-1, |file| file.len() as isize);
        }
        11 => write(a, &module().unwrap()[..b as usize]),
        _ => {
            let handler = ENGINE.with_borrow(|engine| engine.handler.clone());
            return handler.unwrap()([number, a, b, c, d, e, f, g]);
        }
    }
    0
}

/// Loads the drop-in into a new engine with eight slots, whose other traps go to `handler`.
pub fn start(
    module: Option<Vec<u8>>,
    cvars: &[(&str, &str)],
    handler: impl Fn(Words) -> isize + 'static,
) {
    let cvars = [("sv_maxclients", "8")].iter().chain(cvars);
    let cvars = cvars
        .map(|(name, value)| (name.to_string(), value.to_string()))
        .collect();
    ENGINE.set(Engine {
        module,
        cvars,
        handler: Some(Rc::new(handler)),
        ..Engine::default()
    });
    // SAFETY: On Linux, integers are passed to a variadic function as to any other.
    unsafe {
        dll_entry(std::mem::transmute::<*const (), Syscall>(
            syscall as *const (),
        ))
    };
}

pub fn call(command: i32) -> isize {
    vm_main(command, 0, 0, 0)
}

/// The one error that was raised.
pub fn error() -> String {
    let [error] = ENGINE
        .with_borrow(|engine| engine.errors.clone())
        .try_into()
        .unwrap();
    error
}

pub fn printed() -> String {
    ENGINE.with_borrow(|engine| engine.printed.clone())
}
