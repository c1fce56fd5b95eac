//! The official MCP conformance suite and reference servers.

pub(crate) mod conformance;
#[cfg(target_os = "linux")]
pub(crate) mod servers;

use std::{env, ffi::OsString};

use anyhow::Result;

use super::install;

/// The `PATH`, led by a Node.js that is new enough for them.
fn path() -> Result<OsString> {
    let node = install::conda("node", &["nodejs=22"])?;
    let rest = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths([node.join("bin")].into_iter().chain(env::split_paths(&rest)))?)
}
