//! Decides whether something that an agent wants to do may run, must ask, or is refused.
//!
//! [`Policy::decide`] takes a [`Call`] and returns a [`Verdict`]: the decision, the reason, the rule
//! that settled it, and narrow rules that would allow the call next time. It changes nothing, and
//! looks at the file system only to resolve paths.
//!
//! ```
//! use nur_permissions::{Decision, Mode, Place, Policy, Rule};
//!
//! let mut policy = Policy::new(Mode::Auto, Place::project("/src/app", "/home/me"));
//! policy.add(Rule::parse(Decision::Deny, "bash:git push --force*", "permissions.toml")?);
//!
//! let verdict = policy.decide_command("cargo test && env git -C . push origin -f");
//! assert_eq!(verdict.decision, Decision::Deny);
//! # Ok::<(), nur_permissions::RuleError>(())
//! ```
//!
//! # Decisions
//!
//! - **Commands are parsed.** A line is taken apart into every program that it would start and
//!   every file that it would open, and the strictest verdict among the parts wins.
//! - **Allow is literal and deny is generous.** An allow rule matches a part as it is written. A
//!   deny or ask rule also matches it with the flags reordered, bundled or spelled long.
//! - **Doubt asks.** Where a part is known only at run time and could turn out to be a denied
//!   command, the verdict is to ask, whatever the mode.
//! - **The sandbox is the wall.** No parser can see what a script does, so rules on paths are also
//!   handed to a sandbox, through [`Policy::denied_paths`].

#![forbid(unsafe_code)]

mod call;
mod command_pattern;
mod decide;
mod decision;
mod fold;
mod foreign;
mod glob;
mod judge;
mod mode;
mod paths;
mod place;
mod policy;
mod programs;
mod rule;
mod shell;
mod word;

pub use call::{Action, Call, Verdict};
pub use decision::{Access, Decision};
pub use mode::{Mode, UnknownMode};
pub use nur_rule::RuleError;
pub use place::Place;
pub use policy::{Confinement, Policy};
pub use programs::is_loader;
pub use rule::{Rule, tool_matches};
pub use shell::{MAX_COMMAND_BYTES, MAX_NESTING};
