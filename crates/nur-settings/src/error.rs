use std::{io, path::PathBuf};

use nur_agent::Halt;
use nur_config::{Diagnostic, Origin};
use nur_protocol::Mode;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A mistake in what the user wrote.
    #[error(transparent)]
    Invalid(#[from] Diagnostic),
    #[error(
        "{0} mode is refused by disable_dangerous_trust in {1}, since it would run commands unasked and with no sandbox."
    )]
    ModeRefused(Mode, Origin),
    #[error(transparent)]
    NotSaved(nur_config::Error),
    #[error("could not use {}: {cause}; NUR_HOME names another", path.display())]
    DataHome { path: PathBuf, cause: io::Error },
    #[error("cannot add {}: {cause}", path.display())]
    Directory { path: PathBuf, cause: io::Error },
}

impl From<nur_config::Error> for Error {
    fn from(error: nur_config::Error) -> Self {
        match error {
            nur_config::Error::Invalid(mistake) => Self::Invalid(mistake),
            failure => Self::NotSaved(failure),
        }
    }
}

/// A mistake is the user's to fix; a failed save is the system's.
impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(_) | Error::ModeRefused(..) | Error::Directory { .. } => Self::invalid(error),
            Error::NotSaved(_) | Error::DataHome { .. } => Self::error(error),
        }
    }
}
