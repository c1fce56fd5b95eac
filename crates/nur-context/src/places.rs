//! Where context is looked for.

use std::{
    fmt,
    path::{Path, PathBuf},
};

/// Absolute paths, with links resolved.
#[derive(Clone, Debug, PartialEq)]
pub struct Places {
    /// nur's own directory.
    pub data_home: PathBuf,
    pub user_home: Option<PathBuf>,
    /// The project's root, if `cwd` is in a project.
    pub project: Option<PathBuf>,
    pub cwd: PathBuf,
    /// In a private copy of the project, the directory for what is kept of the copy alone.
    pub copy_state: Option<PathBuf>,
    /// Claude Code's folder for the user. Without it, a project's `.claude` is not read either.
    pub claude_home: Option<PathBuf>,
    /// Claude Code's folder for the whole organisation.
    pub claude_managed: Option<PathBuf>,
    /// As `claude_home`, for Codex and `.codex`.
    pub codex_home: Option<PathBuf>,
}

impl Places {
    /// One project, with none of the user's files.
    pub fn of_project(root: &Path) -> Self {
        Self {
            data_home: root.join(".nur/home"),
            user_home: None,
            project: Some(root.into()),
            cwd: root.into(),
            copy_state: None,
            claude_home: None,
            claude_managed: None,
            codex_home: None,
        }
    }

    /// The folder of `product` in a directory of the project, if that product's files are read.
    pub(crate) fn product_folder(&self, directory: &Path, product: Product) -> Option<PathBuf> {
        match product {
            Product::Claude => self.claude_home.as_ref().map(|_| directory.join(".claude")),
            Product::Codex => self.codex_home.as_ref().map(|_| directory.join(".codex")),
            _ => None,
        }
    }

    /// From the project's root down to `directory`; nothing for one outside the project.
    pub(crate) fn down_to<'a>(&self, directory: &'a Path) -> Vec<&'a Path> {
        let inside = |path: &&Path| self.project.as_ref().is_some_and(|root| path.starts_with(root));
        let mut chain: Vec<_> = directory.ancestors().take_while(inside).collect();
        chain.reverse();
        chain
    }
}

/// Another agent, for which a file was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Product {
    Claude,
    Codex,
    Copilot,
    Cursor,
    Gemini,
}

impl fmt::Display for Product {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Copilot => "Copilot",
            Self::Cursor => "Cursor",
            Self::Gemini => "Gemini CLI",
        })
    }
}
