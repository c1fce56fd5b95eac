//! nur's terminal UI: a view over [`Op`](nur_protocol::Op) and [`Event`](nur_protocol::Event)
//! that knows nothing else of the agent. `examples/terminal_ui.rs` puts it over a toy session.
//!
//! - **It draws inline.** A finished line goes to the terminal's own scrollback once. Only a live
//!   area, smaller than the screen, is redrawn, so a frame costs the same however long the session.
//! - **It never asks the terminal anything.** The first frame waits for no reply; colours come
//!   from the user's palette, and the cursor moves only relative to itself.
//! - **Keys come first.** Grammars and file lists are loaded on other threads when first needed.
//!   An idle session has no timer and writes nothing.
//! - **Text stays text.** Everything drawn passes through one type that cannot hold a control
//!   character.
//!
//! ```no_run
//! # async fn example() -> Result<(), nur_tui::Error> {
//! let (view, _session) = nur_protocol::Connection::pair();
//! nur_tui::run(view, nur_tui::Options::default()).await?;
//! # Ok(())
//! # }
//! ```

mod app;
mod composer;
mod conversation;
mod dialog;
mod editor;
mod external;
mod footer;
mod markdown;
mod menu;
mod pager;
mod places;
mod runner;
mod terminal;
mod text;

use std::{ffi::OsString, io, path::PathBuf};

use nur_protocol::Connection;
use tokio::time::{Instant, sleep_until};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Draws without colours, as `NO_COLOR` asks.
    pub no_color: bool,
    /// Shown as `~`. Files are never scanned in it, or above it.
    pub home: Option<PathBuf>,
    /// The shell command that Ctrl+G runs, with a file's name appended. `vi` if there is none.
    pub editor: Option<OsString>,
}

/// Why the UI ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// The person quit, or the session closed.
    Quit,
    /// A signal of this number arrived. A terminal that has gone counts as `SIGHUP`.
    Signal(i32),
}

#[derive(Debug, thiserror::Error)]
#[error("could not use the terminal")]
pub struct Error(#[from] io::Error);

/// Runs the UI on standard input and output, which must be a terminal, then shuts the session
/// down. The terminal is restored however it ends.
pub async fn run(connection: Connection, options: Options) -> Result<Exit, Error> {
    Ok(runner::run(connection, options).await?)
}

/// A result from one of the UI's own threads or tasks.
enum Background {
    Highlighted(text::Line),
    Files { query: String, paths: Vec<String> },
    Clipboard(Option<nur_model::Image>),
}

/// Waits for a deadline, or for ever.
async fn until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}
