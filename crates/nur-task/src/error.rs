use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no task `{0}`; `nur ps --all` lists them")]
    NotFound(String),
    #[error("`{0}` is the start of more than one task's id")]
    Ambiguous(String),
    #[error("there is no project here to copy; go to the project's directory")]
    NoProject,
    #[error("this is a task's copy of the project; do that from the project itself")]
    InsideCopy,
    #[error("task {0} is still working; `nur wait {0}` waits for it, and `nur stop {0}` ends it")]
    Working(String),
    #[error("the project {} is not there any more", .0.display())]
    ProjectGone(PathBuf),
    #[error("the task changed nothing at {}; `nur diff ID --stat` lists what it changed", .0.display())]
    NotChanged(PathBuf),
    #[error("the project changed each time that the merged result was checked; try again when it is at rest")]
    Restless,
    /// What another process found wrong with its settings.
    #[error("{0}")]
    Refused(String),
    /// What else another process reported.
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    Files(#[from] nur_changes::Error),
    #[error(transparent)]
    Copy(#[from] nur_copy::Error),
    #[error(transparent)]
    Undo(#[from] nur_undo::Error),
}

impl Error {
    /// Whether the mistake is in what was asked for, as opposed to a failure.
    fn is_misuse(&self) -> bool {
        matches!(
            self,
            Self::NotFound(_)
                | Self::Ambiguous(_)
                | Self::Refused(_)
                | Self::NoProject
                | Self::InsideCopy
                | Self::Working(_)
                | Self::NotChanged(_)
                | Self::Copy(
                    nur_copy::Error::InsideProject(_)
                        | nur_copy::Error::NoRepository(_)
                        | nur_copy::Error::BranchName(_)
                )
        )
    }
}

impl From<Error> for nur_agent::Halt {
    fn from(error: Error) -> Self {
        if error.is_misuse() { Self::invalid(error.to_string()) } else { Self::error(error) }
    }
}
