//! Timings. A part drives the release binary; `library` runs each crate's own `benches/`.

mod background;
#[cfg(target_os = "linux")]
mod bill;
mod features;
mod link;
mod mcp;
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

use std::{iter, time::Duration};

use crate::{
    shell::{Part, cargo, run},
    statistics::{median, milliseconds},
};

#[rustfmt::skip]
pub(crate) const PARTS: &[Part] = &[
    ("background", background::run),
    #[cfg(target_os = "linux")]
    ("bill", bill::run),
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

fn median_ms(times: impl IntoIterator<Item = Duration>) -> f64 {
    milliseconds(median(times))
}

fn median_of_runs(runs: usize, measure: impl FnMut() -> Duration) -> Duration {
    median(iter::repeat_with(measure).take(runs))
}
