//! The file-list trap.

use std::collections::HashSet;

use crate::scan::Layer;
use crate::{Filesystem, folder, name};

/// How many slashes more than the listed directory a member's name may have.
const MAX_EXTRA_DEPTH: usize = 2;

/// The names that [`Filesystem::list`] found, in search order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    names: Vec<Vec<u8>>,
}

impl Listing {
    /// Every name, relative to the listed directory.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.names.iter().map(Vec::as_slice)
    }

    /// Fills the trap's buffer with NUL-terminated names, up to the first that would not leave
    /// two bytes spare, and returns how many it holds.
    pub fn write_to(&self, mut buffer: &mut [u8]) -> usize {
        if let Some(first) = buffer.first_mut() {
            *first = 0;
        }
        for (count, name) in self.names().enumerate() {
            if name.len() + 3 > buffer.len() {
                return count;
            }
            buffer[..name.len()].copy_from_slice(name);
            buffer[name.len()] = 0;
            buffer = &mut buffer[name.len() + 1..];
        }
        self.names.len()
    }
}

impl Filesystem {
    /// The distinct names in `directory` that end in `extension`, ignoring case. The extension
    /// `/` lists folders. Members are given in lower case and, as in the engines, match
    /// `directory` as a bare prefix.
    pub fn list(&self, directory: impl AsRef<[u8]>, extension: impl AsRef<[u8]>) -> Listing {
        let (directory, extension) = (directory.as_ref(), extension.as_ref());
        let mut names = Vec::new();
        for layer in self.layers.iter() {
            match layer {
                Layer::Folder(path) if self.pure_list.is_empty() => {
                    // The trap cannot report an error, and most layers lack the directory.
                    names.extend(folder::list(path, directory, extension).unwrap_or_default());
                }
                Layer::Pak(mounted) if self.pure_list.allows(&mounted.pak) => {
                    let members = mounted.pak.members().iter();
                    let listed =
                        members.filter_map(|m| listed_name(m.name(), directory, extension));
                    names.extend(listed.map(<[u8]>::to_ascii_lowercase));
                }
                _ => {}
            }
        }
        let mut seen = HashSet::new();
        names.retain(|name| seen.insert(name.to_ascii_lowercase()));
        Listing { names }
    }
}

fn listed_name<'a>(member: &'a [u8], directory: &[u8], extension: &[u8]) -> Option<&'a [u8]> {
    let prefix = match directory {
        [rest @ .., last] if name::is_slash(last) => rest,
        _ => directory,
    };
    let depth = |path: &[u8]| path.iter().filter(|byte| name::is_slash(byte)).count();
    let listed = name::starts_with(member, prefix)
        && name::ends_with(member, extension)
        && prefix.len() <= member.iter().rposition(name::is_slash).unwrap_or(0)
        && depth(member) <= depth(directory) + MAX_EXTRA_DEPTH;
    listed.then(|| {
        if prefix.is_empty() {
            member
        } else {
            &member[prefix.len() + 1..]
        }
    })
}
