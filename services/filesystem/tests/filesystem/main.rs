//! The filesystem against results recorded from real engines, and against bad input.

mod archive;
mod checksums;
mod containment;
mod handles;
mod mounting;
mod scenarios;
mod tree;
