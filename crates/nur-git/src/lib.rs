//! What undo has to know of a git repository. It reads files and returns new contents for them, and
//! never writes to a repository itself.
//!
//! - [`Part`] says what a file in a git directory is for, and [`Directories`] finds those of a work tree.
//! - [`Index`] reads what is staged, apart from the file times that `git status` keeps rewriting.
//! - [`revert`] takes three states of a repository's refs, and gives the files that take the change
//!   between the first two out of the third.
//!
//! ```
//! use nur_git::{Files, States};
//!
//! let at = |commit: &str| {
//!     Files::from([
//!         ("HEAD".into(), b"ref: refs/heads/main\n".to_vec()),
//!         ("refs/heads/main".into(), format!("{}\n", commit.repeat(40)).into_bytes()),
//!     ])
//! };
//! let states = States { before: at("a"), after: at("b"), now: at("b"), ..States::default() };
//! let reverted = nur_git::revert(".git".as_ref(), &states, None, "undo")?;
//! assert_eq!(reverted.files, at("a"));
//! assert_eq!(reverted.moved, ["refs/heads/main"]);
//! # Ok::<(), nur_git::Error>(())
//! ```
//!
//! # Decisions
//!
//! - **Refs are compared by value, not by file**, since git moves them between loose files and
//!   `packed-refs` whenever it tidies up.
//! - **Git is run for two things only**: to read history, when a ref may have to stay, and to read and
//!   write reftables, in a scratch copy. Neither runs a hook or reaches the network, whatever the
//!   repository's config says.

#![forbid(unsafe_code)]

mod checked_out;
mod command;
mod decide;
mod error;
mod index;
mod layout;
mod loose;
mod refs;
mod reftable;
mod revert;
mod shell;
mod states;
mod why;

pub use checked_out::CheckedOut;
pub use error::Error;
pub use index::Index;
pub use layout::{Directories, Part, is_git_directory, ref_files, reflog_files};
pub use loose::packed_ref;
pub use refs::Files;
pub use revert::{Reverted, revert};
pub use shell::{may_commit, untracked_pushes};
pub use states::{IsOwnEdit, States};
pub use why::Why;
