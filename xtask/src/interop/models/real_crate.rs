//! A bug planted in a published crate, which nur finds and fixes with its real tools and sandbox.
//! The model is scripted, but each step is built from what the last tool really returned.

use std::{env, path::Path, process::Command};

use anyhow::{Context as _, Result, ensure};
use nur_testkit::{Context, Reply, Request, Wire};
use serde_json::{Value, json};

use super::events;
use crate::shell::{cargo, nur_binary, output};

const RIGHT: &str = "count += 1;";
const WRONG: &str = "count += 2;";
const TEST: &str = "cargo test --offline --quiet --lib";

pub(crate) fn run() -> Result<()> {
    let binary = nur_binary(&[])?;
    let source = source_of("strsim")?;
    // The toolchain itself, since rustup would look for it in the temporary home.
    let toolchain = output(Command::new("rustc").args(["--print", "sysroot"]))?;
    let path = format!("{}/bin:{}", toolchain.trim(), env::var("PATH")?);
    for wire in Wire::ALL {
        fix(Context::new().binary(&binary).wire(wire).env("PATH", &path), &source)?;
        println!("{}: strsim's own tests failed, and pass after the fix", wire.as_str());
    }
    Ok(())
}

fn source_of(name: &str) -> Result<String> {
    let metadata: Value = serde_json::from_str(&output(&mut cargo(&["metadata", "--format-version=1"]))?)?;
    let package =
        metadata["packages"].as_array().into_iter().flatten().find(|package| package["name"] == name);
    let manifest =
        package.and_then(|package| package["manifest_path"].as_str()).context("not a dependency")?;
    Ok(Path::new(manifest).with_file_name(".").to_string_lossy().into())
}

fn fix(test: Context, source: &str) -> Result<()> {
    crate::shell::run(test.program("cp").args(["-R", source, "."]))?;
    let original = test.read("src/lib.rs");
    ensure!(original.contains(RIGHT), "the crate has changed, so the bug cannot be planted");
    test.write("src/lib.rs", original.replace(RIGHT, WRONG));
    test.write(".gitignore", "target\nCargo.lock\n");
    let test = test.git();
    test.respond(|request| next_step(request).unwrap_or_else(|| Reply::error(400, &request.last_result())));

    events(&test.run(&["-p", "fix the failing test", "-y", "--output", "ndjson"]))?;

    ensure!(test.read("src/lib.rs") == original, "the file is not as it was published");
    ensure!(test.program("sh").args(["-c", TEST]).output()?.status.success(), "the tests still fail");
    Ok(())
}

/// `None` if the last result is not what this step needs.
fn next_step(request: &Request) -> Option<Reply> {
    let Some(last) = request.results().pop() else { return Some(Reply::bash(TEST)) };
    match request.index {
        1 => last
            .contains("hamming_diff")
            .then(|| Reply::call("grep", json!({ "pattern": "pub fn generic_hamming" }))),
        2 => {
            let line: u32 =
                last.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok())?;
            Some(Reply::call("read_file", json!({ "path": "src/lib.rs", "offset": line, "limit": 25 })))
        }
        3 => last.contains(WRONG).then(|| {
            Reply::call(
                "edit_file",
                json!({ "path": "src/lib.rs", "old_string": WRONG, "new_string": RIGHT }),
            )
        }),
        4 => Some(Reply::bash(TEST)),
        _ => last.contains("test result: ok").then(|| Reply::text("Each difference was counted twice.")),
    }
}
