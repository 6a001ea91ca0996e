//! Keeps the library in memory when the engine unloads it, as it does at every map change, so that
//! compiled code is reused and the compiler's thread never runs in unmapped code.
//! On Windows the library asks for that itself.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    }
}
