//! Finding a repository's data, and asking git about it.

use std::{
    ffi::{OsStr, OsString},
    fs,
    io::{Seek, Write},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::Command,
};

use nur_changes::{Ignores, OnPath};

use crate::error::Error;

/// Where a work tree's repository is.
#[derive(Debug)]
pub(crate) struct GitDirectories {
    pub(crate) own: PathBuf,
    /// The same as `own`, but for a linked worktree.
    pub(crate) common: PathBuf,
}

impl GitDirectories {
    /// `reach` gives the path at which an absolute path can be read.
    pub(crate) fn of(dot_git: &Path, reach: impl Fn(&Path) -> PathBuf) -> Option<Self> {
        let pointer = |file: &Path, prefix: &str| {
            let text = fs::read_to_string(reach(file)).ok()?;
            Some(normalized(&file.parent()?.join(text.strip_prefix(prefix)?.trim())))
        };
        let own = if reach(dot_git).is_dir() { dot_git.to_owned() } else { pointer(dot_git, "gitdir:")? };
        let common = pointer(&own.join("commondir"), "").unwrap_or_else(|| own.clone());
        reach(&own).is_dir().then_some(Self { own, common })
    }
}

/// Takes each `..` by its letters, since the path may be covered by a copy.
fn normalized(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for step in path {
        if step == ".." {
            result.pop();
        } else {
            result.push(step);
        }
    }
    result
}

/// What git would take for the sources at `root`: what it tracks, and what no rule ignores.
/// `user_rules` is the file of rules that hold in every repository.
pub fn ignores_of(root: &Path, user_rules: Option<&Path>) -> Ignores {
    let mut ignores =
        Ignores { files: user_rules.into_iter().map(Into::into).collect(), ..Ignores::default() };
    if let Some(directories) = GitDirectories::of(&root.join(".git"), Path::to_owned) {
        ignores.files.push(directories.common.join("info/exclude"));
        let tracked = Git::new(&directories.own, root).paths(&["ls-files", "-z"]);
        ignores.sources = tracked.unwrap_or_default().into_iter().collect();
    }
    ignores
}

/// Runs git on one repository and work tree, whatever the environment says.
#[derive(Clone, Debug)]
pub(crate) struct Git {
    work_tree: PathBuf,
    variables: Vec<(&'static str, OsString)>,
}

impl Git {
    pub(crate) fn new(git_directory: &Path, work_tree: &Path) -> Self {
        Self { work_tree: PathBuf::new(), variables: vec![("GIT_DIR", git_directory.into())] }
            .in_tree(work_tree)
    }

    pub(crate) fn in_tree(self, work_tree: &Path) -> Self {
        Self { work_tree: work_tree.into(), ..self }.with("GIT_WORK_TREE", work_tree)
    }

    pub(crate) fn borrowing(self, objects: &Path) -> Self {
        // Quoted, since a colon would otherwise end the path.
        self.with("GIT_ALTERNATE_OBJECT_DIRECTORIES", format!("{objects:?}"))
    }

    pub(crate) fn with(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    pub(crate) fn run(&self, arguments: &[impl AsRef<OsStr>], input: &[u8]) -> Result<Vec<u8>, Error> {
        let mut stdin = tempfile::tempfile().on("write in", &std::env::temp_dir())?;
        stdin.write_all(input).and_then(|()| stdin.rewind()).on("write in", &std::env::temp_dir())?;
        let mut command = Command::new("git");
        for inherited in ["GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"] {
            command.env_remove(inherited);
        }
        command.args(["-c", "core.fsmonitor=false", "-c", "core.splitIndex=false"]).args(arguments);
        command.envs(self.variables.clone()).current_dir(&self.work_tree).stdin(stdin);
        let output = command.output().on("run", Path::new("git"))?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let words: Vec<_> = arguments.iter().map(|word| word.as_ref().to_string_lossy()).collect();
        Err(Error::Git {
            command: words.join(" "),
            message: String::from_utf8_lossy(&output.stderr).trim().into(),
        })
    }

    pub(crate) fn line(&self, arguments: &[&str], input: &[u8]) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(&self.run(arguments, input)?).trim().into())
    }

    /// For a command that ends each path with a zero byte.
    pub(crate) fn paths(&self, arguments: &[&str]) -> Result<Vec<PathBuf>, Error> {
        let output = self.run(arguments, b"")?;
        let names = output.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        Ok(names.map(|name| OsStr::from_bytes(name).into()).collect())
    }

    /// `None` before the first commit.
    pub(crate) fn head(&self) -> Option<String> {
        self.line(&["rev-parse", "--verify", "--quiet", "HEAD"], b"").ok()
    }
}
