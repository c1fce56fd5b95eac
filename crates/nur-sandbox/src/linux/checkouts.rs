//! Stops a git that was lent nothing, or has outlived its loan, before it starts on a checkout that the
//! walls would leave half done. Git takes the index's lock before it changes any file, so that is what it
//! is refused.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::notification::Syscall;
use crate::{Options, git};

/// A project, with the protected paths that its commits may hold.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Unlent {
    pub(super) project: PathBuf,
    pub(super) paths: Vec<PathBuf>,
}

pub(super) fn is_index_lock(path: &Path) -> bool {
    path.ends_with("index.lock")
}

impl Unlent {
    /// Why the caller must not go on, if it is such a git. This runs git.
    pub(super) fn objection(&self, call: &Syscall, options: &Options) -> Option<String> {
        let cwd = fs::read_link(call.proc("cwd")).ok()?;
        let is_in_project = cwd == self.project.canonicalize().ok()?;
        let arguments = fs::read_to_string(call.proc("cmdline")).ok().filter(|_| is_in_project)?;
        let command = arguments.trim_end_matches('\0').replace('\0', " ");
        if !git::checks_out_whole(&command) {
            return None;
        }
        let changes = git::foresee(&options.history(&self.project), &self.paths, &command);
        let file: &Path = &changes.first()?.file;
        Some(format!(
            "`{command}` was stopped before it changed anything, since it would change {}, which is protected. \
             Run that git command in a call of its own, where it is able to.",
            file.display()
        ))
    }
}
