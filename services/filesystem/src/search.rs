//! The mounted search path, and finding a file on it.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::error::check_file_size;
use crate::handle_table::HandleTable;
use crate::open_file::Contents;
use crate::pure_list::PureList;
use crate::scan::{DOWNLOAD_FOLDER, Layer, MountedPak, Scan};
use crate::stand_ins::StandIns;
use crate::{Config, Dialect, Error, Member, Pak, folder, host, name};

/// A search path over folders and paks, with a module's open files.
/// It holds one host file open for each open handle, and no others.
///
/// A clone is cheap, as it shares the paks' directories and the host's files. It has its own
/// handles, positions and referenced paks. What either writes to disk, both see.
#[derive(Clone)]
pub struct Filesystem {
    pub(crate) config: Arc<Config>,
    pub(crate) layers: Arc<Vec<Layer>>,
    pub(crate) feed: i32,
    pub(crate) pure_list: Arc<PureList>,
    /// Whether the pure list has moved a pak since the last scan.
    pub(crate) reordered: bool,
    pub(crate) handles: HandleTable,
    pub(crate) stand_ins: Arc<StandIns>,
    skipped: Arc<[Error]>,
}

/// A place on the search path.
#[derive(Clone, Copy, Debug)]
pub enum Source<'a> {
    /// A folder of loose files, which need not exist.
    Folder(&'a Path),
    /// A pak.
    Pak(&'a Pak),
}

/// Whether a search obeys the pure list.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Pure,
    Everything,
}

enum Found<'a> {
    Loose(Contents),
    Packed {
        layer: usize,
        pak: &'a Pak,
        member: &'a Member,
    },
}

impl Found<'_> {
    fn size(&self) -> u64 {
        match self {
            Self::Loose(contents) => contents.size(),
            Self::Packed { member, .. } => member.size(),
        }
    }
}

impl Filesystem {
    /// Scans the game folders, with a checksum feed of 0. A damaged pak in a folder is
    /// [skipped](Self::skipped); a missing install root or single pak is an error.
    pub fn mount(config: Config) -> Result<Self, Error> {
        let config = config.tidied()?;
        let Scan { layers, skipped } = Scan::run(&config)?;
        Ok(Self {
            config: config.into(),
            layers: layers.into(),
            feed: 0,
            pure_list: Arc::default(),
            reordered: false,
            handles: HandleTable::default(),
            stand_ins: Arc::default(),
            skipped: skipped.into(),
        })
    }

    /// Scans again with a new checksum feed, forgets which paks were used, and puts those of the
    /// pure list first. Open files stay open.
    pub fn restart(&mut self, feed: i32) -> Result<(), Error> {
        let mut scan = Scan::run(&self.config)?;
        self.feed = feed;
        self.reordered = self.pure_list.reorder(&mut scan.layers);
        self.layers = scan.layers.into();
        self.skipped = scan.skipped.into();
        Ok(())
    }

