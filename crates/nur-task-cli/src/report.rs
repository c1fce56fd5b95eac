use nur_agent::Halt;
use serde_json::Value;

/// What a subcommand has to say, and how it ends.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// For standard output.
    pub text: String,
    /// The same for `--output json`.
    pub json: Value,
    pub exit_code: u8,
}

pub(crate) fn halt(error: nur_task::Error) -> Halt {
    if error.is_misuse() { Halt::invalid(error.to_string()) } else { Halt::error(error) }
}
