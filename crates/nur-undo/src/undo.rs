//! Undo and redo: plan, save the plan, apply it.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use crate::{
    disk,
    entry::{Entry, Source},
    error::{At, Error, Reason},
    history::{History, Prompt},
    log::{Coverage, Event, Header, Log, Preface},
    plan::{self, Draft, Selection},
    report::{Action, Cause, Changed, Gap, Report, listing},
    restore,
    steps::{GitDirectories, Library},
    store::{has_extension, is_in_use},
};

impl History {
    /// Takes back the prompts, given oldest first.
    pub fn undo(&self, prompts: &[Prompt], selection: &Selection) -> Result<Report, Error> {
        let _lock = self.store.lock()?;
        self.finish_pending()?;
        let undone = self.undone()?;
        let may_try_again = |prompt: &Prompt| {
            matches!(selection, Selection::Only(_)) && undone.retryable.contains(prompt.id())
        };
        if prompts.iter().any(|prompt| undone.whole.contains(prompt.id()) && !may_try_again(prompt)) {
            return Err(Error::AlreadyUndone);
        }
        if prompts.iter().any(|prompt| is_in_use(&prompt.path)) {
            return Err(Error::Busy);
        }
        let library = self.library(prompts)?;
        // A prompt may be a `write` that was cut short.
        let events = library.logs().flat_map(|log| &log.events);
        restore::sweep(events.filter_map(|(_, event)| match event {
            Event::Change { change, .. } => Some(Path::new(&change.path)),
            Event::Provisional(_) | Event::Rename(_) | Event::Touch(_) => None,
        }));
        let plan::Outcome { draft, reverted, has_remainder, can_be_retried } =
            plan::work_out(&library, selection, &self.root, plan::Direction::Undo);
        let logs: Vec<_> = library.logs().filter_map(|log| Some(log.path.file_name()?.to_owned())).collect();
        let header = Header {
            labels: prompts.iter().map(|prompt| prompt.label.clone()).collect(),
            reverts: if has_remainder { Vec::new() } else { logs.clone() },
            ..Header::default()
        };
        let coverage =
            Coverage { logs, paths: reverted.into_iter().map(Into::into).collect(), can_be_retried };
        let mut report = self.carry_out(draft, &Preface { header, coverage })?;
        report.is_partial = matches!(selection, Selection::Only(_));
        if !report.is_partial {
            report.gaps.extend(library.logs().flat_map(gaps));
        }
        Ok(report)
    }

    /// Finishes an undo that was cut short, if there is one.
    pub fn resume(&self) -> Result<Option<Report>, Error> {
        if self.store.list(&["pending"])?.is_empty() {
            return Ok(None);
        }
        let _lock = self.store.lock()?;
        self.finish_pending()
    }

    /// Takes back the last undo, if there is one, even if it was cut short.
    pub fn redo(&self) -> Result<Option<Report>, Error> {
        self.redo_last(|_| true)
    }

    /// Takes back the last undo that changed this path, such as a review's revert of it.
    pub fn redo_path(&self, path: &Path) -> Result<Option<Report>, Error> {
        self.redo_last(|undo| {
            let is_of_path = |(_, event): &(u64, Event)| match event {
                Event::Change { change, .. } => change.path == path,
                Event::Rename(rename) => rename.from == path || rename.to == path,
                Event::Provisional(_) | Event::Touch(_) => false,
            };
            Log::read(undo).is_ok_and(|log| log.events.iter().any(is_of_path))
        })
    }

    fn redo_last(&self, is_wanted: impl Fn(&Path) -> bool) -> Result<Option<Report>, Error> {
        if self.store.list(&["undo", "pending"])?.is_empty() {
            return Ok(None);
        }
        let _lock = self.store.lock()?;
        self.finish_pending()?;
        let Some(undo) = self.store.list(&["undo"])?.into_iter().rfind(|undo| is_wanted(undo)) else {
            return Ok(None);
        };
        // A plan that exists is of a redo that was cut short.
        let plan = undo.with_extension("redo");
        let mut report = Report::default();
        if !plan.exists() {
            let library = self.library_of_plan(&undo)?;
            let mut draft =
                plan::work_out(&library, &Selection::All, &self.root, plan::Direction::Redo).draft;
            let header = Header { reverts: Vec::new(), ..library.sources[0].log.preface.header.clone() };
            let coverage = Coverage {
                logs: undo.file_name().into_iter().map(Into::into).collect(),
                ..Coverage::default()
            };
            report = self.save(&mut draft, &Preface { header, coverage }, |_| plan.clone())?.1;
        }
        self.apply(&plan, &mut report)?;
        fs::remove_file(&undo).at(&undo)?;
        Ok(Some(report))
    }

