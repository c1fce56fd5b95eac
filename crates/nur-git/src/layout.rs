//! Where things are in a git directory.

use std::{
    fs,
    path::{Path, PathBuf},
};

/// What a path in a git directory is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// History, and what indexes it. More of it never does harm.
    Object,
    /// A lock, which stops git if it is left behind.
    Lock,
    /// What git writes in passing, and never needs again.
    Temporary,
    /// `HEAD`, a loose ref, `packed-refs` or a reftable.
    Ref,
    Reflog,
    Index,
    /// The state of a merge, rebase or bisection, which goes with the index.
    Operation,
    /// Config, hooks and the rest.
    Other,
}

impl Part {
    /// `path` is relative to the git directory.
    pub fn of(path: &Path) -> Self {
        let (_, own) = Self::split_worktree(path);
        let first = own.iter().next().unwrap_or_default().to_string_lossy();
        let name = own.file_name().unwrap_or_default().to_string_lossy();
        let is_temporary =
            |name: &str| ["tmp", ".tmp", "incoming-"].iter().any(|start| name.starts_with(start));
        match &*first {
            _ if name.ends_with(".lock") => Self::Lock,
            "gc.pid" | "packed-refs.new" => Self::Lock,
            "objects" | "lfs" if own.iter().any(|name| is_temporary(&name.to_string_lossy())) => {
                Self::Temporary
            }
            "objects" if name.ends_with(".keep") => Self::Other,
            "objects" | "lfs" | "shallow" => Self::Object,
            _ if first.starts_with("sharedindex.") => Self::Object,
            "gc.log" => Self::Temporary,
            "HEAD" | "packed-refs" | "refs" | "reftable" => Self::Ref,
            "logs" => Self::Reflog,
            "index" => Self::Index,
            "rebase-merge" | "rebase-apply" | "sequencer" | "AUTO_MERGE" | "SQUASH_MSG"
            | "COMMIT_EDITMSG" => Self::Operation,
            _ if first.ends_with("_HEAD") || first.starts_with("MERGE_") || first.starts_with("BISECT_") => {
                Self::Operation
            }
            _ => Self::Other,
        }
    }

    /// `worktrees/NAME` and the rest, for a path of a linked work tree. Otherwise the first is empty.
    pub fn split_worktree(path: &Path) -> (PathBuf, &Path) {
        let mut names = path.iter();
        match (names.next(), names.next()) {
            (Some(first), Some(name)) if first == "worktrees" => {
                (Path::new(first).join(name), names.as_path())
            }
            _ => (PathBuf::new(), path),
        }
    }
}

/// Whether this is a `.git` directory, a submodule's or a bare repository.
pub fn is_git_directory(path: &Path) -> bool {
    path.ends_with(".git") || path.join("HEAD").is_file() && path.join("objects").is_dir()
}

/// The git directories of a work tree, which may lie outside it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directories {
    /// Holds its `HEAD` and index.
    pub own: PathBuf,
    /// Holds what all of the repository's work trees share.
    pub common: PathBuf,
}

impl Directories {
    /// `None` unless the directory has a `.git` of its own.
    pub fn of(work_tree: &Path) -> Option<Self> {
        let dot_git = work_tree.join(".git");
        let pointer = line(&dot_git).and_then(|line| Some(work_tree.join(line.strip_prefix("gitdir: ")?)));
        let own = pointer.unwrap_or(dot_git).canonicalize().ok()?;
        let common = line(&own.join("commondir")).and_then(|common| own.join(common).canonicalize().ok());
        Some(Self { common: common.unwrap_or_else(|| own.clone()), own })
    }

    /// The branch that is checked out, or the start of a detached commit's id. `None` where refs are
    /// kept in a reftable, whose `HEAD` file names no branch.
    pub fn branch(&self) -> Option<String> {
        let head = line(&self.own.join("HEAD"))?;
        let name = head.strip_prefix("ref: refs/heads/").or(head.get(..7));
        name.filter(|name| *name != ".invalid").map(String::from)
    }
}

fn line(path: &Path) -> Option<String> {
    // Opening a pipe would block.
    path.is_file().then(|| fs::read_to_string(path).ok())?.map(|text| text.trim().into())
}

/// The files of [`Part::Ref`] that a git directory has now, relative to it.
pub fn ref_files(directory: &Path) -> Vec<PathBuf> {
    files(directory, &["HEAD", "packed-refs", "refs", "reftable"])
}

/// The same for [`Part::Reflog`].
pub fn reflog_files(directory: &Path) -> Vec<PathBuf> {
    files(directory, &["logs"])
}

/// Those at or below some names, in the directory and in that of each linked work tree.
fn files(directory: &Path, tops: &[&str]) -> Vec<PathBuf> {
    let names = |path: &Path| {
        let entries = fs::read_dir(directory.join(path)).into_iter().flatten().flatten();
        entries.map(|entry| path.join(entry.file_name())).collect::<Vec<_>>()
    };
    let mut pending = Vec::new();
    for worktree in names(Path::new("worktrees")).into_iter().chain([PathBuf::new()]) {
        pending.extend(tops.iter().map(|name| worktree.join(name)));
    }
    let mut files = Vec::new();
    while let Some(path) = pending.pop() {
        match directory.join(&path).symlink_metadata() {
            Ok(metadata) if metadata.is_dir() => pending.extend(names(&path)),
            Ok(metadata) if metadata.is_file() && Part::of(&path) != Part::Lock => files.push(path),
            _ => {}
        }
    }
    files
}
