//! An engine with just enough to load the drop-in. Each thread has its own.

use qvm_dropin::{Syscall, dll_entry, vm_main};
use std::{cell::RefCell, collections::HashMap, ffi::CStr, rc::Rc};

pub type Words = [isize; 8];

#[derive(Default)]
pub struct Engine {
    module: Option<Vec<u8>>,
    cvars: HashMap<String, String>,
    handler: Option<Rc<dyn Fn(Words) -> isize>>,
    /// The contents of `vm/qagame.map`.
    pub symbols: Option<&'static str>,
    /// The name of the command being run.
    pub command: &'static str,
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
    let file = |handle| {
        ENGINE.with_borrow(|engine| match handle {
            1 => engine.module.clone(),
            2 => engine.symbols.map(Vec::from),
            _ => None,
        })
    };
    match number {
        0 => ENGINE.with_borrow_mut(|engine| engine.printed += &text(a)),
        1 => {
            ENGINE.with_borrow_mut(|engine| engine.errors.push(text(a)));
            vm_main(1, 0, 0, 0);
        }
        3 | 13 | 15 => {}
        6 => return cvar().map_or(0, |value| value.parse().unwrap()),
        7 => write(b, format!("{}\0", cvar().unwrap_or_default()).as_bytes()),
        // The drop-in's own look at a command's name.
        9 if a == 0 && c == 32 => {
            let command = ENGINE.with_borrow(|engine| engine.command);
            write(b, format!("{command}\0").as_bytes());
        }
        10 => {
            let handle = match &*text(a) {
                "vm/qagame.qvm" => 1,
                "vm/qagame.map" => 2,
                _ => 0,
            };
            let file = file(handle);
            write(
                b,
                &(file.as_ref().map_or(0, |_| handle) as i32).to_le_bytes(),
            );
            return file.map_or(-1, |file| file.len() as isize);
        }
        11 => write(a, &file(c).unwrap()[..b as usize]),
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
