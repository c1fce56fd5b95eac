//! A copy of a protected path, to put it back from.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, Metadata},
    io::{self, Write},
    os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, symlink},
    path::{Path, PathBuf},
    sync::Arc,
};

use nur_rule::PLAIN_GIT_SETTINGS;

use crate::git::{differs_only_in_records, has_let_go_of, is_made_by_init, is_sound_submodule};

/// The most that is copied of one protected path.
const MAX_BYTES: u64 = 16 << 20;
const MAX_FILES: usize = 2_000;

/// The files and links at and below one path.
#[derive(Clone, Debug)]
pub(crate) struct Snapshot {
    pub(crate) root: PathBuf,
    entries: BTreeMap<PathBuf, Entry>,
    existed: bool,
    /// It belongs to a repository that a command made.
    is_new: bool,
}

#[derive(Clone, Debug)]
struct Entry {
    stamp: (u64, u64, i64, i64),
    content: Content,
}

#[derive(Clone, Debug, PartialEq)]
enum Content {
    File { bytes: Arc<[u8]>, mode: u32 },
    Link(PathBuf),
}

impl Snapshot {
    /// `None` if the path holds too much to copy, or cannot be read.
    pub(crate) fn of(root: &Path) -> Option<Self> {
        Self { root: root.to_owned(), entries: BTreeMap::new(), existed: false, is_new: false }.again()
    }

    pub(crate) fn in_new_repository(self, is_new: bool) -> Self {
        Self { is_new, ..self }
    }

    /// The files that differ in `now`.
    pub(crate) fn changed_in(&self, now: &Self) -> BTreeSet<PathBuf> {
        now.apart_from(self).chain(self.apart_from(now)).map(|(path, _)| path.clone()).collect()
    }

    /// What a file holds, or where a link leads.
    pub(crate) fn content(&self, path: &Path) -> Option<&[u8]> {
        self.entries.get(path).map(|entry| match &entry.content {
            Content::File { bytes, .. } => bytes,
            Content::Link(target) => target.as_os_str().as_encoded_bytes(),
        })
    }

    /// Takes a file as it is in `now` for how it should be.
    pub(crate) fn accept(&mut self, path: &Path, now: &Self) {
        match now.entries.get(path) {
            Some(entry) => self.entries.insert(path.into(), entry.clone()),
            None => self.entries.remove(path),
        };
        self.existed = !self.entries.is_empty() || (self.existed && now.existed);
    }

    /// It stays as it was if the path has come to hold too much.
    pub(crate) fn refresh(&mut self) {
        if let Some(now) = self.again() {
            *self = now;
        }
    }

    /// The same path as it is now. Only files that changed are read.
    pub(crate) fn again(&self) -> Option<Self> {
        let mut now =
            Self { root: self.root.clone(), entries: BTreeMap::new(), existed: false, is_new: self.is_new };
        let mut pending = vec![self.root.clone()];
        let mut bytes = 0;
        while let Some(path) = pending.pop() {
            let Ok(metadata) = fs::symlink_metadata(&path) else { continue };
            now.existed = true;
            if metadata.is_dir() {
                let entries = fs::read_dir(&path).ok()?.flatten();
                pending.extend(entries.map(|entry| entry.path()).filter(|path| !is_made_by_init(path)));
            } else if metadata.is_file() || metadata.is_symlink() {
                bytes += metadata.len();
                if bytes > MAX_BYTES || now.entries.len() >= MAX_FILES {
                    return None;
                }
                let entry = self.entry(&path, &metadata).ok()?;
                now.entries.insert(path, entry);
            }
        }
        Some(now)
    }

    fn entry(&self, path: &Path, metadata: &Metadata) -> io::Result<Entry> {
        let stamp = (metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec());
        let content = match self.entries.get(path) {
            Some(known) if known.stamp == stamp => known.content.clone(),
            _ if metadata.is_symlink() => Content::Link(fs::read_link(path)?),
            _ => Content::File { bytes: fs::read(path)?.into(), mode: metadata.mode() & 0o777 },
        };
        Ok(Entry { stamp, content })
    }

