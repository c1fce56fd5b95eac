//! What every OAuth client on a user's machine needs, whoever the server is.
//!
//! - A [`Callback`] is the port that the browser comes back to. Over SSH the browser cannot reach
//!   it, so the address that it ended at can be pasted instead.
//! - A [`Store`] keeps tokens in private files. A refresh token can be spent once, so whoever
//!   renews one takes the [`Lock`] first, and then reads the file again.
//!
//! ```no_run
//! use nur_oauth::{Callback, Pkce, parameter, random_token};
//!
//! # async fn sign_in() -> Result<(), nur_oauth::Error> {
//! let state = random_token()?;
//! let challenge = Pkce::new()?.challenge;
//! let callback = Callback::listen(0, "/callback").await?.expecting_state(&state);
//! println!("Send the browser off with {}, {state} and {challenge}", callback.redirect_uri());
//! println!("The code is {:?}", parameter(&callback.wait().await?, "code"));
//! # Ok(()) }
//! ```

#![forbid(unsafe_code)]

mod browser;
mod callback;
mod error;
mod pkce;
mod store;
mod tokens;

pub use browser::open_browser;
pub use callback::{Callback, parameter};
pub use error::Error;
pub use pkce::{Pkce, random_token};
pub use store::{Lock, Store};
pub use tokens::{Tokens, fetch, fetch_json, unix_time};
