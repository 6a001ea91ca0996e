//! The workbench, on modules that q3lcc compiled.

mod coverage;
mod sample;
mod sanitizer;
mod sources;
