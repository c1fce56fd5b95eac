//! Records what an agent's tools change in a directory, commands and git's history included, and
//! takes it back without losing what a person did meanwhile.
//!
//! A [`Recorder`] is told when each call begins and ends, and of each write where a sandbox can see
//! them. A [`History`], in any process, lists what was recorded, compares it with the present, and
//! undoes or redoes it.
//!
//! ```
//! use nur_undo::{CallKind, History, Label, Options, Recorder, Selection};
//! # let (project, store) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let options = Options::new(project.path().canonicalize()?, store.path());
//! let file = options.root.join("notes.txt");
//!
//! let recorder = Recorder::new(options.clone());
//! recorder.start_prompt(Label::default());
//! let call = recorder.begin(CallKind::Unobserved)?;
//! std::fs::write(&file, "made by a command")?;
//! recorder.end(call)?;
//! assert_eq!(recorder.finish_prompt().lines_added, 1);
//!
//! let history = History::new(options);
//! history.undo(&history.prompts()?, &Selection::All)?;
//! assert!(!file.exists());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Decisions
//!
//! - **Changes are recorded, not whole trees.** Restoring a tree would also take back the person's
//!   edits. Each call yields the before and after of what it changed, and undo merges the reverse
//!   of those into the files as they are now.
//! - **A file is saved just before it changes**, wherever writes are announced. That needs no copy
//!   of the tree, tells whose change it is, and leaves nothing for a kill to lose. What cannot be
//!   saved is not changed until the caller allows it.
//! - **Elsewhere there is a baseline**: a pack of contents and a stat cache, which the next run
//!   reuses, and which the tree is compared with after each command. On Linux, inotify makes that
//!   cost follow what changed. Both ways write the same records.
//! - **A log holds every content that it names**, the large ones in a directory beside it. So there
//!   is no garbage to collect: the store shrinks by deleting whole logs.
//! - **An undo is a log too**, made durable before the first file is touched. An undo that was cut
//!   short is finished from it, and redo is the undo of that log.
//! - **Git's files are recorded like any others**, and only read as refs and objects when they are
//!   taken back.

#![forbid(unsafe_code)]

mod baseline;
mod databases;
mod history;
mod line_counts;
mod lineage;
mod merge;
mod plan;
mod reach;
mod recorder;
mod recording;
mod report;
mod restore;
mod review;
mod steps;
mod tracker;
mod undo;
mod write;

use nur_undo_store::{disk, entry, error, log, options, store};

pub use error::{Error, Reason};
pub use history::{History, Prompt};
pub use log::Label;
pub use merge::merge;
pub use nur_fs::Write;
pub use options::Options;
pub use plan::Selection;
pub use reach::recorded_path;
pub use recorder::{CallKind, Recorder, Running};
pub use recording::{Author, Summary};
pub use report::{Action, Cause, Changed, Conflict, Gap, Ref, Report};
pub use review::{Comparison, Lines, Side};
pub use tracker::Caller;
pub use write::Wanted;
