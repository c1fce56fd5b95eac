//! The crate through its public interface, with real programs as hooks.

mod commands;
mod contracts;
mod requests;
mod snapshots;

use std::{fs, path::PathBuf, time::Duration};

use nur_hooks::{Action, Environment, Event, Hook, Hooks, Supervisor, Surroundings, Trigger, Verdict};
use serde_json::json;
use tempfile::TempDir;

nur_process::warden_in_tests!();

/// A directory for hooks to run in.
struct Project(TempDir);

impl Project {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    async fn run(&self, hooks: impl IntoIterator<Item = Hook>, event: Event) -> Verdict {
        let surroundings = Surroundings {
            supervisor: Supervisor::default(),
            shell: "/bin/sh".into(),
            directory: self.0.path().into(),
            environment: Environment::from_iter([("PATH", "/usr/bin:/bin")]),
        };
        Hooks::new(hooks).run(event, &surroundings).await
    }
}

fn hook(trigger: Trigger, action: Action) -> Hook {
    Hook { timeout: Duration::from_secs(60), ..Hook::new("check", trigger, action) }
}

fn command(trigger: Trigger, line: &str) -> Hook {
    hook(trigger, Action::Command(line.into()))
}

fn bash_call(trigger: Trigger, line: &str) -> Event {
    Event {
        session_id: "session-1".into(),
        cwd: "/project".into(),
        tool_name: Some("bash".into()),
        tool_aliases: vec!["shell".into()],
        tool_input: Some(json!({ "command": line })),
        command: Some(line.into()),
        ..Event::new(trigger)
    }
}
