//! Guest memory as a persistent tree of cards, whose copies share all that they have in common.

use qvm_core::CARD_BYTES;
use std::sync::Arc;

/// A change copies one branch on each level, so a wider tree would make changes dearer.
const WIDTH: usize = 16;
const WIDTH_BITS: u32 = WIDTH.ilog2();

pub(super) const BRANCH_BYTES: usize = size_of::<[Node; WIDTH]>();

pub(super) type Card = [u8; CARD_BYTES];

#[derive(Clone, Default)]
enum Node {
    /// All that lies under it is as in a new instance.
    #[default]
    New,
    Card(Arc<Card>),
    Branch(Arc<[Node; WIDTH]>),
}

/// The cards that have changed since an instance was new. Cloning takes constant time.
#[derive(Clone)]
pub(super) struct Tree {
    root: Node,
    /// How many branches lie above each card.
    height: u32,
}

/// Which child of a branch leads to a card, with `level` more branches below that one.
fn child_towards(card: usize, level: u32) -> usize {
    (card >> (level * WIDTH_BITS)) % WIDTH
}

impl Tree {
    /// The tree of a new instance whose last card has this index.
    pub fn new(last_card: usize) -> Self {
        Self {
            root: Node::New,
            height: last_card.ilog2() / WIDTH_BITS + 1,
        }
    }

    /// A card, unless it is as in a new instance.
    pub fn get(&self, card: usize) -> Option<&Card> {
        let mut node = &self.root;
        for level in (0..self.height).rev() {
            node = node.child(child_towards(card, level));
        }
        match node {
            Node::Card(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// Replaces a card, and copies those branches above it that are shared.
    pub fn set(&mut self, card: usize, bytes: Arc<Card>) {
        let mut node = &mut self.root;
        for level in (0..self.height).rev() {
            node = &mut node.children_mut()[child_towards(card, level)];
        }
        *node = Node::Card(bytes);
    }

    /// Reports each card that two trees of one module do not share.
    pub fn differences(&self, other: &Self, found: &mut impl FnMut(usize)) {
        self.root.differences(&other.root, 0, self.height, found);
    }
}

impl Node {
    fn child(&self, index: usize) -> &Self {
        match self {
            Self::Branch(children) => &children[index],
            _ => &Self::New,
        }
    }

    fn children_mut(&mut self) -> &mut [Self; WIDTH] {
        if matches!(self, Self::New) {
            *self = Self::Branch(Arc::default());
        }
        match self {
            Self::Branch(children) => Arc::make_mut(children),
            _ => unreachable!("cards are only on the lowest level"),
        }
    }

    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::New, Self::New) => true,
            (Self::Card(a), Self::Card(b)) => Arc::ptr_eq(a, b),
            (Self::Branch(a), Self::Branch(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }

    /// `position` counts the nodes before these two on their level.
    fn differences(
        &self,
        other: &Self,
        position: usize,
        height: u32,
        found: &mut impl FnMut(usize),
    ) {
        if height == 0 {
            return found(position);
        }
        for index in 0..WIDTH {
            let (ours, theirs) = (self.child(index), other.child(index));
            if !ours.is(theirs) {
                ours.differences(theirs, position * WIDTH + index, height - 1, found);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_shares_all_but_what_is_set() {
        let mut first = Tree::new(4096);
        for card in [0, 15, 16, 300, 4096] {
            first.set(card, Arc::new([1; CARD_BYTES]));
        }
        let mut second = first.clone();
        second.set(16, Arc::new([2; CARD_BYTES]));
        second.set(4095, Arc::new([3; CARD_BYTES]));

        let mut unshared = Vec::new();
        first.differences(&second, &mut |card| unshared.push(card));
        assert_eq!(unshared, [16, 4095]);
        assert_eq!(first.get(16), Some(&[1; CARD_BYTES]));
        assert_eq!(second.get(16), Some(&[2; CARD_BYTES]));
        assert_eq!(first.get(4095), None);
    }
}
