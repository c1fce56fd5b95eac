//! Brings the copy of the tree up to date with the disk, and notes each difference.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    ffi::OsString,
    fs::{self, Metadata},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use nur_fs::Watcher;

use super::{
    cache::{Directories, Node, Pack, is_well_before},
    rules::{self, Rules},
    too_many_files,
};
use crate::{
    Error, Options, Reason,
    entry::{Entry, Version},
    error::found,
    store::Store,
};

/// Larger files may only fill half of the baseline, so that they cannot crowd out the source.
const SMALL_BYTES: u64 = 256 * 1024;

#[derive(Debug)]
pub(super) struct Tree {
    options: Options,
    directories: Directories,
    pack: Pack,
    rules: Rules,
    watcher: Watcher,
    /// How many nodes there are, and how much of the pack they need.
    entries: usize,
    bytes: u64,
    /// Directories whose rules have changed since their entries were judged.
    rejudge: BTreeSet<PathBuf>,
    /// When the latest prompt started, and the inodes of the files that it has replaced or moved away.
    saved: (SystemTime, HashSet<u64>),
    /// What each path was before the changes that have only been glimpsed.
    unsettled: BTreeMap<PathBuf, Node>,
}

#[derive(Debug)]
pub(super) struct Difference {
    pub path: PathBuf,
    before: Node,
    after: Node,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Look {
    /// At a command's work so far. What it finds, the next final look finds again.
    Glimpse,
    Final,
}

/// One look at the disk.
#[derive(Default)]
struct Pass {
    /// `None` unless a command is running. While one is, a known path stays ignored or not
    /// whatever the rules now say, or lifting a rule would pass for creating the files under it.
    differences: Option<Vec<Difference>>,
    /// Counts the files without reading them.
    survey: bool,
    /// A file with several names has changed, and the kernel tells of only one.
    saw_hard_link: bool,
    updated: bool,
}

impl Tree {
    pub(super) fn take(mut options: Options) -> Result<Box<Self>, Error> {
        let store = Store::new(&options);
        store.create()?;
        options.excluded.push(options.store.clone());
        options.excluded = options.excluded.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let (pack, directories) = match Pack::load(&store) {
            Some(cached) => cached,
            None => (Pack::create(&store)?, Directories::new()),
        };
        let nodes = || directories.values().flat_map(|entries| entries.values());
        let (entries, bytes) = (nodes().count(), nodes().map(|node| node.span.len).sum());
        let root = options.root.clone();
        let rules = Rules::new(&root);
        let watcher = if options.watch { Watcher::new() } else { Watcher::off() };
        let ((rejudge, unsettled), saved) = (Default::default(), (SystemTime::UNIX_EPOCH, HashSet::new()));
        let mut tree =
            Self { options, directories, pack, rules, watcher, entries, bytes, rejudge, saved, unsettled };
        if entries == 0 {
            // So that a tree with too many files is refused before any is copied.
            tree.scan(&root, &mut Pass { survey: true, ..Pass::default() })?;
        }
        let mut pass = Pass::default();
        tree.scan(&root, &mut pass)?;
        if pass.updated {
            tree.pack.save(&tree.directories)?;
        }
        Ok(Box::new(tree))
    }

    pub(super) fn catch_up(&mut self) -> Result<(), Error> {
        self.unsettled.clear();
        let mut pass = Pass::default();
        self.refresh(&mut pass)?;
        for directory in std::mem::take(&mut self.rejudge) {
            if self.directories.contains_key(directory.as_os_str()) {
                self.scan(&directory, &mut pass)?;
            }
        }
        if self.pack.len > self.bytes + self.bytes / 2 + self.options.share_bytes() / 16 {
            self.pack.compact(&Store::new(&self.options), &mut self.directories)?;
        }
        Ok(())
    }

