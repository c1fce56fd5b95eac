//! The parts of a repository that a commit writes, and those that make git run a program.

use std::{
    fs,
    path::{Path, PathBuf},
};

#[derive(Debug, Default)]
pub(crate) struct Repository {
    /// Where a worktree or submodule keeps its history, outside the project.
    pub(crate) store: Option<PathBuf>,
    pub(crate) protected: Vec<PathBuf>,
    /// Protected too, but git rewrites or removes them when it tends branches and worktrees.
    pub(crate) records: Vec<PathBuf>,
    /// Directories that gain an entry when there is more to protect.
    pub(crate) growing: Vec<PathBuf>,
}

impl Repository {
    pub(crate) fn of(project: &Path) -> Self {
        let dot_git = project.join(".git");
        let mut repository = Self::default();
        if dot_git.is_dir() {
            repository.protect(&dot_git, project);
        } else if dot_git.exists() {
            repository.store = linked_store(&dot_git);
            repository.protected.push(dot_git);
            if let Some(store) = repository.store.clone() {
                repository.protect(&store, project);
            }
        } else {
            // `git init` has to write the config, but no hook.
            repository.protected.push(dot_git.join("hooks"));
        }
        repository
    }

    fn protect(&mut self, store: &Path, work_tree: &Path) {
        self.protected.extend(["hooks", "commondir"].map(|name| store.join(name)));
        self.records.extend(["config", "config.worktree"].map(|name| store.join(name)));
        self.protected.extend(hooks_path(store).map(|path| work_tree.join(path)));
        for worktree in subdirectories(&store.join("worktrees")) {
            self.records.extend(["commondir", "gitdir", "config.worktree"].map(|name| worktree.join(name)));
            self.records.extend(pointer(&worktree, "gitdir"));
        }
        let mut modules = subdirectories(&store.join("modules"));
        while let Some(module) = modules.pop() {
            if !module.join("HEAD").exists() {
                modules.extend(subdirectories(&module));
            } else if let Some(tree) = setting(&module, "worktree").map(|path| module.join(path)) {
                self.records.push(tree.join(".git"));
                self.protect(&module, &tree);
            }
        }
        self.growing.extend(["worktrees", "modules"].map(|name| store.join(name)));
    }
}

/// `git init` makes the directory of hooks and writes samples in it, which git never runs.
pub(crate) fn is_made_by_init(path: &Path) -> bool {
    let is_sample = path.extension().is_some_and(|end| end == "sample")
        && path.parent().is_some_and(|dir| dir.ends_with("hooks"));
    is_sample || (path.ends_with(".git/hooks") && path.symlink_metadata().is_err())
}

/// Whether a submodule's store names no work tree, or one that leads back to it, as after git has
/// removed or moved the submodule.
pub(crate) fn is_sound_submodule(store: &Path) -> bool {
    let leads_back = |tree: PathBuf| linked_store(&tree.join(".git")).is_some_and(|found| found == store);
    store.parent().is_some_and(|parent| parent.iter().any(|name| name == "modules"))
        && setting(store, "worktree").is_none_or(|tree| store.join(tree).canonicalize().is_ok_and(leads_back))
}

/// Whether the submodule that a `.git` file led to, with this text, no longer has its work tree there.
pub(crate) fn has_let_go_of(dot_git: &Path, text: &[u8]) -> bool {
    let store = dot_git.parent().and_then(|tree| led_to(tree, str::from_utf8(text).ok()?));
    store.is_some_and(|store| is_sound_submodule(&store))
}

/// Where the hook may be that a commit in the repository around a directory runs first.
pub(super) fn commit_hooks(directory: &Path) -> Vec<PathBuf> {
    let work_tree = directory.ancestors().find(|tree| tree.join(".git").exists());
    let protected = work_tree.map(|tree| Repository::of(tree).protected).unwrap_or_default();
    protected.iter().map(|hooks| hooks.join("pre-commit")).collect()
}

fn led_to(work_tree: &Path, dot_git: &str) -> Option<PathBuf> {
    work_tree.join(dot_git.strip_prefix("gitdir:")?.trim()).canonicalize().ok()
}

/// Follows a `.git` file. Anyone can put one in an archive, so the store has to point back.
fn linked_store(dot_git: &Path) -> Option<PathBuf> {
    let project = dot_git.parent()?;
    let dir = led_to(project, &fs::read_to_string(dot_git).ok()?)?;
    if let Some(common) = pointer(&dir, "commondir") {
        let is_its_worktree =
            dir.parent()? == common.join("worktrees") && pointer(&dir, "gitdir")? == dot_git;
        return is_its_worktree.then_some(common);
    }
    (dir.join(setting(&dir, "worktree")?).canonicalize().ok()? == project).then_some(dir)
}

fn pointer(dir: &Path, name: &str) -> Option<PathBuf> {
    dir.join(fs::read_to_string(dir.join(name)).ok()?.trim()).canonicalize().ok()
}

/// Husky's hooks, in `.husky/_`, only run the scripts beside that directory.
fn hooks_path(store: &Path) -> Option<String> {
    let path = setting(store, "hookspath").filter(|path| !matches!(path.as_str(), "" | "."))?;
    Some(path.strip_suffix("/_").filter(|parent| !matches!(*parent, "" | ".")).unwrap_or(&path).into())
}

/// The last value of a key of `[core]` whose name no other section uses.
fn setting(store: &Path, key: &str) -> Option<String> {
    let config = fs::read_to_string(store.join("config")).ok()?;
    let mut pairs = config.lines().filter_map(|line| line.split_once('='));
    let (_, value) = pairs.rfind(|(name, _)| name.trim().eq_ignore_ascii_case(key))?;
    Some(value.trim().trim_matches('"').to_owned())
}

fn subdirectories(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .map(|entry| entry.path())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_git_file_opens_only_a_store_that_points_back() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path().canonicalize().unwrap();
        let store = root.join("main/.git");
        let project = root.join("linked");
        let entry = store.join("worktrees/linked");
        fs::create_dir_all(&entry).unwrap();
        fs::create_dir(&project).unwrap();
        fs::write(project.join(".git"), format!("gitdir: {}\n", entry.display())).unwrap();
        fs::write(entry.join("commondir"), "../..\n").unwrap();
        assert_eq!(Repository::of(&project).store, None);

        fs::write(entry.join("gitdir"), "../../../../linked/.git\n").unwrap();
        assert_eq!(Repository::of(&project).store, Some(store));
    }
}
