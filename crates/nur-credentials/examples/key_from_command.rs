//! Runs a key command: `cargo run -p nur-credentials --example key_from_command -- "echo some-key"`.

use std::{env, error::Error};

use nur_credentials::KeyCommand;
use nur_process::{Environment, Supervisor};
use nur_providers::Credentials;

fn main() -> Result<(), Box<dyn Error>> {
    nur_process::become_warden_if_asked();
    let script = env::args().nth(1).ok_or("usage: key_from_command COMMAND")?;
    let command =
        KeyCommand::new(script, ".", Environment::from_iter(env::vars_os()), Supervisor::default(), |_| {});
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    println!("The key has {} characters.", runtime.block_on(command.key(None))?.len());
    Ok(())
}
