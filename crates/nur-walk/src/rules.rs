//! Reading ignore files.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

const MAX_IGNORE_FILE_BYTES: u64 = 4 << 20;

/// The rules of one directory, and those above it.
pub(crate) struct Rules {
    own: Gitignore,
    above: Option<Arc<Rules>>,
}

impl Rules {
    pub(crate) fn of(directory: &Path, above: Option<Arc<Self>>) -> Option<Arc<Self>> {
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

    pub(crate) fn hide(&self, path: &Path, is_directory: bool) -> bool {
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
