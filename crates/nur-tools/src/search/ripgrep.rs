//! Searching with the installed `rg`. Its lines pass the same filters as those found in process.

use std::{path::Path, time::Duration};

use base64::{Engine, engine::general_purpose::STANDARD};
use nur_model::ToolError;
use nur_process::{Command, Limits};
use serde_json::Value;

use super::{VERSION_CONTROL, grep::Search, interrupted};
use crate::shell::Launch;

const LIMITS: Limits = Limits { timeout: Duration::from_secs(300), output_bytes: 32 << 20 };
const FAILED: i32 = 2;

pub(super) async fn search(search: &Search, launch: &Launch) -> Result<(), ToolError> {
    let command = Command::new("rg", &search.workspace.directory, &launch.environment)
        .args(["--json", "--no-config", "--no-messages", "--hidden", "--no-require-git", "--crlf"])
        .args(VERSION_CONTROL.map(|name| format!("--glob=!{name}")))
        .arg(format!("--context={}", search.context_lines))
        .args(["--regexp", &search.regex, "--"])
        .arg(&search.root);
    let output = search.call.cancel.run_until_cancelled(launch.supervisor.run(command, b"", LIMITS)).await;
    let output = output.ok_or_else(interrupted)?.map_err(|error| {
        ToolError::Failed(format!(
            "Search is set to use the installed ripgrep, but {error}. Tell the user, and use bash."
        ))
    })?;
    let Some(status) = output.status.filter(|_| output.stdout.omitted() == 0) else {
        return Err(ToolError::Failed("The search was too wide. Narrow the pattern or the path.".into()));
    };
    if status.code() == Some(FAILED) && !output.stderr.is_empty() {
        return Err(ToolError::Failed(format!(
            "{}\nCorrect the search and try again.",
            output.stderr.text().trim()
        )));
    }
    let text = output.stdout.text();
    let mut records = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    while let Some(begin) = records.find(|record| record["type"] == "begin") {
        let Some(path) = begin["data"]["path"]["text"].as_str().map(Path::new) else { continue };
        let mut file = search.file(path);
        for record in records.by_ref().take_while(|record| record["type"] != "end") {
            let number = record["data"]["line_number"].as_u64().unwrap_or(0);
            file.push(number, &bytes(&record["data"]["lines"]), record["type"] == "match");
        }
        if search.covers(path) {
            file.finish();
        }
    }
    Ok(())
}

/// Text that is not UTF-8 comes as base64.
fn bytes(data: &Value) -> Vec<u8> {
    let encoded = || STANDARD.decode(data["bytes"].as_str()?).ok();
    data["text"].as_str().map(Vec::from).or_else(encoded).unwrap_or_default()
}
