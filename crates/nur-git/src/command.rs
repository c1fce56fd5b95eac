//! Runs git on a repository whose config anyone may have written.

use std::{
    io::{Seek, Write},
    path::{Path, PathBuf},
    process::Command,
};

use crate::error::Error;

pub(crate) struct Git<'a> {
    pub directory: &'a Path,
    pub objects: &'a Path,
}

impl Git<'_> {
    pub(crate) fn run(&self, arguments: &[&str], input: &str) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(&self.run_for_bytes(arguments, input)?).into())
    }

    pub(crate) fn run_for_bytes(&self, arguments: &[&str], input: &str) -> Result<Vec<u8>, Error> {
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
        Ok(output.stdout)
    }

    /// How many commits lead to `tip` and to none of `others`.
    pub(crate) fn count_commits(&self, tip: &str, others: &[&str]) -> Result<String, Error> {
        self.run(&["rev-list", "--count", "--ignore-missing", "--stdin"], &range(tip, others))
    }

    /// The files that those commits change.
    pub(crate) fn files_committed(&self, tip: &str, others: &[&str]) -> Result<Vec<PathBuf>, Error> {
        let commits = self.run(&["rev-list", "--ignore-missing", "--stdin"], &range(tip, others))?;
        self.differences(&["--root", "--no-commit-id", "--stdin"], &commits)
    }

    /// The commits that those build on, or `tip` itself if there are none.
    pub(crate) fn bases(&self, tip: &str, others: &[&str]) -> Result<Vec<String>, Error> {
        let commits =
            self.run(&["rev-list", "--boundary", "--ignore-missing", "--stdin"], &range(tip, others))?;
        let bases = commits.lines().filter_map(|line| line.strip_prefix('-'));
        Ok(bases.chain(commits.is_empty().then_some(tip)).map(String::from).collect())
    }

    pub(crate) fn differences(&self, arguments: &[&str], input: &str) -> Result<Vec<PathBuf>, Error> {
        let names = self.run(&[&["diff-tree", "-r", "-z", "--name-only"], arguments].concat(), input)?;
        Ok(names.split_terminator('\0').map(PathBuf::from).collect())
    }
}

fn range(tip: &str, others: &[&str]) -> String {
    others.iter().fold(format!("{tip}\n"), |range, other| range + "^" + other + "\n")
}
