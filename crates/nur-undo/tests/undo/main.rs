mod baseline;
mod files;
mod git;
#[cfg(target_os = "linux")]
mod observed;
mod random;
mod review;
mod sandbox;
mod store;

use std::{
    collections::BTreeMap,
    fs,
    os::unix::{ffi::OsStringExt, fs::MetadataExt},
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::{Duration, Instant},
};

use nur_fs::OpenFiles;
use nur_undo::{CallKind, Cause, History, Label, Options, Recorder, Report, Selection};
use tempfile::TempDir;

/// Each path's type and mode, and its content or target.
type Snapshot = BTreeMap<PathBuf, (u32, Vec<u8>)>;

/// How the recorder learns what a command does.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    /// A real sandbox announces each write.
    Observed,
    Watched,
    Scanned,
}

const WAYS: &[Way] =
    if cfg!(target_os = "linux") { &[Way::Observed, Way::Watched, Way::Scanned] } else { &[Way::Scanned] };

struct Project {
    way: Way,
    options: Options,
    recorder: Recorder,
    history: History,
    sandbox: Option<sandbox::Observed>,
    scratch: TempDir,
}

impl Project {
    fn new(way: Way, setup: &str) -> Self {
        Self::with(way, setup, |_| {})
    }

    fn with(way: Way, setup: &str, adjust: impl FnOnce(&mut Options)) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let base = scratch.path().canonicalize().unwrap();
        let mut options = Options::new(base.join("project"), base.join("store"));
        options.watch = way != Way::Scanned;
        adjust(&mut options);
        fs::create_dir(&options.root).unwrap();
        fs::write(
            base.join(".gitconfig"),
            "[user]\nname = a\nemail = a@example.com\n[init]\ndefaultBranch = main\n",
        )
        .unwrap();
        let recorder = Recorder::new(options.clone());
        let history = History::new(options.clone());
        let mut project = Self { way, options, recorder, history, sandbox: None, scratch };
        project.user(setup);
        project.restart();
        project
    }

    /// As a new process would.
    fn restart(&mut self) {
        self.recorder.finish_prompt();
        self.recorder = Recorder::new(self.options.clone());
        self.sandbox =
            (self.way == Way::Observed).then(|| sandbox::Observed::new(&self.options.root, &self.recorder));
    }

    fn path(&self, name: &str) -> PathBuf {
        self.options.root.join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn prepared(&self, mut command: Command, script: &str) -> Command {
        command.args(["-ec", script]).current_dir(&self.options.root);
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.scratch.path());
        command.env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    /// Runs a script as the person would, and returns its output.
    fn user(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        shell.env_clear();
        run(self.prepared(shell, script))
    }

    /// A script of the agent's, which the caller must run between the beginning and end of a call.
    fn agent(&self, script: &str) -> Command {
        self.prepared(
            self.sandbox.as_ref().map_or_else(|| Command::new("sh"), sandbox::Observed::shell),
            script,
        )
    }

    fn during(&self, call: CallKind, work: impl FnOnce()) {
        let running = self.recorder.begin(call).unwrap();
        work();
        self.recorder.end(running).unwrap();
    }

    fn call(&self) -> CallKind {
        if self.way == Way::Observed { CallKind::Observed } else { CallKind::Unobserved }
    }

    fn command(&self, script: &str) {
        self.during(self.call(), || {
            self.recorder.note_command(script);
            run(self.agent(script));
        });
    }

    fn write_tool(&self, name: &str, content: &str) {
        let path = self.path(name);
        self.during(CallKind::Files(vec![path.clone()]), || {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, content).unwrap();
        });
    }

    fn next_prompt(&self) {
        self.recorder.start_prompt(Label::default());
    }

    /// A child that another test has just forked holds copies of this one's descriptors until it starts
    /// its program. Undo would take it for a program that is writing to those files.
    fn idle_history(&self) -> &History {
        // Some tests keep a file open on purpose.
        let deadline = Instant::now() + Duration::from_secs(2);
        while has_any(&self.options.root, &OpenFiles::of_descendants()) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(5));
        }
        &self.history
    }

    /// Ends the prompt and undoes it.
    fn undo(&self) -> Report {
        self.undo_some(&Selection::All)
    }

    fn undo_some(&self, selection: &Selection) -> Report {
        self.recorder.finish_prompt();
        let last = self.history.prompts().unwrap().pop().expect("a prompt to undo");
        self.idle_history().undo(&[last], selection).unwrap()
    }

    /// Leaves the store as a kill at this moment would.
    fn kill(&mut self) {
        self.user("cp -a ../store ../killed");
        self.restart();
        self.user("rm -r ../store; mv ../killed ../store");
    }

    /// All but git's own files.
    fn snapshot(&self) -> Snapshot {
        let mut all = snapshot(&self.options.root);
        all.retain(|path, _| !path.ancestors().skip(1).any(|parent| parent.ends_with(".git")));
        all
    }

    fn stored_bytes(&self) -> usize {
        let files = snapshot(&self.options.store).into_iter().filter(|(path, _)| !path.ends_with("ballast"));
        files.map(|(_, (_, content))| content.len()).sum()
    }

    /// Each conflict's path in the project, and its cause.
    fn conflicts(&self, report: &Report) -> Vec<(String, Cause)> {
        let name = |path: &Path| path.strip_prefix(&self.options.root).unwrap().display().to_string();
        report.conflicts.iter().map(|conflict| (name(&conflict.path), conflict.cause.clone())).collect()
    }

    #[track_caller]
    fn assert_is(&self, expected: &Snapshot, context: &str) {
        let now = self.snapshot();
        let differing: Vec<_> =
            now.keys().chain(expected.keys()).filter(|path| now.get(*path) != expected.get(*path)).collect();
        assert!(differing.is_empty(), "{:?}, {context}: {differing:?}", self.way);
    }
}

fn run(mut command: Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end().into()
}

fn has_any(directory: &Path, open: &OpenFiles) -> bool {
    let files = ignore::WalkBuilder::new(directory).standard_filters(false).build().flatten();
    !open.is_empty() && files.filter_map(|file| file.metadata().ok()).any(|file| open.contains(&file))
}

fn snapshot(directory: &Path) -> Snapshot {
    let mut all = Snapshot::new();
    for entry in fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        let metadata = path.symlink_metadata().unwrap();
        let content = if metadata.is_dir() {
            all.extend(snapshot(&path));
            Vec::new()
        } else if metadata.is_symlink() {
            path.read_link().unwrap().into_os_string().into_vec()
        } else {
            fs::read(&path).unwrap()
        };
        all.insert(path, (metadata.mode(), content));
    }
    all
}
