use std::{io, path::PathBuf};

use semver::Version;

/// After any of these, the installed program is as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("could not fetch {what}: {cause}")]
    Fetch { what: String, cause: String },
    #[error("the manifest's signature is not valid for this build's key: {0}")]
    Signature(String),
    #[error("the manifest cannot be used: {0}")]
    Manifest(String),
    #[error("the server offers {offered}, which is older than the installed {installed}")]
    Older { offered: Version, installed: Version },
    #[error("the download of {0} is cut off, or does not match its signed checksum")]
    Checksum(String),
    #[error("{} does not run here: {cause}", path.display())]
    DoesNotRun { path: PathBuf, cause: String },
    #[error("another update is in progress")]
    Busy,
    #[error("could not write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: io::Error },
}

impl Error {
    pub(crate) fn writing(path: impl Into<PathBuf>) -> impl FnOnce(io::Error) -> Self {
        |cause| Self::Write { path: path.into(), cause }
    }
}
