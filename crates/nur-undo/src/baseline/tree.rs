//! Brings the copy of the tree up to date with the disk, and notes each difference.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet, VecDeque},
    ffi::OsString,
    fs::{self, Metadata},
    path::{Path, PathBuf},
};

use nur_fs::Watcher;
use nur_git::Part;

use super::{
    cache::{Content, Directories, Node, Pack},
    ignored::Ignored,
};
use crate::{
    disk,
    entry::{Entry, MAX_HASHED_BYTES, SMALL_BYTES, Source, Version},
    error::{Error, Reason},
    options::Options,
    reach::{Place, Reach},
    store::{self, Store},
};

/// With more updates than this, they are no longer listed, and the index is saved instead.
pub(super) const MAX_UPDATES: usize = 2_000;

#[derive(Debug)]
pub(super) struct Tree {
    options: Options,
    store: Store,
    pub reach: Reach,
    pub directories: Directories,
    pub pack: Pack,
    /// The nodes that differ from the index on disk.
    pub updates: BTreeMap<PathBuf, Node>,
    ignored: Ignored,
    /// The directories that git ignores, and those below them.
    secondary: HashSet<PathBuf>,
    watcher: Watcher,
    /// How many nodes there are, and how much room they take.
    entries: usize,
    bytes: u64,
    has_stale_blobs: bool,
    /// What cannot be brought back if it changes.
    pub unsaved: BTreeSet<PathBuf>,
    /// What each path was before the changes that are only provisional.
    provisional: BTreeMap<PathBuf, Node>,
}

#[derive(Debug)]
pub(super) struct Difference {
    pub path: PathBuf,
    pub before: Node,
    pub after: Node,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Look {
    /// At a command's work so far. What it finds, the next final look finds again.
    Provisional,
    Final,
}

/// One look at the disk.
#[derive(Default)]
struct Pass {
    /// `None` unless a command is running.
    differences: Option<Vec<Difference>>,
    /// Counts the files without reading them.
    survey: bool,
    /// Leaves large files for a later look, since they may still be growing.
    skips_large: bool,
    /// A file with several names has changed, and the kernel tells of only one.
    saw_hard_link: bool,
    /// Directories to list, those of the source first.
    queue: VecDeque<PathBuf>,
}

impl Tree {
    pub(super) fn take(options: Options, store: Store, roots: &[PathBuf]) -> Result<Box<Self>, Error> {
        store.create()?;
        let (pack, mut directories) = match Pack::load(&store, &store.directory) {
            Some(cached) => cached,
            None => (Pack::create(&store)?, Directories::new()),
        };
        let mut reach = Reach::new(&options);
        for root in roots {
            reach.add_root(root);
        }
        directories
            .retain(|directory, _| reach.roots.iter().any(|root| Path::new(directory).starts_with(root)));
        let nodes = || directories.values().flat_map(BTreeMap::values);
        let mut tree = Self {
            entries: nodes().count(),
            bytes: nodes().map(Node::bytes).sum(),
            watcher: if options.watch { Watcher::new() } else { Watcher::off() },
            options,
            store,
            reach,
            directories,
            pack,
            updates: BTreeMap::new(),
            ignored: Ignored::default(),
            secondary: HashSet::new(),
            has_stale_blobs: true,
            unsaved: BTreeSet::new(),
            provisional: BTreeMap::new(),
        };
        if tree.entries == 0 {
            // So that a tree with too many files is refused before any is copied.
            tree.scan_all(&mut Pass { survey: true, ..Pass::default() })?;
        }
        tree.scan_all(&mut Pass::default())?;
        if !tree.updates.is_empty() {
            tree.save()?;
        }
        Ok(Box::new(tree))
    }

    pub(super) fn save(&mut self) -> Result<(), Error> {
        self.updates.clear();
        self.pack.save(&self.store, &self.directories)
    }

