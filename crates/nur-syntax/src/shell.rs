use std::{
    io::Write,
    path::Path,
    process::{Command, Stdio},
};

use crate::error::SyntaxError;

/// `bash -n` reads commands and runs none.
pub(crate) fn errors(bash: &Path, text: &str) -> Option<Vec<SyntaxError>> {
    let mut command = Command::new(bash);
    // The script cannot turn extended globs on for itself, since it does not run.
    command.args(["--norc", "-n", "-O", "extglob"]).env_clear();
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().ok()?;
    let mut input = child.stdin.take()?;
    let output = std::thread::scope(|scope| {
        // It stops reading at the first error.
        scope.spawn(move || input.write_all(text.replace("\r\n", "\n").as_bytes()));
        child.wait_with_output()
    });
    let output = output.ok()?;
    let said = String::from_utf8_lossy(&output.stderr);
    let parse = |line: &str| {
        let (number, message) = line.split_once(": line ")?.1.split_once(": ")?;
        Some(SyntaxError::new(number.parse::<usize>().ok()?.min(text.lines().count()), message))
    };
    Some(
        said.lines()
            .filter_map(parse)
            .filter(|error| !error.message.starts_with("warning"))
            .take(1)
            .collect(),
    )
}
