/// How one action ended.
pub(crate) enum Outcome {
    /// With what it printed, or the body of the response.
    Success(String),
    Failure {
        code: Option<i32>,
        how: String,
        stderr: String,
        stdout: String,
    },
    /// nur itself cannot use it, for this reason. A guard then objects, whatever its contract.
    Unusable(String),
}

impl Outcome {
    pub(crate) fn failed(how: impl Into<String>) -> Self {
        Self::Failure { code: None, how: how.into(), stderr: String::new(), stdout: String::new() }
    }
}
