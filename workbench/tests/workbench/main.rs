//! The workbench, on modules that q3lcc compiled.

mod coverage;
mod debugger;
mod editor;
mod generated;
mod sample;
mod sanitizer;
mod sources;
