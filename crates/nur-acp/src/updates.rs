//! A session's events, as updates for the editor.

use std::{collections::HashMap, path::PathBuf};

use agent_client_protocol::v1::schema::{
    self as acp, SessionUpdate, ToolCallContent, ToolCallStatus, ToolCallUpdateFields, ToolKind,
};
use nur_model::{ChangeKind, Details, FileDiff, OutputClass, Todo, TodoStatus, markdown::block};
use nur_protocol::{CommandInfo, Event, Mode, Status};

use crate::client::Client;

/// An update replaces a call's content, so a running command shows only its end.
const LIVE_BYTES: usize = 2000;
const TITLE_CHARS: usize = 200;
/// The editor has its own ways to do these, and would not know of the session that they begin.
const EDITORS_OWN: [&str; 8] = ["clear", "copy", "detach", "exit", "fork", "login", "new", "resume"];

pub(crate) struct Updates {
    client: Client,
    session: acp::SessionId,
    cwd: PathBuf,
    pub mode: Mode,
    /// Each call that has not ended.
    calls: HashMap<String, OpenCall>,
    /// Whether the last update was text, which a new paragraph must be set apart from.
    in_text: bool,
    in_reply: bool,
    /// Whether the editor has been told of the present wait for the provider.
    in_outage: bool,
    /// As last sent.
    usage: Option<acp::UsageUpdate>,
}

struct OpenCall {
    status: ToolCallStatus,
    /// The end of its live output.
    output: String,
}

impl Updates {
    pub(crate) fn new(client: Client, session: acp::SessionId, cwd: PathBuf) -> Self {
        Self {
            client,
            session,
            cwd,
            mode: Mode::default(),
            calls: HashMap::new(),
            in_outage: false,
            in_text: false,
            in_reply: false,
            usage: None,
        }
    }

    pub(crate) fn show(&mut self, event: Event) {
        match event {
            Event::Replay { events } => {
                for event in events {
                    self.show(event);
                }
                self.end_turn();
            }
            Event::User { text } => {
                self.end_turn();
                self.send(SessionUpdate::UserMessageChunk(acp::ContentChunk::new(text.into())));
            }
            Event::Text { text } if self.in_reply => {
                self.send(SessionUpdate::AgentMessageChunk(acp::ContentChunk::new(text.into())))
            }
            Event::Text { text } => {
                self.paragraph(&text);
                self.in_reply = true;
            }
            Event::ReplyEnded => {
                self.in_reply = false;
                self.in_outage = false;
            }
            Event::Reasoning { text } => {
                self.send(SessionUpdate::AgentThoughtChunk(acp::ContentChunk::new(text.into())))
            }
            // Text cannot be taken back, so a long outage is told once, unless it cuts a reply off.
            Event::Retry { reason, remaining_ms, .. } if self.in_reply || !self.in_outage => {
                // An editor's text cannot be redrawn, so the whole wait is told once.
                let span = remaining_ms.map(|ms| format!(", for up to {} min", ms.div_ceil(60_000)));
                let reason = reason.trim_end_matches('.');
                self.paragraph(&format!("{reason}. nur is trying again{}.", span.unwrap_or_default()));
                self.in_outage = true;
            }
            Event::Notice { text, .. } | Event::Report { markdown: text } => self.paragraph(&text),
            Event::Show { details: details @ Details::Diff { .. } } => {
                self.paragraph(&block("diff", &details.to_string()))
            }
            Event::Show { details } => self.paragraph(&details.to_string()),
            Event::Review(review) => {
                let files = review.files.into_iter().map(|file| file.diff).collect();
                self.show(Event::Show { details: Details::Diff { files } });
            }
            Event::ToolStarted { call_id, tool, subject, class, .. } => {
                self.start_call(call_id, &tool, &subject, class)
            }
            Event::ToolCleared { call_id } => self.set_status(&call_id, ToolCallStatus::InProgress),
            Event::ToolOutput { call_id, text } => self.show_output(call_id, &text),
            Event::ToolEnded { call_id, text, is_error, details, .. } => {
                self.end_call(call_id, &text, is_error, details)
            }
            Event::Status(status) => self.show_status(status),
            Event::Completions { commands, .. } => {
                let offered =
                    commands.into_iter().filter(|command| !EDITORS_OWN.contains(&command.name.as_str()));
                self.send(SessionUpdate::AvailableCommandsUpdate(acp::AvailableCommandsUpdate::new(
                    offered.map(command).collect(),
                )));
            }
            _ => {}
        }
    }

    pub(crate) fn paragraph(&mut self, text: &str) {
        let gap = if self.in_text { "\n\n" } else { "" };
        self.in_text = true;
        self.in_reply = false;
        self.send(SessionUpdate::AgentMessageChunk(acp::ContentChunk::new(format!("{gap}{text}").into())));
    }

    /// No call is left spinning.
    pub(crate) fn end_turn(&mut self) {
        self.in_text = false;
        self.in_reply = false;
        self.in_outage = false;
        for call_id in std::mem::take(&mut self.calls).into_keys() {
            self.update_call(call_id, ToolCallUpdateFields::new().status(ToolCallStatus::Failed));
        }
    }

    pub(crate) fn has_call(&self, call_id: &str) -> bool {
        self.calls.contains_key(call_id)
    }

