use std::path::PathBuf;

use nur_model::{Choice, Details, OutputClass, Question, Todo, Usage};
use serde::{Deserialize, Serialize};

use crate::{
    mode::Mode,
    receipt::{Denial, Receipt},
    review::{ChangedFile, Review},
};

/// What a session tells its view. Any text in one may come from a model, a file or a command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    /// A conversation begins: at start-up, and after `/new`, `/resume` or `/fork`.
    Session(SessionInfo),
    /// The live context of a resumed conversation, as the events that it once was.
    Replay {
        events: Vec<Event>,
    },
    Status(Status),
    /// What can be completed after `/` and, beside files, after `@`. Replaces the last lists.
    Completions {
        commands: Vec<CommandInfo>,
        mentions: Vec<Mention>,
    },
    /// Earlier prompts from every session, oldest first.
    PromptHistory {
        prompts: Vec<String>,
    },
    /// The models on offer, as `Op::ListModels` asked.
    Models {
        models: Vec<Choice>,
    },
    /// What waits for the work in hand to end, in order. Replaces the last list.
    Queued {
        texts: Vec<String>,
    },
    /// The view has been told how the session stands, and all that follows is news.
    Ready,

    /// The session is at work on a submission. Exactly one `Done` follows.
    Started,
    /// The session took up what the person typed. A steering message is echoed when it is read.
    User {
        text: String,
    },
    /// What is going on when nothing streams, such as `Compacting`. The next event ends it.
    Activity {
        text: String,
    },
    Text {
        text: String,
    },
    Reasoning {
        text: String,
    },
    /// The reply that was streaming is whole.
    ReplyEnded,
    /// The reply that was streaming is void, and will be asked for again.
    Retry {
        attempt: u32,
        max_attempts: u32,
        delay_ms: u64,
        /// How much longer an outage will be waited out. `max_attempts` is then an estimate.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        remaining_ms: Option<u64>,
        reason: String,
    },
    ToolStarted {
        call_id: String,
        tool: String,
        /// What a person would call the work, such as `Read`.
        verb: String,
        subject: String,
        class: OutputClass,
        /// Whether the subject is a command line that the call starts.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_command: bool,
        /// The `agent` call that this one belongs to.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        parent: Option<String>,
    },
    /// The call is allowed, and runs from now.
    ToolCleared {
        call_id: String,
    },
    ToolOutput {
        call_id: String,
        text: String,
    },
    /// The call that has just started takes the terminal that was offered, until it ends.
    TerminalOpened,
    /// What that call draws, escape codes included.
    TerminalOutput {
        text: String,
    },
    ToolEnded {
        call_id: String,
        text: String,
        is_error: bool,
        /// Whether the error is a refusal by a rule, a hook or the person.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        denied: bool,
        details: Option<Details>,
        /// Without the time that it waited for the person.
        duration_ms: u64,
    },
    #[serde(rename = "result")]
    Done(Outcome),
    /// There is nothing more to do, and the session stays open.
    Idle,
    /// The session goes on without this view, which should now leave.
    Detached,

    /// One question is shown at a time. It is settled by `Op::Answer`, or withdrawn, as it is when
    /// another view has answered it.
    Ask {
        id: u64,
        question: Question,
    },
    Withdrawn {
        id: u64,
    },
    /// Whether the work has stopped for an answer. A question that is parked does not stop it.
    Waiting {
        for_user: bool,
    },
    Notice {
        level: Level,
        text: String,
    },
    /// The output of a slash command, as Markdown.
    Report {
        markdown: String,
    },
    /// The output of a slash command that is a diff or a task list.
    Show {
        details: Details,
    },
    /// Changes to look through. A view that cannot act on them shows their diffs.
    Review(Review),
    /// How an `Op::Review` went.
    Reviewed {
        path: PathBuf,
        /// What now differs in that file, if anything does.
        file: Option<ChangedFile>,
        /// Why nothing was done. `file` is up to date all the same.
        error: Option<String>,
    },
    /// Text for the clipboard.
    Copy {
        text: String,
    },
    /// Text to put back in the editor, such as a rewound prompt.
    Draft {
        text: String,
    },
}

impl Event {
    /// Whether it only steers a view, and so is no line of `--output ndjson`.
    pub fn is_for_views_only(&self) -> bool {
        matches!(
            self,
            Self::PromptHistory { .. }
                | Self::Completions { .. }
                | Self::Ready
                | Self::Idle
                | Self::Detached
                | Self::ToolCleared { .. }
        )
    }

