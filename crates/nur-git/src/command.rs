//! Runs git on a repository whose config anyone may have written.

use std::{
    collections::BTreeSet,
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

    pub(crate) fn is_ancestor(&self, commit: &str, of: &str) -> bool {
        self.run(&["merge-base", "--is-ancestor", commit, of], "").is_ok()
    }

    /// The merge into `base` among the commits that lead from there to `tip`.
    pub(crate) fn merge_into(&self, base: &str, tip: &str) -> Option<String> {
        let merges =
            self.run(&["rev-list", "--merges", "--parents", "--stdin"], &range(tip, &[base])).ok()?;
        let merge = merges.lines().find(|line| line.split(' ').nth(1) == Some(base))?;
        merge.split(' ').next().map(String::from)
    }

    /// What each commit has at its path. `None` is no file.
    pub(crate) fn contents(&self, files: &[(&str, &Path)]) -> Result<Vec<Option<Vec<u8>>>, Error> {
        let names: String =
            files.iter().map(|(commit, path)| format!("{commit}:{}\n", path.display())).collect();
        let output = self.run_for_bytes(&["cat-file", "--batch=%(objecttype) %(objectsize)"], &names)?;
        let mut rest = &output[..];
        let next = |_| {
            let header = rest.split_off(..=rest.iter().position(|byte| *byte == b'\n')?)?;
            let (kind, len) = str::from_utf8(header).ok()?.trim_end().rsplit_once(' ')?;
            let content = rest.split_off(..=len.parse().ok()?)?;
            (kind == "blob").then(|| content[..content.len() - 1].to_vec())
        };
        Ok(files.iter().map(next).collect())
    }

    /// Those among some objects that are known not to be there.
    pub(crate) fn missing<'a>(&self, objects: impl IntoIterator<Item = &'a str>) -> BTreeSet<String> {
        let names: String = objects.into_iter().flat_map(|object| [object, "\n"]).collect();
        let listed =
            (!names.is_empty()).then(|| self.run(&["cat-file", "--batch-check"], &names).ok()).flatten();
        listed
            .iter()
            .flat_map(|text| text.lines())
            .filter_map(|line| line.strip_suffix(" missing"))
            .map(String::from)
            .collect()
    }

    pub(crate) fn differences(&self, arguments: &[&str], input: &str) -> Result<Vec<PathBuf>, Error> {
        let names = self.run(&[&["diff-tree", "-r", "-z", "--name-only"], arguments].concat(), input)?;
        Ok(names.split_terminator('\0').map(PathBuf::from).collect())
    }
}

fn range(tip: &str, others: &[&str]) -> String {
    others.iter().fold(format!("{tip}\n"), |range, other| range + "^" + other + "\n")
}
