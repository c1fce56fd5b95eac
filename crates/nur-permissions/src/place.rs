use std::path::{Path, PathBuf};

use nur_rule::{GIT_CONTROLS, HOME_SETTINGS, is_settings_name};

use crate::{paths, secrets};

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
}

impl Place {
    pub fn project(root: impl AsRef<Path>, home: impl AsRef<Path>) -> Self {
        Self {
            root: paths::resolve(root.as_ref()),
            home: paths::resolve(home.as_ref()),
            is_project: true,
            data_home: None,
            readable: Vec::new(),
            writable: Vec::new(),
            secret: Vec::new(),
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
        let own = self.data_home.as_ref().and_then(|directory| path.strip_prefix(directory).ok());
        secrets::is_secret_file(path)
            || (path.starts_with("/proc") && path.ends_with("environ"))
            || self.secret.iter().any(|secret| path.starts_with(secret))
            || path.strip_prefix(&self.home).is_ok_and(secrets::is_home_credential)
            || own.is_some_and(secrets::is_own_credential)
    }

    /// Whether writing here would change the agent's settings, or git's hooks or configuration.
    pub(crate) fn is_protected(&self, path: &Path) -> bool {
        let below_root = path.strip_prefix(&self.root).unwrap_or(path);
        // Lower case, because some file systems take `.GIT` for `.git`.
        let names: Vec<String> =
            below_root.iter().map(|name| name.to_string_lossy().to_lowercase()).collect();
        let is_git_control = names.iter().position(|name| name == ".git").is_some_and(|at| {
            let below = &names[at + 1..];
            below.is_empty() || below.iter().any(|name| GIT_CONTROLS.contains(&name.as_str()))
        });
        let is_own = |directory: &PathBuf| {
            path.starts_with(directory) && !(self.root.starts_with(directory) && path.starts_with(&self.root))
        };
        is_git_control
            || names.iter().any(|name| is_settings_name(name))
            || self.data_home.as_ref().is_some_and(is_own)
            || path
                .strip_prefix(&self.home)
                .is_ok_and(|rest| HOME_SETTINGS.iter().any(|own| rest.starts_with(own)))
    }
}
