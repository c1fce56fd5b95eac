//! What a model is told before it is asked anything: the system prompt, the instruction files, and
//! the names of the skills and subagents that it may call on. Those written for Claude Code, Codex
//! and other agents are read where they are.
//!
//! All of it is read from Markdown that people write, much of it in repositories that they only
//! cloned. So a project's files never follow a link or an import out of the project, a file has a
//! size limit, and a bad one is named in a [`Problem`] while the rest still load.
//!
//! ```
//! use nur_context::{Places, Skills};
//!
//! let places = Places::of_project("/nonexistent".as_ref());
//! let found = Skills::find(&places);
//! assert!(found.value.get("review").is_some() && found.problems.is_empty());
//! ```

#![forbid(unsafe_code)]

mod agents;
mod file;
mod front_matter;
mod instructions;
mod paths;
mod places;
mod problem;
mod prompt;
mod skills;

pub use agents::{AgentDefinition, find_agents};
pub use instructions::{Instruction, InstructionFiles};
pub use places::{Places, Product};
pub use problem::{Found, Problem, Severity};
pub use prompt::{Setting, system_prompt};
pub use skills::{Skill, Skills};
