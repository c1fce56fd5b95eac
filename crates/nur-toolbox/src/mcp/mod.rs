//! A process's MCP servers: keeping them in step with the settings, and what they offer.

mod offers;
mod servers;
mod setup;

pub use servers::Servers;
pub use setup::{Report, log_in, log_in_to, log_out, reports, unknown};
