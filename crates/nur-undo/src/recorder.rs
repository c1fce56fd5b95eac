use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use crate::{
    Error, Label, Options, Reason,
    baseline::{Baseline, Look},
    entry::Version,
    log::Record,
    recording::Recording,
};

/// Linux gives up on a path after as many.
const MAX_LINKS: usize = 40;
/// The pause between glimpses starts here, and grows by this many times what each one took.
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const BACKOFF: u32 = 20;

/// A call that may write.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Call {
    /// It writes these files, which may be ignored or outside the project, and makes their parents.
    Files(Vec<PathBuf>),
    /// It may change anything in the project.
    Command,
}

/// A call that has begun. Give it back to [`Recorder::end`], however the call ends.
#[derive(Debug)]
#[must_use]
pub struct Running(Option<Vec<(PathBuf, Result<Version, Reason>)>>);

/// Records what calls change. Calls may overlap. Its methods block.
#[derive(Debug)]
pub struct Recorder {
    baseline: Baseline,
    prompt: Recording,
    commands: usize,
    /// The paths of the running file calls, which no command is charged with.
    claimed: Vec<PathBuf>,
    /// Before the next glimpse. One that failed leaves its error for the command's end.
    pause: Result<Duration, Error>,
}

impl Recorder {
    /// Touches nothing yet.
    pub fn new(options: Options) -> Self {
        let prompt = Recording::new(options.clone(), Label::default());
        Self {
            baseline: Baseline::new(options),
            prompt,
            commands: 0,
            claimed: Vec::new(),
            pause: Ok(FIRST_PAUSE),
        }
    }

    /// Starts on the baseline, in a thread that nothing waits for but the first command.
    pub fn prepare(&mut self) {
        self.baseline.prepare();
    }

    /// The calls from here on are undone as one.
    pub fn start_prompt(&mut self, label: Label) {
        self.prompt = Recording::new(self.prompt.options.clone(), label);
    }

    /// The files and links that this prompt has left changed so far.
    pub fn changed_files(&self) -> Vec<PathBuf> {
        self.prompt.changed_files()
    }

    /// Lets the prompt be undone.
    pub fn finish_prompt(&mut self) {
        self.start_prompt(Label::default());
    }

    /// After an error the call may still run, but it cannot be undone.
    pub fn begin(&mut self, call: Call) -> Result<Running, Error> {
        match call {
            Call::Files(paths) => {
                self.prompt.write(|_| Ok(()))?;
                if self.commands > 0 {
                    self.record_commands()?;
                }
                let paths = affected(&paths);
                self.claimed.extend(paths.iter().cloned());
                Ok(Running(Some(paths.into_iter().map(|path| (path.clone(), self.read(&path))).collect())))
            }
            Call::Command => {
                let caught_up =
                    if self.commands > 0 { self.record_commands() } else { self.baseline.catch_up() };
                self.prompt.write(|log| log.write(&Record::CommandBegan).and_then(|()| log.flush()))?;
                self.prompt.unfinished += 1;
                caught_up?;
                self.commands += 1;
                Ok(Running(None))
            }
        }
    }

    pub fn end(&mut self, call: Running) -> Result<(), Error> {
        let recorded = match call.0 {
            Some(files) => self.end_files(files),
            None => self.end_command(),
        };
        recorded.and(self.prompt.flush())
    }

    /// How long to wait before calling [`Self::glimpse`]. `None` unless a command is running.
    pub fn next_glimpse(&self) -> Option<Duration> {
        self.pause.as_ref().ok().copied().filter(|_| self.commands > 0)
    }

    /// Saves what the running commands have changed so far, in case this process dies before they end.
    pub fn glimpse(&mut self) {
        let Some(pause) = self.next_glimpse() else { return };
        let started = Instant::now();
        let saved =
            self.baseline.changes(self.prompt.started, Look::Glimpse, |path, versions| match versions {
                Ok(versions) if !self.claimed.contains(&path) => self.prompt.glimpse(path, versions),
                _ => Ok(()),
            });
        self.pause = saved.and_then(|()| self.prompt.flush()).map(|()| pause + started.elapsed() * BACKOFF);
    }

    fn end_command(&mut self) -> Result<(), Error> {
        self.commands -= 1;
        self.record_commands()?;
        self.prompt.unfinished = self.prompt.unfinished.saturating_sub(1);
        self.prompt.write(|log| log.write(&Record::CommandEnded))
    }

    fn end_files(&mut self, files: Vec<(PathBuf, Result<Version, Reason>)>) -> Result<(), Error> {
        // While the paths are still claimed, so that the baseline takes them in unrecorded.
        let caught_up = if self.commands > 0 { self.record_commands() } else { Ok(()) };
        self.claimed.retain(|claimed| files.iter().all(|(path, _)| path != claimed));
        for (path, before) in files {
            let after = self.read(&path);
            self.prompt.record(path, before.and_then(|before| Ok((before, after?))), false)?;
        }
        caught_up
    }

    fn record_commands(&mut self) -> Result<(), Error> {
        std::mem::replace(&mut self.pause, Ok(FIRST_PAUSE))?;
        self.baseline.changes(self.prompt.started, Look::Final, |path, versions| {
            if self.claimed.contains(&path) { Ok(()) } else { self.prompt.record(path, versions, true) }
        })
    }

    fn read(&self, path: &Path) -> Result<Version, Reason> {
        Version::at(path, self.prompt.options.max_file_bytes)
    }
}

/// The real paths that writing these may change: each link followed, and each parent yet to be made.
fn affected(paths: &[PathBuf]) -> Vec<PathBuf> {
    let mut affected = Vec::new();
    for path in paths {
        let through = |link: &PathBuf| Some(in_real_parent(&link.parent()?.join(link.read_link().ok()?)));
        for path in std::iter::successors(Some(in_real_parent(path)), through).take(MAX_LINKS) {
            let missing = path.ancestors().skip(1).take_while(|parent| parent.symlink_metadata().is_err());
            affected.extend(missing.map(Path::to_path_buf));
            affected.push(path);
        }
    }
    affected.sort();
    affected.dedup();
    affected
}

/// Resolves all of a path but its last name, as far as it exists.
fn in_real_parent(path: &Path) -> PathBuf {
    let Some(parent) = path.parent() else { return path.into() };
    let mut real = parent.canonicalize().unwrap_or_else(|_| in_real_parent(parent));
    match path.file_name() {
        Some(name) => real.push(name),
        None => drop(real.pop()),
    }
    real
}
