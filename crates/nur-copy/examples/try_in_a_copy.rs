//! Runs a command in a private copy of the current directory, and lists what it changed there.
//!
//! `cargo run -p nur-copy --example try_in_a_copy -- sh -c 'cargo fmt'`

use std::{env, error::Error, process::Command, time::Instant};

use nur_copy::{Options, Placement, PrivateCopy};

fn main() -> Result<(), Box<dyn Error>> {
    let started = Instant::now();
    let directory = tempfile::tempdir()?.keep();
    let options = Options::new(env::current_dir()?.canonicalize()?, &directory);
    let mut copy = PrivateCopy::create(Options { placement: Placement::detect(), ..options })?;
    copy.enter()?;
    copy.capture()?;
    copy.fill()?;
    println!("{:?} at {} in {:?}", copy.placement(), copy.root().display(), started.elapsed());

    if let Some(program) = env::args_os().nth(1) {
        let variables = copy.changed_variables(&env::vars_os().collect());
        Command::new(program)
            .args(env::args_os().skip(2))
            .current_dir(copy.root())
            .envs(variables)
            .status()?;
    }
    for change in copy.changes()?.sources {
        println!("{:?} {}", change.kind, change.path.display());
    }
    // Its overlays go with this process.
    println!("The copy is in {}", directory.display());
    Ok(())
}
