//! The command line of tasks. Each subcommand returns a [`Report`], which the program prints.

#![forbid(unsafe_code)]

mod flags;
mod follow;
mod land;
mod report;
mod scratch;
mod session;
mod start;

pub use flags::TaskFlags;
pub use follow::{Named, listing};
pub use land::{Drop, Land, diff};
pub use report::Report;
pub use scratch::check_in_copy;
pub use session::{Placed, place};
pub use start::Start;
