//! What a change must pass.

use std::process::Command;

use anyhow::Result;

use crate::shell::{cargo, nur_binary, run};

pub(crate) fn ci() -> Result<()> {
    run(&mut cargo(&["fmt", "--all", "--check"]))?;
    run(&mut cargo(&["clippy", "--workspace", "--all-targets", "--", "-D", "warnings"]))?;
    crate::tidy::run()?;
    crate::docs::run(true)?;
    test(&[])
}

pub(crate) fn test(args: &[String]) -> Result<()> {
    run(test_command()?.arg("--").args(args))
}

pub(crate) fn snapshots() -> Result<()> {
    run(test_command()?.env("INSTA_UPDATE", "always"))
}

fn test_command() -> Result<Command> {
    // With the tests' own features, so that no dependency is compiled twice.
    let nur = nur_binary(&["--workspace", "--bins", "--tests"])?;
    let mut command = cargo(&["test", "--workspace", "--no-fail-fast"]);
    command.env("NUR_BIN", nur);
    Ok(command)
}
