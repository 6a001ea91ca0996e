use std::fmt;

use md4::{Digest, Md4};

use crate::Error;

/// The engines' MD4 pads empty input twice, so it does not give the standard digest.
const OF_NOTHING: u32 = 0x9868_a6bf;

/// A pak's checksum or pure checksum, signed as on the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Checksum(pub i32);

impl Checksum {
    /// The engines' checksum of a block: the four words of its MD4, xored.
    pub fn of(bytes: &[u8]) -> Self {
        if bytes.is_empty() {
            return Self(OF_NOTHING.cast_signed());
        }
        let digest: [u8; 16] = Md4::digest(bytes).into();
        let words = digest.as_chunks().0.iter();
        Self(words.fold(0, |sum, &word| sum ^ i32::from_le_bytes(word)))
    }

    /// Reads a list such as `sv_paks`.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, Error> {
        text.split_ascii_whitespace()
            .map(|word| {
                word.parse()
                    .map(Self)
                    .map_err(|_| Error::BadChecksum(word.into()))
            })
            .collect()
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
