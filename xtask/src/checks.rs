//! What a change must pass.

use std::{collections::HashSet, fs, path::Path, process::Command};

use anyhow::{Result, ensure};

use crate::shell::{cargo, nur_binary, output, root, run};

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

/// Accepts the snapshots that changed, and fails if a file is left that no test reads.
pub(crate) fn snapshots() -> Result<()> {
    test_snapshots(test_command()?.env("INSTA_UPDATE", "always"))
}

fn test_snapshots(tests: &mut Command) -> Result<()> {
    let references = tempfile::NamedTempFile::new()?;
    run(tests.env("INSTA_SNAPSHOT_REFERENCES_FILE", references.path()))?;
    let references = fs::read_to_string(references.path())?;
    let read: HashSet<_> =
        references.lines().filter_map(|path| Path::new(path).canonicalize().ok()).collect();
    let stored = output(Command::new("git").args(["ls-files", "*.snap"]).current_dir(root()))?;
    let is_stale = |file: &&str| root().join(file).canonicalize().is_ok_and(|path| !read.contains(&path));
    let stale: Vec<_> = stored.lines().filter(is_stale).collect();
    ensure!(stale.is_empty(), "no test reads these snapshots; delete them:\n{}", stale.join("\n"));
    Ok(())
}

fn test_command() -> Result<Command> {
    // With the tests' own features, so that no dependency is compiled twice.
    let nur = nur_binary(&["--workspace", "--bins", "--tests"])?;
    let mut command = cargo(&["test", "--workspace", "--no-fail-fast"]);
    command.env("NUR_BIN", nur);
    Ok(command)
}
