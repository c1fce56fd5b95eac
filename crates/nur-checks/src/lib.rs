//! What must hold when the model says that it is done. Each check is a [`FinishCheck`], which the
//! agent's loop is given.

#![forbid(unsafe_code)]

mod activity;
mod command;
mod detect;
mod project;
mod schema;

pub use activity::{Activity, Mark};
pub use command::{CheckResult, run};
pub use nur_agent::FinishCheck;
pub use project::{ProjectChecks, Rounds};
pub use schema::{OutputSchema, SchemaCheck, SchemaError};
