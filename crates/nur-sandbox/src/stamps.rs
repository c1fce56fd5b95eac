//! Which file each path named when the walls were worked out. It is checked before every command.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use nur_fs::Stamp;
use parking_lot::Mutex;

#[derive(Debug, Default)]
pub(crate) struct Stamps {
    present: Vec<Present>,
    /// By the directory that they would be in.
    missing: BTreeMap<PathBuf, Missing>,
}

#[derive(Debug)]
struct Present {
    path: PathBuf,
    /// Whether a change of the directory's entries counts too.
    listing: bool,
    seen: Option<Identity>,
}

#[derive(Debug, Default)]
struct Missing {
    paths: Vec<PathBuf>,
    /// Their directory's stamp when they were last looked for.
    checked_at: Mutex<Option<Stamp>>,
}

type Identity = (u64, Option<SystemTime>);

impl Stamps {
    pub(crate) fn take(paths: Vec<PathBuf>, listings: Vec<PathBuf>) -> Self {
        let mut stamps = Self::default();
        for path in BTreeSet::from_iter(paths.iter().map(|path| first_missing(path).to_owned())) {
            stamps.add(path, false);
        }
        for path in listings {
            stamps.add(path, true);
        }
        stamps
    }

    pub(crate) fn add(&mut self, path: PathBuf, listing: bool) {
        match path.parent().filter(|_| is_missing(&path)) {
            Some(directory) => self.missing.entry(directory.into()).or_default().paths.push(path),
            None => self.present.push(Present { seen: identity(&path, listing), path, listing }),
        }
    }

    pub(crate) fn changed(&self) -> bool {
        self.present.iter().any(|stamp| identity(&stamp.path, stamp.listing) != stamp.seen)
            || self.missing.iter().any(|(directory, missing)| missing.has_appeared_in(directory))
    }
}

impl Missing {
    fn has_appeared_in(&self, directory: &Path) -> bool {
        let stamp = fs::metadata(directory).ok().as_ref().and_then(Stamp::of);
        let checked_at = &mut *self.checked_at.lock();
        let has_appeared =
            (stamp.is_none() || stamp != *checked_at) && !self.paths.iter().all(|path| is_missing(path));
        *checked_at = stamp.filter(|_| !has_appeared);
        has_appeared
    }
}

fn is_missing(path: &Path) -> bool {
    path.symlink_metadata().is_err()
}

/// Nothing can appear below a directory that is missing, so one look at it serves for all.
fn first_missing(path: &Path) -> &Path {
    path.ancestors().take_while(|ancestor| is_missing(ancestor)).last().unwrap_or(path)
}

/// The time of birth tells a new file from an old one whose inode number it took over.
fn identity(path: &Path, listing: bool) -> Option<Identity> {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.ino(), if listing { metadata.modified() } else { metadata.created() }.ok()))
}
