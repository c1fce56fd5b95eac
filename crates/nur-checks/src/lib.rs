//! What must hold when the model says that it is done. Each check is a [`FinishCheck`], which the
//! agent's loop is given.

#![forbid(unsafe_code)]

mod detect;
mod project;
mod schema;

pub use nur_agent::FinishCheck;
pub use project::ProjectChecks;
pub use schema::{OutputSchema, SchemaCheck, SchemaError};
