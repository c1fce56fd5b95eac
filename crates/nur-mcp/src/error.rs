/// Why a server could not be used. Each message completes a sentence that names the server.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("it needs a login")]
    NeedsLogin,
    /// It could not be started or reached, or it went away.
    #[error("{0}")]
    Unavailable(String),
    /// It answered with an error.
    #[error("{0}")]
    Refused(String),
    #[error("it did not answer within {0:?}")]
    TimedOut(std::time::Duration),
    #[error("the login failed: {0}")]
    Login(String),
    /// The options or arguments are at fault.
    #[error("{0}")]
    Invalid(String),
}
