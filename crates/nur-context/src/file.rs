//! How one file of context is read.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use crate::Problem;

/// Several times the largest instruction file or skill in common use.
const MAX_FILE_BYTES: u64 = 512 * 1024;
pub(crate) const LEADS_OUT: &str = "it links to a place outside the project";

/// The text of a file, if there is one that can be used. With `within`, it must really be there.
pub(crate) fn read(path: &Path, within: Option<&Path>, problems: &mut Vec<Problem>) -> Option<String> {
    let bytes =
        bytes(path, within).map_err(|reason| problems.push(Problem::skipped(path, reason))).ok()??;
    let (text, _, is_damaged) = encoding_rs::UTF_8.decode(&bytes);
    if text.contains('\0') {
        problems.push(Problem::skipped(path, "it is not UTF-8 text"));
        return None;
    }
    if is_damaged {
        let reason = "it is not UTF-8, so some of its characters are lost; save it in that encoding";
        problems.push(Problem::incomplete(path, reason));
    }
    Some(text.replace("\r\n", "\n").replace('\r', "\n"))
}

fn bytes(path: &Path, within: Option<&Path>) -> Result<Option<Vec<u8>>, String> {
    let describe = |error: io::Error| error.to_string();
    let metadata = match fs::metadata(path) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(None);
        }
        other => other.map_err(describe)?,
    };
    if let Some(root) = within
        && !path.canonicalize().map_err(describe)?.starts_with(root)
    {
        return Err(LEADS_OUT.into());
    }
    if !metadata.is_file() {
        return Err("it is not a regular file".into());
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(format!("it is over the limit of {} kB", MAX_FILE_BYTES / 1024));
    }
    fs::read(path).map(Some).map_err(describe)
}

/// What a directory holds, in a fixed order and without hidden entries.
pub(crate) fn entries(directory: &Path) -> Vec<PathBuf> {
    let all = fs::read_dir(directory).into_iter().flatten().flatten();
    let visible = all.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = visible.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Whether a file among definitions only describes them.
pub(crate) fn is_readme(path: &Path) -> bool {
    path.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case("README"))
}
