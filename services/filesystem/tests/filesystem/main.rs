//! The filesystem against results recorded from real engines, and against bad input.

mod archive;
mod checksums;
mod containment;
mod handles;
mod irregular;
mod mounting;
mod names;
mod scenarios;
mod tree;
