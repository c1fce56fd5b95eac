//! Joins `nur-index` to a session: the project's [code index](code), and [notes] that outlast a
//! session, each with its tool. Both are made from the settings when they are first needed.

#![forbid(unsafe_code)]

pub mod code;
mod code_tool;
mod engines;
pub mod notes;
mod notes_tool;
mod plur;
mod recall;

pub use code_tool::CodeSearch;
pub use engines::off_thread;
pub use notes_tool::MemoryTool;
pub use recall::Recall;