    /// Judges afresh which directories can be rebuilt.
    pub(super) fn start_prompt(&mut self) -> Result<(), Error> {
        self.reach.reset();
        let nodes = self.directories.iter().flat_map(|(directory, entries)| {
            let judged = entries
                .iter()
                .filter(|(_, node)| node.is_directory() || node.entry == Err(Reason::Rebuildable));
            judged.map(move |(name, node)| (Path::new(directory).join(&**name), node.is_directory()))
        });
        let mut pass = Pass::default();
        for (path, was_scanned) in nodes.collect::<BTreeSet<_>>() {
            if self.reach.place(&path, true).is_recorded() != was_scanned {
                self.visit(&path, true, &mut pass);
            }
        }
        self.scan_queue(&mut pass)
    }

    /// Takes in what has changed, without noting it.
    pub(super) fn catch_up(&mut self) -> Result<(), Error> {
        self.provisional.clear();
        self.refresh(&mut Pass::default())?;
        if std::mem::take(&mut self.has_stale_blobs) {
            self.pack.sweep(&self.directories);
        }
        let is_wasteful = self.pack.len > self.bytes + self.bytes / 2 + self.options.max_store_bytes / 64;
        if is_wasteful && self.store.has_disk_for(self.bytes) {
            self.updates.clear();
            self.pack.compact(&self.store, &mut self.directories)?;
        }
        Ok(())
    }

    pub(super) fn add_root(&mut self, root: &Path) -> Result<(), Error> {
        let known = self.reach.roots.len();
        self.reach.add_root(root);
        let queue = self.reach.roots[known..].iter().cloned().collect();
        self.scan_queue(&mut Pass { queue, ..Pass::default() })
    }

    /// Each is from the last final look to now, so a state that a file only passed through is left out.
    pub(super) fn differences(&mut self, look: Look) -> Result<Vec<Difference>, Error> {
        let skips_large = look == Look::Provisional;
        let mut pass = Pass { differences: Some(Vec::new()), skips_large, ..Pass::default() };
        self.refresh(&mut pass)?;
        if look == Look::Final {
            let is_put_off = |path: &&PathBuf| self.node(path).entry == Err(Reason::Unreadable);
            for path in self.provisional.keys().filter(is_put_off).cloned().collect::<Vec<_>>() {
                self.visit(&path, true, &mut pass);
            }
        }
        let mut latest = BTreeMap::new();
        for Difference { path, before, after } in pass.differences.unwrap_or_default() {
            let before = *self.provisional.entry(path.clone()).or_insert(before);
            latest.insert(path, (before, after));
        }
        if look == Look::Final {
            for (path, before) in std::mem::take(&mut self.provisional) {
                let after = self.node(&path);
                latest.entry(path).or_insert((before, after));
            }
        }
        Ok(latest.into_iter().map(|(path, (before, after))| Difference { path, before, after }).collect())
    }

    fn refresh(&mut self, pass: &mut Pass) -> Result<(), Error> {
        let Some(paths) = self.watcher.drain() else { return self.scan_all(pass) };
        // In order, so that a directory is brought up to date before what is in it.
        for path in paths {
            let parent = path.parent().unwrap_or(&path);
            if self.directories.contains_key(parent.as_os_str()) {
                self.visit(&path, true, pass);
                self.scan_queue(pass)?;
            } else if let Some(differences) = &mut pass.differences
                && let node @ Node { entry: Err(Reason::Rebuildable), .. } = self.node(parent)
            {
                differences.push(Difference { path, before: node, after: node });
            }
        }
        if pass.saw_hard_link { self.scan_all(pass) } else { self.scan_queue(pass) }
    }

    fn scan_all(&mut self, pass: &mut Pass) -> Result<(), Error> {
        for root in self.reach.roots.clone() {
            if self.reach.place(&root, true).is_recorded() && root.is_dir() {
                pass.queue.push_back(root);
            }
        }
        self.scan_queue(pass)
    }

