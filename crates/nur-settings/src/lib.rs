//! The settings of a running nur. `nur-config` reads the files; this crate keeps the reading that is
//! in force ([`LiveSettings`]) and all that follows from one reading ([`Resolved`]): the endpoint, the
//! rules, the secrets and the variables that children get.
//!
//! A change of the settings replaces the [`Resolved`] whole. So nothing that is made from one needs to
//! be invalidated: a feature keeps its own with [`Resolved::derived`], and it goes when the reading does.

#![forbid(unsafe_code)]

pub mod consent;
mod context;
mod debug_log;
mod directories;
mod environment;
mod error;
mod inventory;
mod live;
mod mode;
mod resolved;
mod rules;
mod secrets;
mod workspace;

pub use debug_log::DebugLog;
pub use directories::add_directory;
pub use environment::{Filtered, RufloPaths, filter_environment};
pub use error::Error;
pub use inventory::Inventory;
pub use live::{Changes, LiveSettings};
pub use mode::{all_efforts, all_modes, policy_mode, session_mode};
pub use resolved::Resolved;
pub use rules::{may_commit, policy, policy_rule, warnings, with_signed_commits};

pub use workspace::Workspace;
