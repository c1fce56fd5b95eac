//! One agent with a home, a repository and a model of its own, and what a run of it costs.

use std::{
    fs::{self, File},
    process::Command,
    sync::{Arc, mpsc},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context as _, Result, ensure};
use nur_testkit::{Context, Reply, Request};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, waitpid};

use super::agents::Agent;
use crate::{
    process::{descendants, memory_kb},
    shell::output,
};

pub(super) struct Track<'a> {
    pub agent: &'a Agent,
    pub test: Context,
}

pub(super) struct Run {
    pub started: Instant,
    pub wall: Duration,
    /// Of all its processes.
    pub cpu: Duration,
    /// Of its largest process.
    pub peak_kb: u64,
    pub output: String,
    pub steps: Vec<Step>,
}

/// A request of the conversation itself, and not one for a title or the like.
pub(super) struct Step {
    pub request: Request,
    pub answered: Instant,
    /// Of all the agent's processes. It is read only at the last step of several.
    pub memory_kb: u64,
}

impl<'a> Track<'a> {
    pub(super) fn new(agent: &'a Agent) -> Self {
        // Codex refuses a home below the system's temporary directory.
        let test = Context::below("/var/tmp".as_ref());
        let test = test.env("PATH", "/usr/bin:/bin").env("SHELL", "/bin/bash").env("TERM", "xterm-256color");
        test.lenient();
        test.write("README.md", "# A small project\n");
        test.write(".gitignore", ".crush/\n");
        Self { agent, test: agent.configure(test).git() }
    }

    /// The agent, started by the words of `wrapper` if there are any.
    pub(super) fn command(&self, wrapper: &[&str]) -> Command {
        let mut words =
            wrapper.iter().map(AsRef::as_ref).chain(self.agent.program.iter().map(|word| word.as_path()));
        let mut command = self.test.program(words.next().expect("an agent has a program"));
        command.args(words);
        command
    }

    pub(super) fn version(&self) -> Result<String> {
        let said = output(self.command(&[]).arg("--version"))?;
        let mut words = said.split_whitespace().map(|word| word.trim_start_matches('v'));
        Ok(words.find(|word| semver::Version::parse(word).is_ok()).context("it names no version")?.into())
    }

    /// Runs it headless, and answers with `replies` in order.
    pub(super) fn run(&self, replies: Vec<Reply>, limit: Duration) -> Result<Run> {
        let expected = replies.len();
        let steps = self.script(replies);
        let log = self.test.root.join("output");
        let peak = self.test.root.join("peak");
        // The peak that the kernel gives for a direct child would start from this process's own.
        let mut command = self.command(&["/usr/bin/time", "-qf%M", &format!("-o{}", peak.display())]);
        let file = File::create(&log)?;
        command.args(self.agent.headless).arg("Do the steps").stdout(file.try_clone()?).stderr(file);

        let (has_ended, ending) = mpsc::channel::<()>();
        let watchdog = thread::spawn(move || {
            let is_late = ending.recv_timeout(limit) == Err(mpsc::RecvTimeoutError::Timeout);
            if is_late {
                kill_descendants();
            }
            is_late
        });
        let cpu_before = cpu_of_children();
        let started = Instant::now();
        let status = command.status().context("could not start GNU time")?;
        let wall = started.elapsed();
        drop(has_ended);
        let was_late = watchdog.join().expect("it does not panic");
        end_leftovers();

        let output = String::from_utf8_lossy(&fs::read(log)?).into_owned();
        let steps = std::mem::take(&mut *steps.lock());
        ensure!(!was_late, "it was stopped after {limit:?}");
        ensure!(
            status.success() && steps.len() == expected,
            "{status} after {} requests: {output:.600}",
            steps.len()
        );
        let peak_kb = fs::read_to_string(peak)?.trim().parse()?;
        Ok(Run { started, wall, cpu: cpu_of_children() - cpu_before, peak_kb, output, steps })
    }

    fn script(&self, replies: Vec<Reply>) -> Arc<Mutex<Vec<Step>>> {
        let steps = Arc::new(Mutex::new(Vec::new()));
        let recorded = steps.clone();
        let shell_tool = self.agent.shell_tool;
        self.test.respond(move |request| {
            if !request.tool_names().iter().any(|name| name == shell_tool) {
                return Reply::text("A title");
            }
            let mut steps = recorded.lock();
            let is_last_of_several = !steps.is_empty() && steps.len() + 1 == replies.len();
            let memory_kb = if is_last_of_several { memory_of_agent() } else { 0 };
            let reply = replies.get(steps.len()).cloned().unwrap_or_else(|| Reply::text("Done."));
            steps.push(Step { request: request.clone(), answered: Instant::now(), memory_kb });
            reply.usage(1000, 10)
        });
        steps
    }
}

/// The first descendant is GNU time, and the second the agent.
fn memory_of_agent() -> u64 {
    descendants(std::process::id())
        .get(1)
        .and_then(|&agent| memory_kb(agent, "Rss:").ok())
        .unwrap_or_default()
}

fn kill_descendants() -> Vec<Pid> {
    let pids: Vec<_> = descendants(std::process::id())
        .into_iter()
        .filter_map(|pid| Pid::from_raw(pid.cast_signed()))
        .collect();
    for &pid in &pids {
        let _ = kill_process(pid, Signal::KILL);
    }
    pids
}

/// Ends what an agent has left running, which adds its time to that of this process's children.
pub(super) fn end_leftovers() {
    while let Some(&child) = kill_descendants().first() {
        let _ = waitpid(Some(child), WaitOptions::empty());
    }
}

fn cpu_of_children() -> Duration {
    // SAFETY: the struct holds only numbers, and the call fills it.
    let usage = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    duration(usage.ru_utime) + duration(usage.ru_stime)
}
