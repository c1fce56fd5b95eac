//! Keeps a conversation within a model's window.
//!
//! A [`Gauge`] says when it is time. [`Job::plan`] then picks the mildest stage that makes room,
//! without a request, and [`Plan::carry_out`] gives the new list of messages:
//!
//! 1. Tool results from before the kept turns are shortened.
//! 2. All that came before the kept turns is summarised.
//! 3. If the kept turns are themselves too long, their older tool results are shortened.
//! 4. Failing that, their older steps are summarised too. The person's own words stay.
//!
//! A cut falls only between steps, so a call is never parted from its result. Messages that
//! survive are the same `Arc`s, so a store need not write them again. The summary is asked for
//! with a plain-text transcript and no tools, which any model takes; one that overflows goes in
//! pieces, and with no model at all a digest stands in.
//!
//! The crate keeps no history of its own. `examples/compact.rs` shows the whole round.

#![forbid(unsafe_code)]

mod gauge;
mod layout;
mod plan;
mod shorten;
mod stages;
mod summary;
mod transcript;

pub use gauge::{Breakdown, Gauge, Reading, threshold};
pub use plan::{Cause, Compacted, Job, Method, Options, Plan, WindowFull};
