//! The three wires against real servers, another project's mock, and the vendors' own types.

pub(super) mod aimock;
pub(super) mod local;
pub(super) mod real_crate;
pub(super) mod sdk;
pub(super) mod small_model;

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Result, ensure};
use nur_testkit::Output;
use serde_json::Value;

use super::install;
use crate::shell::{root, run};

const PYTHON_PACKAGES: &[&str] = &[
    "anthropic==2.25.0",
    "gguf==0.19.0",
    "huggingface_hub==2.9.0",
    "mypy==2.5.0",
    "openai==3.77.0",
    "ruff==0.17.8",
];

/// A file beside this one.
fn file(name: &str) -> PathBuf {
    root().join("xtask/src/interop/models").join(name)
}

fn python_programs() -> Result<PathBuf> {
    install::pip("models-python", PYTHON_PACKAGES)
}

/// The command that runs a script, once the script has passed its linter and type checker.
fn python(programs: &Path, script: &str) -> Result<Command> {
    let tool = |name: &str, args: &[&str]| {
        let mut command = Command::new(programs.join(name));
        command.args(args).arg(file(script)).current_dir(programs);
        command
    };
    run(&mut tool("ruff", &["check", "--quiet", "--no-cache"]))?;
    run(&mut tool("mypy", &["--strict", "--no-error-summary", "--allow-untyped-calls"]))?;
    Ok(tool("python", &[]))
}

/// The events of a run that was made with `--output ndjson`, and had to succeed.
fn events(output: &Output) -> Result<Vec<Value>> {
    ensure!(output.code == 0, "nur failed\n{output}");
    Ok(output.ndjson())
}
