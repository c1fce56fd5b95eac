//! What the sandbox knows of git: which parts of a repository run programs, and which of git's
//! changes to protected files may stay.

mod checkout;
mod config;
mod history;
mod repository;
mod steps;

pub(crate) use checkout::{Checkout, foresee};
pub(crate) use config::differs_only_in_records;
pub(crate) use history::History;
pub use history::Past;
pub(crate) use repository::{Repository, has_let_go_of, is_made_by_init, is_sound_submodule};
#[cfg(target_os = "linux")]
pub(crate) use steps::checks_out_whole;
pub use steps::tends_repository;
