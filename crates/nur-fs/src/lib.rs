//! Small jobs on files that many of nur's crates share.
//!
//! - [`absolute`] reads a path as a person types it, with `~`.
//! - [`replace`] and [`Replacement`] write a file so that a reader sees the old content or the new.
//! - [`replace_path`] makes a text that names one directory name another.
//! - [`files_below`] finds the files of one kind in a folder and its subfolders.
//! - [`OpenFiles`] tells which files a program has open for writing.
//! - [`Stamp`] tells whether a file or a directory has changed since the last look.
//! - [`Watcher`] tells which paths have changed, when asked, without a thread.
//! - [`Write`] is how a sandbox tells a recorder what is about to change.
//!
//! ```
//! let home = tempfile::tempdir()?;
//! let path = nur_fs::absolute("~/notes.txt", "/src/app", Some(home.path()));
//! nur_fs::replace(&path, "whole or not at all")?;
//! assert_eq!(std::fs::read_to_string(home.path().join("notes.txt"))?, "whole or not at all");
//! # Ok::<(), std::io::Error>(())
//! ```

#![forbid(unsafe_code)]

mod home;
mod mentions;
mod open_files;
mod packages;
mod replace;
mod stamp;
mod walk;
#[cfg_attr(not(target_os = "linux"), path = "no_watch.rs")]
mod watch;
mod write;

pub use home::absolute;
pub use mentions::replace_path;
pub use open_files::OpenFiles;
pub use packages::is_among_packages;
pub use replace::{Replacement, replace};
pub use stamp::Stamp;
pub use walk::files_below;
pub use watch::Watcher;
pub use write::Write;
