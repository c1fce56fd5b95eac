//! Running other programs from the workspace's root.

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use nur_testkit::{Output, Running};
use serde_json::Value;

/// One named piece of a task such as `bench`.
pub(crate) type Part = (&'static str, fn() -> Result<()>);

pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

pub(crate) fn cargo(args: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.args(args).current_dir(root());
    // `cargo run` sets these for xtask. ring's build script watches them, so passing them on would
    // recompile it, and all that uses it, after each plain `cargo build`.
    let is_ours = |name: &OsString| {
        ["CARGO_PKG_", "CARGO_MANIFEST_"]
            .iter()
            .any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
    };
    for name in std::env::vars_os().map(|(name, _)| name).filter(is_ours) {
        command.env_remove(name);
    }
    command
}

pub(crate) fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("could not start {command:?}"))?;
    ensure!(status.success(), "{command:?} failed ({status})");
    Ok(())
}

/// Runs a command and returns its standard output.
pub(crate) fn output(command: &mut Command) -> Result<String> {
    let output =
        command.stderr(Stdio::inherit()).output().with_context(|| format!("could not start {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed ({})", output.status);
    Ok(String::from_utf8(output.stdout)?)
}

/// Waits for a program that may take longer than a test would allow.
pub(crate) fn wait_for_end(mut running: Running) -> Output {
    while !running.has_ended() {
        thread::sleep(Duration::from_millis(100));
    }
    running.wait()
}

pub(crate) fn metadata(args: &[&str]) -> Result<Value> {
    Ok(serde_json::from_str(&output(cargo(&["metadata", "--format-version=1"]).args(args))?)?)
}

/// The `nur` binary: the one that `NUR_BIN` names, else one built with these arguments to Cargo.
pub(crate) fn nur_binary(build_args: &[&str]) -> Result<PathBuf> {
    nur_binary_from(&[&["build"], build_args].concat(), &[])
}

/// `arguments` start with Cargo's subcommand.
pub(crate) fn nur_binary_from(arguments: &[&str], variables: &[(&str, &str)]) -> Result<PathBuf> {
    if let Some(path) = std::env::var_os("NUR_BIN") {
        return Ok(std::path::absolute(path)?);
    }
    output(
        cargo(&[arguments[0], "--message-format=json-render-diagnostics"])
            .args(&arguments[1..])
            .envs(variables.iter().copied()),
    )?
    .lines()
    .filter_map(|line| serde_json::from_str::<Value>(line).ok())
    .filter(|artifact| artifact["target"]["name"] == "nur" && artifact["profile"]["test"] == false)
    .find_map(|artifact| artifact["executable"].as_str().map(PathBuf::from))
    .context("the build made no nur binary")
}

/// Runs the chosen parts, or all of them, and fails at the end if any did.
pub(crate) fn run_parts(parts: &[Part], chosen: &[String]) -> Result<()> {
    let names: Vec<_> = parts.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = chosen.iter().find(|name| !names.contains(&name.as_str())) {
        bail!("no part is called `{unknown}`; choose from {}", names.join(", "));
    }
    let mut failed = Vec::new();
    for (name, part) in parts.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|c| c == name))
    {
        println!("\n== {name}");
        if let Err(error) = part() {
            eprintln!("FAILED {name}: {error:#}");
            failed.push(*name);
        }
    }
    ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
    Ok(())
}
