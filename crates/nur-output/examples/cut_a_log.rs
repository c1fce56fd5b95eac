//! Shows what a model would see of standard input.
//!
//! `cargo test 2>&1 | cargo run -p nur-output --example cut_a_log -- 5000`

use std::{error::Error, io::Read};

use nur_output::{Source, clean, cut};

fn main() -> Result<(), Box<dyn Error>> {
    let max_chars = std::env::args().nth(1).map_or(Ok(12_000), |limit| limit.parse())?;
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes)?;
    println!(
        "{}",
        cut(&clean(&String::from_utf8_lossy(&bytes)), Source::Command, max_chars, "Raise the limit.")
    );
    Ok(())
}
