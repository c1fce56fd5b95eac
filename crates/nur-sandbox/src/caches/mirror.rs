//! A writable copy of a cache, made mostly of links.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    time::SystemTime,
};

/// How a part of a cache gets into the mirror.
#[derive(Clone, Copy)]
pub(crate) enum Seed {
    /// A link for each file, or for whatever is this many levels down. The tool never changes them.
    Link(usize),
    /// The tool writes to these files in place.
    Copy,
}

pub(crate) const EACH_FILE: Seed = Seed::Link(usize::MAX);

/// The names, and ends of names, of files that tools write to in place.
const REWRITTEN: &[&str] = &[
    "/list",
    "/trim.txt",
    "/testexpire.txt",
    "/index.db",
    "/_remote.repositories",
    "/resolver-status.properties",
    ".lastUpdated",
    ".xml",
    ".xml.sha1",
    ".npm",
];

/// What was read to fill a mirror, each with its time. A directory's tells of a new entry.
#[derive(Default)]
pub(super) struct Sources(Vec<(PathBuf, Option<SystemTime>)>);

impl Sources {
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn have_changed(&self) -> bool {
        self.0.iter().any(|(path, time)| modified(path) != *time)
    }

    /// Adds what the mirror lacks of one part. What fails is only downloaded again, so errors are dropped.
    pub(super) fn mirror(&mut self, users: &Path, part: &str, own: &Path, seed: Seed) {
        for source in self.matching(users, part) {
            let target = own.join(source.strip_prefix(users).unwrap_or(&source));
            self.note(&source);
            // Commands write here, and a link that one left must not lead nur's writes elsewhere.
            if let Some(parent) = target.parent().filter(|parent| !parent.ancestors().any(Path::is_symlink))
                && let Ok(metadata) = fs::metadata(&source)
                && fs::create_dir_all(parent).is_ok()
            {
                self.mirror_entry(&source, &target, metadata.file_type(), seed);
            }
        }
    }

    fn note(&mut self, path: &Path) {
        self.0.push((path.into(), modified(path)));
    }

    /// The paths that a part stands for. It may end in `*`.
    fn matching(&mut self, root: &Path, part: &str) -> Vec<PathBuf> {
        let Some(start) = part.strip_suffix('*') else { return vec![root.join(part)] };
        let (dir, start) = start.rsplit_once('/').unwrap_or(("", start));
        self.note(&root.join(dir));
        let entries = fs::read_dir(root.join(dir)).into_iter().flatten().flatten();
        entries
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(start))
            .map(|entry| entry.path())
            .collect()
    }

    fn mirror_entry(&mut self, source: &Path, target: &Path, kind: fs::FileType, seed: Seed) {
        let name = source.to_string_lossy();
        // Locks and half-done work are each cache's own.
        if [".lock", ".lck", "/.tmp", "/.locks", "/.links"].iter().any(|end| name.ends_with(end)) {
            return;
        }
        let existing = fs::symlink_metadata(target).ok();
        if kind.is_dir() && !matches!(seed, Seed::Link(0)) {
            if existing.map_or_else(|| fs::create_dir(target).is_ok(), |existing| existing.is_dir()) {
                let seed = if let Seed::Link(depth) = seed { Seed::Link(depth - 1) } else { seed };
                self.note(source);
                for entry in fs::read_dir(source).into_iter().flatten().flatten() {
                    if let Ok(kind) = entry.file_type() {
                        self.mirror_entry(&entry.path(), &target.join(entry.file_name()), kind, seed);
                    }
                }
            }
        } else if matches!(seed, Seed::Copy)
            || name.contains("-SNAPSHOT")
            || REWRITTEN.iter().any(|end| name.ends_with(end))
        {
            let is_newer = existing.is_none_or(|existing| existing.modified().ok() < modified(source));
            if kind.is_file() && is_newer {
                // Removed first, since a copy would be written through a link.
                let _ = fs::remove_file(target);
                let _ = fs::copy(source, target);
            }
        } else if existing.is_none() {
            let _ = symlink(source, target);
        }
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|metadata| metadata.modified()).ok()
}

/// Removes the links to what the user's cache has since lost, which a tool could not write through.
pub(crate) fn prune(mirror: &Path, users: &Path) {
    let mut pending = Vec::from_iter((!mirror.is_symlink()).then(|| mirror.to_owned()));
    while let Some(dir) = pending.pop() {
        for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
            let Ok(kind) = entry.file_type() else { continue };
            let path = entry.path();
            if kind.is_dir() {
                pending.push(path);
            } else if kind.is_symlink()
                && !path.exists()
                && fs::read_link(&path).is_ok_and(|to| to.starts_with(users))
            {
                let _ = fs::remove_file(path);
            }
        }
    }
}
