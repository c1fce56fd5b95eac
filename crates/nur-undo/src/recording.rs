//! The log of one prompt, or of the jobs that outlive theirs, while it is being written.

use std::{
    cmp::Reverse,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use nur_git::Part;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    databases,
    disk::Stamp,
    entry::{Entry, MAX_TEXT_BYTES, SMALL_BYTES, Version},
    error::{Error, Reason},
    line_counts::LineCounter,
    log::{Change, Header, Label, Limit, Record, Writer},
    reach::Place,
    store::Store,
};

/// Whose change it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// The prompt in hand. With none, this is the same as [`Job`](Self::Job).
    Prompt,
    /// Something that an earlier prompt started.
    Job,
}

/// What a prompt has left changed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// Files and links, sorted. Git's own are not among them.
    pub files: Vec<PathBuf>,
    pub lines_added: u64,
    pub lines_removed: u64,
}

/// A path as it was at one moment.
#[derive(Clone, Copy, Debug)]
pub(crate) struct State {
    pub entry: Entry,
    /// `None` unless it is text.
    pub lines: Option<u64>,
}

impl State {
    pub(crate) fn of(version: &Version) -> Self {
        Self { entry: version.entry, lines: version.lines }
    }
}

/// All that has been recorded of one path.
#[derive(Debug)]
struct Net {
    place: Place,
    first: State,
    last: State,
    /// What undo goes back to from `last`: the state after someone else's latest change.
    base: Entry,
    /// When `last` was read, unless it was not.
    stamp: Option<Stamp>,
    /// Counts the changes of all paths, so that it tells which were recorded since when.
    serial: u64,
    /// Of `last`.
    len: u64,
    /// How many bytes have been read to record it.
    cost: u64,
    has_changed: bool,
    /// Someone else changed it between two recorded changes.
    is_interleaved: bool,
    is_renamed: bool,
}

/// One recorded change.
pub(crate) struct Step<'a> {
    pub path: &'a Path,
    pub place: Place,
    pub before: State,
    pub after: &'a Version,
    pub stamp: Option<Stamp>,
    /// `before` is not saved, but for being the start of `after`.
    pub is_append: bool,
    pub during_command: bool,
}

/// Its log is only made when there is something to write, and only kept if there is something to undo.
#[derive(Debug)]
pub(crate) struct Recording {
    store: Store,
    author: Author,
    pub label: Label,
    pub started: SystemTime,
    pub log: Option<Writer>,
    net: FxHashMap<PathBuf, Net>,
    pub serial: u64,
    out_of_reach: FxHashSet<PathBuf>,
    has_loss: bool,
    has_left_out: bool,
    /// The git directories whose refs are saved.
    contexts: FxHashSet<Arc<Path>>,
    /// Unobserved commands that have begun, and whose changes are not in the log.
    pub unfinished: usize,
}

impl Recording {
    pub(crate) fn new(store: &Store, author: Author, label: Label) -> Self {
        Self {
            store: store.clone(),
            author,
            label,
            started: SystemTime::now(),
            log: None,
            net: FxHashMap::default(),
            serial: 0,
            out_of_reach: FxHashSet::default(),
            has_loss: false,
            has_left_out: false,
            contexts: FxHashSet::default(),
            unfinished: 0,
        }
    }

    pub(crate) fn log(&mut self) -> Result<&mut Writer, Error> {
        let log = match self.log.take() {
            Some(log) => log,
            None => {
                let header = Header { labels: vec![self.label.clone()], ..Header::default() };
                let extension = if self.author == Author::Prompt { "open" } else { "jobs" };
                let log = Writer::create(&self.store, extension, header, Limit::StoreAndDisk)?;
                self.store.tend();
                log
            }
        };
        Ok(self.log.insert(log))
    }

    pub(crate) fn flush(&mut self) -> Result<(), Error> {
        let Some(log) = &mut self.log else { return Ok(()) };
        match log.flush() {
            Err(error) if error.reason() == Reason::DiskFull => {
                self.store.drop_ballast();
                log.flush()
            }
            result => result,
        }
    }

