//! The tools that a coding agent works with: files, search, a shell and a task list. Each one is
//! a [`nur_model::Tool`], which declares a call's effects and leaves permission to its caller.
//!
//! ```
//! use nur_model::{Tool, ToolContext};
//! use nur_tools::{ListDir, Workspace};
//!
//! # tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
//! let workspace = Workspace::new(env!("CARGO_MANIFEST_DIR"));
//! let listing = ListDir::new(&workspace).run(serde_json::json!({}), ToolContext::default()).await.unwrap();
//! assert!(listing.content[0].as_text().unwrap().contains("Cargo.toml"));
//! # });
//! ```
//!
//! # Decisions
//!
//! - **Files are bytes.** An edit splices one span, so line endings, a byte-order mark and bytes
//!   that are not UTF-8 survive. So do modes, owners and links.
//! - **Matching may be loose; writing is not.** Text that differs from the file in indentation or
//!   typographic quotes still matches if it is unique, and lines that the model did not change
//!   keep the file's own bytes.
//! - **Each command gets a fresh shell,** started while the model thinks. Only the directory is
//!   carried over, so one command cannot leave the next in a strange state.
//! - **Arguments are read leniently.** Numbers in quotes and other agents' parameter names are
//!   accepted, and every error says what to do next.
//! - **Results are deterministic.** They are sorted and hold no timings, so a caller can tell
//!   when a model is going round in circles.

#![forbid(unsafe_code)]

mod diff;
mod discovery;
mod edit;
mod files;
mod image;
mod plural;
mod search;
mod seen;
mod shell;
mod spill;
mod task;
mod todo;
mod workspace;

pub use diff::file_diff;
pub use discovery::{TOOL_CALL, ToolSearch, tool_call_spec, unwrap_tool_call};
pub use files::{ApplyPatch, EditFile, ReadFile, WriteFile};
pub use image::{ImageError, load_image};
pub use search::{Glob, Grep, ListDir};
pub use shell::{AfterCommand, Bash, Job, JobSummary, Launch, Launcher, Shell};
pub use spill::{limit_output, spill};
pub use todo::TodoWrite;
pub use workspace::Workspace;
