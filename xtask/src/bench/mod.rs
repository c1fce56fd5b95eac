//! Timings. A part drives the release binary; `library` runs each crate's own `benches/`.

mod features;
mod mcp;
#[cfg(target_os = "linux")]
mod sandbox;
mod search;
mod sessions;
mod terminal;
mod tools;
mod undo;
mod web;
mod wires;

use crate::shell::{Part, cargo, run};

#[rustfmt::skip]
pub(crate) const PARTS: &[Part] = &[
    ("features", features::run),
    ("library", || run(&mut cargo(&["bench", "--workspace", "--bench", "*"]))),
    ("mcp", mcp::run),
    #[cfg(target_os = "linux")]
    ("sandbox", sandbox::run),
    ("search", search::run),
    ("sessions", sessions::run),
    ("terminal", terminal::run),
    ("tools", tools::run),
    ("undo", undo::run),
    ("web", web::run),
    ("wires", wires::run),
];
