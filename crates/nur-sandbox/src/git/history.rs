//! Tells the commits that were there when a session began from those that came later. Dates
//! would not do, since a command can set them.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fmt, fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Arc,
};

use parking_lot::Mutex;

use super::repository::Repository;

/// Nothing that a command could have planted is run, and nothing is fetched.
const SETTINGS: [&str; 4] =
    ["core.hooksPath=/dev/null", "core.fsmonitor=false", "submodule.recurse=false", "protocol.allow=never"];

/// Each project's commits, as they were when it was first [recorded](Self::record), or else when a
/// sandbox first met it. Clones share them.
#[derive(Clone, Debug, Default)]
pub struct Past(Arc<Mutex<HashMap<PathBuf, Arc<History>>>>);

impl Past {
    /// Call it when a session begins. `env` is what git will be run with, if it ever has to be.
    pub fn record(&self, project: &Path, env: &BTreeMap<String, String>) {
        self.of(project, env);
    }

    pub(crate) fn of(&self, project: &Path, env: &BTreeMap<String, String>) -> Arc<History> {
        let project = project.canonicalize().unwrap_or_else(|_| project.into());
        self.0.lock().entry(project.clone()).or_insert_with(|| Arc::new(History::read(&project, env))).clone()
    }
}

impl fmt::Debug for History {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("History").field("is_new", &self.is_new).finish_non_exhaustive()
    }
}

pub(crate) struct History {
    pub(super) project: PathBuf,
    /// There was no repository then, so a command wrote its config. Git is never run in such a one.
    pub(crate) is_new: bool,
    /// The text of the refs, in which the ids are picked out when they are needed.
    refs: Vec<u8>,
    env: BTreeMap<String, String>,
    /// What a protected file held before git replaced it, which `git stash pop` may bring back.
    /// `None` is no file.
    pub(super) displaced: Mutex<HashSet<(PathBuf, Option<String>)>>,
}

impl History {
    /// Reads files and starts no process, since every session does this.
    fn read(project: &Path, env: &BTreeMap<String, String>) -> Self {
        let store = Repository::of(project).store.unwrap_or_else(|| project.join(".git"));
        let mut env = env.clone();
        env.retain(|name, _| !name.starts_with("GIT_") || name.starts_with("GIT_CONFIG"));
        let mut history = Self {
            project: project.into(),
            is_new: !store.join("HEAD").is_file(),
            refs: Vec::new(),
            env,
            displaced: Mutex::default(),
        };
        if store.join("reftable").exists() {
            history.refs = history.git(&["rev-parse", "--all", "HEAD"]).unwrap_or_default().into();
        }
        let mut pending =
            Vec::from(["HEAD", "packed-refs", "refs", "logs/refs/stash"].map(|name| store.join(name)));
        pending.extend(
            fs::read_dir(store.join("worktrees"))
                .into_iter()
                .flatten()
                .flatten()
                .map(|it| it.path().join("HEAD")),
        );
        while let Some(path) = pending.pop() {
            if path.is_file() {
                history.refs.extend(fs::read(&path).unwrap_or_default());
                history.refs.push(b'\n');
            } else if !path.is_symlink() {
                pending.extend(fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()));
            }
        }
        history
    }

    /// Whether an old commit has this blob at this path.
    pub(super) fn had(&self, path: &str, blob: &str) -> bool {
        let find = format!("--find-object={blob}");
        let log = [
            "log",
            "--ignore-missing",
            "--stdin",
            "-1",
            "-m",
            "-s",
            "--full-history",
            "--no-show-signature",
            "--format=%H",
            &find,
            "--",
            path,
        ];
        let tips = self.tips("");
        !tips.is_empty() && self.git_with_input(&log, tips.as_bytes()).is_some_and(|found| !found.is_empty())
    }

    /// Whether a path is as it is in `commit` through old commits alone.
    pub(super) fn is_untouched(&self, path: &str, commit: &str) -> bool {
        let list = ["rev-list", "--ignore-missing", "--stdin", "-1", commit, "--", path];
        self.git_with_input(&list, self.tips("^").as_bytes()).is_some_and(|found| found.is_empty())
    }

    fn tips(&self, prefix: &str) -> String {
        let text = String::from_utf8_lossy(&self.refs);
        let is_id =
            |word: &&str| matches!(word.len(), 40 | 64) && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        let ids = text.lines().flat_map(|line| line.split(' ').take(2).filter(is_id));
        ids.flat_map(|id| [prefix, id, "\n"]).collect()
    }

    /// The object that a name such as `HEAD:path` stands for.
    pub(super) fn object(&self, name: &str) -> Option<String> {
        self.git(&["rev-parse", "--quiet", "--verify", "--end-of-options", name])
    }

    /// What git printed, if it succeeded.
    pub(super) fn git(&self, arguments: &[&str]) -> Option<String> {
        self.git_with_input(arguments, &[])
    }

    /// Only for subcommands that read all of their input before they print.
    pub(super) fn git_with_input(&self, arguments: &[&str], input: &[u8]) -> Option<String> {
        if self.is_new {
            return None;
        }
        let mut git = Command::new("git");
        git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        git.args(["--no-replace-objects", "--literal-pathspecs"]).args(arguments).current_dir(&self.project);
        git.env_clear().envs(&self.env).env("GIT_GRAFT_FILE", "/dev/null/none").env("GIT_NO_LAZY_FETCH", "1");
        let mut child =
            git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
        let _ = child.stdin.take()?.write_all(input);
        let output = child.wait_with_output().ok().filter(|output| output.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').into())
    }
}
