//! Waits for a browser: `cargo run -p nur-oauth --example catch_callback`, then open the address.

use nur_oauth::{Callback, Error, parameter, random_token};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let state = random_token()?;
    let callback = Callback::listen(0, "/callback").await?.expecting_state(&state);
    println!("Open {}?code=example&state={state}", callback.redirect_uri());
    println!("The code is {:?}", parameter(&callback.wait().await?, "code"));
    Ok(())
}
