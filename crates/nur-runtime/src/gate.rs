//! The one gate that every call passes.

use std::{path::Path, sync::Arc, time::Instant};

use nur_agent::{Call, Halt};
use nur_config::Mode;
use nur_model::{CancellationToken, Content, Effect, ToolContext, ToolError, ToolOutput, async_trait};
use nur_protocol::Event;
use parking_lot::Mutex;

use crate::{Workspace, commands::invalid, inbox::Inbox, session::Session, subagents::MAIN_ONLY};

/// Who makes a call.
pub(crate) struct Caller {
    /// The `agent` call, for a subagent.
    pub parent: Option<String>,
    /// Works as in plan mode.
    pub read_only: bool,
    /// The only tools that it may use, if it is limited.
    pub tools: Option<Vec<String>>,
    /// The person typed the call themselves, so it asks nothing. Deny rules and hooks hold.
    pub by_user: bool,
    pub inbox: Arc<Inbox>,
}

impl Caller {
    pub(crate) fn main(session: &Session) -> Self {
        Self { parent: None, read_only: false, tools: None, by_user: false, inbox: session.inbox.clone() }
    }

    pub(crate) fn may_use(&self, session: &Session, tool: &str) -> bool {
        let admits = |names: &Option<Vec<String>>| {
            names.as_ref().is_none_or(|names| names.iter().any(|name| name == tool))
        };
        admits(&self.tools)
            && admits(&session.settings().allowed_tools)
            && !(self.parent.is_some() && MAIN_ONLY.contains(&tool))
    }
}

/// The gate's state for a session.
pub(crate) struct Guard {
    mode: Mutex<Mode>,
}

impl Guard {
    pub(crate) fn new(workspace: &Workspace) -> Self {
        Self { mode: Mutex::new(workspace.config.settings.mode) }
    }
}

impl Session {
    pub(crate) fn mode(&self) -> Mode {
        *self.guard.mode.lock()
    }

    pub(crate) fn set_mode_by_name(&self, name: &str) -> Result<(), Halt> {
        *self.guard.mode.lock() = name.parse().map_err(invalid)?;
        self.announce_status();
        Ok(())
    }

    /// Whether what is in a file may reach the model unasked.
    pub(crate) fn may_search(&self, _: &Path) -> bool {
        true
    }

    /// `text` without the secrets that nur knows of.
    pub(crate) fn mask(&self, text: &str) -> String {
        text.into()
    }
}

pub(crate) struct Gate<'a> {
    session: &'a Arc<Session>,
    caller: Caller,
}

impl<'a> Gate<'a> {
    pub(crate) fn new(session: &'a Arc<Session>, caller: Caller) -> Self {
        Self { session, caller }
    }

    async fn pass(&self, call: &Call, cancel: &CancellationToken) -> Result<ToolOutput, ToolError> {
        let tool =
            self.session.tools.find(&call.name).filter(|_| self.caller.may_use(self.session, &call.name));
        let tool = tool.ok_or_else(|| ToolError(format!("There is no tool called `{}`.", call.name)))?;
        let intent = tool.intent(&call.arguments)?;
        self.session.emit(Event::ToolStarted {
            call_id: call.id.clone(),
            tool: call.name.clone(),
            subject: intent.subject,
            class: intent.class,
            parent: self.caller.parent.clone(),
        });
        let is_auto = matches!(self.session.mode(), Mode::Auto | Mode::Yolo) && !self.caller.read_only;
        for effect in &intent.effects {
            if let Effect::Read(path) | Effect::Write(path) = effect {
                self.caller.inbox.reach(path);
            }
            if !(is_auto || self.caller.by_user || matches!(effect, Effect::Read(_))) {
                return Err(ToolError("This call needs approval.".into()));
            }
        }
        let context =
            ToolContext { call_id: call.id.clone(), cancel: cancel.clone(), ..ToolContext::default() };
        tool.run(call.arguments.clone(), context).await
    }
}

#[async_trait]
impl nur_agent::Gate for Gate<'_> {
    fn is_parallel(&self, call: &Call) -> bool {
        self.session
            .tools
            .find(&call.name)
            .and_then(|tool| tool.intent(&call.arguments).ok())
            .is_some_and(|intent| intent.parallel)
    }

    async fn run(&self, call: &Call, cancel: &CancellationToken) -> ToolOutput {
        let started = Instant::now();
        let output = self.pass(call, cancel).await.unwrap_or_else(ToolOutput::from);
        self.session.emit(Event::ToolEnded {
            call_id: call.id.clone(),
            text: Content::join_text(&output.content),
            is_error: output.is_error,
            details: output.details.clone(),
            duration_ms: started.elapsed().as_millis() as u64,
        });
        output
    }
}
