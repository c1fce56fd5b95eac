//! What a model is told before it is asked anything: the system prompt, the instruction files, and
//! the names of the skills and subagents that it may call on.
//!
//! All of it is read from Markdown that people write, much of it in repositories that they only
//! cloned. So a project's files never follow a link out of the project, a file has a size limit,
//! and a bad one is skipped with a [`Skipped`] that names it while the rest still load.
//!
//! ```
//! use nur_context::{Places, Skills};
//!
//! let nowhere = std::path::PathBuf::from("/nonexistent");
//! let places = Places { data_home: nowhere.clone(), user_home: None, project: None, copy_state: None, cwd: nowhere };
//! let (skills, skipped) = Skills::find(&places);
//! assert!(skills.get("review").is_some() && skipped.is_empty());
//! ```

#![forbid(unsafe_code)]

mod agents;
mod front_matter;
mod instructions;
mod paths;
mod places;
mod prompt;
mod skills;

pub use agents::{AgentDefinition, find_agents};
pub use instructions::{Instruction, InstructionFiles};
pub use places::{Places, Skipped};
pub use prompt::{Setting, system_prompt};
pub use skills::{Skill, Skills};
