//! An append-only file of changes, with the contents that they name.
//!
//! Each record is its length as four bytes, then its postcard encoding. A small content's bytes
//! follow its record, and a large one is a file beside the log. A torn end is left out when reading.

mod reader;
mod writer;

use std::ffi::OsString;

pub use reader::{Event, Log, Preface};
use serde::{Deserialize, Serialize};
pub use writer::{Blobs, Limit, Method, Writer};

use crate::{
    entry::{Digest, Entry, Extent},
    error::Reason,
};

/// What the caller knows a prompt by.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    pub session: String,
    /// Tells the prompts of a session apart.
    pub key: String,
    pub title: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Header {
    /// The prompt that made these changes, or the prompts that they take back.
    pub labels: Vec<Label>,
    /// The file names of the logs that these changes take back in full.
    pub reverts: Vec<OsString>,
    /// Where git's `HEAD` was, in version 1. Now empty.
    pub head: String,
}

/// Follows the header of an undo or a redo.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Coverage {
    /// The file names of the logs that it takes back, in full or in part, and reads contents from.
    pub logs: Vec<OsString>,
    /// The paths that it takes back, where that is only a part.
    pub paths: Vec<OsString>,
    /// The other paths were in use or in conflict, and can still be taken back by name.
    pub can_be_retried: bool,
}

/// Paths are absolute. They are not `PathBuf`s, which serde refuses unless they are UTF-8.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    pub path: OsString,
    pub before: Entry,
    pub after: Entry,
    /// It was found by comparing with the baseline, so it may not have been the agent's.
    pub during_command: bool,
}

/// A path is about to change. Unless a [`Change`] of it follows, the recorder died before it knew how.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Touch {
    pub path: OsString,
    pub before: Entry,
    /// The file is only appended to, so `before` is not saved: it is this much of the file's start.
    pub prefix: Option<Extent>,
    /// The change leaves nothing there, so another file that is found there is someone else's.
    pub removes: bool,
    /// How long after the recorder's last sign of life the change may still have gone on.
    pub grace_millis: u32,
}

/// Files were renamed, and their contents are not saved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rename {
    pub from: OsString,
    pub to: OsString,
    /// Below both. An empty one is the renamed path itself.
    pub names: Vec<OsString>,
    /// The file that was at `to`.
    pub replaced: Entry,
}

/// A large content.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Blob {
    /// Relative to the log's directory.
    pub file: OsString,
    pub extent: Extent,
}

/// Logs hold these by position, so a new one goes last.
#[derive(Debug, Serialize, Deserialize)]
pub enum Record {
    Header(Header),
    Content {
        digest: Digest,
        len: u64,
    },
    Change(Change),
    OutOfReach {
        path: OsString,
        reason: Reason,
    },
    /// An unobserved command began.
    CommandBegan,
    /// What the command changed has been recorded.
    CommandEnded,
    /// What a running command has done to a path so far. It counts only if nothing later settles it.
    Provisional(Change),
    /// It is named with its path, since a huge file's digest does not cover every byte.
    Blob {
        path: OsString,
        digest: Digest,
        blob: Blob,
    },
    Touch(Touch),
    Rename(Rename),
    /// The last rename of this path did not happen.
    RenameFailed(OsString),
    /// A file of a repository's refs, as it was when the first of them changed.
    Context {
        path: OsString,
        entry: Entry,
    },
    /// So many bytes were changed or deleted without being saved.
    Lost {
        path: OsString,
        len: u64,
        reason: Reason,
    },
    /// Something that can be rebuilt was written to.
    LeftOut,
    /// A new directory turned out to be one that can be rebuilt, so what was recorded in it is void.
    Discard(OsString),
    Coverage(Coverage),
    /// A command that may make commits, which tells them from a person's.
    GitCommand(String),
}
