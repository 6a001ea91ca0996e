//! What can go wrong.

/// Why something could not be read or sent.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A message ends too soon, or a client's is not valid.
    #[error(transparent)]
    Packet(#[from] qvm_usercmd::Error),
    /// A datagram or a message breaks this rule of the protocol.
    #[error("the message is not valid: {0}")]
    Invalid(&'static str),
    /// The datagram is a copy, has been overtaken, or follows a fragment that was lost.
    #[error("the datagram is out of order")]
    OutOfOrder,
    /// A client asks for this version of the protocol.
    #[error("protocol {0} is not served, only 68 and 71")]
    Protocol(i32),
    /// Something is too large for the protocol.
    #[error("over the limit of {limit} {what}")]
    Limit {
        /// The most that is allowed.
        limit: usize,
        /// What the limit counts.
        what: &'static str,
    },
    /// A demo could not be read or written.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

pub(crate) fn require(holds: bool, otherwise: &'static str) -> Result<(), Error> {
    holds.then_some(()).ok_or(Error::Invalid(otherwise))
}

pub(crate) fn within(count: usize, limit: usize, what: &'static str) -> Result<(), Error> {
    (count <= limit)
        .then_some(())
        .ok_or(Error::Limit { limit, what })
}
