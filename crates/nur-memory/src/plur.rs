//! PLUR, a memory that several agents share, asked through its own command.

use std::{env, path::PathBuf, time::Duration};

use nur_config::Config;
use nur_process::{Command, Limits, Supervisor};
use serde_json::Value;

const LIMITS: Limits = Limits { timeout: Duration::from_secs(3), output_bytes: 32_000 };
const MAX_TASK_CHARS: usize = 2_000;
/// The parts of its JSON answer that hold text.
const SECTIONS: [&str; 3] = ["directives", "constraints", "consider"];

/// What `plur inject` says of the prompt, if anything. The error says why it could not.
pub(crate) async fn inject(
    children: &Supervisor,
    plur: Command,
    prompt: &str,
) -> Result<Option<String>, String> {
    // With a leading dash it would be a flag.
    let task =
        format!("{:.MAX_TASK_CHARS$}", prompt.trim_start_matches(|c: char| c == '-' || c.is_whitespace()));
    if task.is_empty() {
        return Ok(None);
    }
    match children.run(plur.args(["inject", &task.replace('\0', " "), "--fast"]), b"", LIMITS).await {
        Ok(output) if output.success() => {
            Ok(Some(content(&output.stdout.text())).filter(|text| !text.is_empty()))
        }
        Ok(output) if output.status.is_none() => Err(format!("it took over {} s", LIMITS.timeout.as_secs())),
        Ok(output) => Err(format!("it failed: {:.200}", output.stderr.text().trim())),
        Err(error) => Err(error.to_string()),
    }
}

/// It runs outside the sandbox, so a relative entry of `PATH` must not let a project supply it.
pub(crate) fn find(config: &Config) -> Option<PathBuf> {
    let folders =
        env::split_paths(config.env.get("PATH")?).filter(|folder| folder.is_absolute()).collect::<Vec<_>>();
    which::which_in("plur", env::join_paths(folders).ok(), "/").ok()
}

fn content(output: &str) -> String {
    match serde_json::from_str::<Value>(output) {
        Ok(answer) if SECTIONS.iter().any(|name| answer.get(name).is_some()) => SECTIONS
            .iter()
            .filter_map(|name| answer[name].as_str())
            .collect::<Vec<_>>()
            .join("\n")
            .trim()
            .into(),
        _ => output.trim().into(),
    }
}