    /// Each is from the last final look to now, so a state that a file only passed through is left out.
    pub(super) fn differences(
        &mut self,
        prompt_started: SystemTime,
        look: Look,
    ) -> Result<Vec<Difference>, Error> {
        let mut pass = Pass { differences: Some(Vec::new()), ..Pass::default() };
        self.refresh(&mut pass)?;
        let mut latest = BTreeMap::new();
        for Difference { path, before, after } in pass.differences.unwrap_or_default() {
            let before = *self.unsettled.entry(path.clone()).or_insert(before);
            latest.insert(path, (before, after));
        }
        if look == Look::Final {
            for (path, before) in std::mem::take(&mut self.unsettled) {
                let after = self.node(&path);
                latest.entry(path).or_insert((before, after));
            }
        }
        let mut differences: Vec<_> =
            latest.into_iter().map(|(path, (before, after))| Difference { path, before, after }).collect();
        if self.saved.0 != prompt_started {
            self.saved = (prompt_started, HashSet::new());
        }
        let replaced = differences.iter().filter(|difference| difference.before.entry.is_ok());
        self.saved.1.extend(replaced.map(|difference| difference.before.inode));
        for Difference { path, before, after } in &mut differences {
            let new_file = *before == Node::ABSENT && after.entry.is_ok_and(|entry| entry.digest().is_some());
            if new_file
                && !self.saved.1.contains(&after.inode)
                && is_sole_name_since_before(path, prompt_started)
            {
                after.entry = Err(Reason::MovedIn);
            }
        }
        Ok(differences)
    }

    pub(super) fn versions(&self, difference: &Difference) -> Result<(Version, Version), Reason> {
        Ok((self.pack.read(&difference.before)?, self.pack.read(&difference.after)?))
    }

    fn refresh(&mut self, pass: &mut Pass) -> Result<(), Error> {
        let root = self.options.root.clone();
        let Some(paths) = self.watcher.drain() else { return self.scan(&root, pass) };
        for directory in
            paths.iter().filter(|path| path.ends_with(rules::FILE_NAME)).filter_map(|path| path.parent())
        {
            self.load_rules(directory);
        }
        // In order, so that a directory is brought up to date before what is in it.
        for path in paths {
            let parent = path.parent().unwrap_or(&root);
            if self.directories.contains_key(parent.as_os_str()) {
                self.visit(&path, true, pass)?;
            } else if let Some(differences) = &mut pass.differences
                && let ignored @ Node { entry: Err(Reason::Ignored), .. } = self.node(parent)
            {
                differences.push(Difference { path, before: ignored, after: ignored });
            }
        }
        if pass.saw_hard_link { self.scan(&root, pass) } else { Ok(()) }
    }

    fn load_rules(&mut self, directory: &Path) {
        if self.rules.load(directory) {
            self.rejudge.insert(directory.into());
        }
    }

    fn scan(&mut self, directory: &Path, pass: &mut Pass) -> Result<(), Error> {
        self.watcher.add(directory);
        self.load_rules(directory);
        if pass.differences.is_none() {
            self.rejudge.remove(directory);
        }
        let known = self.directories.entry(directory.as_os_str().into()).or_default();
        // What cannot be listed is taken to be unchanged.
        let Ok(names) = list(directory) else { return Ok(()) };
        let gone: Vec<_> = known.keys().filter(|name| !names.contains(&***name)).cloned().collect();
        for name in gone {
            self.set(&directory.join(&*name), Node::ABSENT, pass);
        }
        names.into_iter().try_for_each(|name| self.visit(&directory.join(name), false, pass))
    }

    /// `named` is for a path that the kernel reported, whose stamp is not consulted.
    fn visit(&mut self, path: &Path, named: bool, pass: &mut Pass) -> Result<(), Error> {
        if path.ends_with(".git") || self.options.excluded.iter().any(|excluded| excluded == path) {
            return Ok(());
        }
        let Ok(metadata) = found(path.symlink_metadata()) else { return Ok(()) };
        let Some(metadata) = metadata else {
            self.set(path, Node::ABSENT, pass);
            return Ok(());
        };
        let node = self.examine(path, &metadata, named, pass)?;
        self.set(path, node, pass);
        if self.entries > self.options.max_entries {
            return Err(too_many_files(&self.options));
        }
        if node.is_directory() {
            return self.scan(path, pass);
        }
        if metadata.is_dir() {
            // Its top level alone, to be able to say that a command wrote there.
            self.watcher.add(path);
        }
        pass.saw_hard_link |= named && node.entry.is_ok() && metadata.nlink() > 1;
        Ok(())
    }

