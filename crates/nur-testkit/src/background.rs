//! Sessions that run with no terminal.

use serde_json::Value;

use crate::{Context, Output, wait_until};

/// A detached session. Dropping it stops the session, so that a failed test leaves no process.
pub struct Detached<'a> {
    pub id: String,
    test: &'a Context,
}

impl Context {
    /// Runs `nur -p PROMPT --detach`.
    pub fn detach(&self, prompt: &str, args: &[&str]) -> Detached<'_> {
        let output = self.run(&[&["-p", prompt, "--detach"], args].concat()).success();
        Detached { id: output.stdout.trim_end().into(), test: self }
    }

    /// What `nur ps` lists.
    pub fn ps(&self) -> Vec<Value> {
        serde_json::from_value(self.run(&["ps", "--output", "json"]).success().json()).expect("a list")
    }

    /// The only session that `nur ps` lists.
    pub fn only_session(&self) -> Detached<'_> {
        wait_until("a session to be listed", || self.ps().len() == 1);
        Detached { id: self.ps()[0]["id"].as_str().expect("an id").into(), test: self }
    }
}

impl Detached<'_> {
    /// Its entry in `nur ps`, or `null`.
    pub fn listed(&self) -> Value {
        self.test.ps().into_iter().find(|entry| entry["id"] == *self.id).unwrap_or_default()
    }

    pub fn wait_for_state(&self, state: &str) {
        wait_until(&format!("the session to be {state}"), || self.listed()["state"] == state);
    }

    pub fn wait(&self) -> Output {
        self.test.run(&["wait", &self.id])
    }

    pub fn answer(&self, words: &str) -> Output {
        self.test.run(&["answer", &self.id, words])
    }

    pub fn pid(&self) -> u64 {
        self.listed()["pid"].as_u64().expect("a live session")
    }

    /// Ends its process with no warning.
    pub fn crash(&self) {
        self.test.sh(&format!("kill -9 {}", self.pid()));
        self.wait_for_state("crashed");
    }
}

impl Drop for Detached<'_> {
    fn drop(&mut self) {
        self.test.run(&["stop", &self.id]);
    }
}
