//! The workflows, the install script, and the dependencies' licences and sources.

use std::{env, process::Command};

use anyhow::Result;

use super::install::conda;
use crate::shell::{self, root};

pub(super) fn run() -> Result<()> {
    let programs = conda("release-lints", &["actionlint", "cargo-deny", "shellcheck"])?.join("bin");
    // actionlint finds shellcheck there, and gives it each step's script.
    let path = format!("{}:{}", programs.display(), env::var("PATH")?);
    for (program, args) in [
        ("actionlint", &[][..]),
        ("shellcheck", &["xtask/src/dist/install.sh"]),
        ("cargo-deny", &["check", "--config", ".cargo/deny.toml", "licenses", "sources"]),
    ] {
        shell::run(Command::new(program).args(args).env("PATH", &path).current_dir(root()))?;
        println!("{program} passes");
    }
    Ok(())
}
