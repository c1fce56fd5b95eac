//! A copy of the tree as it last was, to tell what a command changed where its calls are not seen.

mod cache;
mod ignored;
mod others;
mod snapshot;
mod tree;

use std::{
    collections::HashSet,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    thread::{self, JoinHandle},
    time::SystemTime,
};

pub(crate) use snapshot::recover;
pub(crate) use tree::Look;

use self::{
    cache::Node,
    others::{Mark, Others},
    tree::{Difference, Tree},
};
use crate::{
    databases,
    disk::is_well_before,
    entry::{Entry, MAX_TEXT_BYTES, Source, Version, count_lines},
    error::{Error, Reason},
    log::{Change, Method, Record},
    options::Options,
    reach::Place,
    recording::{Author, Recording, State, Step},
    store::Store,
    tracker::Tracker,
};

#[derive(Debug)]
pub(crate) struct Baseline {
    options: Options,
    store: Store,
    /// Beside the project.
    roots: Vec<PathBuf>,
    stage: Stage,
    is_new_prompt: bool,
    /// Where other logs, and this prompt's recording, stood at the last final look.
    mark: (Mark, u64),
    /// The inodes of the files that this prompt has replaced or moved away, which are saved.
    replaced: HashSet<u64>,
}

#[derive(Debug, Default)]
enum Stage {
    #[default]
    Missing,
    Taking(JoinHandle<Result<Box<Tree>, Error>>),
    Ready(Box<Tree>),
    TooManyFiles,
}

impl Baseline {
    pub(crate) fn new(options: Options, store: Store) -> Self {
        let stage = if options.max_entries == 0 { Stage::TooManyFiles } else { Stage::Missing };
        Self {
            options,
            store,
            roots: Vec::new(),
            stage,
            is_new_prompt: false,
            mark: Default::default(),
            replaced: HashSet::new(),
        }
    }

    pub(crate) fn prepare(&mut self) {
        if let Stage::Missing = self.stage {
            let take = self.taker();
            let thread = thread::Builder::new().name("undo-baseline".into()).spawn(|| {
                // The agent's searches come first. Only on Linux does this apply to one thread.
                #[cfg(target_os = "linux")]
                let _ = rustix::process::nice(10);
                take()
            });
            self.stage = thread.map_or(Stage::Missing, Stage::Taking);
        }
    }

    fn taker(&self) -> impl FnOnce() -> Result<Box<Tree>, Error> + use<> {
        let options = self.options.clone();
        let store = self.store.clone();
        let roots = self.roots.clone();
        move || {
            // Before the blobs that a killed process needs can be swept.
            recover(&store)?;
            Tree::take(options, store, &roots)
        }
    }

    pub(crate) fn add_root(&mut self, root: &Path) {
        if !self.roots.iter().any(|known| known == root) {
            self.roots.push(root.into());
        }
    }

    pub(crate) fn start_prompt(&mut self) {
        self.mark.1 = 0;
        self.is_new_prompt = matches!(self.stage, Stage::Ready(_));
        self.replaced.clear();
    }

    /// The files and directories that a command could change for good.
    pub(crate) fn unsaved(&self) -> Vec<PathBuf> {
        match &self.stage {
            Stage::Ready(tree) => tree.unsaved.iter().cloned().collect(),
            _ => [&self.options.root].into_iter().chain(&self.roots).cloned().collect(),
        }
    }

    /// Takes in what has changed without recording it. `log` is that of the command to come.
    pub(crate) fn catch_up(&mut self, log: &Path, serial: u64) -> Result<(), Error> {
        let is_new_prompt = std::mem::take(&mut self.is_new_prompt);
        let roots = self.roots.clone();
        self.mark = (Mark::now(&self.store), serial);
        self.with_tree(|tree| {
            if is_new_prompt {
                tree.start_prompt()?;
            }
            roots.iter().try_for_each(|root| tree.add_root(root))?;
            tree.catch_up()?;
            snapshot::pin(tree, log)
        })
    }

    /// Records what has changed as the prompt's doing, but for what is known to be another's.
    pub(crate) fn record(&mut self, tracker: &Tracker, look: Look) -> Result<(), Error> {
        let next_mark = (look == Look::Final).then(|| Mark::now(&self.store));
        let differences = self.with_tree(|tree| tree.differences(look))?;
        let Stage::Ready(tree) = &mut self.stage else { return Ok(()) };
        let own =
            tracker.state.lock().prompt.as_ref().and_then(|prompt| Some(prompt.log.as_ref()?.path.clone()));
        let others = if differences.is_empty() {
            Others::default()
        } else {
            self.mark.0.since(&self.store, own.as_deref())
        };
        self.replaced.extend(
            differences.iter().filter(|found| found.before.entry.is_ok()).map(|found| found.before.inode),
        );
        for database in differences
            .iter()
            .filter(|_| look == Look::Final)
            .filter_map(|it| databases::behind_log(&it.path))
        {
            if differences.iter().all(|other| other.path != database)
                && let Ok(version) = tree.pack.version(&tree.node(database))
            {
                keep_unchanged(tracker.state.lock().recording(Author::Prompt), database, &version)?;
            }
        }
        for difference in differences {
            let is_directory = difference.before.is_directory() || difference.after.is_directory();
            let place = tree.reach.place(&difference.path, is_directory);
            let versions = [difference.before, difference.after].map(|node| tree.pack.version(&node));
            let state = &mut *tracker.state.lock();
            if !state.is_pending(&difference.path) {
                let charge = Charge { others: &others, replaced: &self.replaced, since: self.mark.1, look };
                charge.record(state.recording(Author::Prompt), &difference, place, versions)?;
            }
        }
        let state = &mut *tracker.state.lock();
        let recording = state.recording(Author::Prompt);
        if let Some(mark) = next_mark {
            self.mark = (mark, recording.serial);
        }
        if let Some(log) = &recording.log {
            log.set_modified(SystemTime::now());
        }
        recording.flush()
    }

