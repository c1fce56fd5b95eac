//! A nur session: the components, wired together behind a [`Connection`].
//!
//! A prompt flows one way: view → `Op` → agent → model → gate → tool → journal → `Event` → view.
//! Each module here joins one component to the session. Logic that could be tested alone lives in
//! the component.
//!
//! A program that calls [`start`] must call [`become_helper_if_asked`] first thing in `main`.

mod announce;
mod attachments;
mod briefing;
mod budget;
mod checks;
mod commands;
mod compaction;
mod configure;
mod confinement;
mod consent;
mod destination;
mod doctor;
mod endpoint;
mod gate;
mod history;
mod hooks;
mod host_files;
mod inbox;
mod login;
mod mcp;
mod memory;
mod meter;
mod output_schema;
mod prompt;
mod replay;
mod resume;
mod search;
mod serve;
mod session;
mod settings;
mod skills;
mod subagents;
mod submission;
mod toolbox;
mod undo;
mod view;
mod web;
mod window;

use std::sync::Arc;

pub use configure::{bare, effective_settings, effective_value, forget_keys, halt, outranked};
pub use consent::{consent_report, skipped};
pub use destination::Destination;
pub use doctor::examine;
pub use gate::check_permission;
pub use mcp::{McpReport, mcp_log_in, mcp_log_out, mcp_reports};
pub use nur_agent::Halt;
use nur_model::Editor;
use nur_protocol::Connection;
pub use nur_providers::{Finding, Health};
pub use nur_tools::load_image;
pub use output_schema::OutputSchema;
pub use resume::session_halt;
pub use search::{check_indexing, code_index, describe_clearing, describe_hits, describe_index};
pub use settings::{Workspace, warnings};
pub use undo::{Direction, Reverted, revert};

/// How a session begins.
pub struct Launch {
    pub workspace: Workspace,
    pub resume: Resume,
    /// Whether a person is there to answer questions.
    pub attended: bool,
    pub output_schema: Option<OutputSchema>,
    /// An editor whose buffers the file tools use in place of the disk.
    pub editor: Option<Arc<dyn Editor>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Resume {
    #[default]
    No,
    /// The last session in the working directory.
    Latest,
    /// By its id, or a unique prefix of it.
    Session(String),
}

/// Starts a session as a task of the current tokio runtime.
pub fn start(launch: Launch) -> Result<Connection, Halt> {
    let (connection, endpoint) = Connection::pair();
    let session = session::Session::new(launch, endpoint.events)?;
    tokio::spawn(serve::serve(session, endpoint.ops));
    Ok(connection)
}

/// A session runs the program again to supervise its children. In such a run, this never returns.
pub fn become_helper_if_asked() {
    nur_sandbox::enter_if_asked();
    nur_process::become_warden_if_asked();
}
