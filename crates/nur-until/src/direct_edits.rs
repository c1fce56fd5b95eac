//! The files that the model changed by name, as opposed to those that a build or an installer wrote.

use std::{
    collections::BTreeMap,
    fs::Metadata,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use nur_changes::Version;
use nur_model::{Command, Effect};

/// A longer command is mostly the text of a file.
const MAX_WORDS: usize = 2_000;
/// A larger file is not edited by hand.
const MAX_BYTES: u64 = 16 << 20;

/// Each file's digest after its last such change, by its path from the root.
pub(crate) type DirectEdits = BTreeMap<String, String>;

/// Those that nothing has written over since.
pub(crate) fn still_in_place(edits: &DirectEdits, root: &Path) -> Vec<PathBuf> {
    let holds = |(path, digest): &(&String, &String)| digest_of(root, path.as_ref()).as_ref() == Some(digest);
    edits.iter().filter(holds).map(|(path, _)| path.into()).collect()
}

/// The paths that a call names, as they were before it ran.
pub(crate) struct Named(BTreeMap<PathBuf, Option<Metadata>>);

impl Named {
    pub(crate) fn by(effects: &[Effect]) -> Self {
        let paths = effects.iter().flat_map(|effect| match effect {
            Effect::Write(path) => vec![path.clone()],
            Effect::Command(command) => paths_in(command),
            _ => Vec::new(),
        });
        Self(paths.map(|path| (path.clone(), file_at(&path))).collect())
    }

    /// Once the call has run.
    pub(crate) fn changed(self, root: &Path) -> DirectEdits {
        let stamp = |file: Metadata| (file.ino(), file.len(), file.ctime(), file.ctime_nsec());
        let edit = |(path, before): (PathBuf, Option<Metadata>)| {
            if before.map(stamp) == file_at(&path).map(stamp) {
                return None;
            }
            let real = path.parent()?.canonicalize().ok()?.join(path.file_name()?);
            let inside = real.strip_prefix(root).ok()?;
            Some((inside.to_str()?.into(), digest_of(root, inside)?))
        };
        self.0.into_iter().filter_map(edit).collect()
    }
}

/// Every word that could be a file to edit, even inside quoted code. A compiler's output and a log are not.
fn paths_in(command: &Command) -> Vec<PathBuf> {
    let words = command.line.split(|c: char| c.is_whitespace() || "\"'`;&|<>(),=".contains(c));
    let mut directory = command.cwd.clone();
    let mut previous = "";
    let mut paths = Vec::new();
    for word in words.filter(|word| !word.is_empty()).take(MAX_WORDS) {
        if previous == "cd" {
            directory.push(word);
        } else if previous != "-o" && !previous.starts_with("--out") && !word.ends_with(".log") {
            paths.push(directory.join(word));
        }
        previous = word;
    }
    paths
}

fn file_at(path: &Path) -> Option<Metadata> {
    path.symlink_metadata().ok().filter(|found| !found.is_dir())
}

fn digest_of(root: &Path, path: &Path) -> Option<String> {
    if file_at(&root.join(path)).is_some_and(|file| file.len() > MAX_BYTES) {
        return None;
    }
    Version::read(root, path).ok().map(|version| version.digest())
}