    /// Whether undo would need this content of the file, and does not have it. It needs none that
    /// the recording itself made out of one that it has.
    pub(crate) fn needs(&self, path: &Path, entry: Entry) -> bool {
        let has = |entry: Entry| {
            entry.digest().is_none() || self.log.as_ref().is_some_and(|log| log.has(path, entry))
        };
        !has(entry) && !self.net.get(path).is_some_and(|net| net.last.entry == entry && has(net.base))
    }

    /// What the path was before its first recorded change.
    pub(crate) fn first(&self, path: &Path) -> Option<Entry> {
        self.net.get(path).map(|net| net.first.entry)
    }

    /// Whether the recording made this file out of nothing, so that it needs no copy of it.
    pub(crate) fn has_made(&self, path: &Path) -> bool {
        self.net.get(path).is_some_and(|net| net.base == Entry::Absent && net.last.entry != Entry::Absent)
    }

    /// Whether anything below a directory has a version to go back to.
    pub(crate) fn has_replaced_below(&self, directory: &Path) -> bool {
        self.net.iter().any(|(path, net)| {
            path.starts_with(directory) && (net.base != Entry::Absent || net.is_interleaved)
        })
    }

    /// What the path was after its last change, if that came after `serial`.
    pub(crate) fn last_since(&self, path: &Path, serial: u64) -> Option<State> {
        self.net.get(path).filter(|net| net.serial > serial).map(|net| net.last)
    }

    /// The small text files that were changed last.
    pub(crate) fn latest_texts(&self, count: usize) -> Vec<PathBuf> {
        let is_text = |net: &Net| matches!(net.last.entry, Entry::File { .. }) && net.last.lines.is_some();
        let mut texts: Vec<_> =
            self.changed().filter(|(_, net)| is_text(net) && net.len <= SMALL_BYTES).collect();
        texts.sort_unstable_by_key(|(_, net)| Reverse(net.serial));
        texts.into_iter().take(count).map(|(path, _)| path.clone()).collect()
    }

    pub(crate) fn cost(&self, path: &Path) -> u64 {
        self.net.get(path).map_or(0, |net| net.cost)
    }

    pub(crate) fn is_out_of_reach(&self, path: &Path) -> bool {
        !self.out_of_reach.is_empty() && self.out_of_reach.contains(path)
    }

    /// The content of `before` must have been saved, if it is [needed](Self::needs).
    pub(crate) fn record(&mut self, step: Step) -> Result<(), Error> {
        let Step { path, after, during_command, .. } = step;
        let before = self.save_packed_branch(&step).unwrap_or(step.before);
        let net = self.update(path, &step.place, before, State::of(after));
        net.stamp = step.stamp;
        net.len = after.extent.len;
        // A block, at least, so that rewriting an empty file over and over adds up too.
        net.cost += after.extent.len + 4096;
        if step.is_append {
            net.base = after.entry;
        }
        // A merge needs the later content, but there is no merging into a file that was not there.
        let is_mergeable = matches!(net.base, Entry::File { .. }) && after.lines.is_some() && !step.is_append;
        let part = step.place.part();
        if before.entry != after.entry {
            if let Place::Git(directory, Part::Ref | Part::Reflog | Part::Index) = &step.place {
                // Each state of a reftable names its own tables.
                if self.contexts.insert(directory.clone()) || path.ends_with("reftable/tables.list") {
                    self.save_refs(directory)?;
                }
            }
            let is_wanted = is_mergeable && !before.entry.has_content_of(after.entry)
                || matches!(part, Some(Part::Ref | Part::Reflog));
            if is_wanted && after.extent.len <= MAX_TEXT_BYTES {
                // Without it, a later edit is a conflict instead of being merged.
                let _ = self.log()?.save_inline(path, after);
            }
        }
        let change = Change { path: path.into(), before: before.entry, after: after.entry, during_command };
        self.log()?.write(&Record::Change(change));
        Ok(())
    }

