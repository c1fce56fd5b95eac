//! Where a value came from, and what is wrong with one.

use std::{
    fmt, io,
    path::{Path, PathBuf},
    sync::Arc,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Default,
    /// Lines count from 1; 0 stands for the file as a whole.
    File {
        path: Arc<Path>,
        line: usize,
        in_project: bool,
    },
    Variable(String),
    Flag(String),
}

impl Origin {
    pub(crate) fn file(path: &Path, in_project: bool) -> Self {
        Self::File { path: path.into(), line: 0, in_project }
    }

    pub(crate) fn at(&self, line: usize) -> Self {
        match self {
            Self::File { path, in_project, .. } => {
                Self::File { path: path.clone(), line, in_project: *in_project }
            }
            other => other.clone(),
        }
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::File { path, .. } => Some(path),
            _ => None,
        }
    }

    pub fn in_project(&self) -> bool {
        matches!(self, Self::File { in_project: true, .. })
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => formatter.write_str("default"),
            Self::File { path, line: 0, .. } => write!(formatter, "{}", path.display()),
            Self::File { path, line, .. } => write!(formatter, "{}:{line}", path.display()),
            Self::Variable(name) | Self::Flag(name) => formatter.write_str(name),
        }
    }
}

/// A warning or an error about a setting. It never quotes a key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", printable(&format!("{origin}: {message}")))]
pub struct Diagnostic {
    pub origin: Origin,
    pub message: String,
}

impl Diagnostic {
    pub fn new(origin: Origin, message: impl Into<String>) -> Self {
        Self { origin, message: message.into() }
    }

    /// The same mistake, as a warning that loading went on without it.
    pub(crate) fn skipped(self) -> Self {
        Self { message: format!("{} (skipped)", self.message), ..self }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A mistake in what the user wrote.
    #[error(transparent)]
    Invalid(#[from] Diagnostic),
    #[error("could not save {}: {cause}; the file is as it was", path.display())]
    Save { path: PathBuf, cause: io::Error },
}

/// Escapes what a terminal would obey or hide, since a stranger's file may hold it.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let invisible =
            matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if invisible || (c.is_control() && c != '\n' && c != '\t') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}
