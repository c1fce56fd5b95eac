//! Records what an agent's tools change in a directory, commands included, and takes it back
//! without losing what a person did meanwhile. It needs no git, and never writes to a repository.
//!
//! A [`Recorder`] is told when each call begins and ends. A [`History`], in any process, lists
//! what was recorded and undoes or redoes it.
//!
//! ```
//! use nur_undo::{Call, History, Label, Options, Recorder};
//! # let (project, store) = (tempfile::tempdir()?, tempfile::tempdir()?);
//! let options = Options::new(project.path().canonicalize()?, store.path());
//! let file = options.root.join("notes.txt");
//!
//! let mut recorder = Recorder::new(options.clone());
//! recorder.start_prompt(Label::default());
//! let call = recorder.begin(Call::Command)?;
//! std::fs::write(&file, "made by a command")?;
//! recorder.end(call)?;
//! recorder.finish_prompt();
//!
//! let history = History::new(options);
//! history.undo(&history.prompts()?, &[])?;
//! assert!(!file.exists());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Decisions
//!
//! - **Changes are recorded, not whole trees.** Restoring a tree would also take back the person's
//!   edits. Each call yields the before and after of what it changed, and undo merges the reverse
//!   of those into the files as they are now.
//! - **A command does not say what it will change**, so a copy of the tree must exist before it
//!   runs. That baseline is one pack file and a stat cache, which the next run reuses. On Linux,
//!   draining inotify around a call makes its cost follow what changed. Anything that the kernel
//!   may have missed falls back to a scan.
//! - **A running command is glimpsed**, so that a kill loses only its last moments. Comparing
//!   the tree after the kill would charge the command with whatever the person did since.
//! - **A prompt's log holds every content that it names**, addressed by hash. So there is no
//!   garbage to collect: the store shrinks by deleting files, and a process that has one open
//!   carries on with it.
//! - **An undo is a log too**, made durable before the first file is touched. An undo that was cut
//!   short is finished from it, and redo is the undo of that log.

mod baseline;
mod entry;
mod error;
mod head;
mod history;
mod log;
mod merge;
mod options;
mod plan;
mod recorder;
mod recording;
mod report;
mod restore;
mod store;

pub use error::Error;
pub use history::{Comparison, History, Prompt};
pub use log::Label;
pub use options::Options;
pub use recorder::{Call, Recorder, Running};
pub use report::{Action, Changed, Conflict, Gap, Reason, Report};
