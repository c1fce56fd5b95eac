//! Merging a task's work into the project.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use jiff::{SignedDuration, Timestamp};
use nur_changes::{Baseline, Changes, Edit, Entry, FileChange, Merge, Version};
use nur_checks::CheckResult;
use nur_config::Config;
use nur_copy::PrivateCopy;

use crate::{
    error::Error,
    records::{LandingRecord, Witness},
    scratch_check::ScratchCheck,
    store::Store,
    task::{Attempt, Task},
    undoable,
};

/// In an attempt's directory: each file as it was last landed, and an empty one for each deletion.
const LANDED: &str = "landed";
const LANDED_DELETIONS: &str = "landed-deletions";
/// How often the merged result is checked while the project keeps changing under it.
const MAX_CHECKS: usize = 3;
/// After this, the copy of a task that was landed whole is deleted.
const KEPT_AFTER_LANDING: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Clone, Debug, Default)]
pub struct LandingOptions {
    /// Relative to the project. With none, every source that changed.
    pub paths: Vec<PathBuf>,
    /// Lands without checking the merged result.
    pub skips_check: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Landing {
    Landed(Landed),
    /// Nothing was written.
    Conflicts(Vec<PathBuf>),
    /// The work is verified, but fails once merged. Nothing was written.
    FailsMerged(CheckResult),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Landed {
    pub written: Vec<PathBuf>,
    /// How many changed sources stay in the copy alone.
    pub left: usize,
    /// Ignored files and directories that changed, and were not asked for.
    pub ignored: Vec<PathBuf>,
    /// The refs of commits that stay in the copy alone, and where that is.
    pub stranded: BTreeSet<String>,
    pub copy: PathBuf,
    /// Of the merged result, if it was checked.
    pub check: Option<CheckResult>,
}

impl Attempt {
    /// `config` is that of the project, loaded with the task's flags. `on_check` is called before the
    /// merged result is checked, which takes as long as the check does.
    pub async fn land(
        &self,
        config: &Config,
        options: &LandingOptions,
        on_check: impl Fn(),
    ) -> Result<Landing, Error> {
        let store = Store::new(&config.data_home);
        let project = &self.task.assignment.project;
        self.ensure_at_rest(&store)?;
        let _one_at_a_time = store.lock_landings(project)?;
        let copy = self.copy()?;
        let changes = copy.changes()?;
        let baseline = copy.baseline()?;
        let mut files = copy.file_changes(&changes, &options.paths)?;
        let spares_work = copy.spare_work_set_aside(&mut files)?;
        let is_wanted = |path: &Path| {
            !changes.is_ignored(path)
                && (options.paths.is_empty() || options.paths.iter().any(|it| path.starts_with(it)))
        };
        self.build_on_landed(&mut files, &baseline, is_wanted)?;
        if let Some(idle) =
            options.paths.iter().find(|path| !files.iter().any(|file| file.path.starts_with(path)))
        {
            return Err(Error::NotChanged(idle.clone()));
        }
        let outcome = self.outcome().unwrap_or_default();
        let goal = self.progress.goal.as_ref().filter(|_| !options.skips_check);
        let mut checked: Option<(Changes, CheckResult)> = None;
        for _ in 0..=MAX_CHECKS {
            let moves = baseline.changes(project)?;
            let merge = self.merge(&files)?;
            if !merge.conflicts.is_empty() {
                return Ok(Landing::Conflicts(merge.conflicts));
            }
            let check =
                checked.take().filter(|(then, _)| then.sources == moves.sources).map(|(_, result)| result);
            let Some(goal) = goal.filter(|_| {
                check.is_none() && (spares_work || !moves.sources.is_empty()) && !merge.edits.is_empty()
            }) else {
                let landed = self.write(&store, &copy, &changes, &files, merge)?;
                return Ok(Landing::Landed(Landed { check, ..landed }));
            };
            on_check();
            let receipt = outcome.receipt.clone().unwrap_or_default();
            let is_approved = receipt.checks.iter().any(|run| run.ran);
            let check = ScratchCheck { command: goal.command.clone(), is_approved, hosts: receipt.hosts };
            let result = check.run(config, &merge.edits).await?;
            if !result.passed() && outcome.verified == Some(true) {
                return Ok(Landing::FailsMerged(result));
            }
            checked = Some((moves, result));
        }
        Err(Error::Restless)
    }

    /// The settings of the task's project, with the flags that it was started with under those of `typed`.
    pub fn config_of_project(&self, typed: &Config) -> Result<Config, Error> {
        let assignment = &self.task.assignment;
        if !assignment.project.is_dir() {
            return Err(Error::ProjectGone(assignment.project.clone()));
        }
        let mut overrides = assignment.overrides.clone().and(&typed.overrides);
        let directory = assignment.project.join(&assignment.directory);
        overrides.cwd = Some(if directory.is_dir() { directory } else { assignment.project.clone() });
        let mut config =
            typed.reload_with(&overrides).map_err(|mistake| Error::Failed(mistake.to_string()))?;
        // With no repository, the project is wherever the task began.
        config.root = Some(assignment.project.clone());
        Ok(config)
    }

    /// Leaves the work as a branch of the project's repository.
    pub fn land_as_branch(&self, store: &Store, name: &str) -> Result<nur_copy::Branch, Error> {
        self.ensure_at_rest(store)?;
        let copy = self.copy()?;
        let fingerprint = copy.changes()?.fingerprint();
        let branch = copy.branch(name, &self.task.title())?;
        let fingerprint =
            (branch.left_out.is_empty() && copy.stranded_refs()?.is_empty()).then_some(fingerprint);
        let record = LandingRecord {
            at: Timestamp::now(),
            attempt: self.number,
            fingerprint,
            step: None,
            witness: None,
        };
        self.task.save_landing(&record)?;
        Ok(branch)
    }

    pub(crate) fn ensure_at_rest(&self, store: &Store) -> Result<(), Error> {
        if self.is_working()
            || self.is_in_the_running()
                && self.progress.outcome.is_none()
                && self.task.assignment.is_unattended
        {
            return Err(Error::Working(self.name()));
        }
        store.refuse_copy(&self.task.assignment.project)
    }

    /// A file that the project has as it was last landed changes from there, even back to its baseline.
    fn build_on_landed(
        &self,
        files: &mut Vec<FileChange>,
        baseline: &Baseline,
        is_wanted: impl Fn(&Path) -> bool,
    ) -> Result<(), Error> {
        let places: BTreeMap<_, _> = files.iter().map(|file| file.path.clone()).zip(0..).collect();
        let [written, deleted] = [LANDED, LANDED_DELETIONS].map(|name| self.directory().join(name));
        let entries =
            Entry::all_below(&written, Path::new("")).chain(Entry::all_below(&deleted, Path::new("")));
        for Entry { path, .. } in entries.filter(|entry| !entry.metadata.is_dir() && is_wanted(&entry.path)) {
            let before = Version::read(&written, &path)?;
            let project = &self.task.assignment.project;
            if let Some(&place) = places.get(&path) {
                if Version::read(project, &path)? == before {
                    files[place].before = before;
                }
                continue;
            }
            let taken_back = FileChange { after: baseline.version(&path)?, before, path };
            if nur_changes::merge(project, std::slice::from_ref(&taken_back))?.conflicts.is_empty() {
                files.push(taken_back);
            }
        }
        Ok(())
    }

    /// Work that goes on after a landing builds on what was landed, so a file that clashes with the
    /// baseline gets a second chance against that.
    fn merge(&self, files: &[FileChange]) -> Result<Merge, Error> {
        let project = &self.task.assignment.project;
        let first = nur_changes::merge(project, files)?;
        if first.conflicts.is_empty() {
            return Ok(first);
        }
        let mut files = files.to_vec();
        for file in files.iter_mut().filter(|file| first.conflicts.contains(&file.path)) {
            let landed = Version::read(&self.directory().join(LANDED), &file.path)?;
            if landed != Version::Absent && landed != file.after {
                file.before = landed;
            }
        }
        Ok(nur_changes::merge(project, &files)?)
    }

    fn write(
        &self,
        store: &Store,
        copy: &PrivateCopy,
        changes: &Changes,
        files: &[FileChange],
        merge: Merge,
    ) -> Result<Landed, Error> {
        let project = &self.task.assignment.project;
        let is_given = |path: &PathBuf| files.iter().any(|file| file.path.starts_with(path));
        let mut left: Vec<_> = changes.sources.iter().map(|change| change.path.clone()).collect();
        let given: std::collections::HashSet<_> = files.iter().map(|file| &file.path).collect();
        left.retain(|path| !given.contains(path));
        let mut record = LandingRecord {
            at: Timestamp::now(),
            attempt: self.number,
            fingerprint: None,
            step: None,
            witness: None,
        };
        if let Some(first) = merge.edits.first() {
            let step = uuid::Uuid::new_v4().to_string();
            record.step = Some(step.clone());
            record.witness = Some(Witness { path: first.path.clone(), digest: first.version.digest() });
            // Saved first, so that a landing that is killed is known to have been undone if it is.
            self.task.save_landing(&record)?;
            undoable::write(&store.data_home, &self.task, &step, &merge.edits)?;
        } else if let Some(earlier) = self.task.landing()? {
            record.step = earlier.step;
            record.witness = earlier.witness;
        }
        // What the task took back stays on record, in case this landing is undone.
        let changed: BTreeSet<_> = changes.sources.iter().map(|change| &change.path).collect();
        let files: Vec<_> = files
            .iter()
            .filter(|file| changed.contains(&file.path) || changes.is_ignored(&file.path))
            .collect();
        let landed = files.iter().map(|file| Edit { path: file.path.clone(), version: file.after.clone() });
        nur_changes::apply(&self.directory().join(LANDED), &landed.collect::<Vec<_>>())?;
        let mark = |file: &FileChange| match file.after {
            Version::Absent => Version::File { mode: 0o600, bytes: Vec::new() },
            _ => Version::Absent,
        };
        let marks: Vec<_> =
            files.iter().map(|file| Edit { path: file.path.clone(), version: mark(file) }).collect();
        nur_changes::apply(&self.directory().join(LANDED_DELETIONS), &marks)?;

        // Several partial landings may add up to the whole.
        let rest = if left.is_empty() {
            Merge::default()
        } else {
            nur_changes::merge(project, &copy.file_changes(changes, &left)?)?
        };
        let left = rest.edits.len() + rest.conflicts.len();
        let stranded = copy.stranded_refs()?;
        record.fingerprint = (left == 0 && stranded.is_empty()).then(|| changes.fingerprint());
        self.task.save_landing(&record)?;
        let mut ignored = copy.changed_ignored(changes)?;
        ignored.retain(|path| !is_given(path));
        Ok(Landed {
            written: merge.edits.into_iter().map(|edit| edit.path).collect(),
            left,
            ignored,
            stranded,
            copy: copy.tree().into(),
            check: None,
        })
    }
}

impl Task {
    /// Whether all of its work is in the project or on a branch, and that has not been undone.
    pub fn is_landed(&self, store: &Store) -> bool {
        let Ok(Some(landing)) = self.landing() else { return false };
        let Ok(Some(attempt)) = self.attempt(landing.attempt) else { return false };
        let is_superseded =
            self.rivals().is_ok_and(|rivals| rivals.iter().all(|rival| rival.number != attempt.number));
        let has_gone_on =
            attempt.is_working() || attempt.progress.ended_at.is_some_and(|ended| ended > landing.at);
        if landing.fingerprint.is_none()
            || is_superseded
            || has_gone_on && landing.fingerprint != Some(attempt.progress.fingerprint)
        {
            return false;
        }
        let holds = |witness: &Witness| {
            Version::read(&self.assignment.project, &witness.path)
                .is_ok_and(|now| now.digest() == witness.digest)
        };
        landing.witness.as_ref().is_some_and(holds)
            || landing.step.is_none_or(|step| !undoable::is_undone(&store.data_home, self, &step))
    }

    /// The first line of its prompt.
    pub fn title(&self) -> String {
        let line = self.assignment.input.text.lines().map(str::trim).find(|line| !line.is_empty());
        line.map_or_else(
            || format!("The work of session {}", self.short_id()),
            |line| line.chars().take(72).collect(),
        )
    }
}

impl Store {
    /// Deletes what killed processes have left, and the copies of tasks that were landed whole a week
    /// ago, unless they hold anything that was not.
    pub fn sweep(&self) {
        self.sweep_leftovers();
        for task in self.all() {
            let Ok(Some(landing)) = task.landing() else { continue };
            let holds_nothing_more = || -> Option<bool> {
                let [attempt] = &task.attempts().ok()?[..] else { return None };
                let copy = attempt.copy().ok()?;
                let changes = copy.changes().ok()?;
                Some(
                    !attempt.is_in_use()
                        && copy.stranded_refs().ok()?.is_empty()
                        && !copy.holds_ignored_work(&changes).ok()?
                        && landing.fingerprint == Some(changes.fingerprint()),
                )
            };
            let is_old = Timestamp::now().duration_since(landing.at) > KEPT_AFTER_LANDING;
            if is_old && task.is_landed(self) && holds_nothing_more() == Some(true) {
                let _ = task.remove();
            }
        }
    }
}
