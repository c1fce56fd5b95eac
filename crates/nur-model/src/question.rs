use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::FileDiff;

/// Something that only the person can settle. Every dialog is one of these, so a view draws
/// four shapes and knows nothing of logins, trust, plans or pickers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Question {
    /// May a call run? Answered by `Once`, `Session`, `Always`, `Widen` or `No`.
    Approval {
        call_id: String,
        tool: String,
        seeking: Seeking,
        /// The real command, path or URL, whole.
        subject: String,
        /// Why it needs approval.
        reason: String,
        diffs: Vec<FileDiff>,
        /// What `Session` and `Always` would allow. Empty when they are not on offer.
        rules: Vec<String>,
        /// What else would let this call, and its like, run unasked.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        widening: Option<Widening>,
    },
    /// One of a list, which may be long. Answered by `Chosen`, or by `Text` where `other` is set.
    Choose {
        title: String,
        /// Markdown.
        body: String,
        choices: Vec<Choice>,
        /// The label of an entry for an answer in the person's own words.
        other: Option<String>,
    },
    /// Any number of a list. Answered by `Checked`.
    Check { title: String, body: String, choices: Vec<Choice> },
    /// A line of text, masked if `secret`. Answered by `Text`.
    Input { title: String, body: String, initial: String, secret: bool },
}

impl Question {
    /// One of a list, with no other answer on offer.
    pub fn choose(title: impl Into<String>, body: impl Into<String>, choices: Vec<Choice>) -> Self {
        Self::Choose { title: title.into(), body: body.into(), choices, other: None }
    }

    /// An answer in words, unless it is none.
    pub fn answer_text(&self, answer: &Answer) -> Option<String> {
        match (self, answer) {
            (Self::Choose { choices, .. }, Answer::Chosen(index)) => {
                choices.get(*index).map(|choice| choice.label.clone())
            }
            (_, Answer::Text(text)) => Some(text.clone()).filter(|text| !text.trim().is_empty()),
            _ => None,
        }
    }

    /// The question in one line, for a notification or a list.
    pub fn headline(&self) -> String {
        match self {
            Self::Approval { tool, subject, .. } => format!("nur needs approval for {tool}: {subject}"),
            Self::Choose { title, .. } | Self::Check { title, .. } | Self::Input { title, .. } => {
                title.clone()
            }
        }
    }
}

/// What an approval would let happen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Seeking {
    /// The subject is a command line.
    Command,
    /// The subject is the host and port that a running command connects to.
    Connection,
    #[default]
    Call,
}

/// A change to the session that an approval offers beside its rules.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", content = "value", rename_all = "snake_case")]
pub enum Widening {
    /// The mode in which edits in the project run.
    AcceptEdits,
    /// A directory to work in as in the project.
    AddDirectory(PathBuf),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    pub detail: String,
    /// Where the cursor starts, or whether the box starts ticked.
    pub selected: bool,
    /// The plain word that picks it, for somebody who cannot see the list.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub means: Option<Meaning>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Meaning {
    Yes,
    Always,
}

impl Choice {
    pub fn new(label: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { label: label.into(), detail: detail.into(), ..Self::default() }
    }

    pub fn meaning(self, means: Meaning) -> Self {
        Self { means: Some(means), ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "value", rename_all = "snake_case")]
pub enum Answer {
    Once,
    Session,
    /// With the rules to save, as the person left them.
    Always(Vec<String>),
    /// Yes, with the [`Widening`] that was offered.
    Widen,
    /// With a message for the model, which may be empty.
    No(String),
    Chosen(usize),
    Checked(Vec<usize>),
    Text(String),
    /// The person closed the dialog, or nobody is there.
    Dismissed,
}
