use std::path::PathBuf;

/// What a system call is about to do, unless it fails. Paths are absolute, with links resolved as
/// the call will resolve them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Write {
    /// Opens a file for writing. No further call is seen until it is truncated.
    Open {
        path: PathBuf,
        append: bool,
        /// Nothing was there when the call was made.
        creates: bool,
    },
    Truncate(PathBuf),
    /// Makes a directory, a link or an empty file where there is nothing.
    Create(PathBuf),
    Remove(PathBuf),
    SetMode(PathBuf),
    Rename {
        from: PathBuf,
        to: PathBuf,
    },
    /// Each takes the other's place.
    Exchange(PathBuf, PathBuf),
    /// Gives a file a second name.
    Link {
        from: PathBuf,
        to: PathBuf,
    },
    /// Gives a file or a directory a name that is not observed, such as one in `$TMPDIR`.
    Export(PathBuf),
    /// The reverse: `from` is not observed, and may not be visible outside the sandbox.
    Import {
        from: PathBuf,
        to: PathBuf,
    },
    /// The caller cannot be inspected, so this may be any of the above.
    Unknown,
}
