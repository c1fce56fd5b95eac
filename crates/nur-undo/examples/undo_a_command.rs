//! Runs a shell command in the current directory, lists what it changed, and takes it back.
//!
//! `cargo run -p nur-undo --example undo_a_command -- 'echo hello > greeting.txt'`

use std::{env, error::Error, process::Command};

use nur_undo::{CallKind, History, Options, Recorder, Selection};

fn main() -> Result<(), Box<dyn Error>> {
    let command = env::args().nth(1).unwrap_or_else(|| "echo hello > greeting.txt".into());
    let store = tempfile::tempdir()?;
    let options = Options::new(env::current_dir()?.canonicalize()?, store.path());

    let recorder = Recorder::new(options.clone());
    let call = recorder.begin(CallKind::Unobserved)?;
    let status = Command::new("sh").args(["-c", &command]).status();
    recorder.end(call)?;
    recorder.finish_prompt();
    println!("The command ended with {}", status?);

    let history = History::new(options);
    let report = history.undo(&history.prompts()?, &Selection::All)?;
    for changed in report.changed {
        println!("Undo: {:?} {}", changed.action, changed.path.display());
    }
    for gap in report.gaps {
        println!("Out of reach: {gap:?}");
    }
    Ok(())
}
