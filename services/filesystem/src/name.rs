//! Rules about the names of files.

use bstr::ByteSlice;

use crate::{Dialect, Error};

const MAX_WRITTEN_NAME: usize = 255;

/// Extensions of whatever an engine would load as code or mount.
const NEVER_WRITTEN: [&str; 7] = ["pk3", "pk3dir", "qvm", "so", "dll", "dylib", "exe"];

pub(crate) fn is_slash(byte: &u8) -> bool {
    matches!(byte, b'/' | b'\\')
}

/// The form in which member names are compared.
pub(crate) fn folded(name: &[u8]) -> Vec<u8> {
    let fold = |byte: &u8| {
        if is_slash(byte) {
            b'/'
        } else {
            byte.to_ascii_lowercase()
        }
    };
    name.iter().map(fold).collect()
}

/// The parts of a name between slashes of either kind.
pub(crate) fn components(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    name.split(is_slash).filter(|part| !part.is_empty())
}

/// Ignores case.
pub(crate) fn starts_with(name: &[u8], prefix: impl AsRef<[u8]>) -> bool {
    let prefix = prefix.as_ref();
    name.get(..prefix.len())
        .is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}

/// Ignores case.
pub(crate) fn ends_with(name: &[u8], suffix: impl AsRef<[u8]>) -> bool {
    let suffix = suffix.as_ref();
    let start = name.len().checked_sub(suffix.len());
    start.is_some_and(|start| name[start..].eq_ignore_ascii_case(suffix))
}

pub(crate) fn ends_with_any(name: &[u8], suffixes: &[&str]) -> bool {
    suffixes.iter().any(|suffix| ends_with(name, suffix))
}

/// The name to search for: `name` without one leading slash, if it may be read at all.
pub(crate) fn for_reading(name: &[u8]) -> Result<&[u8], Error> {
    if name.contains_str("..") || name.contains_str("::") {
        return Err(Error::refused(name, "it holds `..` or `::`"));
    }
    if name.contains_str("q3key") {
        return Err(Error::refused(name, "it may be a CD key"));
    }
    Ok(match name {
        [first, rest @ ..] if is_slash(first) => rest,
        _ => name,
    })
}

/// Whether writing a file of this name could give an engine a library, a program, a module or a
/// pak to load. That includes a name so long that an engine might cut it short.
pub fn may_name_code(name: &[u8]) -> bool {
    let is_never_written = |found: &[u8]| {
        let is_found = |extension: &&str| found.eq_ignore_ascii_case(extension.as_bytes());
        NEVER_WRITTEN.iter().any(is_found)
    };
    // Windows ignores trailing dots and spaces, and takes `a.dll::$DATA` for `a.dll`. A library may
    // carry a version: `a.so.1`.
    let has_such_extension = |part: &[u8]| {
        let extensions = part.split(|byte| matches!(byte, b'.' | b':')).skip(1);
        extensions.map(<[u8]>::trim_ascii_end).any(is_never_written)
    };
    name.len() > MAX_WRITTEN_NAME || components(name).any(has_such_extension)
}

pub(crate) fn check_for_writing(name: &[u8]) -> Result<(), Error> {
    let reason = if name.len() > MAX_WRITTEN_NAME {
        "it is longer than 255 bytes"
    } else if name.contains_str("..") {
        "it holds `..`"
    } else if name
        .iter()
        .any(|&byte| byte == b':' || byte.is_ascii_control())
    {
        "it holds a colon or a control character"
    } else if matches!(name.rsplit(is_slash).next(), Some(b"" | b".")) {
        "it names no file"
    } else if may_name_code(name) {
        "a module may not write a library, a program, a pak or a .qvm"
    } else {
        return Ok(());
    };
    Err(Error::refused(name, reason))
}

/// Whether the engine runs this file at startup, and so never takes it from a pak.
pub(crate) fn is_startup_config(dialect: Dialect, name: &[u8]) -> bool {
    match dialect {
        Dialect::Q3 => matches!(name, b"autoexec.cfg" | b"q3config_server.cfg"),
        Dialect::Urt => {
            name.eq_ignore_ascii_case(b"autoexec.cfg") || name.eq_ignore_ascii_case(b"q3config.cfg")
        }
    }
}

/// Whether a loose file of this name still opens under a pure list.
pub(crate) fn is_exempt_from_purity(dialect: Dialect, name: &[u8]) -> bool {
    let demos: &[&str] = match dialect {
        Dialect::Q3 => &[".dm_66", ".dm_67", ".dm_68", ".dm_71"],
        Dialect::Urt => &[".urtdemo"],
    };
    ends_with_any(name, &[".cfg", ".menu", ".game", ".dat"]) || ends_with_any(name, demos)
}
