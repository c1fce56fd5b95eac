//! nur against programs that other people wrote. Each part installs what it needs under
//! `target/interop`, and fails if it cannot run.

mod editor;
mod install;
mod macos;
mod models;
#[cfg(target_os = "linux")]
mod ordinary_work;

use crate::shell::Part;

#[rustfmt::skip]
pub(crate) const PARTS: &[Part] = &[
    ("acp", editor::run),
    ("aimock", models::aimock::run),
    ("llamacpp", models::local::llamacpp),
    ("macos", macos::run),
    ("ollama", models::local::ollama),
    #[cfg(target_os = "linux")]
    ("ordinary-work", ordinary_work::run),
    ("real-crate", models::real_crate::run),
    ("sdk-types", models::sdk::run),
];
