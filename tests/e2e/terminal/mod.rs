//! The terminal UI, through an emulator.

mod attention;
mod dialogs;
mod drawing;
mod editing;
mod lifetime;
mod looks;
mod pickers;
mod review;

use std::fs;

use nur_testkit::{Context, Reply, Terminal};

const ENTER: &str = "\r";
const ESC: &str = "\x1b";
const UP: &str = "\x1b[A";
const DOWN: &str = "\x1b[B";
const SHIFT_TAB: &str = "\x1b[Z";

fn ctrl(letter: char) -> String {
    char::from(letter as u8 & 0x1f).into()
}

fn paste(text: &str) -> String {
    format!("\x1b[200~{text}\x1b[201~")
}

/// The project is `~/app`, so that its name takes the same room on every machine.
fn context() -> Context {
    let mut test = Context::new();
    test.project = test.home.join("app");
    fs::create_dir(&test.project).unwrap();
    test
}

/// nur, ready for a prompt.
fn ready(test: &Context, args: &[&str]) -> Terminal {
    let terminal = test.terminal(args);
    terminal.wait_for_done("mock");
    terminal
}

/// nur as `$0` of a shell script.
fn in_shell(test: &Context, script: &str) -> Terminal {
    Terminal::start(test.program("sh").args(["-c", script]).arg(nur_testkit::nur_binary()), 80, 24)
}

/// A command that says `waiting`, and ends once the test writes the file `go`.
fn waiting_command() -> Reply {
    Reply::bash("echo wait''ing; until [ -e go ]; do sleep 0.02; done")
}
