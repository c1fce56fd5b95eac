//! Lists what the index of the repository in the current directory holds, and the files with its refs.
//!
//! `cargo run -p nur-git --example staged`

use std::{env, error::Error, fs};

use nur_git::{Directories, Index};

fn main() -> Result<(), Box<dyn Error>> {
    let Some(directories) = Directories::of(&env::current_dir()?) else {
        println!("This directory has no repository.");
        return Ok(());
    };
    let bytes = fs::read(directories.own.join("index"))?;
    let index = Index::parse(&bytes).ok_or("the index is split or damaged")?;
    index.for_each(|path, _| println!("staged: {}", String::from_utf8_lossy(path)));
    for path in nur_git::ref_files(&directories.common) {
        println!("refs: {}", path.display());
    }
    Ok(())
}
