//! All that depends on the system.

use std::io;

/// Calls `heard` on another thread, with the number of each SIGINT and SIGTERM.
#[cfg(unix)]
pub fn listen_for_signals(mut heard: impl FnMut(u8) + Send + 'static) -> io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};

    // Once SIGXFSZ is caught, a write past `ulimit -f` is an error like any other.
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGXFSZ])?;
    let listen = move || {
        for signal in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            heard(signal as u8);
        }
    };
    std::thread::Builder::new().spawn(listen).map(drop)
}

/// Calls `heard` on another thread, with SIGINT's number for each Ctrl-C.
#[cfg(windows)]
pub fn listen_for_signals(mut heard: impl FnMut(u8) + Send + 'static) -> io::Result<()> {
    const SIGINT: u8 = 2;
    ctrlc::set_handler(move || heard(SIGINT)).map_err(io::Error::other)
}
