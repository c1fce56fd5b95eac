//! Running one check as the call that it is.

use std::path::Path;

use nur_agent::{Call, Gate, Halt};
use nur_model::{CancellationToken, Content, Details};
use serde::{Deserialize, Serialize};
use serde_json::json;

const TIMEOUT_MS: u64 = 600_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    /// False if a rule, a hook or the person refused it.
    pub ran: bool,
    /// `None` if its time ran out or a signal ended it.
    pub exit_code: Option<i32>,
    pub output: String,
}

impl CheckResult {
    pub fn passed(&self) -> bool {
        self.exit_code == Some(0)
    }
}

/// The error is for an interruption.
pub async fn run(
    gate: &dyn Gate,
    command: &str,
    directory: &Path,
    cancel: &CancellationToken,
) -> Result<CheckResult, Halt> {
    let arguments =
        json!({ "command": command, "cwd": directory.to_string_lossy(), "timeout_ms": TIMEOUT_MS });
    let ended = gate.run(&Call::made_by("check", "bash", arguments), cancel).await;
    let output = Content::join_text(&ended.content);
    match ended.details {
        _ if cancel.is_cancelled() => Err(Halt::interrupted()),
        Some(Details::Command { exit_code }) => Ok(CheckResult { ran: true, exit_code, output }),
        // It was sent to the background, so nothing says that it would have passed.
        Some(Details::LiveJob { .. }) => Ok(CheckResult { ran: true, exit_code: None, output }),
        _ => Ok(CheckResult { ran: false, exit_code: None, output }),
    }
}
