//! What the releases' docs show, built and run against today's code.

#[cfg(target_os = "linux")]
mod c;
mod files;
// Formatting would change the documented lines.
#[rustfmt::skip]
mod fragments;
mod names;
#[rustfmt::skip]
mod readme;

mod examples {
    mod custom_traps;
    mod game_loop;
    mod hello;
    mod threads;
}
