//! Telling a patch to an installed package from the work of its installer.
//!
//! An installer writes a package together with its record: `package.json`, or Python's `RECORD`.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

/// Those of the `written` files that lie in a package whose record is not among them. Paths are
/// relative to `root`.
pub(crate) fn patched(root: &Path, written: &BTreeSet<PathBuf>) -> Vec<PathBuf> {
    let mut installed = BTreeSet::new();
    for record in written.iter().filter(|path| path.ends_with("RECORD")) {
        let Some(site) = record.ancestors().nth(2) else { continue };
        let text = fs::read_to_string(root.join(record)).unwrap_or_default();
        // Each line is a path, a hash and a size.
        let paths = text.lines().filter_map(|line| line.rsplitn(3, ',').nth(2));
        installed.extend(paths.map(|path| site.join(path.trim_matches('"'))));
    }
    let is_patched = |path: &&PathBuf| match node_package(path) {
        Some(package) => !written.contains(&package.join("package.json")),
        None => is_python_source(path) && !installed.contains(*path),
    };
    written.iter().filter(is_patched).cloned().collect()
}

/// Directories such as `.bin` and `.cache` are no packages.
fn node_package(file: &Path) -> Option<PathBuf> {
    let modules = file.ancestors().find(|directory| directory.ends_with("node_modules"))?;
    let mut steps = file.strip_prefix(modules).ok()?.iter();
    let name = steps.next()?;
    match name.as_encoded_bytes() {
        [b'.', ..] => None,
        [b'@', ..] => Some(modules.join(name).join(steps.next()?)),
        _ => Some(modules.join(name)),
    }
}

fn is_python_source(file: &Path) -> bool {
    file.iter().any(|step| step == "site-packages")
        && file.extension().is_some_and(|ending| ending == "py" || ending == "pth")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_was_written_without_its_record_is_a_patch() {
        let root = tempfile::tempdir().unwrap();
        let record = "site-packages/new-1.dist-info/RECORD";
        fs::create_dir_all(root.path().join(record).parent().unwrap()).unwrap();
        fs::write(root.path().join(record), "new/a.py,sha256=x,1\n\"new/b,c.py\",,\n").unwrap();
        let patches =
            ["node_modules/@s/old/a.js", "node_modules/new/node_modules/old/a.js", "site-packages/old/a.py"];
        let others = [
            record,
            "site-packages/new/a.py",
            "site-packages/new/b,c.py",
            "site-packages/old/__pycache__/a.pyc",
            "node_modules/.cache/a.js",
            "node_modules/@s/new/package.json",
            "node_modules/@s/new/lib/a.js",
            "node_modules/new/package.json",
            "dist/a.js",
        ];
        let written = patches.iter().chain(&others).map(PathBuf::from).collect();
        assert_eq!(patched(root.path(), &written), patches.map(PathBuf::from));
    }
}
