//! The potentially visible set: which clusters may see each other.

use zerocopy::FromBytes;

use crate::bsp::VisibilityHeader;
use crate::{Cluster, Damage};

#[derive(Debug)]
pub(crate) struct Visibility {
    pub clusters: usize,
    row_bytes: usize,
    /// `None` for a map that was compiled without visibility.
    rows: Option<Box<[u8]>>,
}

impl Visibility {
    pub fn parse(lump: &[u8], clusters_in_leaves: usize) -> Result<Self, Damage> {
        if lump.is_empty() {
            return Ok(Self {
                clusters: clusters_in_leaves,
                row_bytes: 0,
                rows: None,
            });
        }
        Self::with_rows(lump).ok_or(Damage::MissingRows)
    }

    pub fn with_rows(lump: &[u8]) -> Option<Self> {
        let (header, rows) = VisibilityHeader::ref_from_prefix(lump).ok()?;
        let clusters = usize::try_from(header.clusters.get()).ok()?;
        let row_bytes = usize::try_from(header.row_bytes.get()).ok()?;
        let rows = rows.get(..clusters.checked_mul(row_bytes)?)?;
        (row_bytes >= clusters.div_ceil(8)).then(|| Self {
            clusters,
            row_bytes,
            rows: Some(rows.into()),
        })
    }

    /// As in the engines, a viewer without a row uses the first, and a target without a cluster
    /// is the bit just before the viewer's row.
    #[inline]
    pub fn sees(&self, viewer: Option<Cluster>, target: Option<Cluster>) -> bool {
        let Some(rows) = &self.rows else {
            return target.is_some();
        };
        let row = viewer
            .map(|cluster| cluster.0 as usize)
            .filter(|&row| row < self.clusters)
            .unwrap_or(0);
        let column = target.map_or(-1, |cluster| cluster.0 as isize);
        let byte = (row * self.row_bytes)
            .checked_add_signed(column >> 3)
            .and_then(|at| rows.get(at));
        byte.is_some_and(|byte| byte >> (column & 7) & 1 != 0)
    }
}