    /// A branch that had no file may have had a value all the same. Anyone may repack it before the
    /// undo, so the change is recorded as one from that value.
    fn save_packed_branch(&mut self, step: &Step) -> Option<State> {
        let (Place::Git(git, Part::Ref), Entry::Absent, Entry::File { mode, .. }) =
            (&step.place, step.before.entry, step.after.entry)
        else {
            return None;
        };
        // A baseline does not tell which of a command's changes came first.
        if step.during_command && self.net.contains_key(&git.join("packed-refs")) {
            return None;
        }
        let name = step.path.strip_prefix(git).ok().filter(|name| name.starts_with("refs/heads"))?;
        let packed = Version::file(mode, nur_git::packed_ref(git, name)?);
        (packed.entry != step.after.entry).then_some(())?;
        self.log().ok()?.save_inline(step.path, &packed).ok()?;
        Some(State::of(&packed))
    }

    fn update(&mut self, path: &Path, place: &Place, before: State, after: State) -> &mut Net {
        self.serial += 1;
        let new = || Net {
            place: place.clone(),
            first: before,
            last: before,
            base: before.entry,
            stamp: None,
            serial: 0,
            len: 0,
            cost: 0,
            has_changed: false,
            is_interleaved: false,
            is_renamed: false,
        };
        let net = self.net.entry(path.into()).or_insert_with(new);
        if net.last.entry != before.entry {
            net.base = before.entry;
            // Where nothing had come of it yet, the change so far is all someone else's.
            if net.first.entry == net.last.entry {
                net.first = before;
            } else {
                net.is_interleaved = true;
            }
        }
        net.has_changed |= before.entry != after.entry;
        net.last = after;
        net.stamp = None;
        net.serial = self.serial;
        net
    }

    /// Takes note of a rename that the log has by names alone.
    pub(crate) fn renamed(&mut self, from: &Path, to: &Path, replaced: Entry) {
        let unread = State { entry: Entry::unread(from), lines: None };
        let moved = self
            .net
            .get(from)
            .map(|net| net.last)
            .filter(|last| last.entry != Entry::Absent)
            .unwrap_or(unread);
        let replaced = State { entry: replaced, lines: None };
        for (path, before, after, base) in
            [(from, moved, State::of(&Version::ABSENT), Entry::Absent), (to, replaced, moved, unread.entry)]
        {
            let net = self.update(path, &Place::Tree, before, after);
            net.base = base;
            net.is_renamed = true;
        }
    }

    /// What a ref meant depends on the other files of its repository, which may be repacked later.
    fn save_refs(&mut self, directory: &Path) -> Result<(), Error> {
        let log = self.log()?;
        for path in nur_git::ref_files(directory).iter().map(|name| directory.join(name)) {
            if let Ok(version) = Version::at(&path)
                && log.save_inline(&path, &version).is_ok()
            {
                log.write(&Record::Context { path: path.into(), entry: version.entry });
            }
        }
        Ok(())
    }

    /// Notes that `len` bytes are changed with no copy kept.
    pub(crate) fn lose(&mut self, path: &Path, place: &Place, len: u64, reason: Reason) {
        if self.out_of_reach.insert(path.into()) {
            self.has_loss = true;
            self.update(
                path,
                place,
                State::of(&Version::bare(Entry::unread(path))),
                State::of(&Version::ABSENT),
            );
            self.note(&Record::Lost { path: path.into(), len, reason });
        }
    }

    /// Notes that a file came from out of reach, so that undo must not remove it.
    pub(crate) fn moved_in(&mut self, path: &Path) {
        self.has_loss |= self.author == Author::Prompt;
        self.note(&Record::OutOfReach { path: path.into(), reason: Reason::MovedIn });
    }

    /// Notes that something which can be rebuilt has changed. That alone is no reason for a log.
    pub(crate) fn leave_out(&mut self) {
        self.has_left_out = true;
    }

    /// Notes that a whole directory of that kind, which is older than the recording, is being
    /// deleted. A person may well try to undo that, and must not get the prompt before instead.
    pub(crate) fn leave_out_deleted(&mut self) {
        self.has_left_out = true;
        self.has_loss |= self.author == Author::Prompt && self.log().is_ok();
    }

    /// Voids what was recorded in a new directory.
    pub(crate) fn discard(&mut self, directory: &Path) {
        self.net.retain(|path, _| !path.starts_with(directory));
        self.note(&Record::Discard(directory.into()));
        self.leave_out();
    }

    /// For a record whose loss loses no data. The next write that needs the log reports its failure.
    pub(crate) fn note(&mut self, record: &Record) {
        if let Ok(log) = self.log() {
            log.write(record);
        }
    }

