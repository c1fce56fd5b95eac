//! The file systems of macOS and Windows open one file under spellings that differ in letter case
//! or Unicode form. What guards a path must hold for all of them.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use unicode_normalization::UnicodeNormalization;

/// The same for all such spellings.
pub(crate) fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // By way of capitals, so that `ſ` comes to `s` and `ß` to `ss`.
    text.nfd().flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfd().collect()
}

pub(crate) fn fold_path(path: &Path) -> PathBuf {
    fold(&path.to_string_lossy()).into()
}

/// What is left of `path` below `base`, however either is spelled.
pub(crate) fn below<'a>(path: &'a Path, base: &Path) -> Option<&'a Path> {
    let mut rest = path.components();
    for name in base.iter() {
        let own = rest.next()?.as_os_str();
        let is_alike = own.eq_ignore_ascii_case(name)
            || (!(own.is_ascii() && name.is_ascii()) && fold_path(own.as_ref()) == fold_path(name.as_ref()));
        if !is_alike {
            return None;
        }
    }
    Some(rest.as_path())
}

/// Whether `path` is at or below `base`, or may be on this disk.
pub(crate) fn is_within(path: &Path, base: &Path) -> bool {
    below(path, base).is_some() && !is_known_apart(path, base)
}

/// Whether the disk shows that the start of `path`, which differs from `base` in spelling alone, is
/// another file: `BUILD` beside `build`, on a file system that tells them apart.
pub(crate) fn is_known_apart(path: &Path, base: &Path) -> bool {
    let start: PathBuf = path.components().take(base.components().count()).collect();
    let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
    start != base && identity(&start).is_some_and(|own| Some(own) != identity(base))
}
