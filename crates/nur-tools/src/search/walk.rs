//! Walking a tree under its project's own ignore rules. The `ignore` crate would also apply those
//! of any directory above and the user's global ones, and would read an ignore file that is a device.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use ignore::{
    DirEntry, WalkBuilder, WalkState,
    gitignore::{Gitignore, GitignoreBuilder},
};
use nur_model::{CancellationToken, ToolError};
use parking_lot::RwLock;

use crate::workspace::Workspace;

const VERSION_CONTROL: [&str; 4] = [".git", ".hg", ".svn", ".jj"];
const MAX_IGNORE_FILE_BYTES: u64 = 4 << 20;

/// The rules of one directory, and those above it.
struct Rules {
    own: Gitignore,
    above: Option<Arc<Rules>>,
}

impl Rules {
    fn of(directory: &Path, above: Option<Arc<Self>>) -> Option<Arc<Self>> {
        let exclude = exclude_file(directory);
        // Another repository's rules do not reach into this one.
        let above = above.filter(|_| exclude.is_none());
        let mut builder = None;
        for file in exclude.into_iter().chain([".gitignore", ".ignore"].map(|name| directory.join(name))) {
            for line in read_small(&file).unwrap_or_default().trim_start_matches('\u{feff}').lines() {
                // git passes over a line that it cannot read too.
                let _ = builder.get_or_insert_with(|| GitignoreBuilder::new(directory)).add_line(None, line);
            }
        }
        match builder.and_then(|builder| builder.build().ok()) {
            Some(own) => Some(Arc::new(Self { own, above })),
            None => above,
        }
    }

    fn hide(&self, path: &Path, is_directory: bool) -> bool {
        let levels = std::iter::successors(Some(self), |rules| rules.above.as_deref());
        let mut verdicts = levels.map(|rules| rules.own.matched(path, is_directory));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}

fn read_small(file: &Path) -> Option<String> {
    file.metadata().ok().filter(|metadata| metadata.is_file() && metadata.len() <= MAX_IGNORE_FILE_BYTES)?;
    Some(String::from_utf8_lossy(&fs::read(file).ok()?).into_owned())
}

/// Where a repository keeps its own rules. `None` if `directory` is not the top of one.
fn exclude_file(directory: &Path) -> Option<PathBuf> {
    let mut git = directory.join(".git");
    if git.metadata().ok()?.is_file() {
        git = directory.join(read_small(&git)?.strip_prefix("gitdir:")?.trim());
        git.push(read_small(&git.join("commondir")).unwrap_or_default().trim());
    }
    Some(git.join("info/exclude"))
}

impl Workspace {
    /// The rules in force in `root`, from the top of its project down. A repository that holds the
    /// home directory, or that ignores where nur started, is not the project.
    fn rules_in(&self, root: &Path) -> Option<Arc<Rules>> {
        let holds_home =
            |directory: &Path| self.home.as_ref().is_some_and(|home| home.starts_with(directory));
        let repository = root.ancestors().find(|directory| directory.join(".git").exists());
        let start = Some(self.directory()).filter(|start| root.starts_with(start));
        let top = repository.filter(|top| !holds_home(top)).or(start).unwrap_or(root);
        let directories: Vec<_> =
            root.ancestors().take_while(|directory| directory.starts_with(top)).collect();
        directories.into_iter().rev().fold(None, |above, directory| {
            let is_cut_off =
                |rules: &Arc<Rules>| self.directory().starts_with(directory) && rules.hide(directory, true);
            Rules::of(directory, above.filter(|rules| !is_cut_off(rules)))
        })
    }

    /// Dot files are part of a project; what it ignores, and its version control's data, are not.
    pub(super) fn walker(&self, root: &Path) -> WalkBuilder {
        let by_directory = RwLock::new(HashMap::from([(root.to_owned(), self.rules_in(root))]));
        let mut walker = WalkBuilder::new(root);
        walker.standard_filters(false).filter_entry(move |entry| {
            let path = entry.path();
            let is_directory = entry.file_type().is_some_and(|kind| kind.is_dir());
            let rules = path.parent().and_then(|parent| by_directory.read().get(parent)?.clone());
            if VERSION_CONTROL.iter().any(|name| entry.file_name() == *name)
                || rules.as_ref().is_some_and(|rules| rules.hide(path, is_directory))
            {
                return false;
            }
            if is_directory {
                let rules = Rules::of(path, rules);
                by_directory.write().insert(path.into(), rules);
            }
            true
        });
        walker
    }

    /// Visits everything but directories, on several threads, each with a visitor of its own.
    pub(super) fn for_each_file<V: FnMut(&DirEntry) + Send>(
        &self,
        root: &Path,
        cancel: &CancellationToken,
        mut new_visitor: impl FnMut() -> V,
    ) -> Result<(), ToolError> {
        self.walker(root).build_parallel().run(|| {
            let mut visit = new_visitor();
            Box::new(move |entry| match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| !kind.is_dir()) => {
                    visit(&entry);
                    WalkState::Continue
                }
                _ if cancel.is_cancelled() => WalkState::Quit,
                _ => WalkState::Continue,
            })
        });
        if cancel.is_cancelled() { Err(interrupted()) } else { Ok(()) }
    }
}

pub(super) fn interrupted() -> ToolError {
    ToolError::Interrupted("The search was interrupted.".into())
}
