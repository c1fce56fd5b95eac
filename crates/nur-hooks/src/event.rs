//! What a hook is told.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;

/// Linux starts no program that has a variable over 128 kB, and macOS allows 1 MB for all of them.
const MAX_VARIABLE_BYTES: usize = 100_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub enum Trigger {
    #[default]
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    PermissionRequest,
    PostToolUse,
    PostToolUseFailure,
    Stop,
    SubagentStart,
    SubagentStop,
    PreCompact,
    Notification,
    Error,
    SessionEnd,
}

impl Trigger {
    /// Whether any failure of a hook stops what was about to happen.
    pub(crate) fn is_guard(self) -> bool {
        matches!(self, Self::UserPromptSubmit | Self::PreToolUse)
    }

    /// Whether what a hook prints as plain text is for the model.
    pub(crate) fn takes_plain_context(self) -> bool {
        matches!(self, Self::SessionStart | Self::UserPromptSubmit)
    }

    /// The field that holds [`Event::kind`].
    pub(crate) fn kind_field(self) -> &'static str {
        match self {
            Self::SessionStart => "source",
            Self::SessionEnd => "reason",
            Self::PreCompact => "trigger",
            Self::Notification => "notification_type",
            _ => "agent_type",
        }
    }

    fn flux_name(self) -> String {
        match self {
            Self::UserPromptSubmit => "before_agent".into(),
            Self::PreToolUse => "before_tool".into(),
            Self::PostToolUse | Self::PostToolUseFailure => "after_tool".into(),
            Self::Stop => "after_agent".into(),
            Self::Error => "on_error".into(),
            other => format!("{other:?}"),
        }
    }
}

/// What happened. Serialised, this is most of a hook's standard input or the body of its request.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Event {
    #[serde(rename = "hook_event_name")]
    pub trigger: Trigger,
    pub session_id: String,
    pub cwd: PathBuf,
    /// The session's journal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub transcript_path: Option<PathBuf>,
    /// The mode, by nur's name for it.
    #[serde(skip)]
    pub mode: String,
    /// What a matcher is held against when there is no tool: how the session started or ended, what
    /// caused the compaction, the kind of notification, or the type of subagent.
    #[serde(skip)]
    pub kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_use_id: Option<String>,
    /// The command line that the call runs, however its arguments spell it.
    #[serde(skip)]
    pub command: Option<String>,
    /// The files that the call reads or writes.
    #[serde(skip)]
    pub files: Vec<FileUse>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_name: Option<String>,
    /// Other names by which a matcher may know the tool.
    #[serde(skip)]
    pub tool_aliases: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_input: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_response: Option<String>,
    /// The person's request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt: Option<String>,
    /// The model's answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub response: Option<String>,
    /// The text of a notification or an error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// Whether a `Stop` hook has already sent the model back in this prompt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_hook_active: Option<bool>,
}

/// A file that a call reads or writes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileUse {
    /// Absolute.
    pub path: PathBuf,
    /// The text that the call takes out of the file, and the text that it puts in.
    pub removed: String,
    pub added: String,
    /// Whether the call makes the file.
    pub is_new: bool,
}

impl Event {
    pub fn new(trigger: Trigger) -> Self {
        Self { trigger, ..Self::default() }
    }

    /// Takes a hook's new arguments, so that the hooks after it judge what would really run.
    pub(crate) fn replace_input(&mut self, input: Value) {
        if let Some(command) = &mut self.command
            && let Some(new) = input["command"].as_str()
        {
            *command = new.into();
        }
        if let [file] = &mut self.files[..]
            && let Some(path) = input["path"].as_str()
        {
            file.path = self.cwd.join(path);
        }
        self.tool_input = Some(input);
    }

    /// Whether a guard that reads the variables would see only part of what is about to run.
    pub(crate) fn hides_a_command(&self) -> bool {
        let too_long = |input: &Value| input.to_string().len() > MAX_VARIABLE_BYTES;
        self.trigger.is_guard()
            && self.tool_name.as_deref() == Some("bash")
            && self.tool_input.as_ref().is_some_and(too_long)
    }

    /// The same facts as variables, under every name that a hook may know them by.
    pub(crate) fn variables(&self) -> Vec<(&'static str, String)> {
        let error = self.message.clone().filter(|_| self.trigger == Trigger::Error);
        let table: [(&[&str], _); 10] = [
            (&["NUR_HOOK_EVENT", "META_HOOK_EVENT"], Some(format!("{:?}", self.trigger))),
            (&["AI_AGENT_TRIGGER"], Some(self.trigger.flux_name())),
            (&["NUR_SESSION", "META_SESSION"], Some(self.session_id.clone())),
            (&["NUR_CWD", "META_CWD", "AI_AGENT_CWD"], Some(self.cwd.to_string_lossy().into())),
            (&["NUR_TOOL", "META_TOOL", "AI_AGENT_TOOL_NAME"], self.tool_name.clone()),
            (
                &["NUR_ARGS_JSON", "META_ARGS_JSON", "AI_AGENT_TOOL_PARAMS"],
                self.tool_input.as_ref().map(fitted_json),
            ),
            (&["AI_AGENT_TOOL_RESULT"], self.tool_response.clone()),
            (&["AI_AGENT_USER_MESSAGE"], self.prompt.clone()),
            (&["AI_AGENT_RESPONSE"], self.response.clone()),
            (&["AI_AGENT_ERROR"], error),
        ];
        let present = table.into_iter().filter_map(|(names, value)| Some((names, value?.replace('\0', ""))));
        present
            .flat_map(|(names, value)| {
                names.iter().map(move |name| (*name, shorten(&value, MAX_VARIABLE_BYTES)))
            })
            .collect()
    }
}

/// Long strings lose their middles, so that a path after a huge content is still there to be judged.
fn fitted_json(arguments: &Value) -> String {
    let mut arguments = arguments.clone();
    let mut limit = MAX_VARIABLE_BYTES;
    loop {
        let text = arguments.to_string();
        if text.len() <= MAX_VARIABLE_BYTES || limit < 1000 {
            return text;
        }
        limit /= 2;
        for value in arguments.as_object_mut().into_iter().flat_map(|object| object.values_mut()) {
            if let Value::String(text) = value {
                *text = shorten(text, limit);
            }
        }
    }
}

fn shorten(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.into();
    }
    let head = text.floor_char_boundary(limit / 2);
    let tail = text.ceil_char_boundary(text.len() - limit / 2);
    format!("{}[…]{}", &text[..head], &text[tail..])
}
