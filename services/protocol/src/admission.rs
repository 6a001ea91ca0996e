//! A server's guards against forged addresses. Neither grows with the number of strangers.

use crate::Time;
use sha2::{Digest, Sha256};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::{IpAddr, SocketAddr};

/// A challenge holds in the period that it was made in, and in the next.
const PERIOD: Time = 16_000;
const BUCKETS: usize = 4096;

/// Makes challenges and checks them, with no memory of who asked.
#[derive(Clone)]
pub struct Challenges {
    secret: [u8; 32],
}

impl Challenges {
    /// The secret must be random, or a stranger can connect under another's address.
    pub fn new(secret: [u8; 32]) -> Self {
        Self { secret }
    }

    /// The challenge for an address. It holds for 16 to 32 seconds.
    pub fn issue(&self, now: Time, address: SocketAddr) -> i32 {
        let digest = Sha256::new_with_prefix(self.secret)
            .chain_update((now / PERIOD).to_le_bytes())
            .chain_update(address.to_string())
            .finalize();
        i32::from_le_bytes([digest[0], digest[1], digest[2], digest[3]])
    }

    /// Whether this address was lately given this challenge.
    pub fn is_valid(&self, now: Time, address: SocketAddr, challenge: i32) -> bool {
        let times = [now, now.saturating_sub(PERIOD)];
        times
            .iter()
            .any(|&time| self.issue(time, address) == challenge)
    }
}

/// How often something may be done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allowance {
    /// How many times at once, after a rest.
    pub burst: u32,
    /// The milliseconds that earn one more.
    pub interval: u32,
}

impl Allowance {
    /// The engines' allowance for the requests of one address.
    pub const ADDRESS: Self = Self {
        burst: 10,
        interval: 1000,
    };
    /// The engines' allowance for all replies together.
    pub const TOTAL: Self = Self {
        burst: 10,
        interval: 100,
    };

    /// When the allowance will be whole again if it is used now, unless it is used up. `whole_at`
    /// is what this last gave, or 0.
    pub fn spend(self, now: Time, whole_at: Time) -> Option<Time> {
        let later = whole_at.max(now) + Time::from(self.interval);
        (later - now <= Time::from(self.burst) * Time::from(self.interval)).then_some(later)
    }
}

/// Limits the replies to each address and to all, so that a server cannot amplify a flood.
/// Addresses share 4,096 buckets, and an IPv6 network of 64 bits counts as one address.
#[derive(Clone, Debug)]
pub struct RateLimiter {
    seed: u64,
    each: Allowance,
    total: Allowance,
    buckets: Box<[Time]>,
    total_bucket: Time,
}

impl RateLimiter {
    /// The seed must be random, or a stranger can choose whose bucket to share.
    pub fn new(seed: u64, each: Allowance, total: Allowance) -> Self {
        Self {
            seed,
            each,
            total,
            buckets: vec![0; BUCKETS].into(),
            total_bucket: 0,
        }
    }

    /// Whether to answer a request from this address. If so, it is counted.
    pub fn allows(&mut self, now: Time, address: IpAddr) -> bool {
        let mut hasher = DefaultHasher::new();
        match address.to_canonical() {
            IpAddr::V4(address) => (self.seed, address).hash(&mut hasher),
            IpAddr::V6(address) => (self.seed, address.to_bits() >> 64).hash(&mut hasher),
        }
        let bucket = &mut self.buckets[hasher.finish() as usize % BUCKETS];
        let spent = self
            .each
            .spend(now, *bucket)
            .zip(self.total.spend(now, self.total_bucket));
        if let Some(times) = spent {
            (*bucket, self.total_bucket) = times;
        }
        spent.is_some()
    }
}
