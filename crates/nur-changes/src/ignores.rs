//! Which paths are not sources.

use std::{
    collections::BTreeSet,
    ops::Bound,
    path::{Path, PathBuf},
    sync::Arc,
};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// What tools leave behind, which is no source even in a project that forgot to say so.
const TOOL_DIRECTORIES: &[&str] = &["node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".tox"];
const TOOL_MARKERS: &[&str] = &["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"];

/// What counts beside a tree's own `.gitignore` files.
#[derive(Clone, Debug, Default)]
pub struct Ignores {
    /// Files of rules for the whole tree, the weakest first, such as `.git/info/exclude`.
    pub files: Vec<PathBuf>,
    /// Relative paths that are sources whatever the rules say, such as those that git tracks.
    pub sources: BTreeSet<PathBuf>,
    /// Relative paths that are ignored whatever the rules say.
    pub ignored: BTreeSet<PathBuf>,
}

impl Ignores {
    /// Whether the path is one of the sources, or a directory on the way to one.
    pub(crate) fn leads_to_source(&self, path: &Path) -> bool {
        let mut from_here = self.sources.range::<Path, _>((Bound::Included(path), Bound::Unbounded));
        from_here.next().is_some_and(|source| source.starts_with(path))
    }
}

/// The rules of a directory, in front of those of the directories above it.
pub(crate) struct Rules {
    own: Gitignore,
    above: Option<Arc<Rules>>,
}

impl Rules {
    pub(crate) fn read(directory: &Path, files: &[PathBuf], above: Option<Arc<Self>>) -> Arc<Self> {
        let mut builder = GitignoreBuilder::new(directory);
        for file in files.iter().filter(|file| file.is_file()) {
            // A line that cannot be read ignores nothing.
            builder.add(file);
        }
        Arc::new(Self { own: builder.build().unwrap_or_else(|_| Gitignore::empty()), above })
    }

    pub(crate) fn ignore(&self, path: &Path, is_directory: bool) -> bool {
        let nearest_first = std::iter::successors(Some(self), |rules| rules.above.as_deref());
        let mut verdicts = nearest_first.map(|rules| rules.own.matched(path, is_directory));
        match verdicts.find(|verdict| !verdict.is_none()) {
            Some(verdict) => verdict.is_ignore(),
            None => is_directory && is_left_by_a_tool(path),
        }
    }
}

/// Whether a directory holds installed packages or a cache, by its name or a file that marks it.
pub fn is_left_by_a_tool(directory: &Path) -> bool {
    TOOL_DIRECTORIES.iter().any(|name| directory.ends_with(name))
        || TOOL_MARKERS.iter().any(|marker| directory.join(marker).exists())
}
