use std::{
    collections::{HashSet, VecDeque},
    fs,
    path::{Path, PathBuf},
};

/// Far more than any folder of definitions holds.
const MAX_ENTRIES: usize = 20_000;

/// The files in and below `folder` that have one of `extensions`, in any letter case, sorted by path.
///
/// Hidden entries are left out. Links are followed, and each directory is read once. With `within`,
/// a directory that is really elsewhere is not entered, but returned, for the caller to name.
pub fn files_below(folder: &Path, extensions: &[&str], within: Option<&Path>) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut visited = HashSet::new();
    let mut pending = VecDeque::from_iter(folder.is_dir().then(|| folder.to_owned()));
    let mut room = MAX_ENTRIES;
    while let Some(directory) = pending.pop_front() {
        let Ok(real) = directory.canonicalize() else { continue };
        if within.is_some_and(|root| !real.starts_with(root)) {
            found.push(directory);
            continue;
        }
        if !visited.insert(real) {
            continue;
        }
        for entry in fs::read_dir(directory).into_iter().flatten().flatten().take(room) {
            room -= 1;
            let path = entry.path();
            let is_wanted = |end: &&str| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(end));
            if entry.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            } else if path.is_dir() {
                pending.push_back(path);
            } else if extensions.iter().any(is_wanted) {
                found.push(path);
            }
        }
    }
    found.sort();
    found
}
