//! A switch or a merge that changes a protected file happens whole or not at all. Half of one would
//! leave a difference that the next commit records as a reversal.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{history::History, steps};

/// Each operation that can stop halfway, with what it then leaves in the git directory.
const UNFINISHED: [(&str, &str); 5] = [
    ("rebase", "rebase-merge"),
    ("rebase", "rebase-apply"),
    ("merge", "MERGE_HEAD"),
    ("cherry-pick", "CHERRY_PICK_HEAD"),
    ("revert", "REVERT_HEAD"),
];

const STASH: &str = "refs/stash";
/// For the reflog.
const TAKEN_BACK: &str = "taken back by the sandbox";

/// Where a repository stood before a command that is lent its protected files.
pub(crate) struct Checkout {
    history: Arc<History>,
    is_approved: bool,
    git_dir: PathBuf,
    /// The empty tree on a branch that has no commit yet.
    commit: String,
    is_unborn: bool,
    /// `HEAD` where that is detached.
    branch: String,
    /// Each branch, and the stash, with its commit.
    refs: BTreeMap<String, String>,
    reflog_bytes: u64,
    was_unfinished: bool,
}

impl Checkout {
    /// `None` where there is no repository that git may be run in.
    pub(crate) fn begin(history: Arc<History>, is_approved: bool) -> Option<Self> {
        let facts = history.git(&["rev-parse", "--absolute-git-dir", "HEAD", "--symbolic-full-name", "HEAD"]);
        let is_unborn = facts.is_none();
        let facts = facts.or_else(|| {
            let git_dir = history.git(&["rev-parse", "--absolute-git-dir"])?;
            let empty = history.git(&["hash-object", "-t", "tree", "--stdin"])?;
            Some([git_dir, empty, history.git(&["symbolic-ref", "HEAD"])?].join("\n"))
        })?;
        let [git_dir, commit, branch] = facts.lines().collect::<Vec<_>>().try_into().ok()?;
        let git_dir = PathBuf::from(git_dir);
        let refs = local_refs(&history);
        // Git failed for some other reason, and a branch with commits must never be deleted as a new one.
        if is_unborn && refs.contains_key(branch) {
            return None;
        }
        Some(Self {
            refs,
            history,
            is_approved,
            commit: commit.into(),
            is_unborn,
            branch: branch.into(),
            reflog_bytes: git_dir.join("logs/HEAD").metadata().map_or(0, |log| log.len()),
            was_unfinished: unfinished(&git_dir).is_some(),
            git_dir,
        })
    }

    /// Whether a protected file may go from one content to another. `None` is no file.
    pub(crate) fn may_stay(&self, file: &Path, before: Option<&[u8]>, after: Option<&[u8]>) -> bool {
        let history = &self.history;
        let Some(path) = relative(history, file) else { return false };
        let blob = |content| history.git_with_input(&["hash-object", "--stdin", "--path", path], content);
        let before = before.and_then(blob);
        let staged = history.object(&format!(":0:./{path}"));
        let may_stay = match after.map(blob) {
            Some(None) => false,
            Some(Some(after)) => {
                let is_gits =
                    staged.as_ref() == Some(&after) || (self.is_approved && self.is_in_conflict(path));
                (is_gits && self.is_approved)
                    || history.had(path, &after)
                    || history.displaced.lock().contains(&(file.into(), Some(after)))
            }
            None if before != history.object(&format!("{}:./{path}", self.commit)) => false,
            None if staged.is_some() => self.is_left_out(path),
            None => {
                let merged = history.object("MERGE_HEAD");
                let lacks_it = |commit: &str| {
                    history.object(&format!("{commit}:./{path}")).is_none()
                        && history.is_untouched(path, commit)
                };
                self.is_approved
                    || history.displaced.lock().contains(&(file.into(), None))
                    || ["HEAD"].into_iter().chain(merged.as_deref()).any(lacks_it)
            }
        };
        if may_stay {
            history.displaced.lock().insert((file.into(), before));
        }
        may_stay
    }

