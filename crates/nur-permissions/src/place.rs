use std::{
    path::{Path, PathBuf},
    time::SystemTime,
};

use nur_rule::{CONFIG_CREDENTIALS, GIT_CONTROLS, HOME_CREDENTIALS, holds_settings, is_secret_name};

use crate::{
    fold::{self, fold},
    paths,
};

/// In the data home: what holds keys, or what was said and seen in other sessions and projects.
const OWN_SECRETS: &[&str] =
    &["auth.json", "config.toml", "hooks.toml", "mcp-auth", "sign-in", "history.jsonl", "sessions"];
/// In the data home: copies of a project's files, under names that no rule on those files covers.
const OWN_STORES: &[&str] = &["undo", "index", "sandbox", "tasks"];

const SYSTEM: &[&str] = &[
    "/bin",
    "/boot",
    "/dev",
    "/etc",
    "/lib",
    "/nix",
    "/proc",
    "/run",
    "/sbin",
    "/sys",
    "/usr",
    "/var/lib",
    "/var/log",
    "/var/spool",
    "/Library",
    "/System",
    "/private/etc",
    "/private/var",
];

/// Where the agent works.
#[derive(Clone, Debug)]
pub struct Place {
    pub(crate) root: PathBuf,
    pub(crate) home: PathBuf,
    pub(crate) is_project: bool,
    data_home: Option<PathBuf>,
    readable: Vec<PathBuf>,
    writable: Vec<PathBuf>,
    secret: Vec<PathBuf>,
    started: Option<SystemTime>,
}

impl Place {
    /// What `~` means.
    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn project(root: impl AsRef<Path>, home: impl AsRef<Path>) -> Self {
        Self {
            root: paths::resolve(root.as_ref()),
            home: paths::resolve(home.as_ref()),
            is_project: true,
            data_home: None,
            readable: Vec::new(),
            writable: Vec::new(),
            secret: Vec::new(),
            started: None,
        }
    }

    /// A directory too wide to be a project, such as the home directory. Whatever may write asks.
    pub fn without_project(directory: impl AsRef<Path>, home: impl AsRef<Path>) -> Self {
        Self { is_project: false, ..Self::project(directory, home) }
    }

    /// Names the directory that holds the agent's own settings and keys.
    pub fn with_data_home(self, directory: &Path) -> Self {
        Self { data_home: Some(paths::resolve(directory)), ..self }
    }

    /// Says when the session began. A repository that is younger counts as the agent's own.
    pub fn with_start(self, time: SystemTime) -> Self {
        Self { started: Some(time), ..self }
    }

    /// Adds a directory that is read as freely as the project.
    pub fn with_readable(mut self, directory: &Path) -> Self {
        self.readable.push(paths::resolve(&self.absolute(directory)));
        self
    }

    /// Adds a directory that is read and written as freely as the project.
    pub fn with_writable(mut self, directory: &Path) -> Self {
        self.writable.push(paths::resolve(&self.absolute(directory)));
        self
    }

    /// Adds a file or directory that counts as secret.
    pub fn with_secret(mut self, path: &Path) -> Self {
        self.secret.push(paths::resolve(&self.absolute(path)));
        self
    }

    /// Expands `~`, and starts a relative path at the root.
    pub fn absolute(&self, path: &Path) -> PathBuf {
        nur_fs::absolute(path, &self.root, Some(&self.home))
    }

    /// What a person could add to a session to work on `path`: its repository, or else its directory.
    /// Never a part of the system, the home directory or one that programs keep their own files in.
    pub fn directory_to_add(&self, path: &Path) -> Option<PathBuf> {
        let is_fit = |directory: &&Path| {
            let is_system = match directory.strip_prefix(&self.home) {
                Ok(inside) => inside.starts_with("Library") || inside.to_string_lossy().starts_with('.'),
                Err(_) => {
                    directory.iter().count() < 3 || SYSTEM.iter().any(|system| directory.starts_with(system))
                }
            };
            !is_system && !self.home.starts_with(directory) && !self.is_secret(directory)
        };
        let candidates = || path.ancestors().filter(|directory| directory.is_dir()).take_while(is_fit);
        let repository = candidates().find(|directory| directory.join(".git").exists());
        repository.or_else(|| candidates().next()).filter(|_| self.is_project).map(Path::to_path_buf)
    }

