//! Links the program at a fixed address on Linux. A position-independent one has a hundred thousand
//! pointers to fix up at each start, in nur and in each helper process: a quarter of the time to the
//! first request, and 4 MB of memory a process. Libraries, heap and stack still get random addresses.

use std::env::var;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is = |name, value| var(name).is_ok_and(|actual| actual == value);
    // A static program needs `-C relocation-model=static` for this, which only its builder can pass.
    let is_static = var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
