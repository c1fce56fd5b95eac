//! Timings. A part drives the release binary; `library` runs each crate's own `benches/`.

mod background;
mod features;
mod mcp;
mod process;
#[cfg(target_os = "linux")]
mod sandbox;
mod search;
mod sessions;
#[cfg(target_os = "linux")]
mod tasks;
mod terminal;
mod tools;
mod undo;
mod upload;
mod web;
mod wires;

use std::time::Duration;

use crate::shell::{Part, cargo, run};

#[rustfmt::skip]
pub(crate) const PARTS: &[Part] = &[
    ("background", background::run),
    ("features", features::run),
    ("library", || run(&mut cargo(&["bench", "--workspace", "--bench", "*"]))),
    ("mcp", mcp::run),
    #[cfg(target_os = "linux")]
    ("sandbox", sandbox::run),
    ("search", search::run),
    ("sessions", sessions::run),
    #[cfg(target_os = "linux")]
    ("tasks", tasks::run),
    ("terminal", terminal::run),
    ("tools", tools::run),
    ("undo", undo::run),
    ("upload", upload::run),
    ("web", web::run),
    ("wires", wires::run),
];

fn median(runs: usize, mut measure: impl FnMut() -> Duration) -> Duration {
    let mut times: Vec<_> = (0..runs).map(|_| measure()).collect();
    times.sort();
    times[runs / 2]
}
