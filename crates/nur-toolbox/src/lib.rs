//! The tools of a session, by how long each lasts.
//!
//! | Type | Holds | Lasts for |
//! |---|---|---|
//! | [`mcp::Servers`] | MCP servers and their tools | The process |
//! | [`Shells`] | The user's shell set-up, and their terminal | The process |
//! | [`web::WebTools`] | The browser, and a page that was left half read | A conversation |
//! | [`Kit`] | The file and shell tools, with their directory, jobs and what has been read | An agent |
//! | [`Toolbox`] | All of those and the rest, as the gate finds them and a request lists them | A turn |
//!
//! Names, their order in a request, and when each is listed come from `nur-registry`.

#![forbid(unsafe_code)]

mod ask_user;
mod continuity;
mod entry;
mod images;
mod kit;
mod limits;
pub mod mcp;
mod shells;
pub mod skills;
mod submit_plan;
mod surroundings;
mod toolbox;
pub mod web;

pub use continuity::StoredShell;
pub use entry::Entry;
pub use images::ImageCheck;
pub use kit::Kit;
pub use limits::Limits;
pub use shells::Shells;
pub use surroundings::surroundings;
pub use toolbox::{Access, Listing, Toolbox};
