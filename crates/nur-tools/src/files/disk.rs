//! Changes to the disk that can be taken back.

use std::{
    fs::{self, File, OpenOptions, Permissions},
    io::{self, Write},
    os::unix::fs::{FileExt, MetadataExt, fchown},
    path::{Path, PathBuf},
};

use tempfile::{NamedTempFile, TempPath};

use crate::{diff::common_prefix, workspace::IsPinned};

/// New content waits in a copy beside its file until `finish` renames them all, so a kill or a full
/// disk leaves each file whole. Dropping the transaction makes its changes final.
pub(super) struct Transaction {
    is_pinned: IsPinned,
    done: Vec<Done>,
    waiting: Vec<Replacement>,
}

struct Replacement {
    path: PathBuf,
    before: Vec<u8>,
    copy: TempPath,
}

enum Done {
    MadeDirectory(PathBuf),
    MadeFile(PathBuf),
    Overwrote(PathBuf, Vec<u8>),
    /// The file waits under another name, which is deleted on drop.
    Removed(PathBuf, TempPath),
}

impl Transaction {
    pub(super) fn new(is_pinned: IsPinned) -> Self {
        Self { is_pinned, done: Vec::new(), waiting: Vec::new() }
    }

    /// `permissions` are for a file that does not exist yet.
    pub(super) fn write(
        &mut self,
        path: &Path,
        content: &[u8],
        permissions: Option<&Permissions>,
    ) -> io::Result<()> {
        match fs::read(path) {
            Ok(before) => self.replace(path.canonicalize()?, before, content),
            Err(error) if error.kind() == io::ErrorKind::NotFound => self.create(path, content, permissions),
            Err(error) => Err(error),
        }
    }

    fn replace(&mut self, path: PathBuf, before: Vec<u8>, content: &[u8]) -> io::Result<()> {
        // Opened for writing, since a rename would replace a read-only file too.
        let file = OpenOptions::new().write(true).open(&path)?;
        let copy = if (self.is_pinned)(&path) { None } else { empty_twin(&file, &path) };
        let Some(mut copy) = copy else {
            let written = overwrite(&path, &before, content);
            self.done.push(Done::Overwrote(path, before));
            return written;
        };
        copy.as_file_mut().write_all(content)?;
        // A write clears the set-user-id bit.
        copy.as_file().set_permissions(file.metadata()?.permissions())?;
        self.waiting.push(Replacement { path, before, copy: copy.into_temp_path() });
        Ok(())
    }

    /// The error comes with the file that could not be replaced.
    pub(super) fn finish(&mut self) -> Result<(), (PathBuf, io::Error)> {
        for Replacement { path, before, copy } in self.waiting.drain(..) {
            // A file that is itself a mount, as in a container, cannot be renamed over.
            let written =
                copy.persist(&path).or_else(|kept| overwrite(&path, &before, &fs::read(&kept.path)?));
            self.done.push(Done::Overwrote(path.clone(), before));
            written.map_err(|error| (path, error))?;
        }
        Ok(())
    }

    fn create(&mut self, path: &Path, content: &[u8], permissions: Option<&Permissions>) -> io::Result<()> {
        let missing: Vec<_> = path.ancestors().skip(1).take_while(|parent| !parent.exists()).collect();
        for directory in missing.into_iter().rev().filter(|directory| !directory.exists()) {
            fs::create_dir(directory)?;
            self.done.push(Done::MadeDirectory(directory.into()));
        }
        // Not `create_new`: the path may be a link to a file that is yet to be made.
        let mut file = OpenOptions::new().write(true).create(true).truncate(false).open(path)?;
        self.done.push(Done::MadeFile(path.canonicalize()?));
        if let Some(permissions) = permissions {
            file.set_permissions(permissions.clone())?;
        }
        file.write_all(content)
    }

    pub(super) fn remove(&mut self, path: &Path) -> io::Result<()> {
        let aside = NamedTempFile::new_in(path.parent().unwrap_or(path))?.into_temp_path();
        fs::rename(path, &aside)?;
        self.done.push(Done::Removed(path.into(), aside));
        Ok(())
    }

    /// Takes back all that it can, and returns the first failure.
    pub(super) fn roll_back(self) -> io::Result<()> {
        drop(self.waiting);
        let undo = |done| match done {
            Done::MadeDirectory(path) => fs::remove_dir(path),
            Done::MadeFile(path) => fs::remove_file(path),
            Done::Overwrote(path, before) => overwrite(&path, &fs::read(&path)?, &before),
            Done::Removed(path, aside) => fs::rename(aside.keep()?, path),
        };
        self.done.into_iter().rev().map(undo).fold(Ok(()), Result::and)
    }
}

/// An empty file that can take the place of `file` with no loss of hard links, owner or attributes.
fn empty_twin(file: &File, path: &Path) -> Option<NamedTempFile> {
    let old = file.metadata().ok().filter(|old| old.nlink() == 1)?;
    let copy = NamedTempFile::new_in(path.parent()?).ok()?;
    fchown(&copy, Some(old.uid()), Some(old.gid())).ok()?;
    copy.as_file().set_permissions(old.permissions()).ok()?;
    (attributes(file) == attributes(copy.as_file())).then_some(copy)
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
