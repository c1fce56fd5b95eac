//! Changes to the disk that are made all or not at all.

use std::{
    fs::{self, File, OpenOptions, Permissions},
    io::{self, Write},
    os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, fchown},
    path::{Path, PathBuf},
};

use nur_process::{Standby, Step};

use crate::{diff::common_prefix, workspace::IsPinned};

pub(super) struct Update<'a> {
    pub path: &'a Path,
    /// `None` removes the file.
    pub content: Option<&'a [u8]>,
    /// For a file that does not exist yet.
    pub permissions: Option<&'a Permissions>,
}

/// A write that failed, and whether the writes before it were taken back.
pub(super) struct Failure {
    pub path: PathBuf,
    pub error: io::Error,
    pub restored: io::Result<()>,
}

/// New content first waits in copies beside its files, so a full disk changes nothing. Then the
/// copies are renamed. If this program is killed among several files, a standby removes the copies
/// or finishes the renames.
pub(super) fn apply(updates: &[Update<'_>], is_pinned: &IsPinned) -> Result<(), Failure> {
    let mut entries: Vec<_> = updates.iter().map(Entry::new).collect();
    let mut directories: Vec<_> = entries.iter().flat_map(Entry::missing_directories).collect();
    directories.sort();
    directories.dedup();
    let standby = (entries.len() > 1).then(|| standby(&entries, &directories));
    let standby =
        standby.and_then(|started| started.inspect_err(|error| tracing::debug!(%error, "no standby")).ok());

    let mut committed = 0;
    let mut make = || {
        for directory in &directories {
            fs::create_dir_all(directory).map_err(|error| (directory.clone(), error))?;
        }
        for entry in &mut entries {
            entry.stage(is_pinned, standby.is_some()).map_err(|error| (entry.update.path.into(), error))?;
        }
        if let Some(standby) = &standby {
            standby.commit();
        }
        for entry in &entries {
            committed += 1;
            entry.commit().map_err(|error| (entry.update.path.into(), error))?;
        }
        Ok(())
    };
    let made = make().map_err(|(path, error)| {
        let restored = entries[..committed].iter().rev().map(Entry::roll_back).fold(Ok(()), Result::and);
        Failure { path, error, restored }
    });
    // After a failure to put it back, a removed file is kept under its other name.
    let may_tidy = !matches!(made, Err(Failure { restored: Err(_), .. }));
    for entry in entries.iter().filter(|entry| may_tidy || entry.update.content.is_some()) {
        let _ = fs::remove_file(&entry.copy);
        let _ = fs::remove_file(&entry.spare);
    }
    for directory in directories.iter().rev().filter(|_| made.is_err()) {
        let _ = fs::remove_dir(directory);
    }
    made
}

fn standby(entries: &[Entry<'_>], directories: &[PathBuf]) -> io::Result<Standby> {
    let mut abandon = Vec::new();
    let mut finish = Vec::new();
    for Entry { update, target, copy, spare, .. } in entries {
        abandon.extend([Step::remove(copy)?, Step::remove(spare)?]);
        finish.extend(match update.content {
            Some(_) => [Step::rename(copy, target)?, Step::copy_into(spare, target)?],
            None => [Step::remove(target)?, Step::remove(copy)?],
        });
        finish.push(Step::remove(spare)?);
    }
    for directory in directories.iter().rev() {
        abandon.push(Step::remove_directory(directory)?);
    }
    Standby::start(&abandon, &finish)
}

struct Entry<'a> {
    update: &'a Update<'a>,
    /// Where the content goes, past any link.
    target: PathBuf,
    /// Holds what is renamed over the target, or the target once it is removed.
    copy: PathBuf,
    /// Holds, for the standby, what is written in place.
    spare: PathBuf,
    before: Option<Vec<u8>>,
    is_in_place: bool,
}

impl<'a> Entry<'a> {
    fn new(update: &'a Update<'a>) -> Self {
        let target = if update.content.is_some() { follow_links(update.path) } else { update.path.into() };
        let beside = || target.with_file_name(format!(".tmp{:016x}", fastrand::u64(..)));
        Self { update, copy: beside(), spare: beside(), target, before: None, is_in_place: false }
    }

    fn missing_directories(&self) -> impl Iterator<Item = PathBuf> {
        self.target.ancestors().skip(1).take_while(|parent| !parent.exists()).map(Path::to_owned)
    }

    fn stage(&mut self, is_pinned: &IsPinned, has_standby: bool) -> io::Result<()> {
        let Some(content) = self.update.content else { return Ok(()) };
        self.before = match fs::read(&self.target) {
            Ok(before) => Some(before),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let mut copy = create(&self.copy, 0o666)?;
                if let Some(permissions) = self.update.permissions {
                    copy.set_permissions(permissions.clone())?;
                }
                return copy.write_all(content);
            }
            Err(error) => return Err(error),
        };
        // Opened for writing, since a rename would replace a read-only file too.
        let file = OpenOptions::new().write(true).open(&self.target)?;
        let old = file.metadata()?;
        let twin = match old.nlink() {
            2.. if is_installed_package(&self.target) => Some(create(&self.copy, 0o600)?),
            1 if !is_pinned(&self.target) => empty_twin(&file, &self.copy),
            _ => None,
        };
        let Some(mut twin) = twin else {
            self.is_in_place = true;
            let _ = fs::remove_file(&self.copy);
            return match has_standby.then(|| create(&self.spare, 0o600)) {
                Some(Ok(mut spare)) => spare.write_all(content),
                _ => Ok(()),
            };
        };
        twin.write_all(content)?;
        // A write clears the set-user-id bit.
        twin.set_permissions(old.permissions())
    }

    fn commit(&self) -> io::Result<()> {
        match (self.update.content, &self.before) {
            (None, _) => fs::rename(&self.target, &self.copy),
            (Some(content), Some(before)) if self.is_in_place => overwrite(&self.target, before, content),
            (Some(content), before) => match (fs::rename(&self.copy, &self.target), before) {
                // A file that is itself a mount, as in a container, cannot be renamed over.
                (Err(_), Some(before)) if fs::metadata(&self.target)?.nlink() == 1 => {
                    overwrite(&self.target, before, content)
                }
                (renamed, _) => renamed,
            },
        }
    }

    /// Does nothing for a commit that failed before it changed anything.
    fn roll_back(&self) -> io::Result<()> {
        let undone = match (self.update.content, &self.before) {
            (None, _) => fs::rename(&self.copy, &self.target),
            (Some(_), None) => fs::remove_file(&self.target),
            (Some(_), Some(before)) => overwrite(&self.target, &fs::read(&self.target)?, before),
        };
        undone.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
    }
}

