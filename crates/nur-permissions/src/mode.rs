use std::{fmt, str::FromStr};

/// What happens to a call that no rule covers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Reads run, and nothing may be changed.
    Plan,
    /// Everything asks, and allow rules are off.
    Never,
    /// Reading the project runs, and the rest asks.
    #[default]
    Manual,
    /// As `Manual`, and edits in the project run.
    AcceptEdits,
    /// As `Manual`, and known build and test commands run.
    AutoEdit,
    /// Everything inside the project and the sandbox runs.
    Auto,
    /// Decides as `Auto` does. What follows a failure is up to the caller.
    OnFailure,
    /// Everything that is not denied runs, with no sandbox.
    Yolo,
}

impl Mode {
    pub const ALL: [Self; 8] = [
        Self::Manual,
        Self::AcceptEdits,
        Self::AutoEdit,
        Self::Auto,
        Self::OnFailure,
        Self::Plan,
        Self::Never,
        Self::Yolo,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::Never => "never",
            Self::Manual => "manual",
            Self::AcceptEdits => "accept-edits",
            Self::AutoEdit => "auto-edit",
            Self::Auto => "auto",
            Self::OnFailure => "on-failure",
            Self::Yolo => "yolo",
        }
    }

    /// Whether everything inside the project and the sandbox runs.
    pub fn is_auto(self) -> bool {
        matches!(self, Self::Auto | Self::OnFailure)
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("there is no mode `{0}`; use one of {modes}", modes = Mode::ALL.map(Mode::name).join(", "))]
pub struct UnknownMode(String);

impl FromStr for Mode {
    type Err = UnknownMode;

    fn from_str(text: &str) -> Result<Self, UnknownMode> {
        match text.trim().to_ascii_lowercase().as_str() {
            "on-request" => Ok(Self::Manual),
            name => Self::ALL.into_iter().find(|mode| mode.name() == name).ok_or(UnknownMode(text.into())),
        }
    }
}
