//! A real sandbox that puts each write to a recorder. The test program is its launcher.

use std::{
    env,
    os::unix::process::CommandExt,
    path::Path,
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
};

use nur_sandbox::{Backend, Enclosure, Observer, Policy, Sandbox};
use nur_undo::{Author, Caller, Recorder, Write};
use tokio::sync::oneshot;

const AS_SHELL: &str = "UNDO_TEST_SHELL";

extern "C" fn before_main() {
    if env::var_os(AS_SHELL).is_some() {
        nur_sandbox::enter_if_asked();
        panic!("{}", Command::new("sh").args(env::args_os().skip(1)).exec());
    }
}

#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
static BEFORE_MAIN: extern "C" fn() = before_main;

pub(crate) struct Observed {
    enclosure: Enclosure,
    /// Whether writes count as those of a job that has outlived its prompt.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub is_job: Arc<AtomicBool>,
    /// Dropping it ends the runtime's thread.
    _alive: oneshot::Sender<()>,
}

struct Forward(Recorder, Arc<AtomicBool>);

impl Forward {
    fn caller(&self, thread: u32) -> Caller {
        Caller { author: if self.1.load(Relaxed) { Author::Job } else { Author::Prompt }, thread }
    }
}

impl Observer for Forward {
    fn try_admit(&self, thread: u32, write: &Write) -> bool {
        self.0.try_admit(self.caller(thread), write)
    }

    fn admit(&self, thread: u32, write: &Write, _: &dyn Fn() -> bool) -> Result<(), String> {
        self.0.admit(self.caller(thread), write).map_err(|error| error.to_string())
    }
}

impl Observed {
    /// With Landlock, which leaves all of `.git` open to commands.
    pub(crate) fn new(project: &Path, recorder: &Recorder) -> Self {
        let base = project.parent().unwrap();
        let options = nur_sandbox::Options {
            launcher: env::current_exe().unwrap(),
            home: base.join("home"),
            temp_dir: base.join("tmp"),
            state_dir: base.join("state"),
            ..Default::default()
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let refuse: nur_sandbox::Decide = Arc::new(|_| Box::pin(async { Err("No network.".into()) }));
        let sandbox =
            runtime.block_on(async { Sandbox::new(options, Backend::Landlock { abi: 2 }, refuse) }).unwrap();
        let is_job = Arc::<AtomicBool>::default();
        sandbox.observe(Arc::new(Forward(recorder.clone(), is_job.clone())));
        let policy =
            Policy { project: project.into(), writable: vec![base.join("remote")], ..Policy::default() };
        let (alive, dropped) = oneshot::channel();
        thread::spawn(move || runtime.block_on(dropped));
        Self { enclosure: sandbox.enclose(policy, "").unwrap(), is_job, _alive: alive }
    }

    pub(crate) fn shell(&self) -> Command {
        let mut command = self.enclosure.command();
        command.env(AS_SHELL, "1").envs(self.enclosure.env().iter().cloned());
        command
    }
}
