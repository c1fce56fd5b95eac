use std::io;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("no running or recent session has an id that starts with `{0}`; `nur ps --all` lists them")]
    NotFound(String),
    #[error("no session is running in this project; `nur ps --all` lists those of every project")]
    NoneHere,
    #[error("that could be any of {}; give the id of one", .0.join(", "))]
    Ambiguous(Vec<String>),
    #[error("session {0} is no longer running")]
    Ended(String),
    #[error("session {0} has no open question")]
    NoQuestion(String),
    /// It says which answers the question takes.
    #[error("{0}")]
    UnfitAnswer(String),
    #[error("session {0} is run by another version of nur; `nur wait` and `nur stop` still work on it")]
    OtherVersion(String),
    #[error("could not reach the session: {0}")]
    Io(#[from] io::Error),
}
