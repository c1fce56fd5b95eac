//! Runs a command in the current directory, and lists the sources that it changed.
//!
//! `cargo run -p nur-changes --example what_changed -- touch new.txt`

use std::{env, error::Error, process::Command};

use nur_changes::{Baseline, Ignores};

fn main() -> Result<(), Box<dyn Error>> {
    let root = env::current_dir()?;
    let store = tempfile::tempdir()?;
    let baseline = Baseline::capture(&root, store.path(), &Ignores::default())?;
    if let Some(program) = env::args_os().nth(1) {
        Command::new(program).args(env::args_os().skip(2)).status()?;
    }
    for change in baseline.changes(&root)?.sources {
        println!("{:?} {}", change.kind, change.path.display());
    }
    Ok(())
}