    /// Undoes any change, and says whether there was one. What it replaces may be the user's work,
    /// so that is moved to a new directory under `aside`.
    pub(crate) fn restore(&self, aside: &Path) -> io::Result<bool> {
        let is_same = |now: Self| {
            now.existed == self.existed && now.apart_from(self).chain(self.apart_from(&now)).next().is_none()
        };
        if self.again().is_some_and(|now| self.differs_only_in_git_records(&now) || is_same(now)) {
            return Ok(false);
        }
        // Removing a repository or a worktree is the gate's question; half of one would help nobody.
        if (self.in_git() || self.root.ends_with(".git")) && !self.root.parent().is_some_and(Path::exists) {
            return Ok(false);
        }
        // Through a parent that became a link, this would write wherever the command pleased.
        let link = self.root.ancestors().skip(1).filter(|parent| parent.is_symlink()).last();
        link.map(fs::remove_file).transpose()?;
        let now = self.again();
        let (unwanted, missing): (Vec<_>, Vec<_>) = match &now {
            Some(now) if now.existed && !self.existed && !self.in_git() => (vec![&self.root], Vec::new()),
            Some(now) => {
                (now.apart_from(self).map(|(path, _)| path).collect(), self.apart_from(now).collect())
            }
            None => (vec![&self.root], self.entries.iter().collect()),
        };
        unwanted.iter().try_for_each(|path| set_aside(path, aside))?;
        missing.iter().try_for_each(|(path, entry)| entry.content.write(path))?;
        Ok(link.is_some() || !unwanted.is_empty() || !missing.is_empty())
    }

    fn apart_from<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (&'a PathBuf, &'a Entry)> {
        let differs =
            |(path, entry): &(_, &Entry)| other.entries.get(*path).is_none_or(|e| e.content != entry.content);
        self.entries.iter().filter(differs)
    }

    fn differs_only_in_git_records(&self, now: &Self) -> bool {
        let before = self.content(&self.root).unwrap_or_default();
        if self.root.ends_with(".git") {
            return !now.existed && has_let_go_of(&self.root, before);
        }
        let is_config =
            self.in_git() && (self.root.ends_with("config") || self.root.ends_with("config.worktree"));
        let is_same_but_for_records = |after| {
            let mut other_keys = if self.is_new { PLAIN_GIT_SETTINGS.to_vec() } else { Vec::new() };
            let is_submodules =
                self.root.ends_with("config") && self.root.parent().is_some_and(is_sound_submodule);
            other_keys.extend(is_submodules.then_some("core.worktree"));
            differs_only_in_records(before, after, &other_keys)
        };
        let after = now.content(&self.root).filter(|after| *after != before);
        is_config && !self.root.is_symlink() && after.is_some_and(is_same_but_for_records)
    }

    fn in_git(&self) -> bool {
        self.root.parent().is_some_and(|parent| parent.iter().any(|name| name == ".git"))
    }
}

impl Content {
    fn write(&self, path: &Path) -> io::Result<()> {
        // Only empty directories can be in the way by now.
        let _ = fs::remove_dir_all(path);
        path.parent().map(fs::create_dir_all).transpose()?;
        match self {
            Self::Link(target) => symlink(target, path),
            Self::File { bytes, mode } => {
                let mut file = fs::File::options().write(true).create_new(true).mode(*mode).open(path)?;
                file.write_all(bytes)?;
                file.set_permissions(fs::Permissions::from_mode(*mode))
            }
        }
    }
}

/// Takes a path away, and keeps it if it can. A full disk must not leave a change in force.
fn set_aside(path: &Path, aside: &Path) -> io::Result<()> {
    let dir = fs::create_dir_all(aside).and_then(|()| tempfile::Builder::new().prefix("").tempdir_in(aside));
    if let Ok(dir) = dir.map(tempfile::TempDir::keep) {
        if fs::rename(path, dir.join(path.file_name().unwrap_or_default())).is_ok() {
            return Ok(());
        }
        for (file, entry) in Snapshot::of(path).iter().flat_map(|snapshot| &snapshot.entries) {
            let below = path.parent().and_then(|parent| file.strip_prefix(parent).ok());
            let _ = below.map(|below| entry.content.write(&dir.join(below)));
        }
    }
    if fs::symlink_metadata(path)?.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parent_that_became_a_link_is_not_written_through() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        let inside = root.join("project/sub");
        let outside = root.join("outside");
        for (dir, text) in [(&inside, "ours"), (&outside, "canary")] {
            fs::create_dir_all(dir).unwrap();
            fs::write(dir.join("config"), text).unwrap();
        }
        let snapshot = Snapshot::of(&inside.join("config")).unwrap();
        fs::remove_dir_all(&inside).unwrap();
        symlink(&outside, &inside).unwrap();

        assert!(snapshot.restore(&root.join("aside")).unwrap());
        assert_eq!(fs::read_to_string(inside.join("config")).unwrap(), "ours");
        assert_eq!(fs::read_to_string(outside.join("config")).unwrap(), "canary");
    }
}
