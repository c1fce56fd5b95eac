mod cases;
mod random;

use std::{
    collections::BTreeMap,
    fs,
    os::unix::{ffi::OsStringExt, fs::MetadataExt},
    path::{Path, PathBuf},
    process::Command,
};

use nur_undo::{Call, History, Options, Recorder, Report};
use tempfile::TempDir;

/// Each path's type and mode, and its content or target.
type Snapshot = BTreeMap<PathBuf, (u32, Vec<u8>)>;

struct Project {
    scratch: TempDir,
    options: Options,
    recorder: Recorder,
    history: History,
}

impl Project {
    fn new(setup: &str) -> Self {
        Self::with(setup, |_| {})
    }

    fn with(setup: &str, adjust: impl FnOnce(&mut Options)) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let base = scratch.path().canonicalize().unwrap();
        let mut options = Options::new(base.join("project"), base.join("store"));
        adjust(&mut options);
        fs::create_dir(&options.root).unwrap();
        let (recorder, history) = (Recorder::new(options.clone()), History::new(options.clone()));
        let project = Self { scratch, options, recorder, history };
        project.user(setup);
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.options.root.join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn user(&self, script: &str) {
        let status =
            Command::new("sh").args(["-ec", script]).current_dir(&self.options.root).status().unwrap();
        assert!(status.success(), "{script}");
    }

    fn during(&mut self, call: Call, work: impl FnOnce(&mut Self)) {
        let running = self.recorder.begin(call).unwrap();
        work(self);
        self.recorder.end(running).unwrap();
    }

    fn command(&mut self, script: &str) {
        self.during(Call::Command, |project| project.user(script));
    }

    fn write_tool(&mut self, name: &str, content: &str) {
        let path = self.path(name);
        self.during(Call::Files(vec![path.clone()]), |_| {
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, content).unwrap();
        });
    }

    /// Ends the prompt and undoes it.
    fn undo(&mut self) -> Report {
        self.recorder.finish_prompt();
        let last = self.history.prompts().unwrap().pop().expect("a prompt to undo");
        self.history.undo(&[last], &[]).unwrap()
    }

    fn snapshot(&self) -> Snapshot {
        snapshot(&self.options.root)
    }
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
