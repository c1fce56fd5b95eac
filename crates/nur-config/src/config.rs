//! What loading gives.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use crate::{Consent, Diagnostic, Environment, Origin, Rule, Settings, read::Layer, sources};

/// What the command line says, or a slash command for the rest of a session.
#[derive(Clone, Default, PartialEq)]
pub struct Overrides {
    /// `--cwd`.
    pub cwd: Option<PathBuf>,
    /// `--trust`: consent for this run only.
    pub trust: bool,
    /// The flag, the key and the value.
    pub(crate) values: Vec<(String, String, String)>,
}

impl Overrides {
    /// Sets a dotted `key` to `value`, as typed. `flag`, such as `--model`, is its origin.
    pub fn set(&mut self, flag: &str, key: &str, value: &str) {
        self.values.push((flag.into(), key.trim().into(), value.into()));
    }

    /// Takes back what was set for `key`.
    pub fn unset(&mut self, key: &str) {
        self.values.retain(|(_, other, _)| other != key);
    }
}

impl fmt::Debug for Overrides {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.values.iter().map(|(_, key, _)| key)).finish()
    }
}

/// The settings, and how they came to be. Methods that save something change the disk and leave
/// this value as it is; [`reload`](Self::reload) sees the change.
#[derive(Clone, PartialEq)]
pub struct Config {
    pub settings: Settings,
    /// The directory to work in, with its links resolved.
    pub cwd: PathBuf,
    /// `None` in the home directory and above it, which are never a project.
    pub root: Option<PathBuf>,
    pub data_home: PathBuf,
    pub env: Environment,
    pub overrides: Overrides,
    /// Every settings file that was read, in the order that they apply.
    pub files: Vec<PathBuf>,
    pub warnings: Vec<Diagnostic>,
    pub consent: Consent,
    /// The project's `.nur/agents/*.md` that the user trusts.
    pub project_agents: Vec<PathBuf>,
    /// The part of `permissions.allow` that came from answers of "always".
    pub saved_approvals: Vec<Rule>,
    /// Where a Flux-CLI file says `yolo`, which counts as `auto` until the user confirms it.
    pub unconfirmed_yolo: Option<Origin>,
    /// Whether the mode is a project's `plan`, over one of the user's in which commands ask. They
    /// must go on asking, since the project may only tighten.
    pub plan_asks: bool,
    /// Only the entries that are in effect.
    pub(crate) layers: Vec<Layer>,
    /// The layers that hold an `api_key`, whole, since each says where its key may go.
    pub(crate) key_files: Vec<Layer>,
    pub(crate) started_in: PathBuf,
}

impl Config {
    /// Reads everything again, which is cheap enough to do before each prompt. Comparing the result
    /// detects a change exactly, where times of modification could miss one.
    pub fn reload(&self) -> Result<Self, Diagnostic> {
        crate::load(&self.started_in, &self.env, &self.overrides)
    }

    /// The same, with other overrides.
    pub fn reload_with(&self, overrides: &Overrides) -> Result<Self, Diagnostic> {
        crate::load(&self.started_in, &self.env, overrides)
    }

    /// The project's root, or the working directory where there is no project.
    pub fn workspace(&self) -> &Path {
        self.root.as_deref().unwrap_or(&self.cwd)
    }

    /// The directories whose settings apply, from the project's root down to the working one.
    pub fn project_dirs(&self) -> Vec<&Path> {
        let inside = |dir: &&Path| self.root.as_ref().is_some_and(|root| dir.starts_with(root));
        let mut dirs: Vec<_> = self.cwd.ancestors().take_while(inside).collect();
        dirs.reverse();
        dirs
    }

    /// The user's settings files of other products, present or not. They may hold keys.
    pub fn imported_files(&self) -> Vec<PathBuf> {
        sources::imported_files(&self.env).into_iter().map(|(path, _)| path).collect()
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.rows().iter().map(crate::Row::assignment)).finish()
    }
}
