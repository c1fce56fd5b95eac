//! What some logs did, as the fewest steps that say the same.

use std::{
    collections::HashSet,
    ffi::OsString,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    databases,
    disk::{self, below},
    entry::{Entry, Extent, Version},
    log::{Event, Log, Rename, Touch},
};

#[derive(Clone, Debug)]
pub(crate) enum Step {
    Edit(Edit),
    /// Whatever was at `from` went to `to`.
    Move {
        from: PathBuf,
        to: PathBuf,
    },
}

/// A run of changes to one path with nobody else's in between.
#[derive(Clone, Debug)]
pub(crate) struct Edit {
    pub path: PathBuf,
    pub before: Entry,
    pub after: Entry,
    /// `before` is this much of the start of `after`.
    pub prefix: Option<Extent>,
    pub during_command: bool,
}

impl Step {
    pub(crate) fn paths(&self) -> impl Iterator<Item = &Path> {
        let (first, second) = match self {
            Self::Edit(edit) => (&edit.path, None),
            Self::Move { from, to } => (from, Some(&**to)),
        };
        [&**first].into_iter().chain(second)
    }

    pub(crate) fn edit(&self) -> Option<&Edit> {
        if let Self::Edit(edit) = self { Some(edit) } else { None }
    }
}

/// A log, and the paths of it that have been taken back already.
#[derive(Debug)]
pub(crate) struct Source {
    pub log: Log,
    pub reverted: HashSet<OsString>,
}

/// The logs that are being taken back, oldest first, and others that hold contents which they name.
#[derive(Debug, Default)]
pub(crate) struct Library {
    pub sources: Vec<Source>,
    pub others: Vec<Log>,
    /// The refs that commands may have pushed since the first of the sources began.
    pub pushes: Vec<String>,
}

impl Library {
    pub(crate) fn logs(&self) -> impl Iterator<Item = &Log> {
        self.sources.iter().map(|source| &source.log)
    }

    /// Its source is missing if no log holds its content.
    pub(crate) fn version(&self, path: &Path, entry: Entry) -> Version {
        self.logs()
            .chain(&self.others)
            .find_map(|log| log.version(path, entry))
            .unwrap_or(Version::bare(entry))
    }

    /// What each of the wanted paths was before its first change.
    pub(crate) fn first_entries(&self, is_wanted: impl Fn(&Path) -> bool) -> FxHashMap<&Path, Entry> {
        let mut first = FxHashMap::default();
        for (_, event) in self.logs().flat_map(|log| &log.events) {
            let (path, before) = match event {
                Event::Change { change, .. } | Event::Provisional(change) => (&change.path, change.before),
                Event::Touch(touch) => (&touch.path, touch.before),
                Event::Rename(_) => continue,
            };
            if is_wanted(path.as_ref()) {
                first.entry(Path::new(path)).or_insert(before);
            }
        }
        first
    }

    /// Oldest first. Steps that came to nothing are left out.
    pub(crate) fn steps(&self) -> Vec<Step> {
        let mut builder = Builder::default();
        for Source { log, reverted } in &self.sources {
            for (_, event) in &log.events {
                match event {
                    Event::Change { change, .. } | Event::Provisional(change)
                        if reverted.contains(&change.path) => {}
                    Event::Touch(touch) if reverted.contains(&touch.path) => {}
                    Event::Change { change, prefix } => {
                        builder.edit(Edit { prefix: *prefix, ..Edit::of(change) })
                    }
                    Event::Provisional(change) => builder.edit(Edit::of(change)),
                    Event::Touch(touch) => builder.touch(touch, log.modified),
                    Event::Rename(rename) => builder.rename(rename, reverted),
                }
            }
        }
        builder.finish()
    }
}

impl Edit {
    fn of(change: &crate::log::Change) -> Self {
        let crate::log::Change { before, after, during_command, .. } = *change;
        Self { path: change.path.clone().into(), before, after, prefix: None, during_command }
    }
}

#[derive(Default)]
struct Builder {
    steps: Vec<Option<Step>>,
    /// Each path's edits that a later one may extend.
    open: FxHashMap<PathBuf, Vec<usize>>,
    /// What each branch's file held, if the latest change removed it.
    packed: FxHashMap<PathBuf, Entry>,
    /// The changes whose results were never recorded, each with the time by which it had ended, unless
    /// it is a removal, which leaves no file of any age.
    unsettled: FxHashMap<PathBuf, (Edit, Option<SystemTime>)>,
}

