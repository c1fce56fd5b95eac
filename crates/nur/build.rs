//! Has the linker lay the program out so that it starts soon, in little memory.

use std::{env::var, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=order.txt");
    let value = |name| var(name).unwrap_or_default();
    if !value("TARGET").ends_with("-linux-gnu") {
        return Ok(());
    }
    // At a fixed address, neither nur nor its helpers have 50,000 pointers to fix up as they start.
    // Libraries, heap and stack still get random ones. A static program would need a compiler flag too.
    if !value("CARGO_CFG_TARGET_FEATURE").contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    // Other linkers, such as mold, take no such script.
    let has_usual_linker = var("RUSTC_LINKER").is_err() && !value("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if value("PROFILE") == "release" && has_usual_linker {
        let script = format!("{}/order.ld", value("OUT_DIR"));
        fs::write(&script, linker_script(&fs::read_to_string("order.txt")?))?;
        println!("cargo::rustc-link-arg-bins=-T{script}");
    }
    Ok(())
}

/// Puts the functions of each paragraph side by side. A name that has gone matches nothing, and does no harm.
fn linker_script(order: &str) -> String {
    let sections = |prefix: &str| format!(".text.{prefix}* .text.unlikely.{prefix}*\n");
    let group = |prefixes: &str| format!("*({})\n", prefixes.lines().map(sections).collect::<String>());
    let groups: String = order.split("\n\n").skip(1).map(group).collect();
    // There, they also keep the constants off a huge page, which the kernel would map whole.
    format!("SECTIONS {{ .text.hot : {{ {groups} }} }} INSERT BEFORE .rodata;")
}
