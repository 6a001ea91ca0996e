//! The targets. Each takes any bytes, and panics only on a bug.

mod direct;
mod files;
mod protocol;
mod script;
mod services;
mod traps;
mod vm;

pub use direct::{direct, direct_calls};
pub use files::{assembler, loader, recording};
pub use protocol::{client_end, connectionless, demo, message, server_end};
pub use script::script;
pub use services::{bsp, pk3, usercmd};
pub use traps::marshalling;
pub use vm::{generated, generated_case, mutated, mutated_case};

/// A target's function.
pub type Target = fn(&[u8]);

/// Every target, by the name of its binary and of its folder in `fuzz/corpus`.
pub const ALL: [(&str, Target); 16] = [
    ("loader", loader),
    ("generated", generated),
    ("mutated", mutated),
    ("marshalling", marshalling),
    ("direct", direct),
    ("assembler", assembler),
    ("usercmd", usercmd),
    ("script", script),
    ("connectionless", connectionless),
    ("message", message),
    ("demo", demo),
    ("server_end", server_end),
    ("client_end", client_end),
    ("bsp", bsp),
    ("pk3", pk3),
    ("recording", recording),
];
