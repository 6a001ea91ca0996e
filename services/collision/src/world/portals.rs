//! Which areas are joined by open doors.

use std::collections::BTreeMap;

use crate::{Area, Map, WorldError};

/// The state of a map's area portals. All start closed.
#[derive(Clone, Debug)]
pub struct Portals {
    /// How many doors hold each open portal open. The lower area comes first.
    open: BTreeMap<(Area, Area), u64>,
    /// For each area, the lowest area that it is connected to.
    regions: Vec<usize>,
}

impl Portals {
    /// The portals of `map`.
    pub fn new(map: &Map) -> Self {
        Self {
            open: BTreeMap::new(),
            regions: (0..map.area_count()).collect(),
        }
    }

    /// Opens or closes the portal between two areas. It stays open until it has been closed as
    /// often as it was opened.
    ///
    /// # Errors
    /// If an area does not exist, or a portal to be closed is not open. Nothing changes then.
    pub fn adjust(&mut self, a: Area, b: Area, open: bool) -> Result<(), WorldError> {
        if let Some(missing) = [a, b].into_iter().find(|&area| self.region(area).is_none()) {
            return Err(WorldError::NoSuchArea(missing));
        }
        let portal = (a.min(b), a.max(b));
        if open {
            *self.open.entry(portal).or_default() += 1;
            join(&mut self.regions, portal);
            return Ok(());
        }
        let doors = self
            .open
            .get_mut(&portal)
            .ok_or(WorldError::PortalNotOpen(a, b))?;
        *doors -= 1;
        if *doors == 0 {
            self.open.remove(&portal);
            self.regions = (0..self.regions.len()).collect();
            self.open
                .keys()
                .for_each(|&portal| join(&mut self.regions, portal));
        }
        Ok(())
    }

    /// Whether both areas exist and open portals lead from one to the other.
    #[inline]
    pub fn connected(&self, a: Area, b: Area) -> bool {
        self.region(a)
            .is_some_and(|region| self.region(b) == Some(region))
    }

    /// The areas connected to `from` as the bytes of a bit set, lowest area first. From outside
    /// every area, all bits are set.
    pub fn area_bits(&self, from: Option<Area>) -> impl Iterator<Item = u8> {
        let region = from.map(|area| self.region(area));
        self.regions.chunks(8).map(move |eight| match region {
            None => u8::MAX,
            Some(region) => eight.iter().rev().fold(0, |bits, &other| {
                bits << 1 | u8::from(Some(other) == region)
            }),
        })
    }

    fn region(&self, area: Area) -> Option<usize> {
        self.regions.get(area.0 as usize).copied()
    }
}

fn join(regions: &mut [usize], (a, b): (Area, Area)) {
    let (a, b) = (regions[a.0 as usize], regions[b.0 as usize]);
    if a != b {
        regions
            .iter_mut()
            .filter(|region| **region == a.max(b))
            .for_each(|region| *region = a.min(b));
    }
}
