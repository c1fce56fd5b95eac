//! Type-checks and lints the workspace and its tests for macOS, as CI does there. Nothing here runs it.

use std::{env, fs, os::unix::fs::PermissionsExt, process::Command};

use anyhow::Result;

use super::install::conda;
use crate::shell::{self, root};

const TARGET: &str = "aarch64-apple-darwin";

/// Stands in for Apple's C compiler and archiver, since a check never links what they make.
const NO_COMPILER: &str = r#"#!/bin/sh
case "$1" in cq* | crs* | s | sD) exec touch "$2" ;; esac
for argument; do
    [ "$previous" = -o ] && touch "$argument"
    previous=$argument
done
exit 0
"#;

pub(super) fn run() -> Result<()> {
    let toolchain = conda("macos", &["rust=1.96.0", &format!("rust-std-{TARGET}=1.96.0")])?;
    let compiler = toolchain.join("no-compiler");
    fs::write(&compiler, NO_COMPILER)?;
    fs::set_permissions(&compiler, fs::Permissions::from_mode(0o755))?;
    let path = format!("{}:{}", toolchain.join("bin").display(), env::var("PATH")?);
    let mut check = Command::new(toolchain.join("bin/cargo"));
    check
        .args(["clippy", "--workspace", "--all-targets", "--target", TARGET, "--target-dir"])
        .arg(toolchain.join("target"))
        .args(["--", "--deny", "warnings"]);
    check.current_dir(root()).env("PATH", path).env("RUSTC", toolchain.join("bin/rustc"));
    shell::run(check.env(format!("CC_{TARGET}"), &compiler).env(format!("AR_{TARGET}"), &compiler))
}
