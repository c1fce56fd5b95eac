use std::{
    fs::{self, Metadata, Permissions},
    io::{self, Write},
    os::unix::{
        ffi::OsStrExt,
        fs::{MetadataExt, PermissionsExt, symlink},
    },
    path::{Path, PathBuf},
};

use crate::error::{Error, OnPath};

/// What a path holds. A directory counts as absent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Version {
    Absent,
    File { mode: u32, bytes: Vec<u8> },
    Link(PathBuf),
}

/// What a path, relative to some root, is to hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub path: PathBuf,
    pub version: Version,
}

pub(crate) fn mode_of(metadata: &Metadata) -> u32 {
    metadata.mode() & 0o777
}

impl Version {
    /// Reads `path` below `root`. What lies beyond a link to a directory is absent.
    pub fn read(root: &Path, path: &Path) -> Result<Self, Error> {
        if obstacle(root, path).is_some() {
            return Ok(Self::Absent);
        }
        let file = root.join(path);
        let version = match fs::symlink_metadata(&file) {
            Ok(metadata) if metadata.is_symlink() => fs::read_link(&file).map(Self::Link),
            Ok(metadata) if metadata.is_file() => {
                fs::read(&file).map(|bytes| Self::File { mode: mode_of(&metadata), bytes })
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(Self::Absent),
        };
        version.on("read", &file)
    }

    /// A file's content, or a link's target.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Absent => &[],
            Self::File { bytes, .. } => bytes,
            Self::Link(target) => target.as_os_str().as_bytes(),
        }
    }

    /// The content of a file that is UTF-8.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::File { bytes, .. } => str::from_utf8(bytes).ok(),
            _ => None,
        }
    }

    /// A hash of all of it, in hexadecimal.
    pub fn digest(&self) -> String {
        let kind = match self {
            Self::Absent => u32::MAX,
            Self::File { mode, .. } => *mode,
            Self::Link(_) => u32::MAX - 1,
        };
        blake3::Hasher::new().update(&kind.to_le_bytes()).update(self.bytes()).finalize().to_string()
    }
}

/// The file or link that stands where `path` needs a directory.
pub(crate) fn obstacle<'a>(root: &Path, path: &'a Path) -> Option<&'a Path> {
    let parents = path.ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty());
    parents.filter(|parent| fs::symlink_metadata(root.join(parent)).is_ok_and(|found| !found.is_dir())).last()
}

/// Makes the edits, each file whole or not at all, and removes whatever is in their way. No link is
/// followed, and a directory that a removal leaves empty goes too.
pub fn apply(root: &Path, edits: &[Edit]) -> Result<(), Error> {
    for edit in edits.iter().filter(|edit| edit.version == Version::Absent) {
        remove(root, &edit.path).on("remove", &root.join(&edit.path))?;
    }
    for edit in edits.iter().filter(|edit| edit.version != Version::Absent) {
        write(root, edit).on("write", &root.join(&edit.path))?;
    }
    Ok(())
}

fn remove(root: &Path, path: &Path) -> io::Result<()> {
    let file = root.join(path);
    if obstacle(root, path).is_none() && fs::symlink_metadata(&file).is_ok_and(|found| !found.is_dir()) {
        fs::remove_file(&file)?;
        for parent in file.ancestors().skip(1).take_while(|parent| *parent != root) {
            if fs::remove_dir(parent).is_err() {
                break;
            }
        }
    }
    Ok(())
}

fn write(root: &Path, edit: &Edit) -> io::Result<()> {
    let file = root.join(&edit.path);
    if let Some(obstacle) = obstacle(root, &edit.path) {
        fs::remove_file(root.join(obstacle))?;
    }
    let directory = file.parent().unwrap_or(root);
    fs::create_dir_all(directory)?;
    if fs::symlink_metadata(&file).is_ok_and(|found| found.is_dir()) {
        fs::remove_dir_all(&file)?;
    }
    match &edit.version {
        Version::Absent => Ok(()),
        Version::File { mode, bytes } => nur_fs::Replacement::of(&file).write_with(|draft| {
            draft.write_all(bytes)?;
            draft.set_permissions(Permissions::from_mode(*mode))
        }),
        Version::Link(target) => {
            Ok(tempfile::Builder::new().make_in(directory, |draft| symlink(target, draft))?.persist(&file)?)
        }
    }
}
