//! Ranked search over a source tree ([`CodeIndex`]) and over a file of notes ([`Notes`]).
//!
//! Both rank by BM25 over words, where `parseHttpHeader` and `parse_http_header` have the same three.
//! Given a [`Model`], they also compare embeddings, and fuse the two rankings. The model loads and
//! the vectors fill on a thread of their own; until then a search answers by keyword and says so.
//!
//! # Decisions
//!
//! - **The files are the truth.** A store is a folder of checksummed parts that never change, and
//!   an entry counts only while it matches the disk. So processes share a store without locks, and
//!   a part that is damaged, lost or mostly stale is mended the same way: its files are read again.
//! - **A store holds no text**, only paths, hashes of words, and vectors. Hits are read from the files.
//! - **Chunks come from the look of the lines**, so every language works and no grammar is linked.
//! - **The encoder is a page of code over one matrix library.** A tensor framework would add
//!   megabytes and relocations to a program that mostly runs without it. The `embeddings` feature
//!   holds it, with the download and the endpoint client.
//!
//! Every call blocks, so an async caller makes it from a thread.

mod chunks;
mod code;
mod keywords;
mod meaning;
mod notes;
mod parallel;
mod ranking;
mod store;
mod words;

use std::{
    io,
    path::{Path, PathBuf},
};

pub use code::{CodeIndex, CodeOptions, Found, Hit, Query, Status};
pub use meaning::{Embedder, Model, Progress};
#[cfg(feature = "embeddings")]
pub use meaning::{Endpoint, Hub};
pub use notes::{Note, Notes, NotesOptions};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("could not use {}: {cause}", path.display())]
    File { path: PathBuf, cause: String },
    #[error("{} was written by a newer version, so it is left alone; update, or delete it", .0.display())]
    Newer(PathBuf),
    /// The embedding model could not be fetched, read or run.
    #[error("{0}")]
    Model(String),
    /// A note that cannot be saved or found.
    #[error("{0}")]
    Note(String),
}

pub type Result<T> = std::result::Result<T, Error>;

/// For `map_err`.
fn at(path: &Path) -> impl Fn(io::Error) -> Error {
    move |error| Error::File { path: path.into(), cause: error.to_string() }
}

/// Names a piece of content.
fn fingerprint(bytes: impl AsRef<[u8]>) -> u64 {
    let hash = blake3::hash(bytes.as_ref());
    u64::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index]))
}
