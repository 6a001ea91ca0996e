//! The layout of a version 46 BSP file, for reading and writing. Raven's format, which is only
//! read, adds lighting to three kinds of record, and a last lump.

use std::borrow::Cow;
use std::ops::Range;

use zerocopy::little_endian::{F32, I32, U32};
use zerocopy::{FromBytes, FromZeros, Immutable, IntoBytes, KnownLayout};

use crate::{Damage, Lump, MapError};

const MAGIC: [u8; 4] = *b"IBSP";
const VERSION: i32 = 46;
const RAVEN_MAGIC: [u8; 4] = *b"RBSP";
const RAVEN_VERSION: i32 = 1;

/// The `kind` of a [`Surface`] that is a curved patch.
pub(crate) const PATCH_SURFACE: i32 = 2;

macro_rules! records {
    ($($name:ident { $($field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Clone, Copy, FromBytes, IntoBytes, Immutable, KnownLayout)]
        #[repr(C)]
        pub(crate) struct $name { $(pub $field: $type),* }
    )*};
}

records! {
    Run { first: I32, count: I32 }
    Header { magic: [u8; 4], version: I32, lumps: [Run; 17] }
    Shader { name: [u8; 64], surface: U32, contents: U32 }
    Plane { normal: [F32; 3], dist: F32 }
    Node { plane: I32, children: [I32; 2], bounds: [I32; 6] }
    Leaf { cluster: I32, area: I32, bounds: [I32; 6], surfaces: Run, brushes: Run }
    Model { mins: [F32; 3], maxs: [F32; 3], surfaces: Run, brushes: Run }
    Brush { sides: Run, shader: I32 }
    BrushSide { plane: I32, shader: I32 }
    Vertex { position: [F32; 3], appearance: [u8; 32] }
    Surface {
        shader: I32, fog: I32, kind: I32, vertices: Run, indices: Run, lighting: [u8; 68],
        width: I32, height: I32,
    }
    VisibilityHeader { clusters: I32, row_bytes: I32 }

    RavenBrushSide { side: BrushSide, surface: I32 }
    RavenVertex { vertex: Vertex, more_appearance: [u8; 36] }
    RavenSurface {
        shader: I32, fog: I32, kind: I32, vertices: Run, indices: Run, lighting: [u8; 112],
        width: I32, height: I32,
    }
}

impl RavenSurface {
    fn narrowed(&self) -> Surface {
        Surface {
            shader: self.shader,
            kind: self.kind,
            vertices: self.vertices,
            width: self.width,
            height: self.height,
            ..Surface::new_zeroed()
        }
    }
}

impl Run {
    pub fn of(range: Range<usize>) -> Self {
        Self {
            first: (range.start as i32).into(),
            count: (range.len() as i32).into(),
        }
    }

    /// The indices that the run covers, if they are all below `available`.
    fn within(self, available: usize) -> Option<Range<usize>> {
        let count = usize::try_from(self.count.get()).ok()?;
        if count == 0 {
            return Some(0..0);
        }
        let first = usize::try_from(self.first.get()).ok()?;
        (first + count <= available).then_some(first..first + count)
    }
}

/// A file whose version has been checked. A lump is checked only when it is asked for, as the
/// engines load a map whose lighting, say, is damaged.
pub(crate) struct File<'a> {
    bytes: &'a [u8],
    lumps: [Run; 17],
    is_ravens: bool,
}

impl<'a> File<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, MapError> {
        let (header, _) =
            Header::ref_from_prefix(bytes).map_err(|_| MapError::TooShort(bytes.len()))?;
        let is_ravens = match (header.magic, header.version.get()) {
            // Quake 3's engines go by the version alone.
            (_, VERSION) => false,
            (RAVEN_MAGIC, RAVEN_VERSION) => true,
            (MAGIC, other) => return Err(MapError::Version(other)),
            _ => return Err(MapError::NotBsp),
        };
        Ok(Self {
            bytes,
            lumps: header.lumps,
            is_ravens,
        })
    }

    pub fn bytes(&self, lump: Lump) -> Result<&'a [u8], MapError> {
        let run = self.lumps[lump as usize];
        let outside = Damage::OutsideFile {
            offset: run.first.get(),
            length: run.count.get(),
        };
        let range = run.within(self.bytes.len()).ok_or(outside.in_lump(lump))?;
        Ok(&self.bytes[range])
    }

    /// The file from a lump's start on, for one that marks its own end. It may be empty.
    pub fn rest_from(&self, lump: Lump) -> &'a [u8] {
        let start = usize::try_from(self.lumps[lump as usize].first.get()).ok();
        start
            .and_then(|start| self.bytes.get(start..))
            .unwrap_or_default()
    }

    pub fn table<T: Record>(&self, lump: Lump) -> Result<Table<'a, T>, MapError> {
        let records = <[T]>::ref_from_bytes(self.bytes(lump)?)
            .map_err(|_| Damage::PartialRecord(size_of::<T>()).in_lump(lump))?;
        Ok(Table {
            lump,
            records: records.into(),
        })
    }

    pub fn brush_sides(&self) -> Result<Table<'a, BrushSide>, MapError> {
        self.table_in_either_format(Lump::BrushSides, |wide: &RavenBrushSide| wide.side)
    }

    pub fn vertices(&self) -> Result<Table<'a, Vertex>, MapError> {
        self.table_in_either_format(Lump::Vertices, |wide: &RavenVertex| wide.vertex)
    }

    pub fn surfaces(&self) -> Result<Table<'a, Surface>, MapError> {
        self.table_in_either_format(Lump::Surfaces, RavenSurface::narrowed)
    }

    fn table_in_either_format<T: Record, Wide: Record + 'a>(
        &self,
        lump: Lump,
        narrow: fn(&Wide) -> T,
    ) -> Result<Table<'a, T>, MapError> {
        if !self.is_ravens {
            return self.table(lump);
        }
        let records = self.table(lump)?.records.iter().map(narrow).collect();
        Ok(Table { lump, records })
    }
}

