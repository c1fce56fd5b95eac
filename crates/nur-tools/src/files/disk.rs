//! Changes to the disk that can be taken back.

use std::{
    fs::{self, OpenOptions, Permissions},
    io::{self, Write},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use tempfile::TempPath;

use crate::diff::common_prefix;

/// Dropping it makes its changes final.
#[derive(Default)]
pub(super) struct Transaction(Vec<Done>);

enum Done {
    MadeDirectory(PathBuf),
    MadeFile(PathBuf),
    Overwrote(PathBuf, Vec<u8>),
    /// The file waits under another name, which is deleted on drop.
    Removed(PathBuf, TempPath),
}

impl Transaction {
    /// `permissions` are for a file that does not exist yet.
    pub(super) fn write(
        &mut self,
        path: &Path,
        content: &[u8],
        permissions: Option<&Permissions>,
    ) -> io::Result<()> {
        match fs::read(path) {
            Ok(before) => {
                let written = overwrite(path, &before, content);
                self.0.push(Done::Overwrote(path.into(), before));
                written
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => self.create(path, content, permissions),
            Err(error) => Err(error),
        }
    }

    fn create(&mut self, path: &Path, content: &[u8], permissions: Option<&Permissions>) -> io::Result<()> {
        let missing: Vec<_> = path.ancestors().skip(1).take_while(|parent| !parent.exists()).collect();
        for directory in missing.into_iter().rev().filter(|directory| !directory.exists()) {
            fs::create_dir(directory)?;
            self.0.push(Done::MadeDirectory(directory.into()));
        }
        // Not `create_new`: the path may be a link to a file that is yet to be made.
        let mut file = OpenOptions::new().write(true).create(true).truncate(false).open(path)?;
        self.0.push(Done::MadeFile(path.canonicalize()?));
        if let Some(permissions) = permissions {
            file.set_permissions(permissions.clone())?;
        }
        file.write_all(content)
    }

    pub(super) fn remove(&mut self, path: &Path) -> io::Result<()> {
        let aside = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?.into_temp_path();
        fs::rename(path, &aside)?;
        self.0.push(Done::Removed(path.into(), aside));
        Ok(())
    }

    /// Takes back all that it can, and returns the first failure.
    pub(super) fn roll_back(self) -> io::Result<()> {
        let undo = |done| match done {
            Done::MadeDirectory(path) => fs::remove_dir(path),
            Done::MadeFile(path) => fs::remove_file(path),
            Done::Overwrote(path, before) => overwrite(&path, &fs::read(&path)?, &before),
            Done::Removed(path, aside) => fs::rename(aside.keep()?, path),
        };
        self.0.into_iter().rev().map(undo).fold(Ok(()), Result::and)
    }
}

/// Writes in place, which keeps the file's mode, owner, attributes and hard links. New space is
/// claimed first, so a full disk stops the write before an old byte is lost.
fn overwrite(path: &Path, before: &[u8], after: &[u8]) -> io::Result<()> {
    if before == after {
        return Ok(());
    }
    let file = OpenOptions::new().write(true).open(path)?;
    let (same, overlap) = (common_prefix(before, after), before.len().min(after.len()));
    file.write_all_at(&after[overlap..], overlap as u64)?;
    file.write_all_at(&after[same..overlap], same as u64)?;
    file.set_len(after.len() as u64)
}
