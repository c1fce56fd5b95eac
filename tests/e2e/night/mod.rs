//! Work that is left alone: it keeps going, needs no terminal, and keeps its questions.

mod background;
mod limits;
mod questions;
mod terminal;

use nur_testkit::{Context, Reply, wait_until};
use serde_json::json;

/// A command that makes the file `began`, and ends once the test writes the file `go`.
fn held_command() -> Reply {
    Reply::bash("echo once >> began; until [ -e go ]; do sleep 0.02; done")
}

fn wait_for_file(test: &Context, name: &str) {
    wait_until(name, || test.exists(name));
}

/// A job that holds a pipe open. The thread ends when the job has.
fn watched_job(test: &Context) -> (Reply, std::thread::JoinHandle<()>) {
    test.sh("mkfifo held");
    let held = test.path("held");
    let reader = std::thread::spawn(move || drop(std::fs::read(held)));
    let job = json!({ "command": "exec 3> held; touch up; sleep 300", "background": true });
    (
        Reply::call("bash", job)
            .and_call("bash", json!({ "command": "until [ -e up ]; do sleep 0.02; done" })),
        reader,
    )
}
