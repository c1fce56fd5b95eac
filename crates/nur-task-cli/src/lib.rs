//! The command line of tasks. Each subcommand returns a [`Report`], which the program prints.

#![forbid(unsafe_code)]

mod flags;
mod land;
mod report;
mod scratch;
mod session;

pub use flags::TaskFlags;
pub use land::{Drop, Land};
pub use report::Report;
pub use scratch::check_in_copy;
pub use session::{Placed, place};
