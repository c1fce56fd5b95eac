//! Which paths are recorded, and which can be rebuilt and are left out.
//!
//! A directory is judged when something first writes in it, and keeps that verdict for the prompt.
//! Since that write has not happened yet, the verdict is the one that held at the prompt's start.

use std::{
    ffi::{OsStr, OsString},
    fs,
    hash::BuildHasher,
    io::Read,
    path::{Path, PathBuf},
    sync::Arc,
};

use nur_git::{Directories, Index, Part};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::{disk, options::Options};

const CACHE_MARKER: &str = "CACHEDIR.TAG";
const ENVIRONMENT_MARKER: &str = "pyvenv.cfg";
/// What else a virtual environment holds.
const ENVIRONMENT: &[&str] =
    &[".DS_Store", ".gitignore", ".lock", "bin", "etc", "include", "lib", "lib64", "man", "share"];

/// How the paths of package caches, and of directories that only a tool fills, end. No name that a
/// person might give to their own work belongs here.
const KNOWN: &[&str] = &[
    "node_modules",
    "bower_components",
    "__pycache__",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".nox",
    ".next",
    ".nuxt",
    ".svelte-kit",
    ".turbo",
    ".parcel-cache",
    ".dart_tool",
    ".zig-cache",
    ".pnpm-store",
    ".bun/install/cache",
    ".cache/go-build",
    ".cache/pip",
    ".cargo/git",
    ".cargo/registry",
    ".gradle/caches",
    ".gradle/daemon",
    ".gradle/wrapper/dists",
    ".ivy2/cache",
    ".m2/repository",
    ".npm/_cacache",
    ".nuget/packages",
    ".yarn/cache",
    "go/pkg/mod",
    "share/pnpm/store",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Tree,
    /// In this git directory.
    Git(Arc<Path>, Part),
    Rebuildable,
    /// Not recorded, and not worth a word.
    Excluded,
}

impl Place {
    pub(crate) fn is_recorded(&self) -> bool {
        matches!(self, Self::Tree | Self::Git(..))
    }

    pub(crate) fn part(&self) -> Option<Part> {
        if let Self::Git(_, part) = self { Some(*part) } else { None }
    }
}

#[derive(Clone, Debug)]
enum Zone {
    Tree,
    Git(Arc<Path>),
    Rebuildable,
    Excluded,
}

#[derive(Debug)]
pub(crate) struct Reach {
    pub roots: Vec<PathBuf>,
    excluded: Vec<PathBuf>,
    zones: FxHashMap<PathBuf, Zone>,
    /// For each work tree, hashes of the directories that git tracks. `None` if it could be any.
    tracked: FxHashMap<PathBuf, Option<FxHashSet<u64>>>,
}

impl Reach {
    pub(crate) fn new(options: &Options) -> Self {
        let excluded = options.excluded.iter().chain([&options.store]).map(|path| real(path)).collect();
        let mut reach =
            Self { roots: Vec::new(), excluded, zones: FxHashMap::default(), tracked: FxHashMap::default() };
        reach.add_root(&options.root);
        reach
    }

    /// With its repository, which a linked work tree keeps elsewhere.
    pub(crate) fn add_root(&mut self, root: &Path) {
        for root in [real(root)].into_iter().chain(Directories::of(root).map(|git| git.common)) {
            if !self.roots.iter().any(|known| root.starts_with(known)) {
                self.roots.push(root);
            }
        }
    }

    /// Judges everything afresh from now on.
    pub(crate) fn reset(&mut self) {
        self.zones = FxHashMap::default();
        self.tracked = FxHashMap::default();
    }

    pub(crate) fn place(&mut self, path: &Path, is_directory: bool) -> Place {
        let own = is_directory.then(|| self.zone(path)).filter(|zone| !matches!(zone, Zone::Git(_)));
        match own.unwrap_or_else(|| self.zone(path.parent().unwrap_or(path))) {
            Zone::Tree => Place::Tree,
            Zone::Rebuildable => Place::Rebuildable,
            Zone::Excluded => Place::Excluded,
            Zone::Git(directory) => match Part::of(path.strip_prefix(&directory).unwrap_or(path)) {
                Part::Temporary => Place::Excluded,
                part => Place::Git(directory, part),
            },
        }
    }

    /// Treats a directory as one that can be rebuilt, for the rest of the prompt.
    pub(crate) fn leave_out(&mut self, directory: &Path) {
        self.zones.retain(|known, _| !known.starts_with(directory));
        self.zones.insert(directory.into(), Zone::Rebuildable);
    }

    /// Notes what an index tracks, before it changes.
    pub(crate) fn remember_index(&mut self, index: &Path) {
        let beside = index.parent().filter(|git| git.ends_with(".git")).and_then(Path::parent);
        let linked = self
            .roots
            .iter()
            .find(|root| Directories::of(root).is_some_and(|git| git.own.join("index") == index));
        if let Some(work_tree) = beside.map(Path::to_owned).or(linked.cloned()) {
            self.tracked.entry(work_tree).or_insert_with(|| tracked_directories(index));
        }
    }

    fn zone(&mut self, directory: &Path) -> Zone {
        let mut unknown = Vec::new();
        let mut zone = Zone::Tree;
        for ancestor in directory.ancestors() {
            if let Some(known) = self.zones.get(ancestor) {
                zone = known.clone();
                break;
            }
            unknown.push(ancestor);
            if self.is_root(ancestor) {
                break;
            }
        }
        for directory in unknown.into_iter().rev() {
            zone = self.judge(directory, zone);
            // All that is below one that is left out shares its verdict, and need not take up memory.
            let is_left_out = matches!(zone, Zone::Rebuildable | Zone::Excluded);
            self.zones.insert(directory.into(), zone.clone());
            if is_left_out {
                break;
            }
        }
        zone
    }

