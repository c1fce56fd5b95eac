//! PLUR, a memory that several agents share, asked through its own command.

use std::{env, path::PathBuf, time::Duration};

use nur_process::{Command, Limits};
use serde_json::Value;

use crate::session::Session;

const LIMITS: Limits = Limits { timeout: Duration::from_secs(3), output_bytes: 32_000 };
const MAX_TASK_CHARS: usize = 2_000;
/// The parts of its JSON answer that hold text.
const SECTIONS: [&str; 3] = ["directives", "constraints", "consider"];

/// What `plur inject` says of the prompt. `None` if it is not installed, fails or has nothing.
pub(super) async fn inject(session: &Session, prompt: &str) -> Option<String> {
    let program = find(session)?;
    // With a leading dash it would be a flag.
    let task =
        format!("{:.MAX_TASK_CHARS$}", prompt.trim_start_matches(|c: char| c == '-' || c.is_whitespace()));
    let task = Some(task.replace('\0', " ")).filter(|task| !task.is_empty())?;
    let command = Command::new(program, &session.places.cwd, &session.child_environment())
        .args(["inject", &task, "--fast"]);
    let failure = match session.children.run(command, b"", LIMITS).await {
        Ok(output) if output.success() => {
            return Some(content(&output.stdout.text())).filter(|text| !text.is_empty());
        }
        Ok(output) if output.status.is_none() => format!("it took over {} s", LIMITS.timeout.as_secs()),
        Ok(output) => format!("it failed: {:.200}", output.stderr.text().trim()),
        Err(error) => error.to_string(),
    };
    session.warn_once(format!("Going on without `plur inject`: {failure}"));
    None
}

/// It runs outside the sandbox, so a relative entry of `PATH` must not let a project supply it.
fn find(session: &Session) -> Option<PathBuf> {
    let folders = env::split_paths(session.config().env.get("PATH")?)
        .filter(|folder| folder.is_absolute())
        .collect::<Vec<_>>();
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
