//! Sessions on disk: an append-only journal with one writer, and a store that finds them again.
//!
//! - **The journal is the truth.** Each append is one `write`, and any prefix of the file is a
//!   session. The head beside it is only a cache for listings, and is rebuilt when it is lost.
//! - **A message is stored once.** A compaction or a rewind writes a checkpoint that names the
//!   surviving messages by their offsets. Resuming reads back to the last checkpoint, so its cost
//!   follows the live context and not the size of the file.
//! - **Nothing waits for the disk.** What was written survives the death of the process. A power
//!   cut may lose the last seconds, which leaves a prefix.
//!
//! ```
//! use nur_model::{Message, UserKind};
//! use nur_session::Store;
//!
//! let directory = tempfile::tempdir()?;
//! let store = Store::new(directory.path());
//! let mut journal = store.create("/project".as_ref());
//! journal.append(Message::user(UserKind::Prompt, "fix the build").into())?;
//! let id = journal.id().to_owned();
//! drop(journal);
//!
//! assert_eq!(store.resume(&id)?.messages()[0].text(), "fix the build");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod error;
mod export;
mod files;
mod head;
mod journal;
mod key;
mod legacy;
mod log;
mod record;
mod replay;
mod spend;
mod store;
mod transcript;

pub use error::Error;
pub use export::{Format, PREFACE};
pub use head::Head;
pub use journal::{Journal, Mark};
pub use key::Key;
pub use record::{Change, Setup, Subagent, VERSION};

pub use spend::Spend;
pub use store::Store;
pub use transcript::{Entry, Hit};
