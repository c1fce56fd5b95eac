//! Keys for model providers that are not simply typed.
//!
//! A [`KeyCommand`] and a [`ChatGpt`] account are [`Credentials`](nur_providers::Credentials): a
//! client asks them for a key before each request, and for another when one is rejected.
//! A [`SignIn`] is the part in the browser. OpenRouter's ends in an ordinary key, for the caller
//! to save.
//!
//! ```no_run
//! use nur_credentials::{ChatGpt, SignedIn};
//!
//! # async fn sign_in() -> Result<(), nur_credentials::Error> {
//! let account = ChatGpt::new("sign-in", |_| {});
//! let sign_in = account.sign_in().await?;
//! println!("Open {}", sign_in.url());
//! let callback = sign_in.browser().await?;
//! assert!(matches!(sign_in.finish(&callback).await?, SignedIn::Account { .. }));
//! # Ok(()) }
//! ```

#![forbid(unsafe_code)]

mod chatgpt;
mod key_command;
mod openrouter;
mod sign_in;

pub use chatgpt::{ChatGpt, SignedOut};
pub use key_command::KeyCommand;
pub use nur_oauth::Error;
pub use openrouter::sign_in_to_openrouter;
pub use sign_in::{SignIn, SignedIn};
