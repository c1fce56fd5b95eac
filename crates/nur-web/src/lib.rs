//! Three tools that reach the web: [`WebFetch`], [`WebSearch`] and [`Browser`].
//!
//! None of them decides what may be contacted. Each declares what it can foresee, and puts the rest
//! to [`Host::permit`](nur_model::Host::permit): a redirect, the private address behind a name, a
//! request that a page makes. `examples/fetch_page.rs` shows a call.
//!
//! # Decisions
//!
//! - **A name is cleared, then looked up once, and the connection goes to what was found.** A lookup
//!   alone can carry data out, and a second one could give another answer.
//! - **The browser has two walls.** Each request is paused until its URL is cleared. Behind that,
//!   the browser's only way out is a relay that connects to cleared addresses, which also stops what
//!   the protocol cannot pause, such as a WebSocket.
//! - **The browser is driven over a pipe.** A debugging port would hand it to every other process
//!   on the machine. The dozen commands in use need no generated client.
//! - **Options are asked for at each call**, so an unused tool costs nothing and a changed setting
//!   needs no restart.

mod body;
mod browser;
mod fetch;
mod html;
mod network;
mod search;

pub use browser::{Browser, BrowserOptions, HOW_TO_INSTALL, find_browser};
pub use fetch::WebFetch;
pub use network::Network;
use nur_model::{ToolContext, ToolError};
pub use search::{SearchOptions, Service, WebSearch};

type Result<T, E = ToolError> = std::result::Result<T, E>;

/// Gives a tool its options.
type Source<T> = Box<dyn Fn() -> Result<T> + Send + Sync>;

async fn unless_cancelled<T>(context: &ToolContext, work: impl Future<Output = Result<T>>) -> Result<T> {
    let outcome = context.cancel.run_until_cancelled(work).await;
    outcome.unwrap_or_else(|| Err(ToolError::Interrupted("The user interrupted this call.".into())))
}

/// Text from a page as one line of at most `limit` characters.
fn one_line(text: &str, limit: usize) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}