    /// Makes a draft real, as an undo that can be redone. The store must be locked.
    pub(crate) fn carry_out(&self, mut draft: Draft, preface: &Preface) -> Result<Report, Error> {
        let (pending, mut report) =
            self.save(&mut draft, preface, |draft| draft.with_extension("pending"))?;
        let is_short_of_room = !self.store.has_disk_for(0);
        self.apply(&pending, &mut report)?;
        if is_short_of_room || report.conflicts.iter().any(|conflict| conflict.cause == Cause::DiskFull) {
            // What the prompt made is what fills the disk, and to keep it for a redo would free nothing.
            let made = draft
                .slots
                .iter()
                .filter(|(_, slot)| slot.is_pristine && slot.changes() && slot.target.entry == Entry::Absent);
            let log = Log::read(&pending)?;
            let needed: BTreeSet<_> = draft.slots.values().filter_map(|slot| slot.origin.as_ref()).collect();
            for (path, slot) in made.filter(|(path, _)| !needed.contains(path)) {
                if let Some(Source::Blob(blob)) =
                    log.version(path, slot.now.entry).map(|version| version.source)
                {
                    let _ = fs::remove_file(blob);
                    report.gaps.insert(Gap::NoRedo);
                }
            }
            if report.conflicts.iter().any(|conflict| conflict.cause == Cause::DiskFull) {
                report.conflicts.retain(|conflict| draft.conflicts.contains_key(&conflict.path));
                self.apply(&pending, &mut report)?;
            }
        }
        // With no room still, it stays unfinished, and the next undo tries again.
        if !report.conflicts.iter().any(|conflict| {
            conflict.cause == Cause::DiskFull && !draft.conflicts.contains_key(&conflict.path)
        }) {
            fs::rename(&pending, pending.with_extension("undo")).at(&pending)?;
        }
        Ok(report)
    }

    /// Saves a plan, making room for it if it must.
    fn save(
        &self,
        draft: &mut Draft,
        preface: &Preface,
        name: impl Fn(&Path) -> PathBuf,
    ) -> Result<(PathBuf, Report), Error> {
        let mut report = Report { refs: draft.refs.clone(), ..Report::default() };
        if !self.store.has_disk_for(0) {
            self.store.drop_ballast();
        }
        let saved = match plan::save(&self.store, draft, preface, &name) {
            Err(error) if error.reason() == Reason::DiskFull => {
                report.changed = remove_made_files(draft);
                report.gaps.insert(Gap::NoRedo);
                plan::save(&self.store, draft, preface, &name)?
            }
            saved => saved?,
        };
        report.conflicts = saved.conflicts;
        report.gaps.extend(saved.lacks_redo.then_some(Gap::NoRedo));
        Ok((saved.path, report))
    }

    fn finish_pending(&self) -> Result<Option<Report>, Error> {
        let mut last = None;
        for pending in self.store.list(&["pending"])? {
            self.apply(&pending, last.insert(Report::default()))?;
            if !last
                .iter()
                .flat_map(|report| &report.conflicts)
                .any(|conflict| conflict.cause == Cause::DiskFull)
            {
                fs::rename(&pending, pending.with_extension("undo")).at(&pending)?;
            }
        }
        Ok(last)
    }

    pub(crate) fn apply(&self, plan: &Path, report: &mut Report) -> Result<(), Error> {
        let library: Library = self.library_of_plan(plan)?;
        let log = &library.sources[0].log;
        let (mut changed, conflicts) = restore::apply(log, &library);
        changed.append(&mut report.changed);
        report.changed = listing(self.without_git_files(changed));
        report.conflicts.extend(conflicts);
        report.labels.clone_from(&log.preface.header.labels);
        if !has_extension(plan, &["prompt"]) {
            self.tell_sessions(&report.labels, report.changed.iter().map(|changed| &*changed.path));
        }
        Ok(())
    }

    /// A git directory is named in place of its files, and only if it has come back or gone.
    pub(crate) fn without_git_files(&self, changed: Vec<Changed>) -> Vec<Changed> {
        let mut directories = GitDirectories::new(changed.iter().map(|changed| &*changed.path), &self.root);
        let mut listed = Vec::new();
        for changed in &changed {
            match directories.of(&changed.path) {
                None => listed.push(changed.clone()),
                Some(git) if changed.path == git.join("HEAD") && changed.action != Action::Modified => {
                    listed.push(Changed { path: git.to_path_buf(), ..changed.clone() });
                }
                Some(_) => {}
            }
        }
        listed.sort_by(|a, b| a.path.cmp(&b.path));
        listed.dedup_by(|a, b| a.path == b.path);
        listed
    }
}

/// Frees room by deleting, with no copy, the files that are just as the prompt made them.
fn remove_made_files(draft: &mut Draft) -> Vec<Changed> {
    let needed: BTreeSet<_> = draft.slots.values().filter_map(|slot| slot.origin.clone()).collect();
    let mut removed = Vec::new();
    for (path, slot) in &mut draft.slots {
        let is_made =
            slot.is_pristine && slot.target.entry == Entry::Absent && slot.now.entry.digest().is_some();
        if is_made && !needed.contains(path) && disk::at(path, |path| fs::remove_file(path)).is_ok() {
            slot.now = slot.target.clone();
            removed.push(Changed {
                path: path.clone(),
                action: Action::Deleted,
                during_command: slot.during_command,
            });
        }
    }
    removed
}

fn gaps(log: &Log) -> impl Iterator<Item = Gap> {
    let files =
        log.out_of_reach.iter().map(|(path, reason, _)| Gap::File { path: path.clone(), reason: *reason });
    let others = [
        log.left_out.then_some(Gap::Rebuildable),
        (log.commands_ended > 0).then_some(Gap::CommandsRan),
        (log.commands_unfinished > 0).then_some(Gap::UnrecordedCommand),
    ];
    files.chain(others.into_iter().flatten())
}
