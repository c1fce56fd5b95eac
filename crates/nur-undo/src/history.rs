use std::{
    collections::HashSet,
    ffi::{OsStr, OsString},
    fs,
    io::Write,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use crate::{
    Action, Changed, Error, Label, Options, Report,
    entry::{Digest, Version},
    error::{At, found},
    head,
    log::{Header, Log},
    merge::{self, during_command},
    plan::Planner,
    report::listing,
    restore,
    store::{Store, is_in_use, private},
};

/// What has been recorded in one project, by any process.
#[derive(Clone, Debug)]
pub struct History {
    options: Options,
    store: Store,
}

/// A prompt that changed something.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prompt {
    pub label: Label,
    path: PathBuf,
}

/// A file before and after some prompts. `None` where there was no such file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comparison {
    pub path: PathBuf,
    pub before: Option<Vec<u8>>,
    pub now: Option<Vec<u8>>,
}

impl History {
    pub fn new(options: Options) -> Self {
        Self { store: Store::new(&options), options }
    }

    /// The prompts that can be undone, oldest first.
    pub fn prompts(&self) -> Result<Vec<Prompt>, Error> {
        let undone = self.undone()?;
        let mut paths = self.store.list("prompt")?;
        paths.retain(|path| !undone.contains(&name(path)));
        let prompt = |path: PathBuf| Some(Prompt { label: Log::read_header(&path)?.labels.pop()?, path });
        Ok(paths.into_iter().filter_map(prompt).collect())
    }

    fn undone(&self) -> Result<HashSet<OsString>, Error> {
        let undos = [self.store.list("undo")?, self.store.list("pending")?].concat();
        Ok(undos.iter().filter_map(|path| Log::read_header(path)).flat_map(|header| header.reverts).collect())
    }

    /// What the prompts changed.
    pub fn changed(&self, prompts: &[Prompt]) -> Result<Vec<Changed>, Error> {
        let logs = read(prompts)?;
        let changed = merge::steps(&logs).into_iter().map(|(path, steps)| Changed {
            path: path.into(),
            action: Action::between(steps[0].before.entry, steps[steps.len() - 1].after.entry),
            during_command: during_command(&steps),
        });
        Ok(listing(changed.collect()))
    }

    /// Visits each file that the prompts changed, and that is still not as it was before them.
    pub fn compare(&self, prompts: &[Prompt], mut visit: impl FnMut(Comparison)) -> Result<(), Error> {
        let content = |version: Version| version.entry.digest().map(|_| version.bytes);
        for (path, steps) in merge::steps(&read(prompts)?) {
            let Ok(now) = Version::at(path, self.options.max_file_bytes) else { continue };
            let (before, now) = (content(steps[0].before.load().at(path)?), content(now));
            if before != now {
                visit(Comparison { path: path.into(), before, now });
            }
        }
        Ok(())
    }

    /// Takes back the prompts, given oldest first, but for the paths in `keep` and their directories.
    pub fn undo(&self, prompts: &[Prompt], keep: &[PathBuf]) -> Result<Report, Error> {
        let _lock = self.store.lock()?;
        let undone = self.undone()?;
        if prompts.iter().any(|prompt| undone.contains(&name(&prompt.path))) {
            return Err(Error::AlreadyUndone);
        }
        if prompts.iter().any(|prompt| is_in_use(&prompt.path)) {
            return Err(Error::Busy);
        }
        let logs = read(prompts)?;
        let header = Header {
            labels: prompts.iter().map(|prompt| prompt.label.clone()).collect(),
            reverts: prompts.iter().map(|prompt| name(&prompt.path)).collect(),
            head: head::position(&self.options.root),
        };
        let head_moved = logs.iter().any(|log| log.header.head != header.head);
        let pending = self.store.new_path("pending");
        let conflicts = self.planner(header)?.write(&logs, keep, &pending)?;
        let mut report = self.finish(&pending)?;
        report.conflicts.extend(conflicts);
        Ok(Report { head_moved, gaps: logs.into_iter().flat_map(|log| log.gaps).collect(), ..report })
    }

    /// Finishes an undo that was cut short, if there is one.
    pub fn resume(&self) -> Result<Option<Report>, Error> {
        if self.store.list("pending")?.is_empty() {
            return Ok(None);
        }
        let _lock = self.store.lock()?;
        self.store.list("pending")?.last().map(|pending| self.finish(pending)).transpose()
    }

    /// Takes back the last undo, if there is one, even if it was cut short.
    pub fn redo(&self) -> Result<Option<Report>, Error> {
        if self.undone()?.is_empty() {
            return Ok(None);
        }
        let _lock = self.store.lock()?;
        for pending in self.store.list("pending")? {
            self.finish(&pending)?;
        }
        let Some(undo) = self.store.list("undo")?.pop() else { return Ok(None) };
        // A plan that exists is of a redo that was cut short.
        let plan = undo.with_extension("redo");
        let mut conflicts = Vec::new();
        if !plan.exists() {
            let log = Log::read(&undo)?;
            let header = Header { reverts: Vec::new(), ..log.header.clone() };
            conflicts = self.planner(header)?.write(&[log], &[], &plan)?;
        }
        let mut report = self.apply(&plan)?;
        report.conflicts.extend(conflicts);
        fs::remove_file(&undo).at(&undo)?;
        Ok(Some(report))
    }

    /// The paths that undo or redo has changed under a session since it last asked.
    pub fn take_reverted(&self, session: &str) -> Result<Vec<PathBuf>, Error> {
        let path = self.reverted_path(session);
        let Some(bytes) = found(fs::read(&path)).at(&path)? else { return Ok(Vec::new()) };
        found(fs::remove_file(&path)).at(&path)?;
        let names = bytes.split(|byte| *byte == 0).filter(|name| !name.is_empty());
        let mut paths: Vec<PathBuf> = names.map(|name| OsStr::from_bytes(name).into()).collect();
        paths.sort();
        paths.dedup();
        Ok(paths)
    }

    fn reverted_path(&self, session: &str) -> PathBuf {
        self.store.directory.join(Digest::of(session.as_bytes()).hex()).with_extension("reverted")
    }

    fn planner(&self, header: Header) -> Result<Planner<'_>, Error> {
        Planner::new(&self.store, self.options.max_file_bytes, header)
    }

    fn finish(&self, pending: &Path) -> Result<Report, Error> {
        let report = self.apply(pending)?;
        fs::rename(pending, pending.with_extension("undo")).at(pending)?;
        Ok(report)
    }

    fn apply(&self, plan: &Path) -> Result<Report, Error> {
        let log = Log::read(plan)?;
        let (changed, conflicts) = restore::apply(&log, self.options.max_file_bytes);
        let names = changed.iter().flat_map(|changed| [changed.path.as_os_str().as_bytes(), b"\0"]);
        let names = names.collect::<Vec<_>>().concat();
        for session in log.header.labels.iter().map(|label| &label.session).collect::<HashSet<_>>() {
            let path = self.reverted_path(session);
            private().create(true).open(&path).and_then(|mut file| file.write_all(&names)).at(&path)?;
        }
        Ok(Report { labels: log.header.labels, changed, conflicts, ..Report::default() })
    }
}

fn read(prompts: &[Prompt]) -> Result<Vec<Log>, Error> {
    prompts.iter().map(|prompt| Log::read(&prompt.path)).collect()
}

fn name(path: &Path) -> OsString {
    path.file_name().unwrap_or_default().into()
}