pub(crate) trait Record: FromBytes + Immutable + Clone {}

impl<T: FromBytes + Immutable + Clone> Record for T {}

/// The records of one lump, with checked references into them.
pub(crate) struct Table<'a, T: Record> {
    lump: Lump,
    pub records: Cow<'a, [T]>,
}

impl<T: Record> Table<'_, T> {
    pub fn required(self) -> Result<Self, MapError> {
        if self.records.is_empty() {
            Err(Damage::Empty.in_lump(self.lump))
        } else {
            Ok(self)
        }
    }

    pub fn at_most(self, limit: usize) -> Result<Self, MapError> {
        Damage::check_limit(self.records.len(), limit, "records")
            .map_err(|cause| cause.in_lump(self.lump))?;
        Ok(self)
    }

    pub fn range(&self, run: Run) -> Result<Range<usize>, Damage> {
        run.within(self.records.len()).ok_or(Damage::BadReference {
            target: self.lump,
            first: run.first.get(),
            count: run.count.get(),
            available: self.records.len(),
        })
    }

    pub fn slice(&self, run: Run) -> Result<&[T], Damage> {
        Ok(&self.records[self.range(run)?])
    }

    pub fn index(&self, index: I32) -> Result<usize, Damage> {
        Ok(self
            .range(Run {
                first: index,
                count: 1.into(),
            })?
            .start)
    }

    pub fn get(&self, index: I32) -> Result<&T, Damage> {
        Ok(&self.records[self.index(index)?])
    }

    /// Converts each record, and blames the first that fails.
    pub fn convert<U>(
        &self,
        mut convert: impl FnMut(&T) -> Result<U, Damage>,
    ) -> Result<Vec<U>, MapError> {
        let numbered = self.records.iter().enumerate();
        numbered
            .map(|(n, record)| convert(record).map_err(|cause| cause.in_record(self.lump, n)))
            .collect()
    }

    /// Converts each record. One that fails is blamed only if it is `used`, and else is a `blank`.
    pub fn convert_used<U>(
        &self,
        used: &[bool],
        blank: impl Fn(usize) -> U,
        mut convert: impl FnMut(usize, &T) -> Result<U, Damage>,
    ) -> Result<Vec<U>, MapError> {
        let converted = |(n, record)| match convert(n, record) {
            Ok(converted) => Ok(converted),
            Err(cause) if used[n] => Err(cause.in_record(self.lump, n)),
            Err(_) => Ok(blank(n)),
        };
        self.records.iter().enumerate().map(converted).collect()
    }

    /// Which records any of `runs` covers. A run that leaves the lump covers none.
    pub fn covered_by(&self, runs: impl Iterator<Item = Run>) -> Vec<bool> {
        // Runs may overlap, so each notes only how far it reaches from its start.
        let mut reach_from = vec![0; self.records.len()];
        for range in runs.filter_map(|run| self.range(run).ok()) {
            if let Some(reach) = reach_from.get_mut(range.start) {
                *reach = range.end.max(*reach);
            }
        }
        let mut furthest = 0;
        let is_covered = |(n, reach): (usize, usize)| {
            furthest = reach.max(furthest);
            n < furthest
        };
        reach_from.into_iter().enumerate().map(is_covered).collect()
    }
}

/// A file being written.
#[derive(Clone, Debug, Default)]
pub(crate) struct Writer {
    lumps: [Vec<u8>; 17],
}

impl Writer {
    /// Appends records to a lump and tells where they went.
    pub fn extend<T: IntoBytes + Immutable>(&mut self, lump: Lump, records: &[T]) -> Run {
        let bytes = &mut self.lumps[lump as usize];
        let first = bytes.len() / size_of::<T>();
        bytes.extend_from_slice(records.as_bytes());
        Run::of(first..first + records.len())
    }

    pub fn push<T: IntoBytes + Immutable>(&mut self, lump: Lump, record: T) -> I32 {
        self.extend(lump, &[record]).first
    }

    pub fn finish(self) -> Vec<u8> {
        let mut header = Header {
            magic: MAGIC,
            version: VERSION.into(),
            ..Header::new_zeroed()
        };
        let mut file = vec![0; size_of::<Header>()];
        for (run, bytes) in header.lumps.iter_mut().zip(self.lumps) {
            *run = Run::of(file.len()..file.len() + bytes.len());
            file.extend(bytes);
            file.resize(file.len().next_multiple_of(4), 0);
        }
        file[..size_of::<Header>()].copy_from_slice(header.as_bytes());
        file
    }
}
