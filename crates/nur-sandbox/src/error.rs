use std::{io, path::Path};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this system offers no sandbox: {0}")]
    Unavailable(String),
    #[error("the sandbox could not {action}: {cause}")]
    Io { action: String, cause: io::Error },
}

/// Says what was being done when a system call failed.
pub(crate) trait Doing<T>: Sized {
    fn doing(self, action: &str) -> Result<T, Error>;

    fn doing_to(self, action: &str, path: &Path) -> Result<T, Error> {
        self.doing(&format!("{action} {}", path.display()))
    }
}

impl<T, E: Into<io::Error>> Doing<T> for Result<T, E> {
    fn doing(self, action: &str) -> Result<T, Error> {
        self.map_err(|cause| Error::Io { action: action.to_owned(), cause: cause.into() })
    }
}