    /// The search path. The first source that has a file wins.
    pub fn sources(&self) -> impl Iterator<Item = Source<'_>> {
        self.layers.iter().map(|layer| match layer {
            Layer::Folder(path) => Source::Folder(path),
            Layer::Pak(mounted) => Source::Pak(&mounted.pak),
        })
    }

    /// What is wrong with each pak or folder that the last scan passed over.
    pub fn skipped(&self) -> &[Error] {
        &self.skipped
    }

    /// Reads a whole file, and marks its pak as referenced.
    pub fn read_file(&mut self, name: impl AsRef<[u8]>) -> Result<Vec<u8>, Error> {
        self.open_contents(name.as_ref())?.into_bytes()
    }

    /// The mod's folder, as it is spelt on disk, if the configuration names one.
    pub fn game(&self) -> Option<&str> {
        self.config.game.as_deref()
    }

    /// Has `maker` asked for each file that is not found, by its name in lower case with forward
    /// slashes. What it gives reads as a pak's member does, but is never listed.
    pub fn set_stand_ins(&mut self, maker: fn(&str) -> Option<Vec<u8>>) {
        Arc::make_mut(&mut self.stand_ins).set_maker(maker);
    }

    /// The last three files that could not be opened because nothing has them, the newest first.
    pub fn last_missing(&self) -> impl Iterator<Item = &str> {
        self.stand_ins.last_missing()
    }

    /// The sorted names of the first 256 stand-ins that were opened.
    pub fn stand_ins_read(&self) -> impl Iterator<Item = &str> {
        self.stand_ins.read()
    }

    /// The stored name of a file that a person has typed in any case. As in the engines, the
    /// other methods find a loose file only in the host's way, which on Linux is by exact case.
    pub fn stored_name(&self, typed: &str) -> Result<String, Error> {
        let name = name::for_reading(typed.as_bytes())?;
        match self.find(typed.as_bytes(), name, Reach::Pure) {
            Ok(Found::Packed { member, .. }) => {
                return Ok(String::from_utf8_lossy(member.name()).into());
            }
            Ok(Found::Loose(_)) => return Ok(typed.into()),
            Err(Error::NotFound(_)) => {}
            Err(other) => return Err(other),
        }
        for layer in self.layers.iter() {
            if let Layer::Folder(folder) = layer
                && let Some(stored) = loose_spelling(folder, name)?
            {
                return Ok(stored);
            }
        }
        Err(Error::not_found(typed.as_bytes()))
    }

    /// What the open trap returns for a null handle: 0 if there is no such file, else 1 in `urt`
    /// and the length (at least 1) in `q3`. It ignores the pure list and references nothing.
    pub fn probe(&self, name: impl AsRef<[u8]>) -> i32 {
        let given = name.as_ref();
        let size = |name| match self.find(given, name, Reach::Everything) {
            Ok(found) => Some(found.size()),
            Err(Error::NotFound(_)) => self.stand_ins.make(name).map(|made| made.size()),
            Err(_) => None,
        };
        match self.config.dialect {
            Dialect::Q3 => name::for_reading(given)
                .ok()
                .and_then(size)
                .map_or(0, |size| size.clamp(1, i32::MAX as u64) as i32),
            Dialect::Urt => size(given).is_some().into(),
        }
    }

    pub(crate) fn open_contents(&mut self, given: &[u8]) -> Result<Contents, Error> {
        let name = name::for_reading(given)?;
        let found = match self.find(given, name, Reach::Pure) {
            Err(missing @ Error::NotFound(_)) => {
                return Arc::make_mut(&mut self.stand_ins).open(name).ok_or(missing);
            }
            found => found?,
        };
        check_file_size(name, found.size(), self.config.limits.file_bytes)?;
        match found {
            Found::Loose(contents) => Ok(contents),
            Found::Packed { layer, pak, member } => {
                let contents = pak.open_member(member)?;
                if let Layer::Pak(mounted) = &mut Arc::make_mut(&mut self.layers)[layer] {
                    mounted.usage.record(self.config.dialect, name);
                }
                Ok(contents)
            }
        }
    }

    pub(crate) fn paks(&self) -> impl Iterator<Item = &MountedPak> {
        self.layers.iter().filter_map(Layer::pak)
    }

    /// Searches for `name`. The engines apply the rules that keep files out of paks to the name
    /// as `given`, before a leading slash is dropped.
    fn find(&self, given: &[u8], name: &[u8], reach: Reach) -> Result<Found<'_>, Error> {
        let dialect = self.config.dialect;
        let unfiltered = reach == Reach::Everything || self.pure_list.is_empty();
        let may_be_loose = unfiltered || name::is_exempt_from_purity(dialect, name);
        let may_be_packed = !name::is_startup_config(dialect, given);
        let may_be_fetched =
            dialect != Dialect::Urt || !name::ends_with_any(name, &[".qvm", ".menu"]);
        let folded = name::folded(name);

        // A loose file that cannot be opened hides nothing, but explains a search that fails.
        let mut obstacle = None;
        for (layer, source) in self.layers.iter().enumerate() {
            match source {
                Layer::Folder(path) if may_be_loose => match folder::open(path, name) {
                    Ok(Some(contents)) => return Ok(Found::Loose(contents)),
                    Ok(None) => {}
                    Err(error) => obstacle = obstacle.or(Some(error)),
                },
                Layer::Pak(MountedPak { pak, game, .. }) if may_be_packed => {
                    if let Some(member) = pak.member_by_folded_name(&folded)
                        && (unfiltered || self.pure_list.allows(pak))
                        && (may_be_fetched || !game.eq_ignore_ascii_case(DOWNLOAD_FOLDER))
                    {
                        return Ok(Found::Packed { layer, pak, member });
                    }
                }
                _ => {}
            }
        }
        Err(obstacle.unwrap_or_else(|| Error::not_found(given)))
    }
}

/// How the file `name` is spelt below `folder`, ignoring case at each step.
fn loose_spelling(folder: &Path, name: &[u8]) -> Result<Option<String>, Error> {
    let mut path = folder.to_owned();
    let mut parts = Vec::new();
    for part in name::components(name) {
        let Some(part) = host::spelling(&path, &String::from_utf8_lossy(part))? else {
            return Ok(None);
        };
        path.push(&part);
        parts.push(part);
    }
    Ok(path.is_file().then(|| parts.join("/")))
}

impl fmt::Debug for Filesystem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Filesystem")
            .field("config", &self.config)
            .field("feed", &self.feed)
            .finish_non_exhaustive()
    }
}
