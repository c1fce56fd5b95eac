use std::path::{Path, PathBuf};

/// Puts `home` for a first component of `~`, and starts any other relative path at `base`.
///
/// `~name` is an ordinary name, and so is `~` when there is no home. The disk is not read, so `..`
/// stays: what it means depends on links.
pub fn absolute(path: impl AsRef<Path>, base: impl AsRef<Path>, home: Option<&Path>) -> PathBuf {
    let path = path.as_ref();
    let joined = match (path.strip_prefix("~"), home) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => base.as_ref().join(path),
    };
    joined.components().collect()
}
