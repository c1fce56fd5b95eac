//! What is stored of a task. Each file is JSON with a version, and is replaced whole.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use nur_changes::{Error, OnPath};
use nur_config::Overrides;
use nur_protocol::{Input, Outcome};
use nur_session::Spend;
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};

const FORMAT: u32 = 1;

/// What has to hold for work to count as verified.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Goal {
    /// For a shell.
    pub command: String,
    /// Globs of more files that count as tests.
    pub protect: Vec<String>,
    /// Globs of files that do not.
    pub unprotect: Vec<String>,
}

/// What a task was asked to do. It never changes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub project: PathBuf,
    /// Where it was started, relative to the project.
    pub directory: PathBuf,
    pub input: Input,
    pub goal: Option<Goal>,
    /// Whether nobody is expected to watch it, as opposed to a session that merely has a copy.
    pub is_unattended: bool,
    /// Whether its attempts run at once.
    pub is_parallel: bool,
    /// The flags that it was started with, less any key.
    pub overrides: Overrides,
    pub created_at: Timestamp,
}

/// How one attempt stands. Once it has begun, only the process that works in it writes this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    pub stage: Stage,
    /// If it redoes an earlier attempt on a newer tree, what the model is told of that one.
    pub redoes: Option<String>,
    /// Each conversation that has worked in the copy, oldest first.
    pub sessions: Vec<String>,
    pub goal: Option<Goal>,
    pub spend: Spend,
    pub ended_at: Option<Timestamp>,
    /// Of the last prompt.
    pub outcome: Option<Outcome>,
    /// The fingerprint of the sources when the last prompt ended.
    pub fingerprint: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    #[default]
    Copying,
    /// With the reason. Nothing has run in the copy.
    CopyFailed(String),
    /// The sources have been captured, and it waits for the attempts before it.
    Queued,
    Started,
}

/// What the last landing wrote to the project.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LandingRecord {
    pub(crate) at: Timestamp,
    pub(crate) attempt: u32,
    /// Of the attempt's sources, if all of them were landed.
    pub(crate) fingerprint: Option<String>,
    /// The name of its step in undo's history. There is none if it wrote no file.
    pub(crate) step: Option<String>,
    /// One file that it wrote, which tells an undone landing from one that undo has forgotten.
    pub(crate) witness: Option<Witness>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Witness {
    pub(crate) path: PathBuf,
    pub(crate) digest: String,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

/// `None` if there is no such file.
pub(crate) fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Error> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        bytes => bytes.on("read", path)?,
    };
    if serde_json::from_slice(&bytes).is_ok_and(|file: Versioned<IgnoredAny>| file.version > FORMAT) {
        return Err(Error::NewerFormat(path.into()));
    }
    serde_json::from_slice(&bytes).map(Some).map_err(|_| Error::Damaged(path.into()))
}

pub(crate) fn write(path: &Path, content: &impl Serialize) -> Result<(), Error> {
    let json = serde_json::to_vec(&Versioned { version: FORMAT, content }).map_err(io::Error::from);
    json.and_then(|json| nur_fs::replace(path, json)).on("write", path)
}
