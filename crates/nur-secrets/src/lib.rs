//! Finds the secrets around a project, and keeps their values out of text.
//!
//! [`Secrets`] learns values from keys, variables and files such as `.env`, and keeps up as files
//! come and go. Its [`Masker`] puts [`MASK`] in their place. [`Masker::restore`] stops that mark from
//! being written back over the real value.
//!
//! ```
//! use nur_secrets::Secrets;
//!
//! let secrets = Secrets::default();
//! secrets.add_variable("PGPASSWORD", "hunter22");
//! secrets.add_variable("POSTGRES_PASSWORD", "postgres");
//! assert_eq!(secrets.masker().mask("postgres took hunter22"), "postgres took [masked]");
//! ```
//!
//! # Decisions
//!
//! - **Only what could be a secret is masked.** A plain word or a number turns up in ordinary text,
//!   where a mask would mislead the reader and give the value away as well.
//! - **A value is never forgotten.** A log may hold it long after its file has changed.
//! - **One pass over the text** finds every value, so the cost does not grow with their number.
//! - **Masking catches accidents.** It does not recognise a secret that has been encoded.

#![forbid(unsafe_code)]

mod colour;
mod diff;
mod files;
mod guess;
mod masker;
mod parse;
mod patterns;
mod restore;
mod scanner;
mod secrets;
mod shown;
mod stream;

pub use masker::{MASK, Masker};
pub use restore::{WouldLoseSecret, has_mask};
pub use scanner::OutputScanner;
pub use secrets::Secrets;
pub use stream::MaskedStream;
