//! A private copy of a project as it is now: uncommitted, untracked and ignored files, dependencies,
//! build output and the repository. It needs no git, and nothing here writes to the project but
//! [`PrivateCopy::branch`].
//!
//! ```
//! use nur_copy::{Options, PrivateCopy};
//! # let (project, store) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! # let (project, store) = (project.path().canonicalize()?, store.path().join("copy"));
//! std::fs::write(project.join("notes.txt"), "old")?;
//!
//! let copy = PrivateCopy::create(Options::new(&project, &store))?;
//! copy.capture()?;
//! copy.fill()?;
//! std::fs::write(copy.root().join("notes.txt"), "new")?;
//!
//! assert_eq!(copy.changes()?.sources.len(), 1);
//! assert_eq!(std::fs::read_to_string(project.join("notes.txt"))?, "old");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Decisions
//!
//! - **A copy is made in steps**, so that a caller need not wait for all of it:
//!   [`copy_early`](PrivateCopy::copy_early) for a few files, [`capture`](PrivateCopy::capture) for
//!   the sources and all else that is small, and [`fill`](PrivateCopy::fill) for the large ignored
//!   directories.
//! - **With mounts, the whole process moves in.** [`Placement::Mounted`] puts the copy at the
//!   project's own path in a mount namespace, so builds stay fresh, absolute paths lead into the
//!   copy, and every child sees what the process sees. Large ignored directories are overlays.
//! - **Without them, the copy is relocated.** Links, virtual environments and build records that
//!   name the project are rewritten to name the copy, and the project's neighbours are linked beside
//!   it, so that `../library` still resolves. Sources are never rewritten.
//! - **Nothing is hard-linked**, since a write would go through to the original.

mod branch;
mod disk;
mod environment;
mod error;
mod layers;
#[cfg_attr(not(target_os = "linux"), path = "no_mounts.rs")]
mod mounts;
mod packages;
mod plan;
mod private_copy;
mod relocation;
mod repository;
mod state;
mod stranded;
mod transfer;
mod work;

pub use branch::Branch;
pub use disk::remove_tree;
pub use error::Error;
pub use private_copy::{Options, PrivateCopy};
pub use repository::ignores_of;
pub use state::Placement;
