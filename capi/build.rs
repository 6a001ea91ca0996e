//! Gives the shared library the name by which programs look for it when they start.

use std::env;

/// Its number is that of the ABI, which a release never breaks.
const SONAME: &str = "libqvm_capi.so.0";

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    match env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux") => {
            println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,{SONAME}");
            link_in_target_folder();
        }
        Ok("macos") => {
            println!("cargo::rustc-link-arg-cdylib=-Wl,-install_name,@rpath/libqvm_capi.dylib");
        }
        _ => {}
    }
}

#[cfg(not(unix))]
fn link_in_target_folder() {}

/// Cargo makes no file of that name, and a program that is linked in the target folder needs one.
/// An installed library does not, so a failure is no error.
#[cfg(unix)]
fn link_in_target_folder() {
    let output = env::var_os("OUT_DIR").unwrap_or_default();
    // It is PROFILE/build/PACKAGE/out.
    let Some(profile) = std::path::Path::new(&output).ancestors().nth(3) else {
        return;
    };
    for folder in [profile, &profile.join("deps")] {
        let _ = std::os::unix::fs::symlink("libqvm_capi.so", folder.join(SONAME));
    }
}
