use std::{
    fs::{self, Metadata},
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    error::{Error, OnPath},
    ignores::{Ignores, Rules},
    parallel::in_batches,
};

const RULES_FILE: &str = ".gitignore";
/// How many directories a thread takes at a time.
const BATCH: usize = 16;

/// A file, link or directory. Links are never followed.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Relative to the root.
    pub path: PathBuf,
    pub metadata: Metadata,
}

/// All that a tree holds but for sockets, pipes and devices. A directory comes before its entries.
#[derive(Debug, Default)]
pub struct Listing {
    pub sources: Vec<Entry>,
    /// An ignored directory stands for all that is in it.
    pub ignored: Vec<Entry>,
    /// Each `.git`, at any depth.
    pub repositories: Vec<Entry>,
    /// Directories that may not be read.
    pub unreadable: Vec<PathBuf>,
}

struct Directory {
    path: PathBuf,
    /// `None` in an ignored directory that is entered only for the sources in it.
    rules: Option<Arc<Rules>>,
}

impl Listing {
    pub fn of(root: &Path, ignores: &Ignores) -> Result<Self, Error> {
        let mut listing = Self::default();
        let rules = Some(Rules::read(root, &ignores.files, None));
        let mut level = vec![Directory { path: PathBuf::new(), rules }];
        while !level.is_empty() {
            let parts = in_batches(&level, BATCH, |directories| {
                directories.iter().map(|directory| directory.list(root, ignores)).collect()
            })?;
            level.clear();
            for (part, below) in parts {
                listing.sources.extend(part.sources);
                listing.ignored.extend(part.ignored);
                listing.repositories.extend(part.repositories);
                listing.unreadable.extend(part.unreadable);
                level.extend(below);
            }
        }
        Ok(listing)
    }
}

impl Directory {
    /// What it holds directly, and the directories to enter.
    fn list(&self, root: &Path, ignores: &Ignores) -> Result<(Listing, Vec<Self>), Error> {
        let path = &self.path;
        let mut listing = Listing::default();
        let entries = match Entry::all_in(root, path) {
            Err(error) if path.as_os_str().is_empty() => return Err(error).on("read", root),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                listing.unreadable.push(path.clone());
                Vec::new()
            }
            entries => entries.on("read", path)?,
        };
        let mut rules = self.rules.clone();
        if rules.is_some() && entries.iter().any(|entry| entry.path.ends_with(RULES_FILE)) {
            let directory = root.join(path);
            rules = Some(Rules::read(&directory, &[directory.join(RULES_FILE)], rules));
        }
        let mut below = Vec::new();
        for entry in entries {
            if entry.path.ends_with(".git") {
                listing.repositories.push(entry);
                continue;
            }
            let is_directory = entry.metadata.is_dir();
            let is_ignored = ignores.ignored.contains(&entry.path)
                || rules.as_ref().is_none_or(|rules| rules.ignore(&root.join(&entry.path), is_directory));
            if is_ignored && !ignores.leads_to_source(&entry.path) {
                listing.ignored.push(entry);
                continue;
            }
            if is_directory {
                below.push(Self { path: entry.path.clone(), rules: rules.clone().filter(|_| !is_ignored) });
            }
            listing.sources.push(entry);
        }
        Ok((listing, below))
    }
}

impl Entry {
    /// What a directory holds directly. An entry that goes meanwhile is left out.
    pub fn all_in(root: &Path, directory: &Path) -> io::Result<Vec<Self>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(root.join(directory))? {
            let entry = entry?;
            let metadata = match entry.metadata() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                metadata => metadata?,
            };
            if metadata.is_file() || metadata.is_dir() || metadata.is_symlink() {
                entries.push(Self { path: directory.join(entry.file_name()), metadata });
            }
        }
        Ok(entries)
    }

    /// Everything below a directory, lazily, with each directory before its entries. One that
    /// cannot be read counts as empty.
    pub fn all_below<'a>(root: &'a Path, directory: &Path) -> impl Iterator<Item = Self> + use<'a> {
        let mut pending = Self::all_in(root, directory).unwrap_or_default();
        std::iter::from_fn(move || {
            let entry = pending.pop()?;
            if entry.metadata.is_dir() {
                pending.extend(Self::all_in(root, &entry.path).unwrap_or_default());
            }
            Some(entry)
        })
    }
}
