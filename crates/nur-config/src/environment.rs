//! A snapshot of the variables, and the places that follow from it.

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{Diagnostic, Origin};

pub(crate) const ANTHROPIC_HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";

/// The process's variables: `std::env::vars_os().collect()`. Cheap to clone.
#[derive(Clone, Default, PartialEq)]
pub struct Environment(Arc<BTreeMap<OsString, OsString>>);

impl<K: Into<OsString>, V: Into<OsString>> FromIterator<(K, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(variables: I) -> Self {
        Self(Arc::new(variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect()))
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_set().entries(self.0.keys()).finish()
    }
}

impl Environment {
    /// A variable without stray spaces. An empty one counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(OsStr::new(name))?.to_str().map(str::trim).filter(|value| !value.is_empty())
    }

    /// The first of `names` that is set, with its value.
    pub fn first<'a>(&self, names: &[&'a str]) -> Option<(&'a str, &str)> {
        names.iter().find_map(|name| Some((*name, self.get(name)?)))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.0.iter().map(|(name, value)| (name.as_os_str(), value.as_os_str()))
    }

    fn path(&self, name: &str) -> Option<&Path> {
        self.0.get(OsStr::new(name)).filter(|value| !value.is_empty()).map(Path::new)
    }

    /// The names and values in `ANTHROPIC_CUSTOM_HEADERS`, which has a `Name: value` on each line.
    pub fn anthropic_headers(&self) -> impl Iterator<Item = (&str, &str)> {
        let lines = self.get(ANTHROPIC_HEADERS).unwrap_or_default().lines();
        lines.filter_map(|line| line.split_once(':')).map(|(name, value)| (name.trim(), value.trim()))
    }

    /// The user's home directory.
    pub fn home(&self) -> Option<&Path> {
        self.path("HOME")
    }

    /// Where nur keeps its files. A relative `NUR_HOME` starts at `cwd`.
    pub fn data_home(&self, cwd: &Path) -> Result<PathBuf, Diagnostic> {
        let named = ["NUR_HOME", "META_HOME", "MUSE_HOME"].into_iter().find_map(|name| self.path(name));
        named
            .map(|path| self.absolute(path, cwd))
            .or_else(|| Some(cwd.join(self.home()?).join(".nur")))
            .ok_or_else(|| {
                Diagnostic::new(Origin::Variable("HOME".into()), "is not set; set it, or set NUR_HOME")
            })
    }

    /// The folder in which Claude Code keeps the user's files.
    pub(crate) fn claude_home(&self) -> Option<PathBuf> {
        self.product_home("CLAUDE_CONFIG_DIR", ".claude")
    }

    /// The file in which Claude Code keeps the user's MCP servers.
    pub(crate) fn claude_state_file(&self) -> Option<PathBuf> {
        Some(self.product_home("CLAUDE_CONFIG_DIR", "")?.join(".claude.json"))
    }

    /// The folder in which Codex keeps the user's files.
    pub(crate) fn codex_home(&self) -> Option<PathBuf> {
        self.product_home("CODEX_HOME", ".codex")
    }

    /// A relative value would name a folder of the project's, and is ignored.
    fn product_home(&self, variable: &str, usual: &str) -> Option<PathBuf> {
        let named = self.path(variable).map(|path| self.absolute(path, Path::new("")));
        named.filter(|path| path.is_absolute()).or_else(|| Some(self.home()?.join(usual)))
    }

    /// Flux-CLI's settings for this user.
    pub(crate) fn flux_file(&self) -> Option<PathBuf> {
        let folder = if cfg!(target_os = "macos") {
            self.home()?.join("Library/Application Support")
        } else {
            let named = self.path("XDG_CONFIG_HOME").filter(|path| path.is_absolute());
            named.map(Path::to_path_buf).or_else(|| Some(self.home()?.join(".config")))?
        };
        Some(folder.join("flux-cli/config.toml"))
    }

    /// `path` with `~` filled in, starting at `base` if it is relative.
    pub(crate) fn absolute(&self, path: &Path, base: &Path) -> PathBuf {
        nur_fs::absolute(path, base, self.home())
    }

    /// Fills in `${NAME}` and `${NAME:-fallback}`. An unset name gives nothing, and joins `missing`.
    /// `$${` stands for a plain `${`.
    pub(crate) fn expand(&self, text: &str, missing: &mut Vec<String>) -> String {
        let mut filled = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${") {
            if before.ends_with('$') {
                filled.extend([before, "{"]);
                rest = after;
                continue;
            }
            let Some((inside, after)) = after.split_once('}') else { break };
            let (name, fallback) = inside.split_once(":-").map_or((inside, None), |(a, b)| (a, Some(b)));
            filled.push_str(before);
            if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                filled.extend(["${", inside, "}"]);
            } else if let Some(value) = self.get(name).or(fallback) {
                filled.push_str(value);
            } else {
                missing.push(name.into());
            }
            rest = after;
        }
        filled + rest
    }
}

/// `text` as the value of a setting in which nothing is filled in.
pub fn literal(text: &str) -> String {
    text.replace("${", "$${")
}

/// The project that `cwd` is in: its git root, else `cwd` itself. The home directory and those
/// above it are never one. `cwd` has its links resolved.
pub fn project_root(cwd: &Path, home: Option<&Path>) -> Option<PathBuf> {
    let home = home.map(|home| home.canonicalize().unwrap_or_else(|_| home.into()));
    let eligible =
        |dir: &&Path| dir.parent().is_some() && !home.as_ref().is_some_and(|home| home.starts_with(dir));
    let git_root = cwd.ancestors().take_while(eligible).find(|dir| dir.join(".git").exists());
    git_root.or(Some(cwd).filter(eligible)).map(Path::to_path_buf)
}
