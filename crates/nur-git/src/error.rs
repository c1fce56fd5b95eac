use std::io;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("git could not be run: {0}")]
    Io(#[from] io::Error),
    #[error("git {command} failed: {message}")]
    Git { command: String, message: String },
    #[error("a commit that was made while a command ran may be yours")]
    ForeignCommit,
}
