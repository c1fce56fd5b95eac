//! The slash commands. [`COMMANDS`] is their one table: a session is given it, and `/help`, completion
//! and the generated reference all come from it.
//!
//! The public modules are the parts that nur's subcommands share with a slash command.

#![forbid(unsafe_code)]

mod arguments;
mod basic;
mod budget;
mod context;
mod directories;
pub mod doctor;
mod extensions;
mod help;
mod mcp;
mod memory;
mod mode;
mod model;
pub mod permissions;
mod sessions;
pub mod settings;
mod table;
mod task;
mod undo;
mod work;

pub use table::COMMANDS;
