//! Makes a program's output fit for a model to read.
//!
//! [`clean`] removes escape codes and the lines that a program drew over. [`cut`] shortens text
//! that is over a limit, by what it says:
//!
//! | The text is | What survives |
//! |---|---|
//! | A log | The totals, the first error of each kind with its context, the other errors, then the two ends. Passing tests and repeated warnings go first. |
//! | A search or a diff | Every file's name and counts, then an equal share of each file's lines |
//! | Anything else | Its two ends |
//!
//! ```
//! use nur_output::{Source, cut};
//!
//! let noise = "a.c:1:1: warning: unused variable\n".repeat(500);
//! let log = format!("{noise}a.c:9:1: error: expected ';'\n{noise}");
//! assert!(cut(&log, Source::Command, 1_000, "Ask for less.").contains("error: expected ';'"));
//! ```

#![forbid(unsafe_code)]

mod clean;
mod ends;
mod files;
mod log;

pub use clean::{between_escapes, clean, strip_escapes, unfinished_escape};

/// Where a text came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// A program, whose output may be a log.
    Command,
    Other,
}

/// Shortens `text` to `max_chars`, and marks each gap. `advice` says where the rest is; it counts
/// towards the limit, unless it would take more than half of it.
pub fn cut(text: &str, source: Source, max_chars: usize, advice: &str) -> String {
    const NOTICE: usize = 64;
    if text.chars().nth(max_chars).is_none() {
        return text.into();
    }
    let room = max_chars.saturating_sub(advice.len() + NOTICE).max(max_chars / 2);
    files::cut(text, room, advice)
        .or_else(|| (source == Source::Command).then(|| log::cut(text, room, advice)).flatten())
        .unwrap_or_else(|| ends::cut(text, room, advice))
}
