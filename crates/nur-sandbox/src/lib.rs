//! Turns a [`Policy`] into a confined command.
//!
//! A [`Sandbox`] holds what lasts a session: the back end, a temporary directory and the proxy.
//! It makes an [`Enclosure`] for each policy, which gives a [`Command`](std::process::Command).
//! Run one long-lived process with it and let it start the rest, and the walls are paid for once.
//! `examples/confine.rs` shows the whole round.
//!
//! # Decisions
//!
//! - **The program runs itself again** to build the walls, so that this is ordinary code with
//!   ordinary errors, and nothing has to be installed. Call [`enter_if_asked`] first in `main`.
//! - **TCP sockets belong to the host, and seccomp hands each `connect` to the parent.** A server
//!   that a command starts is therefore on the real loopback with no forwarding, and a connection
//!   to anything else can wait for an answer. The parent connects with its own copy of the
//!   address, so the command cannot change it after the check. Both Linux back ends share this.
//! - **What cannot be made read-only is refused call by call, and put back besides.** Nothing can be
//!   mounted on a path that does not exist without leaving litter, and Landlock cannot carve a path
//!   out of a writable tree. A [`Watch`] catches what gets past the check.
//! - **Git is lent the protected files.** It cannot switch or merge around one, so it may write
//!   them, and what it wrote stays only if it comes from a commit older than the session.
//! - **Walls are tied to inodes**, so a file that is replaced from outside slips out of them.
//!   [`Enclosure::is_stale`] tells when to make a new one.

mod backend;
mod blocked;
mod caches;
mod credentials;
mod detect;
mod enclosure;
mod environment;
mod error;
mod explain;
mod git;
mod guard;
mod layout;
#[cfg(target_os = "linux")]
mod linux;
mod net;
mod observer;
mod options;
#[cfg(any(target_os = "macos", test))]
mod profile;
mod reach;
mod sandbox;
mod scratch;
#[cfg(target_os = "macos")]
mod seatbelt;
mod shared;
mod snapshot;
mod stamps;
mod tmp;
mod watch;

pub use backend::Backend;
pub use blocked::Blocked;
pub use enclosure::Enclosure;
pub use error::Error;
pub use git::{Past, tends_repository};
pub use layout::{Lending, Policy};
#[cfg(target_os = "linux")]
use linux as platform;
pub use net::{Decide, Destination};
pub use nur_fs::Write;
pub use observer::Observer;
pub use options::Options;
pub use platform::enter_if_asked;
pub use sandbox::Sandbox;
#[cfg(target_os = "macos")]
use seatbelt as platform;
pub use watch::Watch;
