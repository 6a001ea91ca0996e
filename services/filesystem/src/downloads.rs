//! The paks that a client must fetch before it can join a server.

use std::collections::HashSet;
use std::fmt;

use crate::{Checksum, Dialect, Error, Filesystem, Pak, name};

/// A pak to fetch.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Download {
    /// Its path on the server, such as `mod/maps.pk3`.
    pub remote: String,
    /// Where to save it below the home root. This holds the checksum if the name is taken.
    pub local: String,
    /// The checksum that it must have.
    pub checksum: Checksum,
}

/// What [`Filesystem::missing_paks`] found. It displays as the engines' list for the user.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Downloads {
    /// The paks to fetch, in the server's order.
    pub wanted: Vec<Download>,
    /// The names of missing paks that are never fetched: retail paks and unsafe names.
    pub refused: Vec<String>,
}

impl Downloads {
    /// The engines' `@remote@local` string for every wanted pak, or an error if it does not fit
    /// a buffer of `size` bytes (theirs has 1,024).
    pub fn request(&self, size: usize) -> Result<String, Error> {
        match self.first_batch(size) {
            (request, []) => Ok(request),
            _ => Err(Error::Limit {
                what: "bytes in a download list",
                limit: size as u64,
            }),
        }
    }

    /// The string for as many whole pairs as an engine fits in `size` bytes, and the paks that
    /// are left over.
    pub fn first_batch(&self, size: usize) -> (String, &[Download]) {
        let mut request = String::new();
        for (index, Download { remote, local, .. }) in self.wanted.iter().enumerate() {
            let pair = format!("@{remote}@{local}");
            if request.len() + pair.len() + 2 > size {
                return (request, &self.wanted[index..]);
            }
            request += &pair;
        }
        (request, &[])
    }
}

impl fmt::Display for Downloads {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.wanted
            .iter()
            .try_for_each(|Download { remote, local, .. }| {
                let note = if remote == local {
                    ""
                } else {
                    " (local file exists with wrong checksum)"
                };
                writeln!(f, "{remote}{note}")
            })
    }
}

/// Why a server does not hand out a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Withheld {
    /// It is none of the paks that the level needs.
    #[error("it is not a pak that the server uses")]
    Unreferenced,
    /// It is one of id Software's.
    #[error("it is a retail pak")]
    Retail,
}

/// Quake 3's `pak0` to `pak8`, which are known by these under any name.
const RETAIL_CHECKSUMS: [u32; 9] = [
    1_566_731_103,
    298_122_907,
    412_165_236,
    2_991_495_316,
    1_197_932_710,
    4_087_071_573,
    3_709_064_859,
    908_855_077,
    977_125_798,
];

impl Filesystem {
    /// The pak that a client asks a server for as `remote`, such as `mod/maps.pk3`. It must be
    /// [referenced](Self::referenced_paks) now, and among the `published` names too.
    pub fn downloadable(&self, remote: &str, published: &str) -> Result<&Pak, Withheld> {
        let is_asked_for = |name: &str| remote.eq_ignore_ascii_case(&format!("{name}.pk3"));
        let is_listed = |names: &str| names.split_ascii_whitespace().any(is_asked_for);
        let referenced = self.referenced_paks().unwrap_or_default();
        if !is_listed(published) || !is_listed(&referenced.names) {
            return Err(Withheld::Unreferenced);
        }
        let named = self
            .paks()
            .map(|it| (format!("{}/{}", it.game, it.pak.name()), &it.pak));
        let mut asked_for = named.filter(|(name, _)| is_asked_for(name));
        let (name, pak) = asked_for.next().ok_or(Withheld::Unreferenced)?;
        let has_retail_checksum = RETAIL_CHECKSUMS.contains(&pak.checksum().0.cast_unsigned());
        if has_retail_checksum || is_retail(self.config.dialect, &name) {
            return Err(Withheld::Retail);
        }
        Ok(pak)
    }

    /// Which of a server's referenced paks are not mounted here. `names` is its
    /// `sv_referencedPakNames`; a checksum without a name is ignored, and so is the reverse.
    pub fn missing_paks(&self, checksums: &[Checksum], names: &str) -> Downloads {
        let mounted: HashSet<_> = self.paks().map(|mounted| mounted.pak.checksum()).collect();
        let mut downloads = Downloads::default();
        for (&checksum, name) in checksums.iter().zip(names.split_ascii_whitespace()) {
            if mounted.contains(&checksum) {
                continue;
            }
            if is_retail(self.config.dialect, name) || !is_safe(name) {
                downloads.refused.push(name.into());
                continue;
            }
            let remote = format!("{name}.pk3");
            let home = self.config.home.as_ref();
            let local = if home.is_some_and(|home| home.join(&remote).symlink_metadata().is_ok()) {
                format!("{name}.{:08x}.pk3", checksum.0)
            } else {
                remote.clone()
            };
            downloads.wanted.push(Download {
                remote,
                local,
                checksum,
            });
        }
        downloads
    }
}

fn is_retail(dialect: Dialect, pak: &str) -> bool {
    let folded = name::folded(pak.as_bytes());
    let Some((number, stem)) = folded.split_last() else {
        return false;
    };
    matches!(
        (dialect, stem, number),
        (Dialect::Q3, b"baseq3/pak", b'0'..=b'8')
            | (Dialect::Q3, b"missionpack/pak", b'0'..=b'3')
            | (Dialect::Urt, b"q3ut4/pak" | b"missionpack/pak", b'0'..=b'8')
    )
}

/// Whether a server's name for a pak stays below the home root and is one field of a request.
fn is_safe(pak: &str) -> bool {
    // The margin leaves room for the checksum and `.pk3` within the engines' 255 bytes.
    pak.len() <= 242
        && !pak.contains(|c: char| c.is_control() || matches!(c, '@' | ':' | '\\' | '"' | ';'))
        && pak.split('/').all(|part| !matches!(part, "" | "." | ".."))
}
