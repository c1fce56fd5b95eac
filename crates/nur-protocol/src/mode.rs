use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize, de::IntoDeserializer};

/// What runs without asking.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Plan,
    Never,
    #[default]
    Manual,
    AutoEdit,
    AcceptEdits,
    Auto,
    OnFailure,
    Yolo,
}

impl Mode {
    /// The mode that follows this one when the person cycles through the everyday ones.
    pub fn next(self) -> Self {
        match self {
            Self::Manual => Self::AcceptEdits,
            Self::AcceptEdits => Self::Auto,
            Self::Auto => Self::Plan,
            Self::Plan | Self::Never | Self::AutoEdit | Self::OnFailure | Self::Yolo => Self::Manual,
        }
    }

    /// Whether it is made to be left alone, in the sandbox.
    pub fn runs_alone(self) -> bool {
        matches!(self, Self::Auto | Self::OnFailure)
    }

    /// What happens in it, as the end of a sentence.
    pub fn summary(self) -> &'static str {
        match self {
            Self::Plan => "nothing is changed until a plan is approved",
            Self::Never => "every call asks, and allow rules are off",
            Self::Manual => "reading the project runs, and the rest asks",
            Self::AutoEdit => "reading, building and testing run, and edits ask",
            Self::AcceptEdits => "edits in the project run, and commands ask",
            Self::Auto => "edits in the project and sandboxed commands run",
            Self::OnFailure => "as auto, with a question when a command fails",
            Self::Yolo => "all that is not denied runs, with no sandbox",
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl FromStr for Mode {
    type Err = serde::de::value::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::deserialize(name.into_deserializer())
    }
}
