//! Remembers a project's sources, tells what has changed since, and merges that into another tree.
//!
//! A [`Listing`] sorts a tree into sources, ignored files and repositories. A [`Baseline`] saves the
//! sources, and later gives the [`Changes`] of any tree against them. [`merge`] joins one file's
//! change with someone else's. None of it needs git.
//!
//! ```
//! use nur_changes::{Baseline, Ignores, Version};
//! # let (project, store) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! # let (project, store) = (project.path(), store.path());
//! std::fs::write(project.join("notes.txt"), "old")?;
//! let baseline = Baseline::capture(project, store, &Ignores::default())?;
//!
//! std::fs::write(project.join("notes.txt"), "new")?;
//! let changes = baseline.changes(project)?;
//! assert_eq!(baseline.version(&changes.sources[0].path)?.bytes(), b"old");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Decisions
//!
//! - **A file keeps the class that it had.** An edit to `.gitignore` can neither hide a change to a
//!   source nor turn a dependency directory into fifty thousand new files.
//! - **Small files are saved in one pack**, since making a file costs far more than its bytes. A
//!   large one is copied, which a file system with clones does for free.
//! - **A file whose inode and times are unchanged is not read.** The change time cannot be set by a
//!   program, so an edit that keeps the size and the modification time still shows.

#![forbid(unsafe_code)]

mod baseline;
mod changes;
mod error;
mod ignores;
mod index;
mod listing;
mod merge;
mod parallel;
mod version;
mod writer;

pub use baseline::Baseline;
pub use changes::{Change, ChangeKind, Changes};
pub use error::{Error, OnPath};
pub use ignores::{Ignores, is_left_by_a_tool};
pub use listing::{Entry, Listing};
pub use merge::{FileChange, Merge, merge};
pub use parallel::in_batches;
pub use version::{Edit, Version, apply};
pub use writer::{BaselineWriter, SMALL_FILE_BYTES, Saved};