    fn scan_queue(&mut self, pass: &mut Pass) -> Result<(), Error> {
        while let Some(directory) = pass.queue.pop_front() {
            self.watcher.add(&directory);
            self.ignored.load(&directory);
            // What cannot be listed is taken to be unchanged.
            let Ok(names) = disk::list(&directory) else { continue };
            let names: BTreeSet<OsString> = names.into_iter().collect();
            let known = self.directories.get(directory.as_os_str());
            if known.is_none() && self.entries + names.len() > self.options.max_entries {
                if !self.secondary.contains(&directory) {
                    return Err(Error::TooManyFiles {
                        root: self.options.root.clone(),
                        limit: self.options.max_entries,
                    });
                }
                self.set(
                    &directory,
                    Node { entry: Err(Reason::TooManyFiles), ..self.node(&directory) },
                    pass,
                );
                continue;
            }
            let known = self.directories.entry(directory.as_os_str().into()).or_default();
            let gone: Vec<_> = known.keys().filter(|name| !names.contains(&***name)).cloned().collect();
            for name in gone {
                self.set(&directory.join(&*name), Node::ABSENT, pass);
            }
            for name in names {
                self.visit(&directory.join(name), false, pass);
            }
        }
        Ok(())
    }

    /// `named` is for a path that the kernel reported, whose stamp is not consulted.
    fn visit(&mut self, path: &Path, named: bool, pass: &mut Pass) {
        let Ok(metadata) = disk::metadata(path) else { return };
        pass.saw_hard_link |=
            named && self.node(path).has_other_names && !path.iter().any(|name| name == ".git");
        let Some(metadata) = metadata else { return self.set(path, Node::ABSENT, pass) };
        let place = self.reach.place(path, metadata.is_dir());
        if place == Place::Excluded {
            return;
        }
        let node = self.examine(path, &metadata, &place, named, pass);
        self.set(path, node, pass);
        pass.saw_hard_link |= named && node.has_other_names && place == Place::Tree;
        if !node.is_directory() {
            if metadata.is_dir() {
                // Its top level alone, to be able to say that a command wrote there.
                self.watcher.add(path);
            }
        } else if self.is_secondary(path, true) {
            self.secondary.insert(path.into());
            pass.queue.push_back(path.into());
        } else {
            pass.queue.push_front(path.into());
        }
    }

    fn is_secondary(&self, path: &Path, is_directory: bool) -> bool {
        path.parent().is_some_and(|parent| self.secondary.contains(parent))
            || path.ends_with(".git/objects")
            || self.ignored.contains(path, is_directory)
    }

    fn examine(&mut self, path: &Path, metadata: &Metadata, place: &Place, named: bool, pass: &Pass) -> Node {
        let (old, new) = (self.node(path), Node::stamped(metadata));
        if *place == Place::Rebuildable {
            return Node { entry: Err(Reason::Rebuildable), ..new };
        } else if metadata.is_dir() && old.entry == Err(Reason::TooManyFiles) {
            return Node { entry: old.entry, ..new };
        } else if !named && old.settled && old.stamp == new.stamp && old.entry != Err(Reason::Rebuildable) {
            return old;
        } else if !metadata.is_dir() && (pass.survey || pass.skips_large && metadata.len() > SMALL_BYTES) {
            // With the same stamp there would be no difference to note, and the saved version would be forgotten.
            let put_off = Node { entry: Err(Reason::Unreadable), settled: false, ..new };
            return if old.stamp == new.stamp { Node { settled: false, ..old } } else { put_off };
        }
        let has_room = self.room_for(path, metadata, &old);
        // What a command has left need only be recognised again. With no command, there is no need to read it.
        if let Err(reason) = has_room
            && pass.differences.is_none()
            && metadata.len() <= MAX_HASHED_BYTES
        {
            return Node { entry: Err(reason), ..new };
        }
        match Version::read(path, Some(metadata)) {
            Err(reason) => Node { entry: Err(reason), ..new },
            Ok(version) => {
                let is_known =
                    old.entry.map(Entry::digest) == Ok(version.entry.digest()) && old.unsaved().is_none();
                // Git's index has the same digest with other bytes, so the old length goes with the old content.
                let (extent, content) = if is_known {
                    (old.extent, old.content)
                } else {
                    (
                        version.extent,
                        self.store_content(&version, &new, place, has_room).unwrap_or_else(Content::Unsaved),
                    )
                };
                Node { entry: Ok(version.entry), extent, content, ..new }
            }
        }
    }

