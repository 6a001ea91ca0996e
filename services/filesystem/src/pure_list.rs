//! The client's filter on its search path.

use std::collections::{HashMap, VecDeque};

use crate::scan::Layer;
use crate::{Checksum, Pak};

/// The paks that a server allows, with each one's places in its list. Empty allows everything.
#[derive(Clone, Default)]
pub(crate) struct PureList {
    pub places: HashMap<Checksum, VecDeque<usize>>,
}

impl PureList {
    pub(crate) fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    pub(crate) fn allows(&self, pak: &Pak) -> bool {
        self.is_empty() || self.places.contains_key(&pak.checksum())
    }

    /// Puts the listed paks first, in the list's order, and returns whether there were any.
    /// A checksum that is listed twice moves two paks.
    pub(crate) fn reorder(&self, layers: &mut Vec<Layer>) -> bool {
        let mut places = self.places.clone();
        let mut place_of =
            |layer: &Layer| places.get_mut(&layer.pak()?.pak.checksum())?.pop_front();
        let mut placed: Vec<_> = layers
            .drain(..)
            .map(|layer| (place_of(&layer), layer))
            .collect();
        let moved = placed.iter().any(|(place, _)| place.is_some());
        placed.sort_by_key(|(place, _)| place.unwrap_or(usize::MAX));
        layers.extend(placed.into_iter().map(|(_, layer)| layer));
        moved
    }
}
