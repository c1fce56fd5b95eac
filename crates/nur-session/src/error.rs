use std::{
    io,
    path::{Path, PathBuf},
};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no session has an id that starts with `{0}`")]
    NotFound(String),
    #[error("there is no session to continue in {}", .0.display())]
    NoneIn(PathBuf),
    #[error("`{prefix}` starts {count} session ids ({examples}); give more of the id")]
    Ambiguous { prefix: String, count: usize, examples: String },
    #[error("session {id} is in use by {}", holder(*pid))]
    Locked { id: String, pid: Option<u32> },
    #[error("{} has version {version}, and this nur reads up to {}; update nur", path.display(), crate::VERSION)]
    Newer { path: PathBuf, version: u32 },
    #[error("{} is not a session file: {cause}", path.display())]
    Invalid { path: PathBuf, cause: serde_json::Error },
    #[error("the text to search for is too long")]
    QueryTooLong,
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot save the session to {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
    #[error("cannot write the transcript: {0}")]
    Export(io::Error),
    #[error("{} already exists; choose another name", .0.display())]
    Exists(PathBuf),
    #[error("cannot create {}: {cause}", path.display())]
    Create { path: PathBuf, cause: io::Error },
    #[error("cannot remove {}: {cause}", path.display())]
    Remove { path: PathBuf, cause: io::Error },
}

impl Error {
    pub(crate) fn reading(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| Self::Read { path: path.into(), cause }
    }

    pub(crate) fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        |cause| Self::Write { path: path.into(), cause }
    }
}

fn holder(pid: Option<u32>) -> String {
    pid.map_or("another nur".into(), |pid| format!("another nur (process {pid})"))
}