    /// A sentence if the command stashed any of these as an untracked file. It has been put back, since
    /// the rules in it must hold whether or not the stash is ever popped.
    pub(crate) fn explain_stash(&self, files: &[PathBuf]) -> Option<String> {
        let history = &self.history;
        let stash = history.object(STASH).filter(|now| self.refs.get(STASH) != Some(now))?;
        let mut paths = files.iter().filter_map(|file| relative(history, file));
        let path = paths.find(|path| history.object(&format!("{stash}^3:./{path}")).is_some())?;
        Some(format!(
            "So {path} is both in place and in the stash. `git stash pop` will restore everything else, fail with \
             \"already exists\" and keep the entry, which can then be dropped."
        ))
    }

    fn is_in_conflict(&self, path: &str) -> bool {
        self.history.git(&["ls-files", "--unmerged", "--", path]).is_some_and(|stages| !stages.is_empty())
    }

    /// Whether a sparse checkout leaves it out.
    fn is_left_out(&self, path: &str) -> bool {
        self.history.git(&["ls-files", "-t", "--", path]).is_some_and(|entry| entry.starts_with("S "))
    }

    /// Takes back the rest of what git did, after `files` have been put back or could not be written.
    /// Returns a sentence if there was anything to take back.
    pub(crate) fn take_back(&self, files: &[PathBuf]) -> Option<String> {
        let history = &self.history;
        let paths: Vec<_> = files.iter().filter_map(|file| relative(history, file)).collect();
        let with_paths = |arguments: &[&str]| history.git(&[arguments, &["--"], &paths].concat());
        let changed = with_paths(&["diff-index", "--cached", "--name-only", &self.commit]);
        let changed = changed.filter(|names| !names.is_empty() && !paths.is_empty())?;
        let reached = history.object("HEAD")?;
        with_paths(&["reset", "--quiet", &self.commit]);
        let uncommitted =
            self.last_commit().map(|_| " What the command had committed is in the work tree again.");
        let was_taken_back = self.abort().and_then(|()| self.move_back(&paths)).is_some();
        let changed = changed.replace('\n', ", ");
        Some(if was_taken_back {
            format!(
                "Git would have changed {changed}, which is protected, with content from no commit that is older than \
                 this session. So the checkout was taken back, and HEAD is where it was (it had reached {reached:.12}).{}{}",
                uncommitted.unwrap_or_default(),
                self.take_back_other_refs()
            )
        } else {
            format!(
                "Git changed {changed}, which is protected and was put back, but the rest could not be taken back. \
                 Do not commit that difference; tell the user."
            )
        })
    }

    /// Says which branches were moved back too, and what was not.
    fn take_back_other_refs(&self) -> String {
        let mut said = String::new();
        let moves = self.moves_of_head();
        // Any other may have been moved by the user, in another work tree.
        let was_visited = |name: &str| {
            let branch = name.trim_start_matches("refs/heads/");
            moves.lines().any(|line| {
                line.ends_with(&format!(" to {branch}")) || line.ends_with(&format!(" to {name}"))
            })
        };
        for (name, now) in local_refs(&self.history) {
            match self.refs.get(&name) {
                Some(old) if *old == now => {}
                _ if name == STASH => {
                    said += " What the command stashed is still in the stash: pop it to bring it back."
                }
                _ if !was_visited(&name) => {}
                Some(old)
                    if self.history.git(&["update-ref", "-m", TAKEN_BACK, &name, old, &now]).is_some() =>
                {
                    said += &format!(" {name} was moved back from {now:.12}.");
                }
                _ => said += &format!(" {name} stays at {now:.12}."),
            }
        }
        said
    }

    /// What the reflog has gained.
    fn moves_of_head(&self) -> String {
        let log = fs::read(self.git_dir.join("logs/HEAD")).unwrap_or_default();
        String::from_utf8_lossy(log.get(self.reflog_bytes as usize..).unwrap_or_default()).into()
    }

    fn abort(&self) -> Option<()> {
        self.history.git(&["update-index", "-q", "--refresh"]);
        match unfinished(&self.git_dir).filter(|_| !self.was_unfinished) {
            Some(operation) => self.history.git(&[operation, "--abort"]).map(drop),
            None => Some(()),
        }
    }

    /// The last commit that the command made from the work tree.
    fn last_commit(&self) -> Option<String> {
        if !self.git_dir.join("logs/HEAD").exists() {
            let last = self.history.git(&["reflog", "-1", "--format=%gs"])?;
            return last.starts_with("commit").then(|| "HEAD".into());
        }
        let moves = self.moves_of_head();
        moves.lines().rfind(|line| line.contains("\tcommit"))?.split(' ').nth(1).map(String::from)
    }

