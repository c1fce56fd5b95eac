//! Other people's programs, installed once under `target/interop`.

use std::{
    fs,
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use nur_testkit::{Running, wait_until};

use crate::shell::{root, run};

/// The directory `name`, which `fill` makes unless it already holds these very packages.
pub(crate) fn once(name: &str, packages: &[&str], fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let directory = root().join("target/interop").join(name);
    let receipt = directory.join(".installed");
    let wanted = packages.join("\n");
    if fs::read_to_string(&receipt).ok().as_ref() != Some(&wanted) {
        if directory.exists() {
            fs::remove_dir_all(&directory)?;
        }
        fill(&directory).with_context(|| format!("could not install {}", packages.join(", ")))?;
        fs::write(receipt, wanted)?;
    }
    Ok(directory)
}

/// Packages from conda-forge. Returns their prefix.
pub(crate) fn conda(name: &str, packages: &[&str]) -> Result<PathBuf> {
    let create = ["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"];
    once(name, packages, |prefix| run(Command::new("micromamba").args(create).arg(prefix).args(packages)))
}

/// The `rg` that nur's searches are compared with.
pub(crate) fn ripgrep() -> Result<PathBuf> {
    Ok(conda("ripgrep", &["ripgrep"])?.join("bin/rg"))
}

/// Packages from PyPI. Returns the directory of their programs, and of their `python`.
pub(crate) fn pip(name: &str, packages: &[&str]) -> Result<PathBuf> {
    let prefix = once(name, packages, |prefix| {
        run(Command::new("python3").args(["-m", "venv"]).arg(prefix))?;
        run(Command::new(prefix.join("bin/pip")).args(["install", "--quiet", "--no-compile"]).args(packages))
    })?;
    Ok(prefix.join("bin"))
}

/// Packages from npm. Returns the directory of their programs.
pub(crate) fn npm(name: &str, packages: &[&str]) -> Result<PathBuf> {
    let install = ["install", "--silent", "--no-audit", "--prefix"];
    let prefix =
        once(name, packages, |prefix| run(Command::new("npm").args(install).arg(prefix).args(packages)))?;
    Ok(prefix.join("node_modules/.bin"))
}

/// Starts the server that `command` makes for a free loopback port, and waits until it listens.
pub(crate) fn serve(command: impl FnOnce(u16) -> Command) -> Result<(Running, u16)> {
    let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let server = Running::start(&mut command(address.port()), None);
    wait_until("the server to listen", || TcpStream::connect(address).is_ok());
    Ok((server, address.port()))
}
