//! The three-way merge of changes into a tree that may have moved on.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use crate::{
    error::Error,
    listing::Entry,
    version::{Edit, Version, obstacle},
};

/// One file's change, with its contents.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChange {
    /// Relative to the root.
    pub path: PathBuf,
    pub before: Version,
    pub after: Version,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Merge {
    /// What to write. A change that the tree already has is left out.
    pub edits: Vec<Edit>,
    /// What each edited path holds at present, in the same order.
    pub replaced: Vec<Version>,
    pub conflicts: Vec<PathBuf>,
}

/// Works out how to bring `changes` into the tree at `root`. It writes nothing.
pub fn merge(root: &Path, changes: &[FileChange]) -> Result<Merge, Error> {
    let removals = changes.iter().filter(|change| change.after == Version::Absent);
    let removed: BTreeSet<&Path> = removals.map(|change| change.path.as_path()).collect();
    let mut merge = Merge::default();
    for FileChange { path, before, after } in changes {
        let present = Version::read(root, path)?;
        match merge_versions(before, after, &present) {
            Some(version) if version == present => {}
            Some(version) if version == Version::Absent || has_room(root, path, &removed) => {
                merge.edits.push(Edit { path: path.clone(), version });
                merge.replaced.push(present);
            }
            _ => merge.conflicts.push(path.clone()),
        }
    }
    Ok(merge)
}

/// Whether a file can be written there once the merge's own removals are made.
fn has_room(root: &Path, path: &Path, removed: &BTreeSet<&Path>) -> bool {
    if let Some(obstacle) = obstacle(root, path) {
        return removed.contains(obstacle);
    }
    let is_directory = fs::symlink_metadata(root.join(path)).is_ok_and(|found| found.is_dir());
    !is_directory
        || Entry::all_below(root, path).all(|entry| entry.metadata.is_dir() || removed.contains(&*entry.path))
}

fn merge_versions(before: &Version, after: &Version, present: &Version) -> Option<Version> {
    if let Some(version) = one_sided(before, after, present) {
        return Some(version.clone());
    }
    let (
        Version::File { mode: old_mode, bytes: old },
        Version::File { mode: new_mode, bytes: new },
        Version::File { mode, bytes },
    ) = (before, after, present)
    else {
        return None;
    };
    let merged = match one_sided(old, new, bytes) {
        Some(whole) => whole.clone(),
        // A binary file has no lines to merge by.
        None if [old, new, bytes].iter().any(|content| content.contains(&0)) => return None,
        None => diffy::merge_bytes(old, bytes, new).ok()?,
    };
    Some(Version::File { mode: *one_sided(old_mode, new_mode, mode).unwrap_or(mode), bytes: merged })
}

/// The result when only one side has changed, or both alike.
fn one_sided<'a, T: PartialEq>(before: &T, after: &'a T, present: &'a T) -> Option<&'a T> {
    if present == before || present == after { Some(after) } else { (after == before).then_some(present) }
}
