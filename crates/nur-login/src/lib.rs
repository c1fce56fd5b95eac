//! `/login`, `/logout` and the first run: from a provider to a key to a model that answers.

#![forbid(unsafe_code)]

mod flow;
mod logout;
mod steps;

pub use flow::{complete_setup, log_in};
pub use logout::forget_keys;
pub use steps::Login;
