//! What `nur-undo` keeps on disk. Use that crate to record and undo; this one is its lower half, and
//! knows nothing of calls, baselines or merges.
//!
//! A [`store`] holds each project's [`log`]s within a bound. A log names versions of files by their
//! [`entry`], and holds their contents, which are read through [`disk`].
//!
//! ```
//! use nur_undo_store::{
//!     entry::Version,
//!     log::{Header, Limit, Log, Method, Writer},
//!     options::Options,
//!     store::Store,
//! };
//! # let directory = tempfile::tempdir()?;
//! let store = Store::new(&Options::new("/project", directory.path()));
//! let path = "/project/notes.txt".as_ref();
//! let version = Version::file(0o644, b"old".to_vec());
//!
//! let mut writer = Writer::create(&store, "open", Header::default(), Limit::StoreAndDisk)?;
//! writer.save(path, &version, Method::Copy)?;
//! writer.flush()?;
//!
//! let saved = Log::read(&writer.path)?.version(path, version.entry).ok_or("not saved")?;
//! assert_eq!(*saved.bytes()?, *b"old");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

pub mod disk;
pub mod entry;
pub mod error;
pub mod log;
pub mod options;
pub mod store;
