//! Copies a struct between two layouts, field by field of the same name.

use super::{Element, Layout, Member, Scalar};

/// The way between a struct of [`abi`](crate::abi), "ours", and a dialect's, "theirs".
#[derive(Debug)]
pub(crate) struct Conversion {
    pub our_size: usize,
    pub their_size: usize,
    pairings: Vec<Pairing>,
}

/// Some bytes of each struct that stand for one another.
#[derive(Clone, Copy, Debug)]
struct Pairing {
    ours: Part,
    theirs: Part,
    method: Method,
}

#[derive(Clone, Copy, Debug)]
struct Part {
    offset: usize,
    size: usize,
    scalar: Scalar,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Method {
    /// The two parts have the same bytes.
    Copy,
    /// Each is one number, of another type.
    Cast,
    /// Each is a string, of another capacity.
    Text,
}

impl Conversion {
    pub fn between(ours: &Layout, theirs: &Layout) -> Self {
        let mut conversion = Self {
            our_size: ours.size,
            their_size: theirs.size,
            pairings: Vec::new(),
        };
        for our_member in &ours.members {
            if let Some(their_member) = theirs.member(our_member.name) {
                conversion.pair(our_member, their_member);
            }
        }
        conversion
    }

    /// Whether the two layouts are the same.
    pub fn is_identity(&self) -> bool {
        let [pairing] = self.pairings[..] else {
            return false;
        };
        let is_whole = pairing.ours.size == self.our_size && pairing.theirs.size == self.their_size;
        is_whole && pairing.method == Method::Copy
    }

    /// The size of as many of their structs as there are of ours in this many bytes.
    pub fn their_bytes(&self, our_bytes: usize) -> usize {
        our_bytes / self.our_size * self.their_size
    }

    /// [`encode`](Self::encode), for each of a list of structs.
    pub fn encode_all(&self, ours: &[u8], theirs: &mut [u8]) {
        let theirs = theirs.chunks_exact_mut(self.their_size);
        for (ours, theirs) in ours.chunks_exact(self.our_size).zip(theirs) {
            self.encode(ours, theirs);
        }
    }

    /// Fills those of our fields that they have.
    pub fn decode(&self, theirs: &[u8], ours: &mut [u8]) {
        for pairing in &self.pairings {
            pairing
                .method
                .apply(pairing.theirs, theirs, pairing.ours, ours);
        }
    }

    /// Fills those of their fields that we have.
    pub fn encode(&self, ours: &[u8], theirs: &mut [u8]) {
        for pairing in &self.pairings {
            pairing
                .method
                .apply(pairing.ours, ours, pairing.theirs, theirs);
        }
    }

    fn pair(&mut self, ours: &Member, theirs: &Member) {
        let element_pairings = match (&ours.element, &theirs.element) {
            (Element::Struct(our_layout), Element::Struct(their_layout)) => {
                Self::between(our_layout, their_layout).pairings
            }
            (&Element::Scalar(our_scalar), &Element::Scalar(their_scalar)) => {
                if let Some(pairing) = Pairing::for_array(ours, our_scalar, theirs, their_scalar) {
                    return self.push(pairing);
                }
                vec![Pairing {
                    ours: Part::array(0, our_scalar, 1),
                    theirs: Part::array(0, their_scalar, 1),
                    method: Method::Cast,
                }]
            }
            _ => return,
        };
        for index in 0..ours.count.min(theirs.count) {
            for mut pairing in element_pairings.iter().copied() {
                pairing.ours.offset += ours.offset + index * ours.element.size();
                pairing.theirs.offset += theirs.offset + index * theirs.element.size();
                self.push(pairing);
            }
        }
    }

    /// Adds a pairing, or lengthens the last copy if this one follows it on both sides.
    fn push(&mut self, pairing: Pairing) {
        if let Some(last) = self.pairings.last_mut()
            && last.method == Method::Copy
            && pairing.method == Method::Copy
            && last.ours.end() == pairing.ours.offset
            && last.theirs.end() == pairing.theirs.offset
        {
            last.ours.size += pairing.ours.size;
            last.theirs.size += pairing.theirs.size;
        } else {
            self.pairings.push(pairing);
        }
    }
}

impl Pairing {
    /// One pairing for all the elements of two arrays, if none needs a cast.
    fn for_array(
        ours: &Member,
        our_scalar: Scalar,
        theirs: &Member,
        their_scalar: Scalar,
    ) -> Option<Self> {
        let is_float = |scalar| scalar == Scalar::F32;
        if our_scalar.size() != their_scalar.size()
            || is_float(our_scalar) != is_float(their_scalar)
        {
            return None;
        }
        if their_scalar == Scalar::Char && ours.count != theirs.count {
            return Some(Self {
                ours: Part::array(ours.offset, our_scalar, ours.count),
                theirs: Part::array(theirs.offset, their_scalar, theirs.count),
                method: Method::Text,
            });
        }
        let shared = ours.count.min(theirs.count);
        Some(Self {
            ours: Part::array(ours.offset, our_scalar, shared),
            theirs: Part::array(theirs.offset, their_scalar, shared),
            method: Method::Copy,
        })
    }
}

impl Part {
    fn array(offset: usize, scalar: Scalar, count: usize) -> Self {
        Self {
            offset,
            size: count * scalar.size(),
            scalar,
        }
    }

    fn end(self) -> usize {
        self.offset + self.size
    }
}

impl Method {
    fn apply(self, from: Part, source: &[u8], to: Part, destination: &mut [u8]) {
        let source = &source[from.offset..from.end()];
        let destination = &mut destination[to.offset..to.end()];
        match self {
            Self::Copy => destination.copy_from_slice(source),
            Self::Cast => to.scalar.write(destination, from.scalar.read(source)),
            Self::Text => {
                let length = source.len().min(destination.len() - 1);
                destination[..length].copy_from_slice(&source[..length]);
                destination[length] = 0;
            }
        }
    }
}
