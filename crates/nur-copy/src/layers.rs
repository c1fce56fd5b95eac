//! Making overlays behave as copies would.
//!
//! An overlay differs in two ways. What is later written to the original shows through it, and its
//! own directory cannot be removed or renamed.

use std::{
    fs, io,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use nur_changes::{Entry, OnPath};

use crate::{
    disk,
    error::Error,
    mounts,
    plan::MAX_SMALL_ENTRIES,
    state::{LargeDirectory, Moment, Paths},
    transfer::{Copier, Transfer},
};

const BUILD_DIRECTORIES: &[&str] =
    &["target", "build", "_build", "dist", "out", "obj", "lib", ".build", ".next"];
const REMOVERS: &[&str] = &["rm", "rmdir", "mv", "rimraf", "shutil.rmtree"];

/// In a user namespace, an overlay cannot take over a file of another user or group.
pub(crate) fn can_lay_over(source: &Path) -> bool {
    let (user, group) = (rustix::process::geteuid(), rustix::process::getegid());
    let is_own =
        |entry: Entry| entry.metadata.uid() == user.as_raw() && entry.metadata.gid() == group.as_raw();
    user.is_root() || Entry::all_below(source, Path::new("")).take(MAX_SMALL_ENTRIES).all(is_own)
}

/// An overlay goes wrong when git repacks the objects under it. Git can borrow another repository's
/// objects, and copes with that, so they are shown in a directory of the copy's own objects.
pub(crate) fn borrow_if_objects(tree: &Path, large: &mut LargeDirectory) -> io::Result<()> {
    const BORROWED: &str = "borrowed";
    if large.path.ends_with("objects") && large.path.iter().any(|step| step == ".git") {
        let objects = tree.join(&large.path);
        for name in ["info", "pack", BORROWED] {
            fs::create_dir_all(objects.join(name))?;
        }
        fs::write(objects.join("info/alternates"), format!("{BORROWED}\n"))?;
        large.path.push(BORROWED);
        large.is_borrowed = true;
    }
    Ok(())
}

pub(crate) fn holds_builds(directory: &Path) -> bool {
    let is_marked = directory.join("CACHEDIR.TAG").exists() && !directory.join("pyvenv.cfg").exists();
    is_marked || BUILD_DIRECTORIES.iter().any(|name| directory.ends_with(name))
}

/// Whether a file in the original's build output was built after the copy began, from other sources.
pub(crate) fn is_later_build(entry: &Entry, began: Moment) -> bool {
    !entry.metadata.is_dir() && Moment::changed(&entry.metadata) > began
}

/// Hides what has been built in the original since, which a build tool would take for fresh.
pub(crate) fn hide_later_builds(lower: &Path, upper: &Path, view: &Path, began: Moment) {
    for entry in Entry::all_below(lower, Path::new("")).filter(|entry| is_later_build(entry, began)) {
        if upper.join(&entry.path).symlink_metadata().is_err() {
            let _ = fs::remove_file(view.join(&entry.path));
        }
    }
}

/// Whether a command line seems to remove or move this directory itself.
pub(crate) fn may_remove(command: &str, path: &Path, holds_builds: bool) -> bool {
    command.split([';', '&', '|', '\n']).any(|simple| {
        let words: Vec<_> = simple.split(|c: char| c.is_whitespace() || "\"'()".contains(c)).collect();
        let names_it = |word: &&str| {
            Path::new(word).file_name().is_some_and(|name| path.iter().any(|step| step == name))
        };
        let cleans = words.windows(2).any(|pair| match pair {
            ["git", "clean"] => {
                !path.starts_with(".git")
                    && words.iter().any(|word| word.starts_with('-') && word.contains(['x', 'X']))
            }
            [
                "cargo" | "make" | "mvn" | "gradle" | "./gradlew" | "run" | "yarn" | "pnpm",
                "clean" | "distclean",
            ] => holds_builds && !words.contains(&"-p"),
            _ => false,
        });
        cleans || words.iter().any(|word| REMOVERS.contains(word)) && words.iter().any(names_it)
    })
}

/// Puts a plain directory with a copy of `contents` in the place of the overlay at `view`.
pub(crate) fn dissolve(
    paths: &Paths,
    large: &LargeDirectory,
    view: &Path,
    contents: PathBuf,
) -> Result<(), Error> {
    let draft = tempfile::tempdir_in(&paths.directory).on("write in", &paths.directory)?;
    let transfer = Transfer::of_directory(contents, "whole".into());
    disk::ensure_room(draft.path(), disk::bytes_needed(&transfer, draft.path()))?;
    Copier { tree: draft.path(), relocation: None, baseline: None }.run(&transfer)?;
    let replace = || -> io::Result<()> {
        mounts::unmount(view)?;
        // This also takes the overlay out of the sandboxes that were built over it.
        fs::rename(draft.path().join("whole"), paths.tree.join(&large.path))
    };
    Ok(replace().on("replace", view)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_removes_the_directory_itself_is_noticed() {
        let cases = [
            ("rm -rf node_modules/ && npm install", "web/node_modules", true),
            ("mv 'web' old", "web/node_modules", true),
            ("rm -rf node_modules/.cache; ls node_modules", "node_modules", false),
            ("cargo clean", "target", true),
            ("cargo clean -p app", "target", false),
            ("cargo clean", "node_modules", false),
            ("git clean -fdx", "node_modules", true),
            ("git commit -m 'clean the target'", "target", false),
        ];
        for (command, path, expected) in cases {
            assert_eq!(may_remove(command, Path::new(path), path == "target"), expected, "{command}");
        }
    }
}