    /// The shortest spelling that [`Self::absolute`] turns back into `path`.
    pub(crate) fn show(&self, path: &Path) -> String {
        match (path.strip_prefix(&self.root), path.strip_prefix(&self.home)) {
            (Ok(rest), _) if rest.as_os_str().is_empty() => ".".into(),
            (Ok(rest), _) if !rest.starts_with("~") => rest.display().to_string(),
            (_, Ok(rest)) => format!("~/{}", rest.display()),
            _ => path.display().to_string(),
        }
    }

    pub(crate) fn is_writable(&self, path: &Path) -> bool {
        path.starts_with(&self.root) || self.writable.iter().any(|directory| path.starts_with(directory))
    }

    pub(crate) fn is_readable(&self, path: &Path) -> bool {
        self.is_writable(path) || self.readable.iter().any(|directory| path.starts_with(directory))
    }

    pub(crate) fn is_secret(&self, path: &Path) -> bool {
        // `.env` is also a common name for a Python environment.
        let has_secret_name =
            path.file_name().is_some_and(|name| is_secret_name(&fold(&name.to_string_lossy())));
        (has_secret_name && !path.is_dir())
            || (path.starts_with("/proc") && path.ends_with("environ"))
            || self.secret.iter().any(|secret| fold::is_within(path, secret))
            || is_among(path, &self.home, HOME_CREDENTIALS)
            || is_among(path, &self.home.join(".config"), CONFIG_CREDENTIALS)
            || self.is_own(path, OWN_SECRETS)
            || self.is_own_store(path)
    }

    /// Whether it lies in one of the agent's own stores, which are closed to file tools.
    pub(crate) fn is_own_store(&self, path: &Path) -> bool {
        let is_workplace =
            |directory: &PathBuf| path.starts_with(directory) && self.is_own(directory, OWN_STORES);
        self.is_own(path, OWN_STORES) && ![&self.root].into_iter().chain(&self.writable).any(is_workplace)
    }

    fn is_own(&self, path: &Path, names: &[&str]) -> bool {
        self.data_home.as_ref().is_some_and(|directory| is_among(path, directory, names))
    }

    /// Whether the repository around a path was made during the session.
    pub(crate) fn is_in_new_repository(&self, path: &Path) -> bool {
        let store = path.ancestors().find_map(|directory| directory.join(".git").metadata().ok());
        let born = store.filter(|store| store.is_dir()).and_then(|store| store.created().ok());
        born.zip(self.started).is_some_and(|(born, started)| born >= started)
    }

    /// Whether writing here would change an agent's settings, or git's hooks or configuration.
    pub(crate) fn is_protected(&self, path: &Path) -> bool {
        let below_root = fold(&path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy());
        let names: Vec<&str> = below_root.split('/').filter(|name| !name.is_empty()).collect();
        let is_git_control = names.iter().position(|name| *name == ".git").is_some_and(|at| {
            let below = &names[at + 1..];
            below.is_empty() || below.iter().any(|name| GIT_CONTROLS.contains(name))
        });
        let is_own = |directory: &PathBuf| {
            fold::is_within(path, directory)
                && !(self.root.starts_with(directory) && path.starts_with(&self.root))
        };
        is_git_control || holds_settings(&names) || self.data_home.as_ref().is_some_and(is_own)
    }
}

/// Whether `path` is at or below one of `names` in `directory`.
fn is_among(path: &Path, directory: &Path, names: &[&str]) -> bool {
    let Some(rest) = fold::below(path, directory) else { return false };
    names.iter().any(|name| {
        fold::below(rest, name.as_ref()).is_some() && !fold::is_known_apart(path, &directory.join(name))
    })
}