    fn is_root(&self, directory: &Path) -> bool {
        self.roots.iter().any(|root| root.as_os_str() == directory.as_os_str())
    }

    fn judge(&mut self, directory: &Path, parent: Zone) -> Zone {
        match parent {
            Zone::Git(git) if !directory.starts_with(git.join("modules")) => Zone::Git(git),
            Zone::Rebuildable | Zone::Excluded => parent,
            _ if self.excluded.iter().any(|excluded| excluded.as_os_str() == directory.as_os_str()) => {
                Zone::Excluded
            }
            _ if nur_git::is_git_directory(directory) => Zone::Git(directory.into()),
            Zone::Git(_) => parent,
            // A project is never left out, even with a virtual environment made right in it.
            Zone::Tree if self.roots[0] == directory => Zone::Tree,
            Zone::Tree if looks_rebuildable(directory) && !self.is_tracked(directory) => Zone::Rebuildable,
            Zone::Tree => Zone::Tree,
        }
    }

    fn is_tracked(&mut self, directory: &Path) -> bool {
        for work_tree in directory.ancestors() {
            if !self.tracked.contains_key(work_tree) {
                let Some(git) = Directories::of(work_tree) else { continue };
                self.tracked.insert(work_tree.into(), tracked_directories(&git.own.join("index")));
            }
            let name = directory.strip_prefix(work_tree).unwrap_or(directory).as_os_str().as_encoded_bytes();
            let is_among = |tracked: &FxHashSet<u64>| tracked.contains(&FxBuildHasher.hash_one(name));
            return name.is_empty() || self.tracked[work_tree].as_ref().is_none_or(is_among);
        }
        false
    }
}

pub(crate) fn looks_rebuildable(directory: &Path) -> bool {
    if KNOWN.iter().any(|end| directory.ends_with(end)) {
        true
    } else if directory.join(ENVIRONMENT_MARKER).is_file() {
        // One can be made in a directory that has sources, and pip checks repositories out into one.
        holds_only_an_environment(directory)
    } else {
        // In one that holds other things too, only its own directories are left out.
        let is_environment =
            |parent: &Path| is_named_as_environment(parent) && parent.join(ENVIRONMENT_MARKER).is_file();
        directory.join(CACHE_MARKER).is_file()
            || directory.parent().is_some_and(is_environment)
                && ENVIRONMENT.iter().any(|own| directory.ends_with(own))
    }
}

/// Whether a directory may be left out as a whole when this file is made in it.
pub(crate) fn is_marked_by(directory: &Path, name: &OsStr) -> bool {
    name == CACHE_MARKER || name == ENVIRONMENT_MARKER && holds_only_an_environment(directory)
}

fn holds_only_an_environment(directory: &Path) -> bool {
    let all_in = |part: &str, test: &dyn Fn(&OsString) -> bool| {
        disk::list(&directory.join(part)).is_ok_and(|names| names.iter().all(test))
    };
    all_in("", &|name| ENVIRONMENT.iter().chain(&[CACHE_MARKER, ENVIRONMENT_MARKER]).any(|own| name == own))
        && (is_named_as_environment(directory)
            || all_in("lib", &|name| name.as_encoded_bytes().starts_with(b"py"))
                && all_in("etc", &|name| name == "jupyter")
                && all_in("bin", &|name| is_installed_program(directory, name)))
}

/// An installer makes links, binaries, and scripts that name the environment's own interpreter.
fn is_installed_program(environment: &Path, name: &OsStr) -> bool {
    const HEAD_BYTES: u64 = 1024;
    let path = environment.join("bin").join(name);
    let is_binary_or_its_own = || {
        let mut head = Vec::new();
        let _ = disk::open(&path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
        head.contains(&0) || memchr::memmem::find(&head, environment.as_os_str().as_encoded_bytes()).is_some()
    };
    let name = name.to_string_lossy().to_lowercase();
    name.contains("activate")
        || ["__pycache__", "pydoc.bat"].contains(&&*name)
        || path.is_symlink()
        || is_binary_or_its_own()
}

fn is_named_as_environment(directory: &Path) -> bool {
    directory.ends_with(".venv") || directory.ends_with("venv")
}

fn tracked_directories(index: &Path) -> Option<FxHashSet<u64>> {
    let mut tracked = FxHashSet::default();
    if index.is_file() {
        Index::parse(&fs::read(index).ok()?)?.for_each(|path, _| {
            for end in memchr::memrchr_iter(b'/', path) {
                if !tracked.insert(FxBuildHasher.hash_one(&path[..end])) {
                    break;
                }
            }
        });
    }
    Some(tracked)
}

/// Resolves links as far as the path exists.
pub(crate) fn real(path: &Path) -> PathBuf {
    let Some((existing, mut real)) =
        path.ancestors().find_map(|part| Some((part, part.canonicalize().ok()?)))
    else {
        return path.into();
    };
    for name in path.strip_prefix(existing).unwrap_or(path) {
        if name == ".." {
            real.pop();
        } else {
            real.push(name);
        }
    }
    real
}

/// An absolute path as records spell it: with all but its last name resolved, as far as it exists.
pub fn recorded_path(path: &Path) -> PathBuf {
    path.parent().zip(path.file_name()).map_or_else(|| real(path), |(parent, name)| real(parent).join(name))
}
