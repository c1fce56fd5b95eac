//! Runs git on a repository whose config anyone may have written.

use std::{
    io::{Seek, Write},
    path::Path,
    process::Command,
};

use crate::error::Error;

pub(crate) struct Git<'a> {
    pub directory: &'a Path,
    pub objects: &'a Path,
}

impl Git<'_> {
    pub(crate) fn run(&self, arguments: &[&str], input: &str) -> Result<String, Error> {
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(input.as_bytes())?;
        stdin.rewind()?;
        let mut command = Command::new("git");
        command.env_clear().envs(std::env::vars_os().filter(|(name, _)| name == "PATH"));
        command.env("GIT_DIR", self.directory).env("GIT_OBJECT_DIRECTORY", self.objects);
        // A partial clone would otherwise fetch what it lacks, through a program that its config names.
        command.env("GIT_ALLOW_PROTOCOL", "").env("GIT_NO_LAZY_FETCH", "1");
        command.env("GIT_COMMITTER_NAME", "nur").env("GIT_COMMITTER_EMAIL", "nur@localhost");
        command.args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]).args(arguments);
        let output = command.stdin(stdin).output()?;
        if !output.status.success() {
            let message = String::from_utf8_lossy(&output.stderr).trim().into();
            return Err(Error::Git { command: arguments[0].into(), message });
        }
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }

    /// How many commits lead to `tip` and to none of `others`.
    pub(crate) fn count_commits(&self, tip: &str, others: &[&str]) -> Result<String, Error> {
        let others: String = others.iter().map(|other| format!("^{other}\n")).collect();
        self.run(&["rev-list", "--count", "--ignore-missing", "--stdin"], &format!("{tip}\n{others}"))
    }
}
