//! Where context is looked for, and how one of its files is read.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

/// Several times the largest instruction file or skill in common use.
const MAX_FILE_BYTES: u64 = 512 * 1024;

/// Absolute paths, with links resolved.
#[derive(Clone, Debug, PartialEq)]
pub struct Places {
    /// nur's own directory.
    pub data_home: PathBuf,
    pub user_home: Option<PathBuf>,
    /// The project's root, if `cwd` is in a project.
    pub project: Option<PathBuf>,
    pub cwd: PathBuf,
    /// In a private copy of the project, the directory for what is kept of the copy alone.
    pub copy_state: Option<PathBuf>,
}

impl Places {
    /// From the project's root down to `directory`; nothing for one outside the project.
    pub(crate) fn down_to<'a>(&self, directory: &'a Path) -> Vec<&'a Path> {
        let inside = |path: &&Path| self.project.as_ref().is_some_and(|root| path.starts_with(root));
        let mut chain: Vec<_> = directory.ancestors().take_while(inside).collect();
        chain.reverse();
        chain
    }
}

/// A file that was left out, and why.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("Skipped {}: {reason}", path.display())]
pub struct Skipped {
    pub path: PathBuf,
    pub reason: String,
}

impl Skipped {
    pub(crate) fn new(path: &Path, reason: impl ToString) -> Self {
        Self { path: path.into(), reason: reason.to_string() }
    }
}

/// The text of a file, or `None` if there is no such file. With `within`, it must really be there.
pub(crate) fn read(path: &Path, within: Option<&Path>) -> Result<Option<String>, Skipped> {
    let skip = |error: io::Error| Skipped::new(path, error);
    let metadata = match fs::metadata(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        other => other.map_err(skip)?,
    };
    if let Some(root) = within
        && !path.canonicalize().map_err(skip)?.starts_with(root)
    {
        return Err(Skipped::new(path, "it links to a place outside the project"));
    }
    if !metadata.is_file() {
        return Err(Skipped::new(path, "it is not a regular file"));
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(Skipped::new(path, format!("it is over the limit of {} kB", MAX_FILE_BYTES / 1024)));
    }
    let bytes = fs::read(path).map_err(skip)?;
    Ok(Some(encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n")))
}

/// What a directory holds, in a fixed order and without hidden entries.
pub(crate) fn entries(directory: &Path) -> Vec<PathBuf> {
    let all = fs::read_dir(directory).into_iter().flatten().flatten();
    let visible = all.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = visible.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
