use std::{
    collections::{HashMap, HashSet},
    ffi::{OsStr, OsString},
    fs,
    io::Write,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use crate::{
    baseline,
    entry::Digest,
    error::{At, Error, found},
    log::{Label, Log, Preface},
    options::Options,
    steps::{Library, Source},
    store::{Store, has_extension, id, is_in_use, private},
};

/// What has been recorded in one project, by any process.
#[derive(Clone, Debug)]
pub struct History {
    pub(crate) root: PathBuf,
    pub(crate) store: Store,
}

/// A prompt that changed something, or what jobs changed after theirs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prompt {
    /// For jobs, that of the latest prompt when they began to write.
    pub label: Label,
    pub(crate) path: PathBuf,
}

impl Prompt {
    fn read(path: PathBuf) -> Option<Self> {
        Some(Self { label: Preface::read(&path)?.header.labels.pop()?, path })
    }

    /// Names it for good, and sorts in the order of recording.
    pub fn id(&self) -> &OsStr {
        id(&self.path)
    }
}

/// What undos have taken back, by the ids of logs.
#[derive(Default)]
pub(crate) struct Undone {
    pub whole: HashSet<OsString>,
    /// Those among them that left files for a cause that may pass.
    pub retryable: HashSet<OsString>,
    parts: HashMap<OsString, HashSet<OsString>>,
}

impl History {
    pub fn new(options: Options) -> Self {
        Self { store: Store::new(&options), root: options.root }
    }

    /// The prompts that can be undone, oldest first.
    pub fn prompts(&self) -> Result<Vec<Prompt>, Error> {
        baseline::recover(&self.store)?;
        self.list(&["open", "prompt"])
    }

    /// What jobs changed after the prompts that started them, oldest first. These can be undone and
    /// compared like prompts.
    pub fn later_changes(&self) -> Result<Vec<Prompt>, Error> {
        self.list(&["jobs", "later"])
    }

    /// Those that have been undone but for files that were in use or in conflict, which
    /// [`Selection::Only`](crate::Selection::Only) can still take back.
    pub fn retryable(&self) -> Result<Vec<Prompt>, Error> {
        let undone = self.undone()?;
        let paths = self.store.list(&["open", "prompt", "jobs", "later"])?.into_iter();
        Ok(paths.filter(|path| undone.retryable.contains(id(path))).filter_map(Prompt::read).collect())
    }

    fn list(&self, extensions: &[&str; 2]) -> Result<Vec<Prompt>, Error> {
        let undone = self.undone()?;
        let mut paths = self.store.list(extensions)?;
        paths.retain(|path| !undone.whole.contains(id(path)));
        let prompts = paths.into_iter().filter_map(Prompt::read);
        // A log that was not finished is there whether or not anything came of it.
        let is_worth_listing = |prompt: &Prompt| {
            !has_extension(&prompt.path, &extensions[..1])
                || self.has_effect(prompt)
                || extensions[0] == "open" && is_in_use(&prompt.path)
        };
        Ok(prompts.filter(is_worth_listing).collect())
    }

    fn has_effect(&self, prompt: &Prompt) -> bool {
        self.library(std::slice::from_ref(prompt)).is_ok_and(|library| {
            library.logs().any(|log| !log.out_of_reach.is_empty() || log.commands_unfinished > 0)
                || !library.steps().is_empty()
        })
    }

    pub(crate) fn undone(&self) -> Result<Undone, Error> {
        let mut undone = Undone::default();
        for Preface { header, coverage } in
            self.store.list(&["undo", "pending"])?.iter().filter_map(|path| Preface::read(path))
        {
            undone.whole.extend(header.reverts.iter().map(|name| id(name.as_ref()).to_owned()));
            let logs = coverage.logs.iter().map(|name| id(name.as_ref()).to_owned());
            undone.retryable.extend(logs.filter(|_| coverage.can_be_retried));
            for name in coverage.logs.iter().filter(|_| !coverage.paths.is_empty()) {
                undone
                    .parts
                    .entry(id(name.as_ref()).into())
                    .or_default()
                    .extend(coverage.paths.iter().cloned());
            }
        }
        Ok(undone)
    }

    pub(crate) fn library(&self, prompts: &[Prompt]) -> Result<Library, Error> {
        let mut undone = self.undone()?;
        let source = |prompt: &Prompt| {
            Ok(Source {
                log: self.read(&prompt.path)?,
                reverted: undone.parts.remove(prompt.id()).unwrap_or_default(),
            })
        };
        let first = prompts.iter().map(|prompt| &prompt.path).min();
        Ok(Library {
            sources: prompts.iter().map(source).collect::<Result<_, Error>>()?,
            others: Vec::new(),
            pushes: first.map(|first| self.store.pushes_since(first)).transpose()?.unwrap_or_default(),
        })
    }

    /// A plan, with the logs that it takes back and those that they do, as far as the store has them.
    pub(crate) fn library_of_plan(&self, plan: &Path) -> Result<Library, Error> {
        let log = Log::read(plan)?;
        let mut names = log.preface.coverage.logs.clone();
        let mut others = Vec::new();
        while let Some(name) = names.pop() {
            if let Ok(other) = self.read(&self.store.directory.join(name)) {
                names.extend(other.preface.coverage.logs.iter().cloned());
                others.push(other);
            }
        }
        Ok(Library { sources: vec![Source { log, reverted: HashSet::new() }], others, pushes: Vec::new() })
    }

    /// The log may have been finished since it was listed.
    fn read(&self, path: &Path) -> Result<Log, Error> {
        Log::read(path).or_else(|error| {
            let finished = if has_extension(path, &["open"]) { "prompt" } else { "later" };
            Log::read(&path.with_extension(finished)).map_err(|_| error)
        })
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

    /// On a full disk a session goes untold, which is no reason to fail an undo.
    pub(crate) fn tell_sessions<'a>(&self, labels: &[Label], paths: impl Iterator<Item = &'a Path>) {
        let names = paths.flat_map(|path| [path.as_os_str().as_bytes(), b"\0"]).collect::<Vec<_>>().concat();
        for session in labels.iter().map(|label| &label.session).collect::<HashSet<_>>() {
            let _ = private()
                .create(true)
                .open(self.reverted_path(session))
                .and_then(|mut file| file.write_all(&names));
        }
    }

    fn reverted_path(&self, session: &str) -> PathBuf {
        self.store.directory.join(Digest::of(session.as_bytes()).hex()).with_extension("reverted")
    }
}
