//! `cargo run -p nur-update --example update_program -- PROGRAM MANIFEST_URL PUBLIC_KEY`

use std::{env, error::Error};

use nur_update::Updater;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [program, manifest_url, public_key] =
        arguments.try_into().map_err(|_| "usage: update_program PROGRAM MANIFEST_URL PUBLIC_KEY")?;
    println!("{:?}", Updater { program: program.into(), manifest_url, public_key }.update().await?);
    Ok(())
}
