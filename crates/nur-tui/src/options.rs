use std::{ffi::OsString, path::PathBuf};

use crate::attention::Notifications;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Draws without colours, as `NO_COLOR` asks.
    pub no_color: bool,
    /// Shown as `~`. Files are never scanned in it, or above it.
    pub home: Option<PathBuf>,
    /// The shell command that Ctrl+G runs, with a file's name appended. `vi` if there is none.
    pub editor: Option<OsString>,
    /// Whether the draft is edited with Vim's keys.
    pub vim: bool,
    /// How the terminal takes a desktop notification. `None` sends none.
    pub notifications: Option<Notifications>,
    /// Whether the terminal's title shows what the session is doing.
    pub title: bool,
    /// Leaves `SIGHUP` alone, as under `nohup`.
    pub ignores_hangup: bool,
}
