use std::path::PathBuf;

use nur_model::{Answer, Image};

/// What a view asks of a session.
#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// A prompt, a `/command`, a `!command` or a `#note`. While the session is busy, a prompt
    /// steers it at the next step, and a command runs at once or waits its turn.
    Submit(Input),
    /// Stops the work in hand.
    Interrupt,
    Answer {
        id: u64,
        answer: Answer,
    },
    /// Takes a name from [`SessionInfo::modes`](crate::SessionInfo::modes).
    SetMode(String),
    /// Stops the work, saves, and closes the events.
    Shutdown,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Input {
    /// The session attaches what `@path` names in it, images too.
    pub text: String,
    pub images: Vec<Image>,
    /// Files to attach, as if mentioned.
    pub files: Vec<PathBuf>,
    /// Data for the model, such as piped input: never read as a command or searched for mentions.
    pub attached: Vec<String>,
}

impl Input {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}
