/// Why a call did not do its work. The text is for the model: what went wrong, and what to do next.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ToolError {
    /// The arguments cannot be read, or make no sense together.
    #[error("{0}")]
    Invalid(String),
    /// There is no such tool, file or job.
    #[error("{0}")]
    NotFound(String),
    /// The file has not been read, or has changed since.
    #[error("{0}")]
    Stale(String),
    /// A rule, a hook or the person refused.
    #[error("{0}")]
    Denied(String),
    /// The person is away, and the question is kept for them.
    #[error("{0}")]
    Waiting(String),
    #[error("{0}")]
    Interrupted(String),
    #[error("{0}")]
    Failed(String),
}

impl ToolError {
    /// For an argument that is absent. The first of `names` is the parameter's own.
    pub fn missing(names: &[&str]) -> Self {
        Self::Invalid(format!("Invalid arguments: `{}` is missing. Call the tool again with it.", names[0]))
    }

    /// For an argument of the wrong kind.
    pub fn wrong(names: &[&str], expected: &str) -> Self {
        Self::Invalid(format!(
            "Invalid arguments: `{}` must be {expected}. Correct it and call again.",
            names[0]
        ))
    }

    /// The same kind of error, with a sentence before it.
    pub fn with_context(mut self, context: &str) -> Self {
        let (Self::Invalid(text)
        | Self::NotFound(text)
        | Self::Stale(text)
        | Self::Denied(text)
        | Self::Waiting(text)
        | Self::Interrupted(text)
        | Self::Failed(text)) = &mut self;
        *text = format!("{context} {text}");
        self
    }
}
