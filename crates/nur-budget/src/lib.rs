//! Ceilings on what a session may spend, with its subagents, compaction and earlier runs.

#![forbid(unsafe_code)]

mod allowance;
mod amounts;
mod ceilings;

pub use allowance::{Allowance, prompt_limit};
pub use amounts::{cost, dollars, read_dollars, read_tokens};
pub use ceilings::{Budget, COST_KEY, Ceilings, Exceeded, TOKENS_KEY};
