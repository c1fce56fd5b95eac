//! What loading gives.

use std::path::{Path, PathBuf};

use crate::{
    Consent, Diagnostic, Environment, Origin, Overrides, Product, Rule, Settings, read::Layer, sources,
};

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
    /// What other products' files say that nur does not take. None of it restricts the agent.
    pub unsupported: Vec<Diagnostic>,
    /// The mistakes for which [`load_what_works`](crate::load_what_works) left a file out.
    pub broken: Vec<Diagnostic>,
    /// What the project asks for.
    pub consent: Consent,
    /// What the user's own files of Claude Code and Codex ask for.
    pub own_consent: Consent,
    /// The project's definitions of subagents that the user trusts.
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
    /// Other products' files as they were read.
    pub(crate) imported: Vec<Layer>,
    pub(crate) started_in: PathBuf,
}

impl Config {
    /// The project's root, or the working directory where there is no project.
    pub fn workspace(&self) -> &Path {
        self.root.as_deref().unwrap_or(&self.cwd)
    }

    /// The same, but in a private copy it is the project that was copied. Whatever is kept for a project
    /// is kept under this name.
    pub fn project(&self) -> &Path {
        self.overrides.copy.as_ref().map_or(self.workspace(), |copy| &copy.project)
    }

    /// The working directory, as a path in [`project`](Self::project).
    pub fn cwd_in_project(&self) -> PathBuf {
        let inside = self.cwd.strip_prefix(self.workspace()).unwrap_or(Path::new(""));
        self.project().iter().chain(inside).collect()
    }

    /// The directories whose settings apply, from the project's root down to the working one.
    pub fn project_dirs(&self) -> Vec<&Path> {
        let inside = |dir: &&Path| self.root.as_ref().is_some_and(|root| dir.starts_with(root));
        let mut dirs: Vec<_> = self.cwd.ancestors().take_while(inside).collect();
        dirs.reverse();
        dirs
    }

    /// Where Claude Code or Codex keeps the user's files, if that product's are read.
    pub fn product_home(&self, product: Product) -> Option<PathBuf> {
        match product {
            _ if !self.settings.read_settings_of.contains(&product) => None,
            Product::Claude => self.env.claude_home(),
            Product::Codex => self.env.codex_home(),
            Product::Lurus | Product::FluxCli => None,
        }
    }

    /// The user's own consent, and then the project's.
    pub fn consents(&self) -> [&Consent; 2] {
        [&self.own_consent, &self.consent]
    }

    /// The user's settings files of other products, present or not. They may hold keys.
    pub fn imported_files(&self) -> Vec<PathBuf> {
        sources::imported_files(&self.env).into_iter().map(|(path, _)| path).collect()
    }
}