impl Builder {
    fn edit(&mut self, mut edit: Edit) {
        if let Some((earlier, _)) = self.unsettled.remove(&edit.path) {
            self.edit(Edit { after: edit.before, ..earlier });
        }
        if edit.before != edit.after && edit.path.ancestors().any(|parent| parent.ends_with("refs/heads")) {
            // The steps themselves packed it, and nobody has moved it since.
            if self.packed.remove(&edit.path) == Some(edit.before) {
                edit.before = Entry::Absent;
            }
            self.packed.extend((edit.after == Entry::Absent).then(|| (edit.path.clone(), edit.before)));
        }
        let open = self.open.entry(edit.path.clone()).or_default();
        if let Some(&index) = open.last()
            && let Some(Step::Edit(last)) = self.steps[index].take_if(|step| {
                step.edit()
                    .is_some_and(|last| last.after == edit.before && last.prefix.or(edit.prefix).is_none())
            })
        {
            open.pop();
            edit.before = last.before;
            edit.during_command |= last.during_command;
        }
        if edit.before != edit.after {
            open.push(self.steps.len());
            self.steps.push(Some(Step::Edit(edit)));
        }
    }

    fn touch(&mut self, touch: &Touch, last_alive: SystemTime) {
        let Touch { before, prefix, grace_millis, .. } = *touch;
        let edit = Edit {
            path: touch.path.clone().into(),
            before,
            after: before,
            prefix,
            during_command: grace_millis == 0,
        };
        // Closes an earlier one of the same path.
        self.edit(Edit { prefix: None, ..edit.clone() });
        self.unsettled.insert(
            edit.path.clone(),
            (edit, (!touch.removes).then(|| last_alive + Duration::from_millis(grace_millis.into()))),
        );
    }

    fn rename(&mut self, rename: &Rename, reverted: &HashSet<OsString>) {
        for name in &rename.names {
            let [from, to] = [&rename.from, &rename.to].map(|top| below(top.as_ref(), name.as_ref()));
            if reverted.contains(to.as_os_str()) {
                continue;
            }
            self.edit(Edit {
                path: to.clone(),
                before: rename.replaced,
                after: Entry::Absent,
                prefix: None,
                during_command: false,
            });
            if reverted.contains(from.as_os_str()) {
                continue;
            }
            self.open.remove(&from);
            self.open.remove(&to);
            self.steps.push(Some(Step::Move { from, to }));
        }
    }

    /// What is there now is taken for the result, unless it is too new to be.
    fn finish(mut self) -> Vec<Step> {
        for (path, (edit, ended)) in std::mem::take(&mut self.unsettled) {
            let metadata = disk::exact_metadata(&path).ok().flatten();
            let is_later =
                metadata.as_ref().is_some_and(|now| !now.is_dir() && Some(disk::changed_at(now)) > ended);
            let now = Version::read(&path, metadata.as_ref()).map(|now| now.entry);
            let after =
                now.ok().filter(|now| !is_later || *now == edit.before).unwrap_or(Entry::unread(&path));
            self.edit(Edit { after, ..edit });
        }
        let is_edited = |path: &PathBuf| self.open.get(path).is_some_and(|edits| !edits.is_empty());
        let is_of_a_reader = |Edit { path, .. }: &Edit| {
            databases::is_shared_memory(path)
                && !databases::files(path).iter().any(|other| other != path && is_edited(other))
        };
        self.steps.into_iter().flatten().filter(|step| !step.edit().is_some_and(is_of_a_reader)).collect()
    }
}

/// Finds the git directory that a path is in, be it on the disk or only in the steps.
pub(crate) struct GitDirectories<'a> {
    edited: FxHashSet<&'a Path>,
    known: FxHashMap<PathBuf, Option<Arc<Path>>>,
    root: &'a Path,
}

impl<'a> GitDirectories<'a> {
    pub(crate) fn new(paths: impl IntoIterator<Item = &'a Path>, root: &'a Path) -> Self {
        let is_telling = |path: &&Path| path.ends_with("HEAD") || path.ends_with("objects");
        Self { edited: paths.into_iter().filter(is_telling).collect(), known: FxHashMap::default(), root }
    }

    pub(crate) fn of(&mut self, path: &Path) -> Option<Arc<Path>> {
        let mut unknown = Vec::new();
        let mut found = None;
        for directory in path.ancestors().skip(1) {
            if let Some(known) = self.known.get(directory) {
                found = known.clone();
                break;
            }
            unknown.push(directory);
            if self.is_one(directory) {
                found = Some(directory.into());
            }
            if found.is_some() || directory == self.root {
                break;
            }
        }
        self.known.extend(unknown.into_iter().map(|directory| (directory.to_owned(), found.clone())));
        found
    }

    fn is_one(&self, directory: &Path) -> bool {
        let has = |name: &str| self.edited.contains(&*directory.join(name)) || directory.join(name).exists();
        directory.ends_with(".git") || has("HEAD") && has("objects") && !directory.ends_with("logs")
    }
}