fn create(path: &Path, mode: u32) -> io::Result<File> {
    OpenOptions::new().write(true).create_new(true).mode(mode).open(path)
}

/// The path may be a link to a file that is yet to be made.
fn follow_links(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let next = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let last = || std::iter::successors(Some(path.to_owned()), next).take(MAX_LINKS).last();
    path.canonicalize().ok().or_else(last).unwrap_or_default()
}

fn is_installed_package(path: &Path) -> bool {
    let is_environment =
        |directory: &Path| ["conda-meta", "pyvenv.cfg"].iter().any(|mark| directory.join(mark).exists());
    nur_fs::is_among_packages(path) || path.ancestors().skip(1).any(is_environment)
}

/// An empty file that can take the place of `file` with no loss of its owner or attributes.
fn empty_twin(file: &File, path: &Path) -> Option<File> {
    let old = file.metadata().ok()?;
    let twin = create(path, 0o600).ok()?;
    fchown(&twin, Some(old.uid()), Some(old.gid())).ok()?;
    twin.set_permissions(old.permissions()).ok()?;
    (attributes(file) == attributes(&twin)).then_some(twin)
}

/// The names and values of a file's extended attributes, which hold its access list and label.
fn attributes(file: &File) -> rustix::io::Result<Vec<u8>> {
    let mut names = [0; 4096];
    let mut value = [0; 4096];
    let length = rustix::fs::flistxattr(file, &mut names[..])?;
    let mut all = names[..length].to_vec();
    for name in names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        let length = rustix::fs::fgetxattr(file, name, &mut value[..])?;
        all.extend_from_slice(&value[..length]);
    }
    Ok(all)
}

/// Writes in place, for a file that no copy can stand in for. New space is claimed first, so a full
/// disk stops the write before an old byte is lost.
fn overwrite(path: &Path, before: &[u8], after: &[u8]) -> io::Result<()> {
    if before == after {
        return Ok(());
    }
    let file = OpenOptions::new().write(true).open(path)?;
    let same = common_prefix(before, after);
    let overlap = before.len().min(after.len());
    file.write_all_at(&after[overlap..], overlap as u64)?;
    file.write_all_at(&after[same..overlap], same as u64)?;
    file.set_len(after.len() as u64)
}
