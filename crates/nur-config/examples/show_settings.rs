//! Prints the settings that differ from the defaults here, and what waits for consent.

use nur_config::{Origin, Overrides};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let env = std::env::vars_os().collect();
    let config = nur_config::load(&std::env::current_dir()?, &env, &Overrides::default())?;
    for row in config.rows().iter().filter(|row| row.origin != Origin::Default) {
        println!("{}  # {}", row.assignment(), row.origin);
    }
    for term in &config.consent.waiting {
        println!("waits for consent, in {}: {}", term.file, term.text);
    }
    Ok(())
}
