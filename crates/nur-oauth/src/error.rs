use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("could not listen on port {port}: {cause}")]
    Listen { port: u16, cause: std::io::Error },
    #[error("the browser did not come back within ten minutes")]
    TimedOut,
    #[error("that is not the address that this sign-in ends at; it starts with {0}")]
    WrongCallback(String),
    /// The person or the server said no, in these words.
    #[error("{0}")]
    Denied(String),
    /// The server could not be reached, or gave no answer that could be read.
    #[error("{0}")]
    Network(String),
    #[error("could not use {}: {cause}", path.display())]
    Store { path: PathBuf, cause: String },
    #[error("the system gave no random bytes")]
    Random,
}

impl Error {
    /// A server's words may hold anything, and are shown as one line.
    pub fn denied(reason: &str) -> Self {
        Self::Denied(reason.replace(char::is_control, " "))
    }
}
