//! Compares two versions of a project, and names the tests that the second has edited or removed.
//!
//! `cargo run -p nur-verify --example edited_tests -- OLD_DIRECTORY NEW_DIRECTORY 'cargo test'`

use std::{env, error::Error, path::Path};

use nur_changes::{Baseline, Ignores};
use nur_verify::{Options, Tests};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [old, new, command] = arguments.as_slice() else {
        println!("Give the old directory, the new one and the command that runs the tests.");
        return Ok(());
    };
    let store = tempfile::tempdir()?;
    let baseline = Baseline::capture(Path::new(old), store.path(), &Ignores::default())?;
    let changes = baseline.changes(Path::new(new))?;
    let tests = Tests::new(&Options::new(command), &baseline)?;
    for path in tests.restoration(&baseline, Path::new(new), &changes)?.edited {
        println!("{}", path.display());
    }
    Ok(())
}