    fn examine(&mut self, path: &Path, metadata: &Metadata, named: bool, pass: &Pass) -> Result<Node, Error> {
        let (old, new) = (self.node(path), Node::stamped(metadata));
        let was_ignored = old.entry == Err(Reason::Ignored);
        let judged = pass.differences.is_some() && old != Node::ABSENT;
        if if judged { was_ignored } else { self.rules.ignores(path, metadata.is_dir()) } {
            return Ok(Node { entry: Err(Reason::Ignored), ..new });
        }
        if !named && !was_ignored && old.settled && old.stamp == new.stamp {
            return Ok(old);
        }
        if pass.survey && !metadata.is_dir() {
            return Ok(Node { entry: Err(Reason::Unreadable), ..Node::ABSENT });
        }
        let room = self.options.share_bytes() / if metadata.len() > SMALL_BYTES { 2 } else { 1 };
        let fits = self.bytes - old.span.len + metadata.len() <= room;
        let version = if fits || !metadata.is_file() || metadata.len() > self.options.max_file_bytes {
            Version::read(path, metadata, self.options.max_file_bytes)
        } else {
            Err(Reason::StoreFull)
        };
        Ok(match version {
            Err(reason) => Node { entry: Err(reason), ..new },
            Ok(Version { entry, .. }) if old.entry.map(Entry::digest) == Ok(entry.digest()) => {
                Node { entry: Ok(entry), span: old.span, ..new }
            }
            Ok(Version { entry, bytes }) => Node { entry: Ok(entry), span: self.pack.append(&bytes)?, ..new },
        })
    }

    fn node(&self, path: &Path) -> Node {
        let node = || self.directories.get(path.parent()?.as_os_str())?.get(path.file_name()?).copied();
        node().unwrap_or(Node::ABSENT)
    }

    fn set(&mut self, path: &Path, after: Node, pass: &mut Pass) {
        let before = self.node(path);
        if before == after {
            return;
        }
        if before.is_directory() && !after.is_directory() {
            let names = self.directories.get(path.as_os_str()).into_iter().flat_map(|entries| entries.keys());
            for child in names.map(|name| path.join(&**name)).collect::<Vec<_>>() {
                self.set(&child, Node::ABSENT, pass);
            }
            self.directories.remove(path.as_os_str());
        }
        let entries = path.parent().and_then(|parent| self.directories.get_mut(parent.as_os_str()));
        let Some((entries, name)) = entries.zip(path.file_name()) else { return };
        self.entries -= entries.len();
        if after == Node::ABSENT {
            entries.remove(name);
        } else {
            entries.insert(name.into(), after);
        }
        self.entries += entries.len();
        self.bytes = self.bytes - before.span.len + after.span.len;
        pass.updated = true;
        let differs = before.entry != after.entry || after.entry.is_err() && before.stamp != after.stamp;
        if let Some(differences) = pass.differences.as_mut().filter(|_| differs) {
            differences.push(Difference { path: path.into(), before, after });
        }
    }
}

fn list(directory: &Path) -> std::io::Result<BTreeSet<OsString>> {
    found(fs::read_dir(directory))?.into_iter().flatten().map(|entry| Ok(entry?.file_name())).collect()
}

/// Whether a file is older than the prompt, and has no other name.
fn is_sole_name_since_before(path: &Path, prompt_started: SystemTime) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| {
        metadata.nlink() == 1 && metadata.created().is_ok_and(|born| is_well_before(born, prompt_started))
    })
}
