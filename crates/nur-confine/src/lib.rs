//! Joins `nur-sandbox` to a session: what the settings tell the sandbox, the [`Pool`] of running
//! sandboxes, where each command is [launched](Confined), and the [rules](SessionRules) as they stand
//! once it is known how well commands are confined.
//!
//! Nothing is set up until the first command runs, so a session that runs none pays nothing, and nor
//! does a command that is refused.

#![forbid(unsafe_code)]

mod launch;
mod policy;
mod pool;
mod rules;
mod trial;

pub use launch::Confined;
pub use policy::{missing_backend, options};
pub use pool::{Pool, TURN_OFF};
pub use rules::SessionRules;
pub use trial::run_trial;
