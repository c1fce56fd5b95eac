//! Making what names the project name the copy.

use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::symlink},
    path::{Component, Path, PathBuf},
};

use nur_changes::Entry;

/// A directory with more entries than this is no folder of projects.
const MAX_NEIGHBOURS: usize = 1000;

#[derive(Clone, Debug)]
pub(crate) struct Relocation {
    pub(crate) from: PathBuf,
    pub(crate) to: PathBuf,
}

impl Relocation {
    pub(crate) fn reversed(&self) -> Self {
        Self { from: self.to.clone(), to: self.from.clone() }
    }

    pub(crate) fn path(&self, path: &Path) -> Option<PathBuf> {
        // The project may also be named through a link, as `/tmp` is on macOS.
        let names_project =
            |start: &&Path| *start == self.from || start.canonicalize().is_ok_and(|real| real == self.from);
        let start = path.ancestors().filter(|start| start.is_absolute()).find(names_project)?;
        Some(self.to.iter().chain(path.strip_prefix(start).ok()?).collect())
    }

    /// The target for the copy of a link at `path`.
    pub(crate) fn link(&self, path: &Path, target: PathBuf) -> PathBuf {
        let steps_up = target.components().take_while(|step| *step == Component::ParentDir).count();
        // Only the project's own neighbours are linked beside the copy.
        if steps_up > path.components().count() {
            let link = self.from.join(path);
            let start = link.ancestors().nth(steps_up + 1).unwrap_or(Path::new("/"));
            let absolute: PathBuf = start.iter().chain(target.iter().skip(steps_up)).collect();
            return self.path(&absolute).unwrap_or(absolute);
        }
        self.path(&target).unwrap_or(target)
    }

    /// Whether to look for the project's path in an ignored file. A package's own files were written
    /// elsewhere, and a path as short as `/app` turns up by chance.
    pub(crate) fn applies_to(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_installers =
            ["bin", ".bin"].iter().any(|folder| path.parent().is_some_and(|up| up.ends_with(folder)))
                || name.starts_with("__editable__")
                || [".pth", ".egg-link", "direct_url.json", "pyvenv.cfg", ".modules.yaml", "CMakeCache.txt"]
                    .iter()
                    .any(|end| name.ends_with(end));
        let is_packages = path.iter().any(|step| step == "node_modules" || step == "site-packages");
        is_installers || is_dependency_record(path) || !is_packages && self.from.components().count() > 2
    }

    /// `None` if nothing in it names the project, or it is not text.
    pub(crate) fn text(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        nur_fs::replace_path(bytes, &self.from, &self.to).filter(|_| !bytes.contains(&0))
    }

    /// Links the project's neighbours beside the copy, for dependencies such as `../library`.
    pub(crate) fn link_neighbours(&self) {
        let (Some(old), Some(new)) = (self.from.parent(), self.to.parent()) else { return };
        let neighbours = fs::read_dir(old).into_iter().flatten().flatten().take(MAX_NEIGHBOURS);
        for neighbour in neighbours {
            let name = neighbour.file_name();
            if !name.as_bytes().starts_with(b".") && !self.to.starts_with(neighbour.path()) {
                // The copy itself has the project's name, and stays.
                let _ = symlink(neighbour.path(), new.join(name));
            }
        }
    }

    /// Has Cargo rebuild each unit that compiled the project's path in, as through
    /// `env!("CARGO_MANIFEST_DIR")`, which it would not notice. `entries` are below `root`, in the copy.
    pub(crate) fn forget_builds(&self, root: &Path, entries: &[Entry]) {
        let names_copy = |line: &[u8]| {
            line.starts_with(b"# env-dep:")
                && memchr::memmem::find(line, self.to.as_os_str().as_bytes()).is_some()
        };
        for record in
            entries.iter().map(|entry| root.join(&entry.path)).filter(|path| is_dependency_record(path))
        {
            if !fs::read(&record).is_ok_and(|bytes| bytes.split(|byte| *byte == b'\n').any(names_copy)) {
                continue;
            }
            let stem = record.file_stem().unwrap_or_default().to_string_lossy();
            let ending = format!("-{}", stem.rsplit('-').next().unwrap_or_default());
            let tables = record.ancestors().skip(2).take(2).map(|profile| profile.join(".fingerprint"));
            for unit in tables.filter_map(|table| fs::read_dir(table).ok()).flatten().flatten() {
                if unit.file_name().to_string_lossy().ends_with(&ending) {
                    tracing::debug!(unit = ?unit.path(), "a build names the project's path, and is made stale");
                    let _ = fs::remove_dir_all(unit.path());
                }
            }
        }
    }
}

/// The list of its inputs that a compiler writes.
fn is_dependency_record(path: &Path) -> bool {
    path.extension() == Some(OsStr::new("d"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn relocation() -> Relocation {
        Relocation { from: "/home/me/app".into(), to: "/copy/app".into() }
    }

    #[test]
    fn only_the_whole_path_is_replaced() {
        let cases = [
            ("#!/home/me/app/.venv/bin/python", Some("#!/copy/app/.venv/bin/python")),
            ("'/home/me/app':/home/me/app", Some("'/copy/app':/copy/app")),
            ("file:///home/me/app -I/home/me/app/h", Some("file:///copy/app -I/copy/app/h")),
            ("/home/me/app2 /home/me/app.old /mnt/home/me/app", None),
            ("\0/home/me/app", None),
        ];
        for (text, expected) in cases {
            assert_eq!(relocation().text(text.as_bytes()).as_deref(), expected.map(str::as_bytes), "{text}");
        }
    }

    #[test]
    fn a_link_leads_to_the_copy_or_where_it_led() {
        let cases = [
            ("node_modules/a", "../packages/a", "../packages/a"),
            ("node_modules/a", "/home/me/app/packages/a", "/copy/app/packages/a"),
            ("a", "../neighbour", "../neighbour"),
            ("a", "../../you/b", "/home/you/b"),
            ("a", "../../me/app/b", "/copy/app/b"),
            ("python", "/usr/bin/python3", "/usr/bin/python3"),
        ];
        for (path, target, expected) in cases {
            assert_eq!(relocation().link(Path::new(path), target.into()), Path::new(expected));
        }
    }
}
