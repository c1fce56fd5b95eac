//! `/login`, `/logout` and the first run: from a provider to a key to a model that answers.

#![forbid(unsafe_code)]

mod browser;
mod flow;
mod logout;
mod status;
mod steps;

pub use browser::{PASTE_HINT, Page, has_sign_in, sign_in};
pub use flow::{complete_setup, log_in};
pub use logout::log_out;
pub use status::{describe_keys, why_unused};
pub use steps::Login;