    pub(crate) fn set_status(&mut self, call_id: &str, status: ToolCallStatus) {
        if let Some(call) = self.calls.get_mut(call_id).filter(|call| call.status != status) {
            call.status = status;
            self.update_call(call_id.into(), ToolCallUpdateFields::new().status(status));
        }
    }

    /// A call is pending until it is allowed.
    fn start_call(&mut self, call_id: String, tool: &str, subject: &str, class: OutputClass) {
        let kind = match class {
            OutputClass::Read | OutputClass::List => ToolKind::Read,
            OutputClass::Edit => ToolKind::Edit,
            OutputClass::Shell => ToolKind::Execute,
            OutputClass::Web => ToolKind::Fetch,
            OutputClass::Search => ToolKind::Search,
            OutputClass::Subagent | OutputClass::Instructions => ToolKind::Think,
            OutputClass::Other => ToolKind::Other,
        };
        let title = format!("{tool} {}", subject.lines().next().unwrap_or_default());
        let place = (class == OutputClass::Read).then(|| acp::ToolCallLocation::new(self.cwd.join(subject)));
        let call =
            acp::ToolCall::new(call_id.clone(), title.trim().chars().take(TITLE_CHARS).collect::<String>());
        self.send(SessionUpdate::ToolCall(
            call.name(tool.to_owned())
                .kind(kind)
                .status(ToolCallStatus::Pending)
                .locations(place.into_iter().collect()),
        ));
        self.in_text = false;
        self.in_reply = false;
        self.calls.insert(call_id, OpenCall { status: ToolCallStatus::Pending, output: String::new() });
    }

    fn show_output(&mut self, call_id: String, text: &str) {
        let Some(OpenCall { output, .. }) = self.calls.get_mut(&call_id) else { return };
        output.push_str(text);
        output.drain(..output.ceil_char_boundary(output.len().saturating_sub(LIVE_BYTES)));
        let content = vec![block("", output).into()];
        self.update_call(call_id, ToolCallUpdateFields::new().content(content));
    }

    fn end_call(&mut self, call_id: String, text: &str, is_error: bool, details: Option<Details>) {
        self.calls.remove(&call_id);
        let fields = ToolCallUpdateFields::new().status(match details {
            Some(Details::Parked) => ToolCallStatus::Pending,
            _ if is_error => ToolCallStatus::Failed,
            _ => ToolCallStatus::Completed,
        });
        match details {
            Some(Details::Diff { files }) => {
                let place = |file: &FileDiff| {
                    acp::ToolCallLocation::new(&file.path)
                        .line(file.hunks.first().map(|hunk| hunk.after_line as u32))
                };
                self.update_call(
                    call_id,
                    fields.content(diffs(&files)).locations(files.iter().map(place).collect::<Vec<_>>()),
                );
            }
            Some(Details::Todos { items }) => {
                self.update_call(call_id, fields);
                self.send(SessionUpdate::Plan(acp::Plan::new(items.into_iter().map(plan_entry).collect())));
            }
            _ => self.update_call(call_id, fields.content(vec![block("", text).into()])),
        }
    }

    fn show_status(&mut self, status: Status) {
        if status.mode != self.mode {
            self.mode = status.mode;
            self.send(SessionUpdate::CurrentModeUpdate(acp::CurrentModeUpdate::new(status.mode.to_string())));
        }
        if status.context_window > 0 {
            let cost =
                status.cost_usd.filter(|_| status.display_cost).map(|dollars| acp::Cost::new(dollars, "USD"));
            let usage = acp::UsageUpdate::new(status.context_tokens, status.context_window).cost(cost);
            if self.usage.replace(usage.clone()).as_ref() != Some(&usage) {
                self.send(SessionUpdate::UsageUpdate(usage));
            }
        }
    }

    fn update_call(&self, call_id: String, fields: ToolCallUpdateFields) {
        self.send(SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(call_id, fields)));
    }

    /// It fails only when the editor has gone, and then the session is about to be closed.
    pub(crate) fn send(&self, update: SessionUpdate) {
        let _ = self.client.send_notification(acp::SessionNotification::new(self.session.clone(), update));
    }
}

/// One for each hunk.
pub(crate) fn diffs(files: &[FileDiff]) -> Vec<ToolCallContent> {
    let hunks = files.iter().flat_map(|file| file.hunks.iter().map(move |hunk| (file, hunk)));
    hunks
        .map(|(file, hunk)| {
            acp::Diff::new(&file.path, &hunk.after)
                .old_text((file.kind != ChangeKind::Added).then(|| hunk.before.clone()))
                .into()
        })
        .collect()
}

fn command(CommandInfo { name, usage, summary }: CommandInfo) -> acp::AvailableCommand {
    let input = (!usage.is_empty())
        .then(|| acp::AvailableCommandInput::Unstructured(acp::UnstructuredCommandInput::new(usage)));
    acp::AvailableCommand::new(name, summary).input(input)
}

fn plan_entry(Todo { content, status }: Todo) -> acp::PlanEntry {
    let status = match status {
        TodoStatus::Pending => acp::PlanEntryStatus::Pending,
        TodoStatus::InProgress => acp::PlanEntryStatus::InProgress,
        TodoStatus::Completed => acp::PlanEntryStatus::Completed,
    };
    acp::PlanEntry::new(content, acp::PlanEntryPriority::Medium, status)
}
