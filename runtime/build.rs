//! Declares the flag that leaves out recordings and snapshots.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(qvm_no_storage)");
}