    /// About how many bytes it holds.
    pub(crate) fn weight(&self) -> usize {
        let text = match self {
            Self::Replay { events } => events.iter().map(Self::weight).sum(),
            Self::User { text }
            | Self::Text { text }
            | Self::Reasoning { text }
            | Self::ToolOutput { text, .. }
            | Self::TerminalOutput { text }
            | Self::Notice { text, .. }
            | Self::Report { markdown: text } => text.len(),
            Self::ToolEnded { text, details, .. } => text.len() + details.as_ref().map_or(0, details_weight),
            Self::Show { details } => details_weight(details),
            Self::Ask { question: Question::Approval { subject, diffs, .. }, .. } => {
                subject.len() + diffs_weight(diffs)
            }
            Self::Review(review) => diffs_weight(review.files.iter().map(|file| &file.diff)),
            _ => 0,
        };
        size_of::<Self>() + text
    }
}

fn details_weight(details: &Details) -> usize {
    if let Details::Diff { files } = details { diffs_weight(files) } else { 0 }
}

fn diffs_weight<'a>(files: impl IntoIterator<Item = &'a nur_model::FileDiff>) -> usize {
    files.into_iter().flat_map(|file| &file.hunks).map(|hunk| hunk.before.len() + hunk.after.len()).sum()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SessionInfo {
    /// The [`VERSION`](crate::VERSION) that the session speaks.
    pub protocol: u32,
    pub session_id: String,
    pub cwd: PathBuf,
    pub version: String,
    /// Every settings and instruction file in effect.
    pub files: Vec<PathBuf>,
    /// A line that says what was taken from other products' files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub imported: Option<String>,
    /// The modes that `Op::SetMode` takes.
    pub modes: Vec<Mode>,
    /// The levels that `Op::SetEffort` takes.
    #[serde(default)]
    pub efforts: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub mode: Mode,
    pub provider: String,
    /// Empty until the user has logged in.
    pub model: String,
    #[serde(default)]
    pub effort: String,
    pub sandboxed: bool,
    /// The project's git branch, or the start of a detached commit's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// How many background jobs are running.
    #[serde(default)]
    pub jobs: usize,
    pub context_tokens: u64,
    pub context_window: u64,
    /// Of the whole session.
    pub usage: Usage,
    /// `None` when a price is unknown.
    pub cost_usd: Option<f64>,
    pub display_cost: bool,
}

impl Status {
    /// Whether a prompt may go on when the terminal closes: it runs unasked, and within walls.
    pub fn outlives_terminal(&self) -> bool {
        self.mode.runs_alone() && self.sandboxed
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CommandInfo {
    /// Without the slash.
    pub name: String,
    /// The arguments, as in `[cost USD|tokens N|clear|save]`.
    pub usage: String,
    pub summary: String,
}

/// Something other than a file that `@name` attaches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mention {
    pub name: String,
    pub summary: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Info,
    Warning,
    Error,
}

/// How a submission ended. This is the object that `--output json` prints.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub session_id: String,
    /// The final answer.
    pub result: String,
    /// The answer as JSON, when it had a schema to match.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub structured_output: Option<serde_json::Value>,
    pub stop_reason: StopReason,
    /// Why it stopped short, and what to do about it. Views show this; no notice repeats it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// Of this submission, subagents and compaction included.
    pub usage: Usage,
    pub cost_usd: Option<f64>,
    pub changed_files: Vec<PathBuf>,
    pub denied: Vec<Denial>,
    /// The task list, when a limit stopped the work.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub todos: Vec<Todo>,
    /// Whether the command of `--until` passed on the final tree. `None` without one.
    #[serde(default)]
    pub verified: Option<bool>,
    /// For work in a private copy, or with `--until`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub receipt: Option<Box<Receipt>>,
}

impl Outcome {
    /// What the exit code goes by. Work that a limit ended before it was verified has failed its check.
    pub fn reason_for_exit(&self) -> StopReason {
        let has_run_its_course = self.stop_reason == StopReason::Done || self.stop_reason.is_limit();
        if has_run_its_course && self.verified == Some(false) {
            StopReason::ChecksFailed
        } else {
            self.stop_reason
        }
    }

    /// For work that has changed since its check passed.
    pub fn withdraw_verification(&mut self) {
        self.verified = Some(false);
        if self.stop_reason == StopReason::Done {
            self.stop_reason = StopReason::ChecksFailed;
            self.error = Some("Not verified: files changed after the last check that passed.".into());
        }
        if let Some(receipt) = &mut self.receipt {
            receipt.verified = Some(false);
            receipt.changed_after_pass = true;
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    #[default]
    Done,
    MaxTurns,
    Budget,
    Repetition,
    /// The instructions and tools alone fill the window.
    ContextFull,
    ChecksFailed,
    /// It waits for an answer. Only `nur wait` reports this; the session itself goes on waiting.
    NeedsYou,
    Interrupted,
    /// A hook refused the prompt.
    Blocked,
    /// A mistake in the request or the settings.
    Invalid,
    Error,
}

impl StopReason {
    /// Whether a limit stopped work that could go on.
    pub fn is_limit(self) -> bool {
        matches!(self, Self::MaxTurns | Self::Budget | Self::Repetition | Self::ContextFull)
    }
}
