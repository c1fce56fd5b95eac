//! Finds the files that hold secrets, and notices when there are new ones or one has changed.

use std::{
    collections::HashMap,
    ffi::OsStr,
    fs::{self, Metadata},
    path::{Path, PathBuf},
};

use nur_fs::{Stamp, Watcher};

use crate::parse::{self, Source};

const MAX_FILE_BYTES: u64 = 1 << 20;
/// Up to this many directories, a look at each costs less than setting up and ending their watches.
const MAX_POLLED: usize = 500;
/// A short run never pays for watches.
const POLLS_BEFORE_WATCHING: usize = 3;
/// They hold other people's code, or nothing that was typed.
const UNSEARCHED: &[&str] = &[".git", ".hg", ".jj", ".svn", "node_modules", "site-packages", "__pycache__"];
/// Marks the output of a build tool, such as Cargo's `target`.
const CACHE_TAG: &str = "CACHEDIR.TAG";
/// Settings that often have a token among them, and may be read like any other file.
const MIXED: &[&str] = &[
    ".aider.conf.yml",
    ".crush.json",
    ".dev.vars",
    ".flaskenv",
    ".mcp.json",
    ".npmrc",
    ".secrets",
    ".yarnrc.yml",
    "gradle.properties",
    "key.properties",
    "keystore.properties",
    "local.properties",
    "local.settings.json",
    "mcp.json",
    "opencode.json",
    "settings.local.json",
];
/// The same, by path from a project's root, since their names alone say nothing.
const MIXED_PATHS: &[&str] = &[
    ".claude/settings.json",
    ".codex/auth.json",
    ".codex/config.toml",
    ".gemini/settings.json",
    ".git/config",
    "auth.json",
];
const DEPLOYMENT: &[&str] = &[
    "credentials",
    "credentials.json",
    "secret.yaml",
    "secret.yml",
    "secrets.json",
    "secrets.toml",
    "secrets.yaml",
    "secrets.yml",
];
const DEPLOYMENT_ENDINGS: &[&str] = &[".tfstate", ".tfvars", ".tfvars.json"];

#[derive(Default)]
pub(crate) struct Files {
    directories: HashMap<PathBuf, Option<Stamp>>,
    files: HashMap<PathBuf, File>,
    polls: usize,
    watcher: Option<Watcher>,
}

struct File {
    source: Source,
    read_at: Option<Stamp>,
}

impl Files {
    pub(crate) fn add_tree(&mut self, root: &Path) {
        for name in MIXED_PATHS {
            self.add_file(root.join(name), Source::Mixed);
        }
        if !self.directories.contains_key(root) {
            self.directories.insert(root.to_owned(), None);
            self.watcher = None;
        }
    }

    pub(crate) fn add_file(&mut self, path: PathBuf, source: Source) {
        self.files.entry(path).or_insert(File { source, read_at: None });
    }

    /// The values in each file that is new or has changed.
    pub(crate) fn new_values(&mut self) -> Vec<String> {
        let mut pending = self.changed_directories();
        while let Some(directory) = pending.pop() {
            self.list(directory, &mut pending);
        }
        self.files.iter_mut().flat_map(|(path, file)| file.read_if_changed(path)).collect()
    }

    fn changed_directories(&mut self) -> Vec<PathBuf> {
        if let Some(paths) = self.watcher.as_mut().and_then(Watcher::drain) {
            let matters = |path: &&PathBuf| path.file_name().and_then(source_of).is_some() || path.is_dir();
            let mut parents: Vec<PathBuf> = Vec::new();
            for path in paths.iter().filter(matters) {
                // It may be a new directory under an old name.
                self.directories.remove(path);
                parents.extend(path.parent().map(Path::to_owned));
            }
            parents.sort();
            parents.dedup();
            // The directories below one that was replaced have lost their watches too.
            if !paths.iter().any(|path| path.is_dir()) {
                return parents;
            }
            return [parents, self.poll()].concat();
        }
        self.polls += 1;
        if self.watcher.is_none() && self.polls > POLLS_BEFORE_WATCHING && self.directories.len() > MAX_POLLED
        {
            let watcher = self.watcher.insert(Watcher::new());
            for directory in self.directories.keys() {
                watcher.add(directory);
            }
        }
        self.poll()
    }

    fn poll(&mut self) -> Vec<PathBuf> {
        let mut changed = Vec::new();
        self.directories.retain(|path, listed_at| {
            let Ok(metadata) = fs::metadata(path) else { return false };
            if listed_at.is_none() || *listed_at != Stamp::of(&metadata) {
                changed.push(path.clone());
            }
            true
        });
        changed
    }

    /// Notes the secret files of one directory, and adds those below it that are new to `pending`.
    fn list(&mut self, directory: PathBuf, pending: &mut Vec<PathBuf>) {
        if let Some(watcher) = &mut self.watcher {
            watcher.add(&directory);
        }
        let stamp = fs::metadata(&directory).ok().as_ref().and_then(Stamp::of);
        let mut below = Vec::new();
        let mut is_cache = false;
        for entry in fs::read_dir(&directory).into_iter().flatten().flatten() {
            let name = entry.file_name();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                below.extend((!UNSEARCHED.iter().any(|it| name == *it)).then(|| entry.path()));
            } else if let Some(source) = source_of(&name) {
                self.add_file(entry.path(), source);
            } else {
                is_cache |= name == CACHE_TAG;
            }
        }
        pending.extend(below.into_iter().filter(|path| !is_cache && !self.directories.contains_key(path)));
        self.directories.insert(directory, stamp);
    }
}

impl File {
    fn read_if_changed(&mut self, path: &Path) -> Vec<String> {
        let is_readable = |file: &Metadata| file.is_file() && file.len() <= MAX_FILE_BYTES;
        let Some(metadata) = fs::metadata(path).ok().filter(is_readable) else { return Vec::new() };
        let stamp = Stamp::of(&metadata);
        if stamp.is_some() && stamp == self.read_at {
            return Vec::new();
        }
        self.read_at = stamp;
        let bytes = fs::read(path).unwrap_or_default();
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        if text.contains('\0') { Vec::new() } else { parse::in_file(&text, self.source) }
    }
}

fn is_google_key(name: &str) -> bool {
    let marks =
        ["service-account", "service_account", "serviceAccount", "firebase-adminsdk", "client_secret"];
    name.ends_with(".json") && marks.iter().any(|mark| name.contains(mark))
}

pub(crate) fn source_of(name: &OsStr) -> Option<Source> {
    let name = name.to_str()?;
    if nur_rule::is_secret_name(name) {
        Some(Source::Secret)
    } else if DEPLOYMENT.contains(&name)
        || DEPLOYMENT_ENDINGS.iter().any(|end| name.ends_with(end))
        || is_google_key(name)
    {
        Some(Source::Deployment)
    } else {
        MIXED.contains(&name).then_some(Source::Mixed)
    }
}
