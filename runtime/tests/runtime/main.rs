//! The runtime as an embedder sees it. Tests of meaning run on every backend and frame model.

mod api;
mod budgets;
mod caching;
mod conformance;
mod engine_rules;
mod faults;
mod field_faults;
mod flight;
mod float_modes;
mod frames;
mod golden;
mod hosts;
mod loading;
mod masks;
#[expect(dead_code, reason = "the example's `main` is only compiled")]
mod readme;
mod retreats;
mod rollback;
mod services;
mod stopping;
mod storage;
mod support;
mod tiers;
