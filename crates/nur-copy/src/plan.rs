//! Working out what to copy now, and what to leave for last.

use std::{
    fs,
    path::{Path, PathBuf},
};

use nur_changes::{Entry, Listing};

use crate::{repository::GitDirectories, state::LargeDirectory, transfer::Transfer};

/// An ignored directory with more than this is left for last, and is an overlay where it can be.
pub(crate) const MAX_SMALL_ENTRIES: usize = 500;
const MAX_SMALL_BYTES: u64 = 32 << 20;

/// What the worktrees of one repository share.
const COMMON_PARTS: &[&str] =
    &["config", "hooks", "info", "lfs", "logs", "objects", "packed-refs", "refs", "rr-cache", "shallow"];
/// What ties a repository to other work trees.
const TIES: &[&str] = &["worktrees", "commondir", "gitdir", "locked"];

/// The project, and the path at which it can be read.
#[derive(Clone, Debug)]
pub(crate) struct Original {
    pub(crate) project: PathBuf,
    pub(crate) reached_at: PathBuf,
}

impl Original {
    pub(crate) fn reach(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.project).map_or_else(|_| path.into(), |inside| self.reached_at.join(inside))
    }
}

#[derive(Debug, Default)]
pub(crate) struct Transfers {
    pub(crate) transfers: Vec<Transfer>,
    pub(crate) large: Vec<LargeDirectory>,
    /// The copies of repositories that were linked to their work tree from elsewhere.
    pub(crate) unlinked: Vec<PathBuf>,
}

impl Transfers {
    pub(crate) fn add_listing(&mut self, original: &Original, listing: &Listing) {
        let transfer = |entries| Transfer::plain(original.reached_at.clone(), PathBuf::new(), entries);
        self.transfers.push(Transfer { is_saved: true, ..transfer(listing.sources.clone()) });
        let (directories, files): (Vec<_>, Vec<_>) =
            listing.ignored.iter().cloned().partition(|entry| entry.metadata.is_dir());
        self.transfers.push(Transfer { is_saved: true, is_rewritable: true, ..transfer(files) });
        let mut contents = Vec::new();
        for directory in directories {
            self.add_directory(original, &original.project, Path::new(""), directory, &mut contents);
        }
        self.transfers.push(Transfer { is_rewritable: true, ..transfer(contents) });
    }

    /// Gives the copy a whole repository of its own at `path`, even where the project has only a
    /// pointer to one. A submodule's pointer into the project stays a pointer.
    pub(crate) fn add_repository(&mut self, original: &Original, path: &Path) {
        let dot_git = original.project.join(path);
        let Some(GitDirectories { own, common }) = GitDirectories::of(&dot_git, |path| original.reach(path))
        else {
            return;
        };
        if own != dot_git && own == common && own.starts_with(&original.project) && path != ".git" {
            let entries = fs::symlink_metadata(original.reach(&dot_git))
                .map(|metadata| Entry { path: path.into(), metadata });
            let pointer =
                Transfer::plain(original.reached_at.clone(), PathBuf::new(), entries.into_iter().collect());
            self.transfers.push(Transfer { is_rewritable: true, ..pointer });
            return;
        }
        // The first copy of a file stays, so a worktree's own come before the shared ones.
        self.add_git_directory(original, &own, path, |name| !TIES.iter().any(|tie| name == *tie));
        if own != common {
            self.add_git_directory(original, &common, path, |name| {
                COMMON_PARTS.iter().any(|part| name == *part)
            });
        }
        self.unlinked.extend((own != dot_git).then(|| path.to_owned()));
    }

    fn add_git_directory(
        &mut self,
        original: &Original,
        source: &Path,
        to: &Path,
        wants: impl Fn(&Path) -> bool,
    ) {
        let from = original.reach(source);
        let mut pending = Entry::all_in(&from, Path::new("")).unwrap_or_default();
        pending.retain(|entry| wants(&entry.path));
        let mut entries = Vec::new();
        let mut stored = Vec::new();
        while let Some(entry) = pending.pop() {
            let is_store = ["objects", "lfs"].iter().any(|name| entry.path.ends_with(name))
                && from.join(&entry.path).with_file_name("HEAD").exists();
            if !entry.metadata.is_dir() {
                // A lock belongs to a git that is running in the project.
                entries.extend(entry.path.extension().is_none_or(|ending| ending != "lock").then_some(entry));
            } else if is_store {
                self.add_directory(original, source, to, entry, &mut stored);
            } else {
                pending.extend(Entry::all_in(&from, &entry.path).unwrap_or_default());
                entries.push(entry);
            }
        }
        self.transfers
            .push(Transfer { is_rewritable: true, ..Transfer::plain(from.clone(), to.into(), entries) });
        self.transfers.push(Transfer::plain(from, to.into(), stored));
    }

    /// Adds a directory below `source` to `entries`, with all that it holds unless it is large.
    fn add_directory(
        &mut self,
        original: &Original,
        source: &Path,
        to: &Path,
        directory: Entry,
        entries: &mut Vec<Entry>,
    ) {
        let from = original.reach(source);
        let contents: Vec<_> = Entry::all_below(&from, &directory.path).take(MAX_SMALL_ENTRIES + 1).collect();
        let bytes: u64 = contents.iter().map(|entry| entry.metadata.len()).sum();
        let large = LargeDirectory {
            path: to.join(&directory.path),
            source: source.join(&directory.path),
            layer: None,
            is_borrowed: false,
        };
        entries.push(directory);
        if contents.len() > MAX_SMALL_ENTRIES || bytes > MAX_SMALL_BYTES {
            self.large.push(large);
        } else {
            entries.extend(contents);
        }
    }
}
