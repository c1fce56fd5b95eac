//! Lists what a search from the working directory would cover.

use std::{
    env,
    io::{self, Write},
};

fn main() -> io::Result<()> {
    let here = env::current_dir()?;
    let walk = nur_walk::Walk::seen_from(&here, &here, env::home_dir().as_deref());
    for entry in walk.builder(|_| true).build().flatten() {
        writeln!(io::stdout(), "{}", entry.path().display())?;
    }
    Ok(())
}
