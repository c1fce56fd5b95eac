//! Settings that last for one run.

use std::{fmt, path::PathBuf};

/// What the command line says, or a slash command for the rest of a session.
#[derive(Clone, Default, PartialEq)]
pub struct Overrides {
    /// `--cwd`.
    pub cwd: Option<PathBuf>,
    /// `--trust`: consent for this run only.
    pub trust: bool,
    pub(crate) values: Vec<Override>,
}

#[derive(Clone, PartialEq)]
pub(crate) struct Override {
    pub(crate) flag: String,
    pub(crate) key: String,
    pub(crate) value: String,
}

impl Overrides {
    /// Sets a dotted `key` to `value`, as typed. `flag`, such as `--model`, is its origin.
    pub fn set(&mut self, flag: &str, key: &str, value: &str) {
        self.values.push(Override { flag: flag.into(), key: key.trim().into(), value: value.into() });
    }

    /// Takes back what was set for `key`.
    pub fn unset(&mut self, key: &str) {
        self.values.retain(|set| set.key != key);
    }
}

impl fmt::Debug for Overrides {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.values.iter().map(|set| &set.key)).finish()
    }
}