    pub(crate) fn changed_files(&self) -> Vec<PathBuf> {
        let mut files: Vec<_> = self.changed().map(|(path, _)| path.clone()).collect();
        files.sort_unstable();
        files
    }

    fn changed(&self) -> impl Iterator<Item = (&PathBuf, &Net)> {
        self.net.iter().filter(|(path, Net { place, first, last, .. })| {
            *place == Place::Tree
                && !databases::is_shared_memory(path)
                && first.entry != last.entry
                && first.entry.digest().or(last.entry.digest()).is_some()
        })
    }

    /// Ends the log, which can then be undone.
    pub(crate) fn finish(&mut self) -> Summary {
        // Something else may have put a change back already, as the sandbox does for protected paths.
        self.net.retain(|path, net| {
            let is_as_recorded = net.stamp.is_none_or(|stamp| stamp == Stamp::at(path));
            is_as_recorded || !Version::at(path).is_ok_and(|now| now.entry == net.first.entry)
        });
        if self.has_left_out && self.log.is_some() {
            self.note(&Record::LeftOut);
        }
        let logged = self.databases_behind_logs();
        for (path, &entry) in &logged {
            self.note(&Record::Context { path: path.into(), entry });
        }
        let flushed = self.flush();
        let summary = self.summary();
        let is_worth_keeping = self.has_loss
            || self.unfinished > 0
            || self.net.iter().any(|(path, net)| net.is_significant(path));
        let Some(mut log) = self.log.take() else { return summary };
        let _ = fs::remove_dir_all(log.path.with_extension("snapshot"));
        if !is_worth_keeping {
            log.delete();
        } else if flushed.is_ok() {
            // A database that was only read, say.
            log.retain_blobs(|path| {
                logged.contains_key(path) || self.net.get(path).is_none_or(|net| net.has_changed)
            });
            let name =
                log.path.with_extension(if self.author == Author::Prompt { "prompt" } else { "later" });
            // Left under its first name, it is taken for that of a process that was killed, and is still undone.
            let _ = log.finish(&name);
        }
        summary
    }

    /// The databases whose write-ahead logs have changed, as they were before.
    fn databases_behind_logs(&self) -> FxHashMap<PathBuf, Entry> {
        let logs = self.net.iter().filter(|(_, net)| net.first.entry != net.last.entry);
        let databases = logs.filter_map(|(path, _)| databases::behind_log(path));
        databases.filter_map(|path| Some((path.to_owned(), self.first(path)?))).collect()
    }

    fn summary(&self) -> Summary {
        let mut summary = Summary { files: self.changed_files(), ..Summary::default() };
        let counter = LineCounter::new(self.log.as_ref().map(|log| &*log.path));
        for (path, net) in self.changed() {
            let own = if net.is_renamed {
                Some(counter.through_renames(path).unwrap_or_default())
            } else {
                net.is_interleaved.then(|| counter.edit_by_edit(path)).flatten()
            };
            let whole = || {
                counter.between(path, [net.first.entry, net.last.entry], [net.first.lines, net.last.lines])
            };
            let (added, removed) = own.unwrap_or_else(whole);
            summary.lines_added += added;
            summary.lines_removed += removed;
        }
        summary
    }
}

impl Net {
    /// False for what git writes while it only looks or fetches.
    fn is_significant(&self, path: &Path) -> bool {
        let Self { first, last, .. } = self;
        let is_file = first.entry.digest().or(last.entry.digest()).is_some();
        (first.entry != last.entry || self.is_interleaved && self.place == Place::Tree)
            && !databases::is_shared_memory(path)
            && match &self.place {
                Place::Git(_, Part::Object) => first.entry != Entry::Absent,
                Place::Git(_, Part::Lock) => first.entry == Entry::Absent,
                Place::Git(_, Part::Reflog) => last.lines < first.lines,
                Place::Git(_, Part::Operation) => is_file && last.entry == Entry::Absent,
                Place::Git(git, Part::Ref) if path.starts_with(git.join("refs/remotes")) => {
                    is_file && last.entry == Entry::Absent
                }
                Place::Git(..) => is_file || first.entry != Entry::Absent,
                _ => true,
            }
    }
}
