//! Leaving a copy's work in the project's repository, as a branch.
//!
//! Git runs with the project's config, never the copy's, and borrows the copy's objects. It works on
//! an index of its own, and the branch is made last, once the project holds every object.

use std::{
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use nur_changes::{Changes, Edit, OnPath, Version};

use crate::{
    error::Error,
    repository::{Git, GitDirectories},
    work::Work,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Branch {
    /// How many commits it has beyond the one that was checked out when the copy was made.
    pub commits: usize,
    /// Files whose uncommitted changes were copied from the project, and so are in the branch.
    pub uncommitted: Vec<PathBuf>,
    /// Changed files that a branch cannot hold, since they are in a nested repository.
    pub left_out: Vec<PathBuf>,
}

pub(crate) fn make(work: &Work, changes: &Changes, name: &str, message: &str) -> Result<Branch, Error> {
    let project = &work.state.project;
    let tree = &work.paths.tree;
    let directories = GitDirectories::of(&project.join(".git"), Path::to_owned);
    let directories = directories.ok_or_else(|| Error::NoRepository(project.clone()))?;
    let user = Git::new(&directories.own, project);
    let reference = format!("refs/heads/{name}");
    if name.starts_with('-') || name == "HEAD" || user.run(&["check-ref-format", &reference], b"").is_err() {
        return Err(Error::BranchName(format!("`{name}` is not a valid name for a branch")));
    }
    if user.run(&["rev-parse", "--verify", "--quiet", &reference], b"").is_ok() {
        return Err(Error::BranchName(format!("a branch named `{name}` already exists")));
    }

    let scratch = tempfile::tempdir_in(&work.paths.directory).on("write in", &work.paths.directory)?;
    let objects = tree.join(".git/objects");
    let index = scratch.path().join("index");
    let git = user.clone().in_tree(tree).borrowing(&objects).with("GIT_INDEX_FILE", &index);
    let head = Git::new(&tree.join(".git"), tree).head();
    // The copy's index knows what was added by force, and what a sparse checkout leaves out.
    if fs::copy(tree.join(".git/index"), &index).is_err() || git.run(&["ls-files"], b"").is_err() {
        let _ = fs::remove_file(&index);
        git.run(&["read-tree", head.as_deref().unwrap_or("--empty")], b"")?;
    }
    add_sources(&git, work, changes, scratch.path())?;
    let tip = commit(&git, head, message)?;

    let commits = copy_commits(&git, &directories, &tip, work.state.head.as_deref())?;
    for path in git.paths(&["ls-files", "-z"])? {
        let found = |root: &Path| GitDirectories::of(&root.join(&path).join(".git"), Path::to_owned);
        let Some((copied, submodule)) = found(tree).and_then(|copied| Some((copied, found(project)?))) else {
            continue;
        };
        let inner = Git::new(&submodule.own, &project.join(&path));
        let tip = git.line(&["rev-parse", &format!("{tip}:{}", path.display())], b"")?;
        let base = inner.head();
        copy_commits(&inner.borrowing(&copied.common.join("objects")), &submodule, &tip, base.as_deref())?;
    }

    let is_nested = |path: &Path| {
        path.ancestors().any(|up| !up.as_os_str().is_empty() && tree.join(up).join(".git").exists())
    };
    let (nested, own): (Vec<_>, Vec<_>) =
        changes.sources.iter().map(|change| change.path.clone()).partition(|path| is_nested(path));
    let uncommitted = uncommitted(&git, work, own, scratch.path())?;
    user.run(&["update-ref", "-m", "branch: the work of a task", &reference, &tip, ""], b"")?;
    Ok(Branch { commits, uncommitted, left_out: nested })
}

/// Gives the repository `to` the commits after `base` that `git` borrows. Returns how many they are.
fn copy_commits(git: &Git, to: &GitDirectories, tip: &str, base: Option<&str>) -> Result<usize, Error> {
    let range = base.map_or_else(|| format!("{tip}\n"), |base| format!("{tip}\n^{base}\n"));
    let commits = git.line(&["rev-list", "--count", "--stdin"], range.as_bytes())?.parse().unwrap_or(0);
    if commits > 0 {
        let pack = to.common.join("objects/pack/pack");
        git.run(
            &["pack-objects".as_ref(), "--revs".as_ref(), "--quiet".as_ref(), pack.as_os_str()],
            range.as_bytes(),
        )?;
    }
    Ok(commits)
}

fn add_sources(git: &Git, work: &Work, changes: &Changes, scratch: &Path) -> Result<(), Error> {
    // Not all that a copy takes for ignored is ignored by git.
    let mut rules = Vec::new();
    let ignored = changes.ignored.iter().map(|change| &change.path).chain(&changes.ignored_directories);
    for path in ignored.map(PathBuf::as_path).chain(work.baseline.ignored_files()) {
        rules.push(b'/');
        rules.extend(path.as_os_str().as_bytes().iter().flat_map(|byte| escaped(*byte)));
        rules.push(b'\n');
    }
    let file = scratch.join("rules");
    fs::write(&file, rules).on("write", &file)?;
    git.run(&["-c", &format!("core.excludesFile={}", file.display()), "add", "--all"], b"")?;

    let mut relocated = Vec::new();
    for path in git.paths(&["ls-files", "-z"])?.into_iter().filter(|_| work.relocation.is_some()) {
        let Ok(target) = work.paths.tree.join(&path).read_link() else { continue };
        let is_unchanged = changes.sources.iter().all(|change| change.path != path);
        let original =
            work.state.project.join(&path).read_link().ok().filter(|_| is_unchanged && target.is_absolute());
        let version = original.map_or_else(|| work.for_project(Version::Link(target), None), Version::Link);
        relocated.push(Edit { path, version });
    }
    stage(git, &relocated, &scratch.join("links"))
}

fn escaped(byte: u8) -> impl Iterator<Item = u8> {
    b"*?[\\ ".contains(&byte).then_some(b'\\').into_iter().chain([byte])
}

/// Puts versions in the index, by way of a work tree that holds nothing else.
fn stage(git: &Git, edits: &[Edit], work_tree: &Path) -> Result<(), Error> {
    fs::create_dir(work_tree).on("make", work_tree)?;
    nur_changes::apply(work_tree, edits)?;
    let names: Vec<u8> =
        edits.iter().flat_map(|edit| [edit.path.as_os_str().as_bytes(), &[0]].concat()).collect();
    let arguments = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
    git.clone().in_tree(work_tree).run(&arguments, &names).map(drop)
}

/// Commits the index on top of `head`, unless it holds nothing new.
fn commit(git: &Git, head: Option<String>, message: &str) -> Result<String, Error> {
    let tree = git.line(&["write-tree"], b"")?;
    let mut arguments = vec!["commit-tree", &tree];
    if let Some(head) = &head {
        if git.line(&["rev-parse", &format!("{head}^{{tree}}")], b"")? == tree {
            return Ok(head.clone());
        }
        arguments.extend(["-p", head]);
    }
    let mut git = git.clone();
    if git.run(&["var", "GIT_COMMITTER_IDENT"], b"").is_err() {
        git = git.with("GIT_AUTHOR_NAME", "nur").with("GIT_AUTHOR_EMAIL", "nur@localhost");
        git = git.with("GIT_COMMITTER_NAME", "nur").with("GIT_COMMITTER_EMAIL", "nur@localhost");
    }
    git.line(&arguments, format!("{}\n", message.trim_end()).as_bytes())
}

/// With the work taken out of the index again, what still differs from the commit was the user's.
fn uncommitted(git: &Git, work: &Work, changed: Vec<PathBuf>, scratch: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut earlier = Vec::new();
    for path in changed {
        earlier.push(Edit { version: work.for_project(work.baseline.version(&path)?, None), path });
    }
    stage(git, &earlier, &scratch.join("earlier"))?;
    match &work.state.head {
        Some(base) => {
            git.paths(&["diff-index", "--cached", "--ignore-submodules", "--name-only", "-z", base, "--"])
        }
        None => git.paths(&["ls-files", "-z"]),
    }
}
