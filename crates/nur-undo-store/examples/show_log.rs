//! Prints the changes in one of the store's logs.
//!
//! `cargo run -p nur-undo-store --example show_log -- ~/.nur/undo/PROJECT/ID.prompt`

use std::{env, error::Error, path::PathBuf};

use nur_undo_store::log::Log;

fn main() -> Result<(), Box<dyn Error>> {
    let path = PathBuf::from(env::args_os().nth(1).ok_or("give the path of a log")?);
    let log = Log::read(&path)?;
    println!("{:?}", log.preface.header.labels);
    for (_, event) in &log.events {
        println!("{event:?}");
    }
    Ok(())
}
