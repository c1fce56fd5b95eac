use std::{io, path::PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "there is not enough room on the disk for a copy of the project: it needs about {} MB in {}, \
         where {} MB of space can be used",
        needed.div_ceil(1_000_000), directory.display(), available / 1_000_000
    )]
    NoRoom { directory: PathBuf, needed: u64, available: u64 },
    #[error("a copy cannot be kept in {}, which is inside the project", .0.display())]
    InsideProject(PathBuf),
    #[error("the copy needs a mount namespace, which could not be entered: {0}")]
    Namespace(io::Error),
    #[error("the copy in {} was never finished", .0.display())]
    Unfinished(PathBuf),
    #[error("{} is not a git repository", .0.display())]
    NoRepository(PathBuf),
    #[error("{0}")]
    BranchName(String),
    #[error("`git {command}` failed: {message}")]
    Git { command: String, message: String },
    #[error(transparent)]
    Files(#[from] nur_changes::Error),
}
