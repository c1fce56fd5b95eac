//! The files in nur's data home that every process shares and other programs read: the live
//! status, the log of spend, the prompt history and the diagnostic log.
//!
//! No lock is needed. A file that is polled is replaced by a rename, and a log gains one whole line
//! for each write. Status changes several times a step, so a thread writes it, off the step's path.
//!
//! ```
//! let directory = tempfile::tempdir()?;
//! let home = nur_home::Home::create(directory.path())?;
//! home.remember_prompt("fix the failing test")?;
//! assert_eq!(home.recent_prompts(), ["fix the failing test"]);
//! # Ok::<(), std::io::Error>(())
//! ```

#![forbid(unsafe_code)]

mod files;
mod home;
mod muse;
mod results;
mod spend;
mod status;

pub use home::Home;
pub use results::SavedResults;
pub use spend::{Spend, SpendRecord, Totals};
pub use status::{Pricing, Status, StatusBoard};
