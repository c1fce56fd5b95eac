//! Searching with the installed `rg`. Its lines pass the same filters as those found in process.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use base64::{Engine, engine::general_purpose::STANDARD};
use nur_model::ToolError;
use nur_process::{Command, Limits};
use nur_shell::Launch;
use serde_json::Value;

use super::{grep::Search, walk::interrupted};

const LIMITS: Limits = Limits { timeout: Duration::from_secs(300), output_bytes: 32 << 20 };
const FAILED: i32 = 2;

/// So that one command line stays within every system's limit.
const FILES_PER_RUN: usize = 1_000;

/// `rg` is given the files, so that the same ignore rules hold as in process.
pub(super) async fn search(search: &Search, files: &[PathBuf], launch: &Launch) -> Result<(), ToolError> {
    for files in files.chunks(FILES_PER_RUN) {
        search_some(search, files, launch).await?;
    }
    Ok(())
}

async fn search_some(search: &Search, files: &[PathBuf], launch: &Launch) -> Result<(), ToolError> {
    let query = &search.query;
    let command = Command::new("rg", search.workspace.directory(), &launch.environment)
        .args(["--json", "--no-config", "--no-messages", "--no-mmap", "--crlf"])
        .args(query.is_multiline.then_some("--multiline"))
        .args([
            format!("--before-context={}", query.lines_before),
            format!("--after-context={}", query.lines_after),
        ])
        .args(["--regexp", &query.regex, "--"])
        .args(files);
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
        for record in records.by_ref() {
            if record["type"] == "end" {
                if record["data"]["binary_offset"].is_null() {
                    file.finish();
                }
                break;
            }
            let number = record["data"]["line_number"].as_u64().unwrap_or(0);
            file.push(number, &bytes(&record["data"]["lines"]), record["type"] == "match");
        }
    }
    Ok(())
}

/// Text that is not UTF-8 comes as base64.
fn bytes(data: &Value) -> Vec<u8> {
    let encoded = || STANDARD.decode(data["bytes"].as_str()?).ok();
    data["text"].as_str().map(Vec::from).or_else(encoded).unwrap_or_default()
}
