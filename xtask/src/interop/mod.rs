//! nur against programs that other people wrote. Each part installs what it needs under
//! `target/interop`, and fails if it cannot run.

mod macos;
#[cfg(target_os = "linux")]
mod ordinary_work;

use std::{path::PathBuf, process::Command};

use anyhow::Result;

use crate::shell::{Part, root, run};

#[rustfmt::skip]
pub(crate) const PARTS: &[Part] = &[
    ("macos", macos::run),
    #[cfg(target_os = "linux")]
    ("ordinary-work", ordinary_work::run),
];

/// A folder with these packages of conda-forge, which `micromamba` installs the first time.
fn conda(name: &str, packages: &[&str]) -> Result<PathBuf> {
    let prefix = root().join("target/interop").join(name);
    if !prefix.join("bin").exists() {
        let mut install = Command::new("micromamba");
        run(install.args(["create", "-q", "-y", "-c", "conda-forge", "-p"]).arg(&prefix).args(packages))?;
    }
    Ok(prefix)
}
