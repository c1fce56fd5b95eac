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
//! - **No encoding is guessed.** A file is UTF-8, UTF-16 by its mark, or whatever the call names.
//! - **The shell is [`nur_shell`]'s.** Its main types are exported here too.
//! - **Arguments are read leniently.** Numbers in quotes and other agents' parameter names are
//!   accepted, and [`Workspace::translate`] takes their tools' names. No argument is passed over in
//!   silence, and every error says what to do next.
//! - **Results are deterministic.** They are sorted and hold no timings, so a caller can tell
//!   when a model is going round in circles.

#![forbid(unsafe_code)]

mod cut;
mod diff;
mod discovery;
mod edit;
mod encoding;
mod files;
mod image;
mod notebook;
mod plural;
mod search;
mod seen;

mod spill;
mod task;
mod todo;
mod translate;
mod workspace;

pub use diff::file_diff;
pub use discovery::{TOOL_CALL, ToolSearch, tool_call_spec, unwrap_tool_call};
pub use files::{ApplyPatch, EditFile, ReadFile, WriteFile};
pub use image::{ImageError, load_image, prepare_image, prepare_images};
pub use nur_shell::{AfterCommand, Bash, Job, JobSummary, Launch, Launcher, Shell};
pub use search::{Glob, Grep, ListDir};
pub use spill::{limit_output, spill};
pub use todo::TodoWrite;
pub use translate::unknown_tool;
pub use workspace::Workspace;
