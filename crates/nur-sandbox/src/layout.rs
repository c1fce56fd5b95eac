//! A policy, resolved against the disk.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{Options, credentials, git::Repository, snapshot::Snapshot, stamps::Stamps};

/// What commands may touch. Paths are absolute, and each stands for all that is below it.
///
/// The usual credentials are hidden, and git's hooks and config protected, without being listed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Policy {
    pub project: PathBuf,
    /// Nothing may be written but the temporary directory and the build caches.
    pub read_only: bool,
    pub lending: Lending,
    /// Writable beside the project. A socket named here may be connected to.
    pub writable: Vec<PathBuf>,
    /// Never written, whether or not they exist.
    pub protected: Vec<PathBuf>,
    /// Never read or written.
    pub hidden: Vec<PathBuf>,
    /// Allows what cannot be asked about: UDP, and servers that other machines can reach.
    pub open_network: bool,
    /// Ports of this machine that are allowed, for a back end that cannot ask.
    pub open_ports: Vec<u16>,
}

/// Whether git may write the protected files that it has to, in a command that
/// [tends the repository](crate::tends_repository). What may not stay is put back afterwards.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lending {
    #[default]
    Nothing,
    /// Git's own records may stay, and files from commits that are older than the session.
    ToGit,
    /// Files from any commit may stay too.
    Approved,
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
    /// Protected, but lent to git.
    pub(crate) lent: Vec<PathBuf>,
    pub(crate) open_network: bool,
}

impl Layout {
    pub(crate) fn new(policy: &Policy, options: &Options, own: Vec<PathBuf>) -> (Self, Stamps) {
        let project = resolve(&policy.project);
        let repository = Repository::of(&project);
        let mut writable = vec![project.clone()];
        writable.extend(repository.store.into_iter().chain(policy.writable.iter().cloned()));
        let mut protected =
            [repository.protected.as_slice(), &policy.protected, &repository.records].concat();
        for other in policy.writable.iter().filter(|path| path.join(".git").exists()) {
            protected.extend(Repository::of(&resolve(other)).protected);
        }
        let mut lent = Vec::new();
        if policy.lending != Lending::Nothing {
            lent = Self::lendable(policy);
            lent.extend(repository.records.iter().map(|path| resolve_parent(path)));
            // What cannot be copied could not be put back.
            lent.retain(|path| Snapshot::of(path).is_some());
            protected.retain(|path| !lent.contains(&resolve_parent(path)));
        }
        for path in policy.writable.iter().filter(|path| is_missing_directory(path, &options.home)) {
            let _ = fs::create_dir_all(path);
        }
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
            lent: lent.into_iter().filter(overlaps).collect(),
            open_network: policy.open_network,
            writable,
            own,
        };
        (layout, stamps)
    }

    /// The protected paths in the work tree, which a commit may hold.
    pub(crate) fn lendable(policy: &Policy) -> Vec<PathBuf> {
        let project = resolve(&policy.project);
        let all = policy.protected.iter().cloned().chain(Repository::of(&project).protected);
        let is_in_tree = |path: &PathBuf| {
            path.strip_prefix(&project).is_ok_and(|below| below.iter().all(|name| name != ".git"))
        };
        // A wall on a link stands where the link leads, and must go on standing there.
        outermost(
            all.map(|path| resolve_parent(&path))
                .filter(|path| is_in_tree(path) && *path != project && !path.is_symlink())
                .collect(),
        )
    }
}

/// Such as `~/.tool`, which a command could not make itself. A name with a suffix is taken for a file's.
fn is_missing_directory(path: &Path, home: &Path) -> bool {
    path.starts_with(home) && path.extension().is_none() && path.symlink_metadata().is_err()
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
