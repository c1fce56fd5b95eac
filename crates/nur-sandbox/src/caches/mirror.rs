//! A writable copy of a cache, made mostly of links.

use std::{
    fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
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

/// The paths that a part stands for. It may end in `*`.
pub(crate) fn matching(root: &Path, part: &str) -> Vec<PathBuf> {
    let Some(start) = part.strip_suffix('*') else { return vec![root.join(part)] };
    let (dir, start) = start.rsplit_once('/').unwrap_or(("", start));
    let entries = fs::read_dir(root.join(dir)).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(start))
        .map(|entry| entry.path())
        .collect()
}

/// Adds what the mirror lacks. What fails is only downloaded again, so errors are dropped.
pub(crate) fn mirror(source: &Path, target: &Path, seed: Seed) {
    // Commands write here, and a link that one left must not lead nur's writes elsewhere.
    let Some(parent) = target.parent().filter(|parent| !parent.ancestors().any(Path::is_symlink)) else {
        return;
    };
    if let (Ok(metadata), Ok(())) = (fs::metadata(source), fs::create_dir_all(parent)) {
        mirror_entry(source, target, metadata.file_type(), seed);
    }
}

fn mirror_entry(source: &Path, target: &Path, kind: fs::FileType, seed: Seed) {
    let existing = fs::symlink_metadata(target).ok();
    if kind.is_dir() && !matches!(seed, Seed::Link(0)) {
        if existing.map_or_else(|| fs::create_dir(target).is_ok(), |existing| existing.is_dir()) {
            let seed = if let Seed::Link(depth) = seed { Seed::Link(depth - 1) } else { seed };
            for entry in fs::read_dir(source).into_iter().flatten().flatten() {
                if let Ok(kind) = entry.file_type() {
                    mirror_entry(&entry.path(), &target.join(entry.file_name()), kind, seed);
                }
            }
        }
    } else if existing.is_none() && source.extension().is_none_or(|end| end != "lock") {
        // Go and pnpm write to these in place.
        let is_rewritten =
            ["list", "trim.txt", "testexpire.txt", "index.db"].iter().any(|name| source.ends_with(name));
        let _ = match seed {
            Seed::Link(_) if !is_rewritten => symlink(source, target),
            _ if kind.is_file() => fs::copy(source, target).map(drop),
            _ => Ok(()),
        };
    }
}

/// Removes the links to what the user's cache has since lost, which a tool could not write through.
pub(crate) fn prune(mirror: &Path, users: &Path) {
    let mut pending = Vec::from_iter((!mirror.is_symlink()).then(|| mirror.to_owned()));
    while let Some(dir) = pending.pop() {
        for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
            let (path, Ok(kind)) = (entry.path(), entry.file_type()) else { continue };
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
