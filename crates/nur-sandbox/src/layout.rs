//! A policy, resolved against the disk.

use std::{
    collections::BTreeSet,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use crate::{Options, credentials, git::Repository};

/// What commands may touch. Paths are absolute, and each stands for all that is below it.
///
/// The usual credentials are hidden, and git's hooks and config protected, without being listed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Policy {
    pub project: PathBuf,
    /// Nothing may be written but the temporary directory and the build caches.
    pub read_only: bool,
    /// Git's config and pointers are put back instead of read-only, so that it can rename a branch
    /// or remove a worktree.
    pub lends_git_records: bool,
    /// Writable beside the project. A socket named here may be connected to.
    pub writable: Vec<PathBuf>,
    /// Never written, whether or not they exist.
    pub protected: Vec<PathBuf>,
    /// Never read or written.
    pub hidden: Vec<PathBuf>,
    /// Allows what cannot be asked about: UDP, and servers that other machines can reach.
    pub open_network: bool,
}

/// Real paths that exist.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub(crate) writable: Vec<PathBuf>,
    /// The sandbox's own directories, writable whatever else is said.
    pub(crate) own: Vec<PathBuf>,
    /// Inside what is writable.
    pub(crate) protected: Vec<PathBuf>,
    pub(crate) hidden: Vec<PathBuf>,
    /// Protected, but absent or a symbolic link, so that no wall can be tied to them.
    pub(crate) unanchored: Vec<PathBuf>,
    /// Protected, but only by being put back.
    pub(crate) lent: Vec<PathBuf>,
    pub(crate) open_network: bool,
}

impl Layout {
    pub(crate) fn new(policy: &Policy, options: &Options, own: Vec<PathBuf>) -> (Self, Stamps) {
        let project = resolve(&policy.project);
        let repository = Repository::of(&project);
        let mut writable = vec![project.clone()];
        writable.extend(repository.store.into_iter().chain(policy.writable.iter().cloned()));
        let (mut protected, mut lent) =
            ([repository.protected.as_slice(), &policy.protected].concat(), Vec::new());
        if policy.lends_git_records { &mut lent } else { &mut protected }.extend(repository.records);
        let mut hidden = credentials::paths(options);
        hidden.retain(|path| !writable.contains(path));
        hidden.extend_from_slice(&policy.hidden);

        // Stamped first, so that a change made during the rest of this shows as staleness.
        let watched = [writable.as_slice(), &protected, &lent, &hidden, &[project.join(".git")]].concat();
        let stamps = Stamps::take(watched, repository.growing);

        let visible = real(&writable);
        let kept = [visible.as_slice(), &own].concat();
        let writable = if policy.read_only { Vec::new() } else { outermost(visible) };
        let overlaps =
            |path: &PathBuf| is_within(path, &writable) || writable.iter().any(|w| w.starts_with(path));
        let unanchored = (protected.iter().chain(&hidden).map(|path| resolve_parent(path)))
            .filter(|path| is_within(path, &writable) && (path.is_symlink() || !path.exists()))
            .collect();
        let layout = Self {
            protected: outermost(real(&protected).into_iter().filter(overlaps).collect()),
            hidden: outermost(real(&hidden).iter().flat_map(|path| around(path, &kept)).collect()),
            unanchored: outermost(unanchored),
            lent: lent.iter().map(|path| resolve_parent(path)).filter(overlaps).collect(),
            open_network: policy.open_network,
            writable,
            own,
        };
        (layout, stamps)
    }
}

pub(crate) fn is_within(path: &Path, roots: &[PathBuf]) -> bool {
    roots.iter().any(|root| path.starts_with(root))
}

/// Paths that cover all of `root` but the `holes` strictly below it.
pub(crate) fn around(root: &Path, holes: &[PathBuf]) -> Vec<PathBuf> {
    let below: Vec<_> =
        holes.iter().filter(|hole| hole.starts_with(root) && *hole != root).cloned().collect();
    if below.is_empty() {
        return vec![root.to_owned()];
    }
    let entries = fs::read_dir(root).into_iter().flatten().flatten();
    (entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink())).map(|entry| entry.path()))
        .filter(|path| path.to_str().is_some() && !below.contains(path))
        .flat_map(|path| around(&path, &below))
        .collect()
}

fn real(paths: &[PathBuf]) -> Vec<PathBuf> {
    paths.iter().filter(|path| path.exists()).filter_map(|path| path.canonicalize().ok()).collect()
}

/// Drops each path that another covers.
fn outermost(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.sort();
    paths.dedup_by(|later, earlier| later.starts_with(earlier));
    paths
}

/// Follows links as far as the path exists.
pub(crate) fn resolve(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| resolve_parent(path))
}

fn resolve_parent(path: &Path) -> PathBuf {
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => resolve(parent).join(name),
        _ => path.to_owned(),
    }
}

/// Which file each path named when the walls were worked out.
#[derive(Debug)]
pub(crate) struct Stamps(Vec<Stamp>);

#[derive(Debug)]
struct Stamp {
    path: PathBuf,
    /// Whether a change of the directory's entries counts too.
    listing: bool,
    seen: Option<Identity>,
}

type Identity = (u64, Option<SystemTime>);

impl Stamps {
    fn take(paths: Vec<PathBuf>, listings: Vec<PathBuf>) -> Self {
        let mut stamps = Self(Vec::new());
        BTreeSet::from_iter(paths).into_iter().for_each(|path| stamps.add(path, false));
        listings.into_iter().for_each(|path| stamps.add(path, true));
        stamps
    }

    pub(crate) fn add(&mut self, path: PathBuf, listing: bool) {
        self.0.push(Stamp { seen: identity(&path, listing), path, listing });
    }

    pub(crate) fn changed(&self) -> bool {
        self.0.iter().any(|stamp| identity(&stamp.path, stamp.listing) != stamp.seen)
    }
}

/// The time of birth tells a new file from an old one whose inode number it took over.
fn identity(path: &Path, listing: bool) -> Option<Identity> {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.ino(), if listing { metadata.modified() } else { metadata.created() }.ok()))
}
