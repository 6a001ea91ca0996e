//! An engine with just enough to load the drop-in. Each thread has its own.

use qvm_dropin::{Syscall, dll_entry, vm_main};
use qvm_runtime::TrapNumber;
use qvm_runtime::traps::{Description, ModuleKind};
use std::{cell::RefCell, collections::HashMap, ffi::CStr, rc::Rc};

pub type Words = [isize; 8];

/// The handle of `tape-1.rec`.
const RECORDING: i32 = 40;

/// The cvars that make it Quake3e.
pub const QUAKE3E: &[(&str, &str)] = &[("//trap_GetValue", "700"), ("mock_isQuake3e", "1")];

/// The handle of `fs_basepath`.
pub const PRIVATE_HANDLE: i32 = 11;

#[derive(Default)]
pub struct Engine {
    kind: ModuleKind,
    module: Option<Vec<u8>>,
    pub cvars: HashMap<String, String>,
    handler: Option<Rc<dyn Fn(Words) -> isize>>,
    /// The contents of the module's `.map` file.
    pub symbols: Option<&'static str>,
    /// Whether it shuts the game down when asked for a command's word, as if by a signal.
    pub shuts_down_in_argv: bool,
    /// How it numbers its traps.
    pub dialect: Description,
    /// The command being run.
    pub command: &'static str,
    pub printed: String,
    pub errors: Vec<String>,
    /// What has been written to `tape-1.rec`.
    pub recording: Vec<u8>,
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

fn update_copy(copy: isize) {
    write(copy + 4, &1i32.to_le_bytes());
    // SAFETY: The drop-in promises a whole copy, which starts with its handle.
    if unsafe { (copy as *const i32).read_unaligned() } == PRIVATE_HANDLE {
        write(copy + 16, b"/base\0");
    }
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
    let kind = ENGINE.with_borrow(|engine| engine.kind);
    let catalog = ENGINE.with_borrow(|engine| engine.dialect.catalog(kind));
    let name = catalog
        .get(TrapNumber(number as u32))
        .map_or("", |trap| trap.name);
    // The modules' names for one service differ in their prefix and their underscores.
    let service = name.split_once('_').unwrap_or_default().1.replace('_', "");
    match &*service {
        "PRINT" => ENGINE.with_borrow_mut(|engine| engine.printed += &text(a)),
        "ERROR" => {
            ENGINE.with_borrow_mut(|engine| engine.errors.push(text(a)));
            let shutdown = if kind == ModuleKind::Ui { 2 } else { 1 };
            vm_main(shutdown, 0, 0, 0);
        }
        "CVARRESET" | "CVARVARIABLEVALUE" | "FSFCLOSEFILE" | "LOCATEGAMEDATA" => {}
        "ARGC" if kind == ModuleKind::Cgame => {}
        "CVARREGISTER" if text(b) == "fs_basepath" => {
            write(a, &PRIVATE_HANDLE.to_le_bytes());
            update_copy(a);
        }
        "CVARREGISTER" => write(a, &1i32.to_le_bytes()),
        "CVARUPDATE" => update_copy(a),
        "MEMSET" if ENGINE.with_borrow(|engine| engine.cvars.contains_key("mock_isQuake3e")) => {
            return a;
        }
        "MEMSET" => {}
        "CVARVARIABLEINTEGERVALUE" => return cvar().map_or(0, |value| value.parse().unwrap()),
        "CVARVARIABLESTRINGBUFFER" => {
            write(b, format!("{}\0", cvar().unwrap_or_default()).as_bytes())
        }
        "ARGV" if ENGINE.with_borrow(|engine| engine.shuts_down_in_argv) => _ = call(1),
        // The drop-in's own look at a command's words.
        "ARGV" if c == 32 => {
            let command = ENGINE.with_borrow(|engine| engine.command);
            let word = command.split(' ').nth(a as usize).unwrap_or_default();
            write(b, format!("{word}\0").as_bytes());
        }
        "FSFOPENFILE" if text(a) == "tape-1.rec" && c != 0 => write(b, &RECORDING.to_le_bytes()),
        "FSWRITE" if c == RECORDING as isize => {
            // SAFETY: The drop-in promises as many bytes as it says.
            let bytes = unsafe { std::slice::from_raw_parts(a as *const u8, b as usize) };
            ENGINE.with_borrow_mut(|engine| engine.recording.extend(bytes));
        }
        "FSFOPENFILE" if b == 0 => return -1,
        "FSFOPENFILE" if text(a) != "qagame.SO.1" => {
            let handle = match text(a).strip_prefix(&format!("vm/{kind}.")) {
                Some("qvm") => 1,
                Some("map") => 2,
                _ => 0,
            };
            let file = file(handle);
            write(
                b,
                &(file.as_ref().map_or(0, |_| handle) as i32).to_le_bytes(),
            );
            return file.map_or(-1, |file| file.len() as isize);
        }
        "FSREAD" => write(a, &file(c).unwrap()[..b as usize]),
        _ => {
            let handler = ENGINE.with_borrow(|engine| engine.handler.clone());
            return handler.unwrap()([number, a, b, c, d, e, f, g]);
        }
    }
    0
}

/// Loads the drop-in into a new server with eight slots, whose other traps go to `handler`. The
/// cvars are set on its command line.
pub fn start(
    module: Option<Vec<u8>>,
    cvars: &[(&str, &str)],
    handler: impl Fn(Words) -> isize + 'static,
) {
    start_as(ModuleKind::Qagame, module, cvars, handler);
}

/// The same for any kind of module.
pub fn start_as(
    kind: ModuleKind,
    module: Option<Vec<u8>>,
    cvars: &[(&str, &str)],
    handler: impl Fn(Words) -> isize + 'static,
) {
    let set = |(name, value): &(&str, &str)| format!("+set {name} \"{value}\"");
    let arguments = [("qvm_cache", "off")].iter().chain(cvars);
    qvm_dropin::pretend_command_line(arguments.map(set).collect());
    let cvars = [("sv_maxclients", "8")].iter().chain(cvars);
    let cvars = cvars
        .map(|(name, value)| (name.to_string(), value.to_string()))
        .collect();
    ENGINE.set(Engine {
        kind,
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

/// The settings under which a trap goes through its handler, and directly from generated code.
pub const WAYS: [&[(&str, &str)]; 2] =
    [&[("qvm_backend", "interp")], &[("qvm_compilation", "lazy")]];
