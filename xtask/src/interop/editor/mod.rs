//! A whole task over ACP, with the protocol's TypeScript SDK as the editor.

use std::{fs, process::Command};

use anyhow::{Result, ensure};
use nur_testkit::{Context, Reply, Running};
use serde_json::json;

use super::install;
use crate::shell::{self, nur_binary};

const PACKAGES: [&str; 5] =
    ["@agentclientprotocol/sdk@2.14", "zod@4", "@types/node@20", "typescript@5", "oxlint@1"];

pub(super) fn run() -> Result<()> {
    let programs = install::npm("acp", &PACKAGES)?;
    let folder = programs.join("../..");
    fs::write(folder.join("client.mts"), include_str!("client.mts"))?;
    let on_client = |program, args: &[&str]| {
        shell::run(Command::new(programs.join(program)).args(args).arg("client.mts").current_dir(&folder))
    };
    on_client("oxlint", &["--deny-warnings"])?;
    on_client("tsc", &["--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022"])?;

    let test = Context::new();
    test.write("greeting.txt", "helo\n");
    test.script([
        Reply::call("todo_write", json!({"todos": [{"content": "Mend the word", "status": "in_progress"}]})),
        Reply::call(
            "edit_file",
            json!({"path": "greeting.txt", "old_string": "helo", "new_string": "hello"}),
        ),
        Reply::text("The greeting is mended.").deltas(4),
        // The task that is still open on its list gets a nudge.
        Reply::text("Nothing is left."),
        Reply::bash("echo sleep''ing; sleep 600"),
        Reply::text("I mended the greeting."),
    ]);
    let output = Running::start(
        test.program("node").arg(folder.join("client.mjs")).arg(nur_binary(&["--release"])?),
        None,
    )
    .wait();
    print!("{}", output.stdout);
    // The SDK logs a message that fails its schema, and goes on.
    ensure!(output.code == 0 && output.stderr.is_empty(), "{}", output.stderr);
    ensure!(output.stdout.contains("approved"), "nur asked for no approval");
    ensure!(test.last_request().extends(&test.requests()[4]), "the reloaded session lost its prefix");
    Ok(())
}
