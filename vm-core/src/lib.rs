//! The QVM format and its meaning: loader, verifier, guest memory and faults.
