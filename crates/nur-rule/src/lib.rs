//! What the reader of settings and the judge of calls must agree on: how a permission rule is
//! spelled, and which names hold settings, credentials or tasks.
//!
//! ```
//! use nur_rule::RuleText;
//!
//! let rule: RuleText = "Bash(cargo test:*)".parse()?;
//! assert_eq!(rule.to_string(), "Bash:cargo test *");
//! # Ok::<(), nur_rule::RuleError>(())
//! ```

#![forbid(unsafe_code)]

mod claude_tools;
mod credentials;
mod hosts;
mod path_glob;
mod protected;
mod syntax;
mod task_runners;

pub use claude_tools::{claude_names, tools_for_claude_name};
pub use credentials::{BUILD_SETTINGS, CONFIG_CREDENTIALS, HOME_CREDENTIALS, is_secret_name};
pub use hosts::{ALL_PACKAGES, HOST_GROUPS, HostGroup};
pub use path_glob::{Anchors, PathGlob};
pub use protected::{
    GIT_CONTROLS, HOME_SETTINGS, OTHER_AGENTS_SETTINGS, PLAIN_GIT_SETTINGS, PROJECT_SETTINGS, holds_settings,
};
pub use syntax::{RuleError, RuleText};
pub use task_runners::{JUSTFILES, MAKEFILES, task_files};
