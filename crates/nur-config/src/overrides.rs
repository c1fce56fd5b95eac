//! Settings that last for one run.

use std::{fmt, path::PathBuf};

use serde::{Deserialize, Serialize};

/// What the command line says, or a slash command for the rest of a session.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Overrides {
    /// `--cwd`.
    pub cwd: Option<PathBuf>,
    /// `--trust`: consent for this run only.
    pub trust: bool,
    /// Set when the work is done in a private copy of the project.
    #[serde(skip)]
    pub copy: Option<CopyOf>,
    pub(crate) values: Vec<Override>,
}

/// A private copy, in which the consent and the saved approvals of its project hold.
#[derive(Clone, Debug, PartialEq)]
pub struct CopyOf {
    pub project: PathBuf,
    /// Where the copy is seen, which may be the project's own path.
    pub root: PathBuf,
    /// A directory for what must not be mixed with the project's own, such as undo's records.
    pub state: PathBuf,
    /// Whether it belongs to a task that nobody is expected to watch.
    pub is_unattended: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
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

    /// These, with `later` on top.
    pub fn and(mut self, later: &Self) -> Self {
        self.trust |= later.trust;
        self.values.retain(|own| !later.values.contains(own));
        self.values.extend(later.values.iter().cloned());
        self
    }

    /// Without the values that may hold a key, so that they can be stored.
    pub fn without_keys(mut self) -> Self {
        self.values.retain(|set| !set.key.ends_with("api_key") && !set.key.contains("headers"));
        self
    }

    /// Each as `KEY=VALUE`, but for those that could hold a secret.
    pub fn public_assignments(&self) -> Vec<String> {
        let is_public = |Override { key, value, .. }: &&Override| {
            let is_limit =
                ["max_", "permissions.", "sandbox.", "pricing."].iter().any(|start| key.starts_with(start));
            let is_free_form = value.contains('{')
                || key.split('.').any(|name| ["body", "env", "headers", "set_vars"].contains(&name));
            is_limit || !is_free_form && !crate::mask::hides_any_of(key, value)
        };
        self.values.iter().filter(is_public).map(|set| format!("{}={}", set.key, set.value)).collect()
    }

    pub fn sets(&self, key: &str) -> bool {
        self.values.iter().any(|set| set.key == key)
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
