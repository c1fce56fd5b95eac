//! nur against programs that other people wrote. Each part installs what it needs under
//! `target/interop`, except for the system's browser, and fails if it cannot run.

#[cfg(target_os = "linux")]
mod chromium;
mod editor;
#[cfg(target_os = "linux")]
mod harbor;
pub(crate) mod install;
mod installed;
mod macos;
pub(crate) mod mcp;
mod models;
#[cfg(target_os = "linux")]
mod ordinary_work;
mod release_lints;
mod reuse;
pub(crate) mod search;

use crate::shell::Part;

#[rustfmt::skip]
pub(crate) const PARTS: &[Part] = &[
    ("acp", editor::run),
    ("aimock", models::aimock::run),
    ("install-archive", installed::from_archive),
    ("install-git", installed::from_git),
    #[cfg(target_os = "linux")]
    ("chromium", chromium::run),
    #[cfg(target_os = "linux")]
    ("harbor", harbor::run),
    ("llamacpp", models::local::llamacpp),
    ("macos", macos::run),
    ("mcp-conformance", mcp::conformance::stable),
    ("mcp-conformance-alpha", mcp::conformance::alpha),
    #[cfg(target_os = "linux")]
    ("mcp-servers", mcp::servers::run),
    ("ollama", models::local::ollama),
    #[cfg(target_os = "linux")]
    ("ordinary-work", ordinary_work::run),
    ("real-crate", models::real_crate::run),
    ("release-lints", release_lints::run),
    ("reuse", reuse::run),
    ("sdk-types", models::sdk::run),
    ("search", search::run),
    ("small-model", models::small_model::run),
];
