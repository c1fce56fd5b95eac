use std::{
    io,
    path::{Path, PathBuf},
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    #[error("{} has format {found}, which this version cannot read; update to use it", path.display())]
    Version { path: PathBuf, found: String },
    #[error("{} has more than {limit} files, so what commands change there cannot be undone", root.display())]
    TooManyFiles { root: PathBuf, limit: usize },
    #[error("that prompt is still at work; stop it or let it finish, then try again")]
    Busy,
    #[error("another process has just undone that prompt")]
    AlreadyUndone,
}

pub(crate) trait At<T> {
    /// Names the file that an operation failed on.
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::Io { path: path.into(), cause })
    }
}

/// Turns "there is no such file" into `None`.
pub(crate) fn found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}