    /// Large and ignored files may not fill the last quarter, which is kept for the source.
    fn room_for(&self, path: &Path, metadata: &Metadata, old: &Node) -> Result<(), Reason> {
        if !metadata.is_file() {
            return Ok(());
        }
        let mut limit = self.options.max_store_bytes / 2;
        let needed = self.bytes - old.bytes() + store::room(metadata);
        if needed > limit - limit / 4 && (metadata.len() > SMALL_BYTES || self.is_secondary(path, false)) {
            limit -= limit / 4;
        }
        if needed > limit { Err(Reason::StoreFull) } else { Ok(()) }
    }

    fn store_content(
        &mut self,
        version: &Version,
        node: &Node,
        place: &Place,
        has_room: Result<(), Reason>,
    ) -> Result<Content, Reason> {
        let failed = |error: std::io::Error| Error::Io { path: PathBuf::new(), cause: error }.reason();
        let source = match &version.source {
            Source::Bytes(bytes) => {
                let len = bytes.len() as u64;
                has_room.and_then(|()| self.store.claim_disk(len)).and_then(|()| self.store.claim(len))?;
                return self.pack.append(bytes).map_err(failed);
            }
            Source::Live(source) => source,
            _ => return Ok(Content::Nothing),
        };
        let file = disk::open(source).map_err(|_| Reason::Unreadable)?;
        let is_huge = version.extent.len > MAX_HASHED_BYTES;
        if is_huge {
            let (content, path) = self.pack.new_blob(node, true).map_err(failed)?;
            // Git never rewrites an object, so a link to one is as good as a copy.
            let is_object = place.part() == Some(Part::Object);
            if version.clone_from_file(&file, &path) || is_object && fs::hard_link(source, &path).is_ok() {
                return Ok(content);
            }
        }
        let room = store::room(&file.metadata().map_err(failed)?);
        has_room.and_then(|()| self.store.claim(room))?;
        let (content, path) = self.pack.new_blob(node, false).map_err(failed)?;
        if !version.clone_from_file(&file, &path) {
            self.store.claim_disk(room)?;
            version.write_to(&path).map_err(failed)?;
        }
        Ok(content)
    }

    pub(super) fn node(&self, path: &Path) -> Node {
        let node = || self.directories.get(path.parent()?.as_os_str())?.get(path.file_name()?).copied();
        node().unwrap_or(Node::ABSENT)
    }

    fn set(&mut self, path: &Path, after: Node, pass: &mut Pass) {
        if !after.is_directory() && self.directories.contains_key(path.as_os_str()) {
            let mut below = Vec::new();
            let mut pending = vec![path.to_owned()];
            while let Some(directory) = pending.pop() {
                let names = self.directories.get(directory.as_os_str()).into_iter().flat_map(BTreeMap::keys);
                pending.extend(names.map(|name| directory.join(&**name)));
                below.push(directory);
            }
            for gone in below.iter().skip(1).rev() {
                self.directories.remove(gone.as_os_str());
                self.replace(gone, Node::ABSENT, pass);
            }
            self.directories.remove(path.as_os_str());
        }
        self.replace(path, after, pass);
    }

    fn replace(&mut self, path: &Path, after: Node, pass: &mut Pass) {
        let before = self.node(path);
        if after.unsaved().is_some() && !pass.survey {
            self.unsaved.insert(path.into());
        } else if !self.unsaved.is_empty() {
            self.unsaved.remove(path);
        }
        let entries = path.parent().and_then(|parent| self.directories.get_mut(parent.as_os_str()));
        let Some((entries, name)) = entries.zip(path.file_name()).filter(|_| before != after) else { return };
        self.entries -= entries.len();
        if after == Node::ABSENT {
            entries.remove(name);
        } else {
            entries.insert(name.into(), after);
        }
        self.entries += entries.len();
        self.bytes = self.bytes - before.bytes() + after.bytes();
        self.has_stale_blobs |=
            matches!(before.content, Content::Blob { .. }) && before.content != after.content;
        if self.updates.len() <= MAX_UPDATES {
            self.updates.insert(path.into(), after);
        }
        let is_same = match (before.entry, after.entry) {
            (Ok(before), Ok(after)) => before == after,
            _ => before.stamp == after.stamp,
        };
        if let Some(differences) = pass.differences.as_mut().filter(|_| !is_same) {
            differences.push(Difference { path: path.into(), before, after });
        }
    }
}
