//! Sessions that other processes can find and reach. There is no daemon: a session is one process,
//! with a [`Record`] of how it stands and a private socket, both in one directory, the [`Registry`].
//!
//! A [`Host`] keeps those for the session of this process. An [`Entry`] is another process's session,
//! which can be attached to, answered, waited for and stopped.
//!
//! # Decisions
//!
//! - **A lock says that a session is alive.** The system frees it however the process ends, so a crash
//!   is seen with no heartbeat, and a session that waits uses no processor time.
//! - **Listing reads files and wakes nobody.**
//! - **Waiting and stopping use no event.** They need only the record, whose readers skip what they do
//!   not know, so they work on a session that an older or newer nur runs.
//! - **Only the owner gets in.** The directory is theirs alone, and each peer's user is checked too.

#![forbid(unsafe_code)]

mod answer;
mod client;
mod error;
mod host;
mod record;
mod registry;
mod server;
mod socket;
mod tracker;
pub mod wording;

pub use error::Error;
pub use host::Host;
pub use record::{Record, State};
pub use registry::{Entry, Registry};
