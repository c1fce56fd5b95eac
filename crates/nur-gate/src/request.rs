//! What is put to the rules and to the person.

use std::sync::Arc;

use nur_model::{Effect, FileDiff, Seeking, Start};
use nur_permissions::{Action, Call, Policy, Verdict};
use serde_json::Value;

use crate::seams::PreparedCall;

/// Who makes a call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Caller {
    #[default]
    MainAgent,
    Subagent {
        /// The id of the call that started it.
        parent: String,
        /// It works as in plan mode.
        read_only: bool,
    },
    /// The person typed the call themselves, so it asks nothing. Deny rules and observers hold.
    Person,
}

impl Caller {
    pub fn parent(&self) -> Option<&str> {
        match self {
            Self::Subagent { parent, .. } => Some(parent),
            Self::MainAgent | Self::Person => None,
        }
    }
}

/// Something that wants to be allowed.
#[derive(Clone, Debug, Default)]
pub(crate) struct PermissionRequest {
    pub caller: Caller,
    pub call_id: String,
    pub tool: String,
    pub seeking: Seeking,
    pub subject: String,
    pub actions: Vec<Action>,
    pub arguments: Arc<Value>,
    /// Its command is typed into a job, and so runs within whatever walls that started with.
    pub goes_to_job: bool,
    pub diffs: Vec<FileDiff>,
    /// Why an observer wants the person asked, whatever the rules say.
    pub must_ask: Option<String>,
}

impl PermissionRequest {
    pub(crate) fn for_call(caller: &Caller, PreparedCall { call, intent, .. }: &PreparedCall) -> Self {
        Self {
            caller: caller.clone(),
            call_id: call.id.clone(),
            tool: call.name.clone(),
            seeking: if intent.starts_command() { Seeking::Command } else { Seeking::Call },
            subject: intent.subject.clone(),
            actions: intent.effects.iter().cloned().map(action).collect(),
            arguments: call.arguments.clone().into(),
            goes_to_job: intent.command().is_some_and(|command| command.start == Start::InJob),
            ..Self::default()
        }
    }

    pub(crate) fn for_connection(host: &str, port: u16) -> Self {
        Self {
            tool: "net".into(),
            seeking: Seeking::Connection,
            subject: format!("{host}:{port}"),
            actions: vec![Action::Connect { host: host.into(), port }],
            ..Self::default()
        }
    }

    pub(crate) fn unsandboxed(mut self) -> Self {
        for action in &mut self.actions {
            if let Action::Command { unsandboxed, .. } = action {
                *unsandboxed = true;
            }
        }
        self
    }

    pub(crate) fn is_same_call(&self, other: &Self) -> bool {
        self.tool == other.tool && self.actions == other.actions && self.arguments == other.arguments
    }

    pub(crate) fn only_reads(&self) -> bool {
        self.actions.iter().all(|action| {
            matches!(
                action,
                Action::Read(_) | Action::Fetch { .. } | Action::External { read_only: true, .. }
            )
        })
    }

    pub(crate) fn decide(&self, policy: &Policy) -> Verdict {
        policy.decide(Call { tool: &self.tool, subject: &self.subject, actions: &self.actions })
    }
}

impl PreparedCall {
    /// Shows `judge` the call as rules see it.
    pub fn put_to<T>(&self, judge: impl FnOnce(Call<'_>) -> T) -> T {
        let actions: Vec<_> = self.intent.effects.iter().cloned().map(action).collect();
        judge(Call { tool: &self.call.name, subject: &self.intent.subject, actions: &actions })
    }
}

pub(crate) fn action(effect: Effect) -> Action {
    match effect {
        Effect::Read(path) => Action::Read(path),
        Effect::Write(path) => Action::Write(path),
        Effect::Command(command) => {
            Action::Command { command: command.line, cwd: command.cwd, unsandboxed: command.unsandboxed }
        }
        Effect::Fetch { url, private } => Action::Fetch { url, private },
        Effect::External { action, read_only } => Action::External { action, read_only },
    }
}