    /// A tree that an error has left half updated is dropped, and taken again when next needed.
    fn with_tree<T>(&mut self, work: impl FnOnce(&mut Tree) -> Result<T, Error>) -> Result<T, Error> {
        let tree = match std::mem::take(&mut self.stage) {
            Stage::Ready(tree) => Ok(tree),
            Stage::Taking(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            Stage::Missing => self.taker()(),
            Stage::TooManyFiles => {
                Err(Error::TooManyFiles { root: self.options.root.clone(), limit: self.options.max_entries })
            }
        };
        let done = tree.and_then(|mut tree| work(&mut tree).map(|result| (tree, result)));
        if let Err(Error::TooManyFiles { .. }) = done {
            self.stage = Stage::TooManyFiles;
        }
        let (tree, result) = done?;
        self.stage = Stage::Ready(tree);
        Ok(result)
    }
}

/// Saves a database whose write-ahead log has changed, before those changes are moved into it.
fn keep_unchanged(recording: &mut Recording, path: &Path, version: &Version) -> Result<(), Error> {
    if !recording.needs(path, version.entry) || recording.log()?.save(path, version, Method::Link).is_err() {
        return Ok(());
    }
    let before = State::of(version);
    recording.record(Step {
        path,
        place: Place::Tree,
        before,
        after: version,
        stamp: None,
        is_append: false,
        during_command: true,
    })
}

/// Charges a prompt with differences.
struct Charge<'a> {
    others: &'a Others,
    replaced: &'a HashSet<u64>,
    /// What the prompt has recorded after this serial, it has seen for itself.
    since: u64,
    look: Look,
}

impl Charge<'_> {
    fn record(
        &self,
        recording: &mut Recording,
        Difference { path, before: old, after: new }: &Difference,
        place: Place,
        [before, after]: [Result<Version, Reason>; 2],
    ) -> Result<(), Error> {
        let is_final = self.look == Look::Final;
        let after = match after {
            Err(Reason::Rebuildable) => {
                recording.leave_out();
                return Ok(());
            }
            Err(Reason::Special) => Version::ABSENT,
            Err(_) if !is_final => return Ok(()),
            Err(_) => Version::bare(Entry::unread(path)),
            Ok(after) => after,
        };
        let mut before = match before {
            Err(Reason::Rebuildable) if is_final && after.entry == Entry::Absent => {
                recording.leave_out_deleted();
                return Ok(());
            }
            Err(Reason::Rebuildable) => {
                recording.leave_out();
                return Ok(());
            }
            Err(Reason::Special) => Version::ABSENT,
            Err(_) => Version::bare(Entry::unread(path)),
            Ok(before) => before,
        };
        if let Some(seen) = recording.last_since(path, self.since) {
            if seen.entry == after.entry || seen.entry.is_unread() {
                return Ok(());
            }
            before = Version { lines: seen.lines, ..Version::bare(seen.entry) };
        }
        let Some((mut before, mut after)) = self.others.subtract(path, before, after) else { return Ok(()) };
        if before.entry == after.entry && is_final && old.stamp == new.stamp {
            return Ok(());
        }
        if place == Place::Tree && self.is_moved_in(recording, path, old, new) {
            if !is_final {
                return Ok(());
            }
            recording.moved_in(path);
            if *old == Node::ABSENT {
                return Ok(());
            }
            // With an unknown result, undo leaves it and names a copy of what it replaced.
            after = Version::bare(Entry::unread(path));
        }
        if recording.needs(path, before.entry) && !before.entry.has_content_of(after.entry) {
            let saved = match before.source {
                Source::Missing => Err(old.unsaved().unwrap_or(Reason::StoreFull)),
                _ => recording.log()?.save(path, &before, Method::Link).map_err(|error| error.reason()),
            };
            if let Err(reason) = saved {
                if is_final {
                    recording.lose(path, &place, old.extent.len, reason);
                }
                return Ok(());
            }
        }
        if is_final {
            load(&mut before);
            load(&mut after);
            let before = State::of(&before);
            return recording.record(Step {
                path,
                place,
                before,
                after: &after,
                stamp: None,
                is_append: false,
                during_command: true,
            });
        }
        let log = recording.log()?;
        if before.entry != Entry::Absent || place != Place::Tree {
            // Without it, a later edit is a conflict instead of being merged.
            let _ = log.save_inline(path, &after);
        }
        let change =
            Change { path: path.into(), before: before.entry, after: after.entry, during_command: true };
        log.write(&Record::Provisional(change));
        Ok(())
    }

    /// Another file, which is older than the prompt, has no other name, and is no saved file renamed.
    fn is_moved_in(&self, recording: &Recording, path: &Path, old: &Node, new: &Node) -> bool {
        old.inode != new.inode
            && new.entry.is_ok_and(|entry| entry.digest().is_some())
            && !self.replaced.contains(&new.inode)
            && path.symlink_metadata().is_ok_and(|metadata| {
                metadata.nlink() == 1
                    && metadata.created().is_ok_and(|born| is_well_before(born, recording.started))
            })
    }
}

/// Reads a saved text, to count its lines.
fn load(version: &mut Version) {
    if version.entry.digest().is_some() && version.extent.len <= MAX_TEXT_BYTES && version.lines.is_none() {
        version.lines = version.bytes().ok().and_then(|bytes| count_lines(&bytes));
    }
}
