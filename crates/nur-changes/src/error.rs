use std::{
    io,
    path::{Path, PathBuf},
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("could not {action} {}: {cause}", path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("{} is damaged", .0.display())]
    Damaged(PathBuf),
    #[error("{} has the format of a newer version", .0.display())]
    NewerFormat(PathBuf),
    #[error("the earlier version of {} was not saved", .0.display())]
    NotSaved(PathBuf),
}

/// Says what was being done to which path when a system call failed.
pub trait OnPath<T> {
    fn on(self, action: &'static str, path: &Path) -> Result<T, Error>;
}

impl<T, E: Into<io::Error>> OnPath<T> for Result<T, E> {
    fn on(self, action: &'static str, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::Io { action, path: path.to_owned(), cause: cause.into() })
    }
}
