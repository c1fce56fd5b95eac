use std::path::PathBuf;

use nur_model::{Answer, Image};
use serde::{Deserialize, Serialize};

use crate::{mode::Mode, review::ReviewAction};

/// What a view asks of a session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "value", rename_all = "snake_case")]
pub enum Op {
    /// A prompt, a `/command`, a `!command` or a `#note`. While the session is busy, a prompt
    /// steers it at the next step, and a command runs at once or waits its turn.
    Submit(Input),
    /// As `Submit`, but a prompt waits until the work in hand is done.
    Queue(Input),
    /// Stops the work in hand.
    Interrupt,
    Answer {
        id: u64,
        answer: Answer,
    },
    SetMode(Mode),
    /// For this session, from the next prompt on.
    SetModel(String),
    /// One of `SessionInfo::efforts`.
    SetEffort(String),
    /// Asks for `Event::Models`.
    ListModels,
    /// Acts on the `Event::Review` of this id. Exactly one `Event::Reviewed` follows.
    Review {
        id: String,
        action: ReviewAction,
    },
    /// Lets the work go on with no view. Its questions wait, and the session ends when the work is done.
    Detach,
    /// The person has begun a prompt, so the connection to the model is worth opening now.
    Typing,
    /// Turns the commands that the agents are waiting for into jobs.
    Background,
    Terminal(TerminalOp),
    /// Stops the work, saves, and closes the events.
    Shutdown,
}

/// From a view that can lend its terminal to a `!command`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TerminalOp {
    /// Offers the terminal, or says that its size has changed.
    Size { rows: u16, columns: u16 },
    /// What the person types while a command has it.
    Keys(Vec<u8>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Input {
    /// The session attaches what `@path` names in it, images too.
    pub text: String,
    pub images: Vec<Image>,
    /// Files to attach, as if mentioned.
    pub files: Vec<PathBuf>,
    /// Data for the model, such as piped input: never read as a command or searched for mentions.
    pub attached: Vec<String>,
    /// Files whose text an editor has sent. Rules and masking hold as for any read.
    pub documents: Vec<Document>,
}

/// A file as an editor has it, or a selection in one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub uri: String,
    /// Where it is, if it is on this machine.
    pub path: Option<PathBuf>,
    pub text: String,
}

impl Input {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_op_has_a_form_in_json() {
        for (op, json) in [
            (Op::Interrupt, r#"{"type":"interrupt"}"#),
            (Op::SetMode(Mode::OnFailure), r#"{"type":"set_mode","value":"on-failure"}"#),
            (Op::Submit(Input::text("go")), r#"{"type":"submit","value":{"text":"go"}}"#),
            (
                Op::Answer { id: 3, answer: Answer::Once },
                r#"{"type":"answer","value":{"id":3,"answer":{"type":"once"}}}"#,
            ),
        ] {
            assert_eq!(serde_json::from_str::<Op>(json).unwrap(), op);
            assert_eq!(serde_json::from_value::<Op>(serde_json::to_value(&op).unwrap()).unwrap(), op);
        }
    }
}
