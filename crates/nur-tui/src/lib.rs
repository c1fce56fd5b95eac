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
mod attention;
mod background;
mod composer;
mod conversation;
mod dialog;
mod diff;
mod directories;
mod external;
mod footer;
mod highlighting;
mod lending;
mod menu;
mod options;
mod pager;
mod review;
mod runner;
mod terminal;
mod thread;
mod timer;

pub use attention::Notifications;
pub use options::Options;
pub use runner::{Error, Exit};
pub use thread::run;
