use serde_json::Value;

/// What a subcommand has to say, and how it ends.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// For standard output.
    pub text: String,
    /// The same for `--output json`.
    pub json: Value,
    /// For standard error.
    pub notes: String,
    pub exit_code: u8,
}
