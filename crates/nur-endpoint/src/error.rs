use nur_agent::Halt;
use nur_config::Diagnostic;

/// Why the settings give no model. Each says what to do about it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(
        "No model is set up. Do one of these:\n  \
         - save a key with `nur auth login --provider ID`, or run `nur` and use /login\n  \
         - set NUR_API_KEY, or a provider's own variable, such as OPENAI_API_KEY\n  \
         - set NUR_BASE_URL to a local server, such as http://localhost:11434/v1"
    )]
    NotSetUp,
    #[error(
        "There are keys for several providers: {}. Pick one with `--provider ID`, or for good with \
         `nur config set provider ID`.",
        .0.join(", ")
    )]
    SeveralProviders(Vec<String>),
    #[error("{0}")]
    UnknownProvider(String),
    #[error("{0}")]
    NoKey(String),
    #[error("No model is set for {provider}. Name one with `--model` or NUR_MODEL.")]
    NoModel { provider: String },
    /// The address, the key or a header is one that no request could carry.
    #[error("{0}")]
    Unusable(String),
    #[error(transparent)]
    Settings(#[from] Diagnostic),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::invalid(error)
    }
}
