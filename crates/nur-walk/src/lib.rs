//! Walks a tree under its project's own `.gitignore`, `.ignore` and `.git/info/exclude`.
//!
//! The `ignore` crate alone would also apply the rules of any directory above and the user's global
//! ones, and would read an ignore file that is a device.
//!
//! ```
//! # let home = tempfile::tempdir()?;
//! let project = home.path().join("app");
//! std::fs::create_dir(&project)?;
//! std::fs::write(home.path().join(".gitignore"), "*")?;
//! std::fs::write(project.join("main.c"), "")?;
//!
//! let walk = nur_walk::Walk::in_project(&project, &project).builder(|_| true).build();
//! assert!(walk.flatten().any(|entry| entry.file_name() == "main.c"));
//! # Ok::<(), std::io::Error>(())
//! ```

#![forbid(unsafe_code)]

mod rules;

use std::{collections::HashMap, path::Path, sync::Arc};

use ignore::{DirEntry, WalkBuilder};
use parking_lot::RwLock;

use crate::rules::Rules;

const VERSION_CONTROL: [&str; 4] = [".git", ".hg", ".svn", ".jj"];

/// A directory to walk, and the project whose rules hold in it. All paths are absolute.
#[derive(Clone, Copy, Debug)]
pub struct Walk<'a> {
    root: &'a Path,
    top: &'a Path,
    /// Where the user works. Rules that ignore it are not its project's.
    start: &'a Path,
}

impl<'a> Walk<'a> {
    /// For a `root` at or below the `top` of a project.
    pub fn in_project(root: &'a Path, top: &'a Path) -> Self {
        Self { root, top, start: top }
    }

    /// For a user who works in `start`. The project is the repository around `root`, unless that holds
    /// the `home` directory or ignores `start`.
    pub fn seen_from(root: &'a Path, start: &'a Path, home: Option<&Path>) -> Self {
        let repository = root.ancestors().find(|directory| directory.join(".git").exists());
        let top = repository
            .filter(|top| !home.is_some_and(|home| home.starts_with(top)))
            .or(root.starts_with(start).then_some(start))
            .unwrap_or(root);
        Self { root, top, start }
    }

    /// Dot files are part of a project; what it ignores, and its version control's data, are not.
    /// Pass your own filter as `is_wanted`, since `filter_entry` would replace the rules.
    pub fn builder(self, is_wanted: impl Fn(&DirEntry) -> bool + Send + Sync + 'static) -> WalkBuilder {
        let by_directory = RwLock::new(HashMap::from([(self.root.to_owned(), self.rules())]));
        let mut walker = WalkBuilder::new(self.root);
        walker.standard_filters(false).filter_entry(move |entry| {
            if VERSION_CONTROL.iter().any(|name| entry.file_name() == *name) || !is_wanted(entry) {
                return false;
            }
            let path = entry.path();
            let is_directory = entry.file_type().is_some_and(|kind| kind.is_dir());
            let rules = path.parent().and_then(|parent| by_directory.read().get(parent)?.clone());
            if rules.as_ref().is_some_and(|rules| rules.hide(path, is_directory)) {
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

    /// The rules in force in the root, from the top of the project down.
    fn rules(self) -> Option<Arc<Rules>> {
        let directories: Vec<_> =
            self.root.ancestors().take_while(|directory| directory.starts_with(self.top)).collect();
        directories.into_iter().rev().fold(None, |above, directory| {
            let is_cut_off =
                |rules: &Arc<Rules>| self.start.starts_with(directory) && rules.hide(directory, true);
            Rules::of(directory, above.filter(|rules| !is_cut_off(rules)))
        })
    }
}
