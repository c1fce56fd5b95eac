use std::path::{Path, PathBuf};

/// The directories that paths are shown and typed relative to.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Directories {
    pub(crate) cwd: PathBuf,
    pub(crate) home: Option<PathBuf>,
}

impl Directories {
    pub(crate) fn show(&self, path: &Path) -> String {
        if let Ok(inside) = path.strip_prefix(&self.cwd)
            && !inside.as_os_str().is_empty()
        {
            return inside.display().to_string();
        }
        match self.home.as_ref().and_then(|home| path.strip_prefix(home).ok()) {
            Some(inside) if inside.as_os_str().is_empty() => "~".into(),
            Some(inside) => format!("~/{}", inside.display()),
            None => path.display().to_string(),
        }
    }

    pub(crate) fn resolve(&self, typed: &str) -> PathBuf {
        nur_fs::absolute(typed, &self.cwd, self.home.as_deref())
    }

    /// The home directory and those above it are never a project.
    pub(crate) fn is_project(&self) -> bool {
        self.cwd.parent().is_some() && !self.home.as_ref().is_some_and(|home| home.starts_with(&self.cwd))
    }
}
