//! The adaptive Huffman code of a `connect` request: Faller, Gallager and Knuth's.

use crate::error::{Error, within};
use qvm_usercmd::{BitReader, BitWriter};

/// A userinfo in quotes, with room to spare. It bounds the work that a stranger can ask for.
const MAX_BYTES: usize = 1100;

/// Of the tree's nodes, the leaf that stands for every byte not seen yet.
const ESCAPE: usize = 0;

#[derive(Clone, Copy, Default)]
struct Node {
    weight: u32,
    /// The node above, and the bit that leads here from it.
    parent: Option<(usize, usize)>,
    children: Option<[usize; 2]>,
    byte: u8,
    /// Its place in `Tree::ranking`.
    rank: usize,
}

struct Tree {
    nodes: Vec<Node>,
    root: usize,
    /// All nodes but the escape, the heaviest first.
    ranking: Vec<usize>,
    leaves: [usize; 256],
}

impl Tree {
    fn new() -> Self {
        Self {
            nodes: vec![Node::default()],
            root: ESCAPE,
            ranking: Vec::new(),
            leaves: [ESCAPE; 256],
        }
    }

    fn hang(&mut self, node: usize, place: Option<(usize, usize)>) {
        self.nodes[node].parent = place;
        match place {
            Some((parent, bit)) => self.nodes[parent].children.get_or_insert_default()[bit] = node,
            None => self.root = node,
        }
    }

    fn add(&mut self, byte: u8, place: Option<(usize, usize)>) -> usize {
        let (node, rank) = (self.nodes.len(), self.ranking.len());
        self.nodes.push(Node {
            weight: 1,
            byte,
            rank,
            ..Node::default()
        });
        self.ranking.push(node);
        self.hang(node, place);
        node
    }

    fn swap_ranks(&mut self, a: usize, b: usize) {
        let (rank_a, rank_b) = (self.nodes[a].rank, self.nodes[b].rank);
        self.ranking.swap(rank_a, rank_b);
        (self.nodes[a].rank, self.nodes[b].rank) = (rank_b, rank_a);
    }

    fn count(&mut self, byte: u8) {
        let leaf = self.leaves[usize::from(byte)];
        if leaf != ESCAPE {
            return self.promote(leaf);
        }
        let place = self.nodes[ESCAPE].parent;
        let fork = self.add(0, place);
        self.leaves[usize::from(byte)] = self.add(byte, Some((fork, 1)));
        self.hang(ESCAPE, Some((fork, 0)));
        if let Some((parent, _)) = place {
            self.promote(parent);
        }
    }

    /// Adds one to the weights from here to the root. Each node first trades places with the
    /// leader of those that weigh as much, so that the ranking holds.
    fn promote(&mut self, node: usize) {
        let Node {
            weight,
            rank,
            parent: place,
            ..
        } = self.nodes[node];
        let heavier =
            self.ranking[..rank].partition_point(|&other| self.nodes[other].weight > weight);
        let leader = self.ranking[heavier];
        if place.is_none_or(|(parent, _)| parent != leader) {
            self.hang(node, self.nodes[leader].parent);
            self.hang(leader, place);
        }
        self.swap_ranks(node, leader);
        self.nodes[node].weight += 1;

        if let Some((parent, _)) = self.nodes[node].parent {
            self.promote(parent);
            // The escape's sibling weighs as much as its parent, and must not stay ahead of it.
            if let Some((parent, _)) = self.nodes[node].parent
                && self.nodes[parent].rank == self.nodes[node].rank + 1
            {
                self.swap_ranks(node, parent);
            }
        }
    }

    fn write_path(&self, writer: &mut BitWriter, node: usize) {
        if let Some((parent, bit)) = self.nodes[node].parent {
            self.write_path(writer, parent);
            writer.write_flag(bit == 1);
        }
    }
}

pub(crate) fn compress(text: &[u8]) -> Vec<u8> {
    let (mut tree, mut writer) = (Tree::new(), BitWriter::new());
    for &byte in text {
        let leaf = tree.leaves[usize::from(byte)];
        tree.write_path(&mut writer, leaf);
        if leaf == ESCAPE {
            (0..8)
                .rev()
                .for_each(|bit| writer.write_flag(byte >> bit & 1 == 1));
        }
        tree.count(byte);
    }
    let mut bytes = (text.len() as u16).to_be_bytes().to_vec();
    writer.append_to(&mut bytes);
    bytes
}

pub(crate) fn expand(bytes: &[u8]) -> Result<Vec<u8>, Error> {
    let (length, coded) = bytes
        .split_first_chunk()
        .ok_or(Error::Invalid("it has no userinfo"))?;
    let length = usize::from(u16::from_be_bytes(*length));
    within(length, MAX_BYTES, "bytes in a request to connect")?;
    let (mut tree, mut reader) = (Tree::new(), BitReader::new(coded));
    let mut text = Vec::with_capacity(length);
    for _ in 0..length {
        let mut node = tree.root;
        while let Some(children) = tree.nodes[node].children {
            node = children[usize::from(reader.read_flag()?)];
        }
        let mut byte = tree.nodes[node].byte;
        if node == ESCAPE {
            for _ in 0..8 {
                byte = byte << 1 | u8::from(reader.read_flag()?);
            }
        }
        text.push(byte);
        tree.count(byte);
    }
    Ok(text)
}