    /// `protected` are the paths that have been put back already.
    fn move_back(&self, protected: &[&str]) -> Option<()> {
        let git = |arguments: &[&str]| self.history.git(arguments).map(drop);
        // A commit that the command made holds work from the tree, which must stay there.
        if let Some(work) = self.last_commit() {
            git(&[&["reset", "--quiet", &work, "--"], protected].concat());
            let is_back = git(&["read-tree", "-m", "-u", "HEAD", &work]);
            git(&[&["reset", "--quiet", &self.commit, "--"], protected].concat());
            is_back.and_then(|()| git(&["read-tree", "--reset", &self.commit]))?;
        } else {
            git(&["read-tree", "-m", "-u", "HEAD", &self.commit])?;
        }
        if self.is_unborn {
            git(&["update-ref", "--no-deref", "-d", &self.branch])?;
        } else {
            git(&["update-ref", "--no-deref", "-m", TAKEN_BACK, &self.branch, &self.commit])?;
        }
        if self.branch == "HEAD" { Some(()) } else { git(&["symbolic-ref", "HEAD", &self.branch]) }
    }
}

/// A protected file that git is about to change.
pub(crate) struct Change {
    pub(crate) file: PathBuf,
    /// Whether its new content is in a commit that is older than the session, or was in the file before.
    pub(crate) is_old: bool,
}

/// What the git in a command would do to the files among `protected`, as far as its words tell.
pub(crate) fn foresee(history: &History, protected: &[PathBuf], command: &str) -> Vec<Change> {
    let paths: Vec<_> = protected.iter().filter_map(|path| relative(history, path)).collect();
    let mut found = BTreeMap::new();
    for step in steps::checkouts(command).filter(|step| step[0] != "stash" && !paths.is_empty()) {
        let mut names: Vec<_> =
            step[1..].iter().map(|&word| if word == "-" { "@{-1}" } else { word }).collect();
        names.retain(|word| !word.starts_with('-'));
        let combines = matches!(step[0], "merge" | "rebase");
        names.extend((combines && names.is_empty()).then_some("@{upstream}"));
        for name in names {
            let commit = |name: &str| history.object(&format!("{name}^{{commit}}"));
            let Some(target) = commit(name).or_else(|| commit(&format!("origin/{name}"))) else { continue };
            let base = match step[0] {
                "cherry-pick" | "revert" => commit(&format!("{target}^")),
                _ if combines => history.git(&["merge-base", "HEAD", &target]),
                _ => commit("HEAD"),
            };
            let Some(base) = base else { continue };
            let (from, to) = if step[0] == "revert" { (&target, &base) } else { (&base, &target) };
            let changed = history
                .git(&[&["diff-tree", "-r", "-z", "--name-only", from, to, "--"], &paths[..]].concat());
            for path in changed.iter().flat_map(|names| names.split_terminator('\0')) {
                let [old, ours, new] =
                    [from, "HEAD", to].map(|commit| history.object(&format!("{commit}:./{path}")));
                let is_old = new
                    .as_ref()
                    .map_or_else(|| history.is_untouched(path, to), |blob| history.had(path, blob))
                    || history.displaced.lock().contains(&(history.project.join(path), new.clone()));
                if ours != new {
                    // Where both sides changed it, the result is in no commit yet.
                    *found.entry(history.project.join(path)).or_insert(true) &= is_old && ours == old;
                }
            }
        }
    }
    found.into_iter().map(|(file, is_old)| Change { file, is_old }).collect()
}

fn local_refs(history: &History) -> BTreeMap<String, String> {
    let listed = history.git(&["for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", STASH]);
    let pairs = listed.iter().flat_map(|text| text.lines()).filter_map(|line| line.split_once(' '));
    pairs.map(|(name, commit)| (name.into(), commit.into())).collect()
}

fn relative<'a>(history: &History, file: &'a Path) -> Option<&'a str> {
    file.strip_prefix(&history.project).ok().filter(|path| path.iter().all(|name| name != ".git"))?.to_str()
}

fn unfinished(git_dir: &Path) -> Option<&'static str> {
    UNFINISHED.iter().find(|(_, mark)| git_dir.join(mark).exists()).map(|(operation, _)| *operation)
}
